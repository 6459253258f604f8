"""The requests that a demonstration's steps caused, and the fields in them that carry its slots and other input."""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from replay_server.index.entries import Entry, Timeline
from replay_server.index.index import Index
from replay_server.requests.charsets import readings
from replay_server.requests.fields import leaf, plain_value
from replay_server.requests.keys import MARK
from replay_server.requests.typed_values import ENTERING, values_entered
from replay_server.requests.vocabulary import FORGERY_NAMES, SELECTORS
from storage.records.demonstration import TYPING_STEPS, Step
from storage.records.tasks import Trigger
from task_builder.authoring.binding import codes
from task_builder.authoring.slots import Slot, Use
from task_builder.checks.fields import texts_in
from task_builder.text.words import fold

# How far to search earlier responses for the suggestion that was clicked.
SUGGESTION_RESPONSES = 20
SUGGESTION_DEPTH = 8
SUGGESTION_BYTES = 2**18
CONTROL_NAME_LENGTH = 100  # a longer value is data, in which anything turns up by chance
ID_NAMES = re.compile(r"id$|code|value|key|iata|slug", re.IGNORECASE)
NAME_PARTS = re.compile(r"\d+|[A-Z][a-z]+|[^\W\d_A-Z]+|[A-Z]+")


@dataclass
class Candidate:
    """A request of the demonstration. `slots` has the fields that carry each slot; `touched`, other input.

    `naming` has the fields that say which link or button sent it, where one address serves them all.
    """

    number: int
    entry: Entry
    trigger: Trigger
    slots: dict[str, list[str]] = field(default_factory=dict)
    touched: list[str] = field(default_factory=list)
    naming: list[str] = field(default_factory=list)

    @property
    def deciding(self) -> list[str]:
        """The fields whose values earn credit."""
        return list(dict.fromkeys([*(name for names in self.slots.values() for name in names), *self.touched]))

    @property
    def merit(self) -> tuple[object, ...]:
        """Sorts the likeliest target last: submitted, then a write, then carrying more, then earlier."""
        submitted = self.trigger not in ("typing", "url")
        return submitted, self.entry.role == "write", len(self.slots), len(self.touched), -self.number


def own_fields(entry: Entry) -> dict[str, str]:
    """A request's fields, without noise, tokens and what the rules ignore."""
    fields = entry.reduced.fields
    return {
        name: plain_value(value)
        for name, value in fields.items()
        if not value.startswith(MARK) and not FORGERY_NAMES.search(leaf(name))
    }


def candidates(
    index: Index, timeline: Timeline, slots: Sequence[Slot], bound: Mapping[str, Sequence[Use]]
) -> list[Candidate]:
    """Each read or write that follows a step, numbered as `site show` numbers it."""
    steps = index.recording.steps[timeline.visit.id]
    spelled = {slot.name: _codes(index, timeline, slot, bound[slot.name], steps) for slot in slots}
    found = []
    for number, entry in enumerate(timeline.entries, 1):
        if entry.role in ("read", "write") and entry.call.method != "OPTIONS" and entry.step:
            candidate, fields = Candidate(number, entry, _trigger(entry, steps[entry.step])), own_fields(entry)
            candidate.naming = _naming(entry, fields, steps[entry.step])
            for slot in slots:
                used = any(use.step <= entry.step for use in bound[slot.name])
                names = _carriers(slot, fields, *spelled[slot.name]) if used else []
                is_clicked = any(use.step == entry.step and use.way == "clicked" for use in bound[slot.name])
                if not names and is_clicked and entry.deliberate:
                    names = candidate.naming or _embedding(slot, fields)
                if names:
                    candidate.slots[slot.name] = names
            candidate.touched = _touched(entry, fields, steps)
            found.append(candidate)
    return found


def _trigger(entry: Entry, step: Step) -> Trigger:
    if step.kind in ("load", "new_tab", "reload", "back", "forward"):
        return "url"
    if step.kind in TYPING_STEPS:
        return "typing"
    return "link" if step.element and step.element.role == "link" and entry.role == "read" else "submit"


def _naming(entry: Entry, fields: Mapping[str, str], step: Step) -> list[str]:
    """The fields that hold an argument of the clicked link's script, as after `javascript:post('grid$next')`."""
    address = step.element.attributes.get("href", "") if step.element else ""
    if not entry.deliberate or not address.startswith("javascript:"):
        return []
    arguments = {text for _, text in re.findall(r"""(['"])(.*?)\1""", unquote(address)) if text}
    return [name for name, value in fields.items() if value in arguments and not name.startswith("path.")]


def _embedding(slot: Slot, fields: Mapping[str, str]) -> list[str]:
    """The fields with a control's name that has the slot's value as one of its parts: 2019 in `menu$year2019`."""
    wanted = fold(slot.value)
    return [
        name
        for name, value in fields.items()
        if len(value) <= CONTROL_NAME_LENGTH and wanted in map(fold, NAME_PARTS.findall(value))
    ]


def _codes(
    index: Index, timeline: Timeline, slot: Slot, uses: Sequence[Use], steps: Sequence[Step]
) -> tuple[set[str], set[str]]:
    """As `binding.codes`, with the ids that the site sent along with a clicked suggestion."""
    values, names = codes(uses, steps)
    picks = [use.step for use in uses if use.way == "clicked"]
    if picks and not names:  # a script may have kept the code that came with the suggestion
        earlier = [
            each for each in timeline.entries if each.role == "read" and each.step is not None and each.step < picks[-1]
        ]
        for entry in earlier[-SUGGESTION_RESPONSES:]:
            values.update(_beside(slot, _json(index.body(entry.exchange))))
    return values, names


def _json(body: bytes) -> Any:
    try:
        return json.loads(body) if len(body) < SUGGESTION_BYTES else None
    except (ValueError, RecursionError):
        return None


def _beside(slot: Slot, data: Any) -> set[str]:
    """The ids in each JSON object that names the slot's value: 7 for Oslo in {"id": 7, "name": "Oslo"}.

    One that the other objects in its list have too, such as their country's, does not stand for it.
    """
    own: set[tuple[str, str]] = set()
    others: set[tuple[str, str]] = set()
    for place, record in _objects_in(data):
        names_it = any(isinstance(each, str) and slot.shown_in(each) for each in record.values())
        ids = ((f"{place}.{key}", str(each)) for key, each in record.items() if ID_NAMES.search(key))
        (own if names_it else others).update(ids)
    return {value for _, value in own - others}


def _objects_in(value: Any, place: str = "", depth: int = 0) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each with its place, which is the same for all the items of a list."""
    if depth > SUGGESTION_DEPTH:
        return
    if isinstance(value, dict):
        yield place, value
        for key, inner in value.items():
            yield from _objects_in(inner, f"{place}.{key}", depth + 1)
    elif isinstance(value, list):
        for inner in value:
            yield from _objects_in(inner, place, depth + 1)


def is_control(name: str, control: str) -> bool:
    """Whether a field is the one that a form control of this name sends."""
    bare = re.sub(r"#\d+$", "", name).replace("\\", "")
    return not name.startswith("path.") and (
        bare.partition(".")[2] == control or leaf(name) == control.removesuffix("[]")
    )


def _carriers(slot: Slot, fields: Mapping[str, str], values: set[str], controls: set[str]) -> list[str]:
    """The fields that carry a slot: by the control's name, or else the exact value, a code, or containing it."""
    fields = {name: value for name, value in fields.items() if not name.endswith("#count")}
    exact = [name for name, value in fields.items() if slot.equals(value)]
    coded = [name for name, value in fields.items() if value in values]
    containing = [name for name, value in fields.items() if any(map(slot.shown_in, texts_in(value)))]
    # Text that was typed into a field's own text may touch the words on either side of it.
    adjoining = [
        name for name, value in fields.items() if slot.type == "text" and slot.value in " ".join(readings(value))
    ]
    named = [
        name
        for name in dict.fromkeys([*exact, *coded, *containing, *adjoining])
        if any(is_control(name, each) for each in controls)
    ]
    unselected = [name for name in exact if leaf(name) not in SELECTORS]
    outside_path = [name for name in coded if not name.startswith("path.")]
    if outside_path and all(name.startswith("path.") for name in unselected):
        unselected = []  # the owner of a repository may be its assignee too
    # A site may make an address of a name: "Ferry_timetable" or "ferry-timetable".
    respelled = [name for name, value in fields.items() if _letters_of(value) == _letters_of(slot.value) != ""]
    return named or unselected or outside_path or coded or containing or (respelled if slot.type != "number" else [])


def _letters_of(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def _touched(entry: Entry, fields: Mapping[str, str], steps: Sequence[Step]) -> list[str]:
    """The fields of controls that the demonstration changed on this page, or else those that hold what it entered."""
    assert entry.step is not None
    step = steps[entry.step]
    on_page = [each for each in steps[: entry.step + 1] if each.url == step.url]
    controls = {name for name, _ in step.edited}
    for each in on_page:
        if each.element and each.kind in (*ENTERING, "upload"):
            controls.add(each.element.attributes.get("name", ""))
    named = [
        name for name in fields if not name.endswith("#count") and any(is_control(name, each) for each in controls)
    ]
    if not named:
        return _holding_input(fields, on_page)
    # A box that was unticked is sent as nothing at all.
    unticked = [name for name, value in step.edited if not value and not any(is_control(each, name) for each in fields)]
    prefix = named[0].partition(".")[0]
    return named + [f"{prefix}.{name}" for name in unticked]


def _holding_input(fields: Mapping[str, str], steps: Sequence[Step]) -> list[str]:
    """The fields whose value these steps typed, chose or clicked."""
    entered = values_entered(each for each in steps if each.kind in ENTERING)
    choices = [each.element.name for each in steps if each.element and each.element.role in ("radio", "option")]
    values = {fold(value) for value in (*entered, *choices)} - {""}
    on_elements = values_entered(each for each in steps if each.element and each.element.role != "button")
    values.update(map(fold, on_elements))
    return [
        name
        for name, value in fields.items()
        if fold(value) in values and not name.startswith("path.") and leaf(name) not in SELECTORS
    ]
