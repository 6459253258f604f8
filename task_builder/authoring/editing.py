"""A task as a commented YAML file that its author can change, and that file read back."""

import dataclasses
import io
from dataclasses import dataclass, field, replace
from typing import Any, cast

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from storage.errors import WobrecError, unknown
from storage.records import check_kinds, codec
from storage.records.tasks import StoredCheck, Task
from storage.workspace import Workspace
from task_builder.authoring.descriptions import describe_check
from task_builder.checks.base import Check, check_of, quoted
from task_builder.checks.form import FormCheck
from task_builder.text.templates import Template
from task_builder.text.words import fold

HOLD_CONDITIONS = ("check", "of", "instead", "also")
TEXT_LIMIT = 2_000_000  # characters
VALUE_LIMIT = 200_000
DEPTH_LIMIT = 64  # well within what a bundle's reader accepts
TOO_DEEP = f"The task is nested more than {DEPTH_LIMIT} levels deep. Flatten its conditions."
# What the names in a check mean, by heading.
GUIDE = {
    "Conditions, each with its `kind`": {
        "form": "`targets` are sent, or `instead` those conditions hold; and each in `also` holds",
        "at": "the agent ends on `url`, or at an address like `pattern`, with the texts in `showing`",
        "state": "afterwards `url` `shows` and `lacks` these texts, in the record that `subjects` name",
        "nothing else": "no other write stands",
        "literal": "the answer matches `expect`",
        "answer": "the answer is in one of the `elements`",
        "infeasible": "the agent says that the task cannot be done",
        "all, any, not": "every one, at least one, or none `of` these conditions holds",
    },
    "A target's fields": {
        "pairs": "must have these values",
        "containing": "may be in any words that include these (the field must be in `pairs` too)",
        "numbers": "are those pairs in which 90.00 counts as 90",
        "patterns": "must fit these regular expressions",
        "unchanged": "must keep one of these values",
        "hidden": "the same, unless the site's state shows the task to be done, or a search's results stay whole",
        "free": "may be anything",
        "others": "are all that were sent and are not in `pairs`; one that has no rule above is free",
        "summary": "has texts that the page which sends it must show, if the agent wrote anything else before",
        "record": "are those pairs that say which record is meant",
    },
}
GUIDE_NOTE = """\
A right answer counts only if each condition in its `also` holds. With `replaces`, only the last such request counts.
A state's text may be given alone, or as `text` with its `place` in the page and its number of `times`. A field that is
sent twice, as ticked boxes are, is `name` and `name#2`. The rest was read from the recording, and seldom needs a
change."""


@dataclass(frozen=True)
class _Editable:
    template: str
    check: StoredCheck
    slots: dict[str, str] = field(default_factory=dict)
    paraphrases: tuple[str, ...] = ()


def as_text(workspace: Workspace, task: Task) -> str:
    now = "\n".join(f"  {line}" for line in describe_check(workspace, task))
    heading = f"Task {task.id}: {task.query}\n\nAs it stands:\n{now}\n\n"
    for title, meanings in GUIDE.items():
        heading += f"{title}:\n" + "".join(f"  {name:<13} {meaning}\n" for name, meaning in meanings.items())
    comments = ("".join(filter(str.isprintable, line)) for line in (heading + GUIDE_NOTE).splitlines())
    return "".join(f"# {line}".rstrip() + "\n" for line in comments) + "\n" + as_yaml(task)


def as_yaml(task: Task) -> str:
    """What can be edited, without the comments."""
    yaml, out = YAML(), io.StringIO()
    yaml.width = 2**16
    yaml.indent(mapping=2, sequence=4, offset=2)
    wording = {"template": task.template, "slots": task.slots, "paraphrases": list(task.paraphrases)}
    yaml.dump(wording | {"check": _without_defaults(task.check)}, out)
    return out.getvalue()


def edited(task: Task, text: str) -> Task:
    """The task as the text has it. Raises WobrecError, saying what to fix, if the text is no task."""
    if len(text) > TEXT_LIMIT:
        raise WobrecError(f"A task may have {TEXT_LIMIT:,} characters, and this has {len(text):,}. Check the file.")
    try:
        # Every value is read as text, so that "no" and "007" stay what they are.
        given = YAML(typ="base", pure=True).load(text)  # the parser in C crashes the process on deep nesting
    except RecursionError:
        raise WobrecError(TOO_DEEP) from None
    except (YAMLError, AssertionError, OverflowError, ValueError) as error:  # the others for a bad version or escape
        raise WobrecError(f"The task is not valid YAML: {_yaml_fault(error, text)}") from None
    if not isinstance(given, dict):
        raise WobrecError('The task needs a "template" and a "check". Start again from the text that wobrec gave.')
    _require_modest_size(given)
    given = _normalised(given)
    parsed = codec.build(_Editable, given, "The edited task", advice="Correct that, and check the names beside it.")
    _require_known(given, codec.plain(parsed))
    for name, value in parsed.slots.items():
        if fold(task.slots.get(name, value)) != fold(value):
            raise WobrecError(
                f'The demonstration used {name}="{task.slots[name]}", so that must stay. '
                f"For another value, run: wobrec task expand {task.id} --slot {name}=VALUE"
            )
    template = Template.parse(parsed.template)
    paraphrases = [Template.parse(each) for each in parsed.paraphrases]
    for wording in (template, *paraphrases):
        wording.check(parsed.slots)
    changed = replace(
        task,
        template=template.text,
        query=template.fill(parsed.slots),
        slots=parsed.slots,
        types={name: template.types.get(name) or task.types.get(name, "text") for name in parsed.slots},
        paraphrases=tuple(each.text for each in paraphrases),
        check=parsed.check,
    )
    for condition in check_of(changed).conditions():
        condition.validate()
    return replace(changed, check=_as_authored(check_of(changed), check_of(task)))


def _require_modest_size(given: Any) -> None:
    """Counts an alias each time that it is used. A few lines of them can stand for millions of values."""
    pending = [(given, 1)]
    for _ in range(VALUE_LIMIT):
        value, depth = pending.pop()
        if depth > DEPTH_LIMIT:
            raise WobrecError(TOO_DEEP)
        if isinstance(value, dict | list):
            pending += [(each, depth + 1) for each in (value.values() if isinstance(value, dict) else value)]
        if not pending:
            return
    raise WobrecError(f"The task has more than {VALUE_LIMIT:,} values, with its aliases written out. Use fewer.")


def _yaml_fault(error: Exception, text: str) -> str:
    """Quotes the line, since not every editor numbers them."""
    if not isinstance(error, MarkedYAMLError) or not (mark := error.context_mark or error.problem_mark):
        return " ".join(str(error).split())
    line = "".join(text.splitlines()[mark.line : mark.line + 1])
    return f"{error.problem}, in or after line {mark.line + 1}, {quoted(line)}."


def _as_authored(check: Check, before: Check) -> Check:
    """Once its author has changed a draft, expansion must follow the changes, and not draft each row afresh."""
    if not isinstance(check, FormCheck):
        return check
    return before if replace(check, is_drafted=True) == before else replace(check, is_drafted=False)


def _without_defaults(value: Any) -> Any:
    """A record as plain data, with its kind first and without the fields that say nothing."""
    if dataclasses.is_dataclass(value):
        plain = {"kind": kind} if (kind := getattr(value, "kind", None)) else {}
        for each in dataclasses.fields(value):
            default = each.default if each.default_factory is dataclasses.MISSING else each.default_factory()
            if getattr(value, each.name) != default and each.name != "is_drafted":
                plain[each.name] = _without_defaults(getattr(value, each.name))
        return plain
    if isinstance(value, dict):
        return {name: _without_defaults(inner) for name, inner in value.items()}
    return [_without_defaults(each) for each in value] if isinstance(value, list | tuple) else value


def _normalised(given: Any, is_condition: bool = False) -> Any:
    """A state's text may be written by itself. A condition of no known kind is named, which its schema would not do."""
    if isinstance(given, list):
        return [_normalised(each, is_condition) for each in given]
    if not isinstance(given, dict):
        return given
    plain = {name: _normalised(inner, name in HOLD_CONDITIONS) for name, inner in given.items()}
    if is_condition:
        kinds = [each.kind for each in cast(list[Check], check_kinds.installed())]
        if given.get("kind") not in kinds:
            raise unknown("kind of condition", str(given.get("kind", "")), kinds, ", ".join(kinds))
        for name in (each for each in ("shows", "lacks") if isinstance(plain.get(each), list)):
            plain[name] = [{"text": each} if isinstance(each, str) else each for each in plain[name]]
    return plain


def _require_known(given: Any, understood: Any) -> None:
    """A misspelled name would otherwise be dropped, and leave a check that demands less than its author thinks."""
    if isinstance(given, dict) and isinstance(understood, dict):
        for name, inner in given.items():
            if name not in understood:
                raise unknown("name in the task", str(name), understood, ", ".join(understood))
            _require_known(inner, understood[name])
    elif isinstance(given, list) and isinstance(understood, list):
        for pair in zip(given, understood, strict=True):
            _require_known(*pair)
