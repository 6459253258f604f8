"""Choosing the requests that solve a task, and the pairs in them that earn credit."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from replay_server.index.entries import Entry, Timeline
from replay_server.index.index import Index
from replay_server.learning.tokens import FORGERY_NAMES
from replay_server.requests import roles
from replay_server.requests.fields import endpoint_of, leaf, plain_value
from replay_server.requests.keys import MARK
from replay_server.requests.typed_values import ENTERING, values_entered
from storage.errors import WobrecError, unknown
from storage.records.demonstration import Step
from storage.records.tasks import Target, Trigger
from task_builder.authoring.binding import Slot, Use, codes
from task_builder.text.spellings import fold

SUGGESTION_BYTES = 2**18


@dataclass
class Candidate:
    """A request of the demonstration. `slots` has the fields that carry each slot; `touched`, other input."""

    number: int
    entry: Entry
    trigger: Trigger
    slots: dict[str, list[str]] = field(default_factory=dict)
    touched: list[str] = field(default_factory=list)

    @property
    def deciding(self) -> list[str]:
        return list(dict.fromkeys([*(name for names in self.slots.values() for name in names), *self.touched]))

    @property
    def merit(self) -> tuple[object, ...]:
        submitted = self.trigger not in ("typing", "url")
        return submitted, self.entry.role == "write", len(self.slots), len(self.touched), -self.number


def own_fields(entry: Entry) -> dict[str, str]:
    """Without noise, tokens and what the rules ignore."""
    fields = entry.reduced.fields
    return {
        name: plain_value(value)
        for name, value in fields.items()
        if not value.startswith(MARK) and not FORGERY_NAMES.search(leaf(name))
    }


def candidates(
    index: Index, timeline: Timeline, slots: Sequence[Slot], bound: Mapping[str, Sequence[Use]]
) -> list[Candidate]:
    steps = index.recording.steps[timeline.visit.id]
    spelled = {slot.name: _codes(index, timeline, slot, bound[slot.name], steps) for slot in slots}
    found = []
    for number, entry in enumerate(timeline.entries, 1):
        if entry.role in ("read", "write") and entry.call.method != "OPTIONS" and entry.step:
            candidate, fields = Candidate(number, entry, _trigger(entry, steps[entry.step])), own_fields(entry)
            for slot in slots:
                used = any(use.step <= entry.step for use in bound[slot.name])
                if used and (names := _carriers(slot, fields, *spelled[slot.name])):
                    candidate.slots[slot.name] = names
            candidate.touched = _touched(entry, fields, steps)
            found.append(candidate)
    return found


def _trigger(entry: Entry, step: Step) -> Trigger:
    if step.kind in ("load", "new_tab", "reload", "back", "forward"):
        return "url"
    if step.kind in ("text_input", "type"):
        return "typing"
    return "link" if step.element and step.element.role == "link" and entry.role == "read" else "submit"


def _codes(
    index: Index, timeline: Timeline, slot: Slot, uses: Sequence[Use], steps: Sequence[Step]
) -> tuple[set[str], set[str]]:
    values, names = codes(uses, steps)
    picks = [use.step for use in uses if use.way == "clicked"]
    if picks and not names:  # a script may have kept the code that came with the suggestion
        earlier = [
            each for each in timeline.entries if each.role == "read" and each.step is not None and each.step < picks[-1]
        ]
        for entry in earlier[-20:]:
            values.update(_beside(slot, _json(index.body(entry.exchange))))
    return values, names


def _json(body: bytes) -> Any:
    try:
        return json.loads(body) if len(body) < SUGGESTION_BYTES else None
    except (ValueError, RecursionError):
        return None


def _beside(slot: Slot, value: Any, depth: int = 0) -> Iterator[str]:
    """The ids in each JSON object that names the slot's value."""
    if isinstance(value, dict) and any(isinstance(each, str) and slot.shown_in(each) for each in value.values()):
        yield from (str(each) for key, each in value.items() if re.search(r"id$|code|value|key|iata|slug", key, re.I))
    for inner in (
        (value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()) if depth < 8 else ()
    ):
        yield from _beside(slot, inner, depth + 1)


def is_control(name: str, control: str) -> bool:
    """Whether a field is the one that a form control of this name sends."""
    bare = re.sub(r"#\d+$", "", name).replace("\\", "")
    return not name.startswith("path.") and (
        bare.partition(".")[2] == control or leaf(name) == control.removesuffix("[]")
    )


def _carriers(slot: Slot, fields: Mapping[str, str], values: set[str], controls: set[str]) -> list[str]:
    """By the control's name if possible, then by the exact value, then by a code, then by containing the value."""
    fields = {name: value for name, value in fields.items() if not name.endswith("#count")}
    exact = [name for name, value in fields.items() if slot.equals(value)]
    coded = [name for name, value in fields.items() if value in values]
    containing = [name for name, value in fields.items() if slot.shown_in(value)]
    # Text that was typed into a field's own text may touch the words on either side of it.
    adjoining = [name for name, value in fields.items() if slot.type == "text" and slot.value in value]
    named = [
        name
        for name in dict.fromkeys([*exact, *coded, *containing, *adjoining])
        if any(is_control(name, each) for each in controls)
    ]
    unselected = [name for name in exact if leaf(name) not in roles.SELECTORS]
    outside_path = [name for name in coded if not name.startswith("path.")]
    return named or unselected or outside_path or coded or containing


def _touched(entry: Entry, fields: Mapping[str, str], steps: Sequence[Step]) -> list[str]:
    """The fields of controls that the demonstration changed on this page, and those that hold what it entered."""
    assert entry.step is not None
    step = steps[entry.step]
    on_page = [each for each in steps[: entry.step + 1] if each.url == step.url]
    controls = {name for name, _ in step.edited} | {
        each.element.attributes.get("name", "")
        for each in on_page
        if each.element and each.kind in (*ENTERING, "upload")
    }
    choices = [each.element.name for each in on_page if each.element and each.element.role in ("radio", "option")]
    values = {
        fold(value) for value in (*values_entered(each for each in on_page if each.kind in ENTERING), *choices)
    } - {""}
    named = [
        name for name in fields if not name.endswith("#count") and any(is_control(name, each) for each in controls)
    ]
    if not named:
        chosen = values_entered(each for each in on_page if each.element and each.element.role != "button")
        values |= set(map(fold, chosen))
        return [
            name
            for name, value in fields.items()
            if fold(value) in values and not name.startswith("path.") and leaf(name) not in roles.SELECTORS
        ]
    # A box that was unticked is sent as nothing at all.
    prefix = named[0].partition(".")[0]
    return named + [
        f"{prefix}.{name}"
        for name, value in step.edited
        if not value and not any(is_control(each, name) for each in fields)
    ]


def choose(found: list[Candidate], slots: Sequence[Slot]) -> list[Candidate]:
    """The best request for each slot, and the writes that follow them, such as a confirmation."""
    chosen: list[Candidate] = []
    for slot in slots:
        if carrying := [each for each in found if slot.name in each.slots]:
            chosen.append(max(carrying, key=lambda each: each.merit))
    writes = [
        each
        for each in found
        if each.entry.event and each.entry.deliberate and not roles.words(each.entry.call) & roles.LEAVING
    ]
    if not chosen and not slots and found:
        last = [
            each
            for each in found
            if each.entry.deliberate and each.entry.step == max(other.entry.step or 0 for other in found)
        ]
        chosen = [
            max(
                writes[-1:] or [each for each in found if each.touched] or last or found[-1:],
                key=lambda each: each.merit,
            )
        ]
    first = min((each.number for each in chosen), default=len(found) + 10**9)
    chosen += [each for each in writes if each.number > first]
    return sorted({each.number: each for each in chosen}.values(), key=lambda each: each.number)


def pick(
    found: list[Candidate], numbers: Sequence[int], fields: Sequence[str], automatic: list[Candidate]
) -> list[Candidate]:
    """The user's own choice of requests, by number, and of the fields that count."""
    numbered = {each.number: each for each in found}
    for number in set(numbers) - numbered.keys():
        raise WobrecError(
            f"Request #{number} cannot be a target. Choose from {', '.join(f'#{each}' for each in numbered)}; "
            "see: wobrec site show SITE"
        )
    chosen = [numbered[number] for number in sorted(set(numbers))] or automatic
    if fields:
        known = [name for each in chosen for name in own_fields(each.entry)]
        for name in fields:
            if not any(name == each or is_control(each, name) for each in known):
                raise unknown("field of the target", name, known)
        for each in chosen:
            each.slots = {}
            each.touched = [
                own for own in own_fields(each.entry) if any(name == own or is_control(own, name) for name in fields)
            ]
    return chosen


def as_targets(chosen: Sequence[Candidate], found: Sequence[Candidate], steps: Sequence[Step]) -> tuple[Target, ...]:
    return tuple(_target(each, found, steps) for each in chosen)


def _target(candidate: Candidate, found: Sequence[Candidate], steps: Sequence[Step]) -> Target:
    entry, fields = candidate.entry, own_fields(candidate.entry)
    deciding = candidate.deciding
    if not deciding and entry.role == "read":  # reaching this very page is the task
        deciding = [name for name in fields if name.startswith(("query", "json", "form"))]
    followed = candidate.trigger == "link"
    call = entry.call
    path = tuple(
        part if f"path.{n}" in fields and (followed or f"path.{n}" not in deciding) else "*"
        for n, part in enumerate(call.path, 1)
    )
    element = steps[entry.step or 0].element
    button = element.attributes.get("name", "") if element and element.role == "button" else ""
    selectors = {
        name: value for name, value in fields.items()
        if name not in deciding and (name in roles.selectors(call) or (button and is_control(name, button)))
    }  # fmt: skip
    endpoint = endpoint_of(call.method, call.origin, path, call.operation)
    alike = [each for each in found if each.entry.call.endpoint == call.endpoint and each.trigger == candidate.trigger]
    sent = {
        each.entry.step
        for each in alike
        if selectors.items() <= own_fields(each.entry).items()
        and set(deciding) & each.entry.call.fields.keys() == set(deciding) & fields.keys()
    }
    pairs = {name: fields.get(name, "") for name in deciding}
    others = tuple(name for name in call.fields if name not in pairs and not name.startswith("path."))
    return Target(endpoint, pairs, selectors, candidate.trigger, max(1, len(sent)), others)


def counterpart(target: Target, found: Sequence[Candidate], taken: set[int]) -> Candidate | None:
    """In an expansion's visit, the request that stands where this target stood in the demonstration."""
    method, _, place = target.endpoint.partition(" ")
    depth, wanted = place.count("/"), {name for name, value in target.pairs.items() if value}

    def likeness(each: Candidate) -> tuple[int, ...]:
        same = sum(
            ours in ("*", theirs)
            for ours, theirs in zip(place.split("/"), each.entry.call.endpoint.split(" ")[1].split("/"), strict=False)
        )
        return len(each.slots), same, each.number if target.trigger == "typing" else -each.number

    fitting = [
        each for each in found
        if each.number not in taken and each.entry.call.method == method and each.trigger == target.trigger
        and each.entry.call.endpoint.count("/") == depth and wanted <= each.entry.call.fields.keys()
        and target.selectors.items() <= own_fields(each.entry).items()
    ]  # fmt: skip
    return max(fitting, key=likeness, default=None)
