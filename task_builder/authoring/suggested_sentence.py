"""Wording a demonstration as an instruction. The verbs and nouns are the site's, and the words between are English."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from storage.records.demonstration import Step
from task_builder.authoring.suggested_fields import Suggested
from task_builder.authoring.suggested_names import WORD
from task_builder.text.templates import literal

# These end an act without saying what it was.
EMPTY_VERBS = ("save", "save changes", "submit", "apply", "update", "ok", "go", "done", "confirm", "continue", "yes")
PREPOSITIONS = ("from", "to", "on", "at", "in", "for", "by", "near", "until")


@dataclass(frozen=True)
class Filled:
    """A slot of a form or a menu, and the step that gave it its value."""

    slot: Suggested
    step: Step


@dataclass(frozen=True)
class Tick:
    """A click on a checkbox."""

    label: str
    was_ticked: bool


@dataclass
class Act:
    """What one clause says: the `record` acted on, the `fields` filled, and the words of the controls used.

    `opener` led to the form, and `button` ended it. `within` are the records that were opened on the way.
    `tick` is the last click on a checkbox. An act `moves` its record to another list.
    """

    within: list[Suggested] = field(default_factory=list)
    record: Suggested | None = None
    fields: list[Filled] = field(default_factory=list)
    opener: str = ""
    button: str = ""
    tick: Tick | None = None
    moves: bool = False
    writes: bool = False


def sentence(acts: Sequence[Act], kinds: set[str], logs_in: bool) -> str:
    """A template with a clause for each act. `kinds` are the nouns that the site has lists of."""
    clauses = ["log in"] if logs_in else []
    clauses += filter(None, (_clause(act, kinds) for act in acts))
    if not clauses:
        return "Repeat the demonstration"
    *others, last = clauses
    text = f"{', '.join(others)}, and {last}" if others else last
    return f"{text[0].upper()}{text[1:]}."


def _clause(act: Act, kinds: set[str]) -> str:
    record = f"the {_noun(act.record)} {_placeholder(act.record)}" if act.record else ""
    clause = _with_fields(act, record, kinds) if act.fields else _without_fields(act, record, kinds)
    places = (f' in the {_noun(each)} "{literal(each.value)}"' for each in reversed(act.within))
    return clause + "".join(places) if clause else ""


def _without_fields(act: Act, record: str, kinds: set[str]) -> str:
    words = act.button if act.button and not (is_empty_verb(act.button) and act.opener) else act.opener
    if act.tick and (not words or is_empty_verb(words)):
        return _ticking(act.tick, record)
    if not words:
        return f"open {record}" if record else ""
    if not act.writes and not act.button:
        view = f'open "{literal(words)}"'
        return f"{view} for {record}" if record else view
    verb = _verb(words, set())
    if act.record is None:
        return _verb(words, kinds)
    first, _, rest = verb.partition(" ")
    if rest.casefold() in ("", _noun(act.record), act.record.value.casefold()):
        return f"{first} {record}"
    if rest.split()[0] in (*PREPOSITIONS, "as"):
        return f"{first} {record} {rest}"
    return f"{verb} for {record}"


def _with_fields(act: Act, record: str, kinds: set[str]) -> str:
    is_named = bool(act.button) and not is_empty_verb(act.button)
    names_kind = any(act.opener.lower().endswith(f" {kind}") for kind in kinds)
    verb = _verb(act.button if is_named else act.opener, kinds) if is_named or names_kind else ""
    only = act.fields[0] if len(act.fields) == 1 else None
    if only and act.moves:
        return f"move {record} to {_placeholder(only.slot)}"
    if only and only.step.edit and only.step.element and only.step.element.tag == "textarea":
        return _edit(only, record or f"the {_noun(only.slot)}")
    if only and not act.writes and _is_search(only, verb):
        return f"search {record} for {_placeholder(only.slot)}" if record else f"search for {_placeholder(only.slot)}"
    if only and verb == _noun(only.slot):
        return f"{verb} {_placeholder(only.slot)}" + (f" on {record}" if record else "")
    if not verb and act.writes:
        return _settings(act.fields, record)
    details = " ".join(filter(None, [*_with_prepositions(act.fields), _with_nouns(act.fields)]))
    if act.record and verb.partition(" ")[2] == f"{_article(_noun(act.record))} {_noun(act.record)}":
        return f"{verb.split()[0]} {record} {details}"
    return f"{verb or 'search'} {details}" + (f" in {record}" if record else "")


def _ticking(tick: Tick, record: str) -> str:
    verb = "untick" if tick.was_ticked else "tick"
    if not tick.label:
        return f"{verb} {record or 'the checkbox'}"
    return f'{verb} "{literal(tick.label)}"' + (f" for {record}" if record else "")


def _edit(filled: Filled, place: str) -> str:
    removed = filled.step.edit.removed.strip() if filled.step.edit else ""
    if removed:
        return f'replace "{literal(removed)}" with {_placeholder(filled.slot)} in {place}'
    return f"add {_placeholder(filled.slot)} to {place}"


def _settings(fields: Sequence[Filled], record: str) -> str:
    """Such as: set the label of the issue "{issue}" to "{label}" and its assignee to "{assignee}"."""
    first, *others = (each.slot for each in fields)
    owner, whose = (f" of {record}", "its") if record else ("", "the")
    parts = [f"the {_noun(first)}{owner} to {_placeholder(first)}"]
    parts += [f"{whose} {_noun(slot)} to {_placeholder(slot)}" for slot in others]
    return f"set {_listed(parts)}"


def _with_prepositions(fields: Sequence[Filled]) -> list[str]:
    return [f"{each.slot.name} {_placeholder(each.slot)}" for each in fields if each.slot.name in PREPOSITIONS]


def _with_nouns(fields: Sequence[Filled]) -> str:
    slots = [each.slot for each in fields if each.slot.name not in PREPOSITIONS]
    return "with " + _listed([f"the {_noun(slot)} {_placeholder(slot)}" for slot in slots]) if slots else ""


def _is_search(filled: Filled, verb: str) -> bool:
    element = filled.step.element
    return (
        element is not None and filled.slot.type == "text" and (element.role == "searchbox" or verb in ("", "search"))
    )


def is_empty_verb(words: str) -> bool:
    first_part = " ".join(WORD.findall(words.partition(",")[0].lower()))
    return first_part in EMPTY_VERBS


def _verb(words: str, kinds: set[str]) -> str:
    """A control's words inside a sentence: "Create Issue" and "New Issue" give "create an issue"."""
    lowered = (word.lower() if word.istitle() or words.isupper() else word for word in words.strip(" .!:…").split())
    first, _, rest = literal(" ".join(lowered)).partition(" ")
    if rest in kinds:
        return f"{'create' if first == 'new' else first} {_article(rest)} {rest}"
    return f"{first} {rest}".strip()


def _article(noun: str) -> str:
    return "an" if noun[0] in "aeio" else "a"


def _noun(slot: Suggested) -> str:
    """The name in words, without the number that tells two slots of one name apart."""
    return " ".join(word for word in slot.name.split("_") if not word.isdigit())


def _placeholder(slot: Suggested) -> str:
    if slot.type == "date":
        return f"{{{slot.name}:date}}"
    return f"{{{slot.name}}}" if slot.type == "number" else f'"{{{slot.name}}}"'


def _listed(parts: Sequence[str]) -> str:
    *others, last = parts
    return f"{', '.join(others)} and {last}" if others else last
