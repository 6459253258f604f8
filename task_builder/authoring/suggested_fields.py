"""The slots that filling in a form suggests, with the other values that its controls offer."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from recorder.browser.observe import Node
from replay_server.index.index import Index
from storage.records.demonstration import Element, Step
from storage.records.tasks import SlotType
from task_builder.authoring.binding import infer_type, looks_like_date
from task_builder.authoring.outline import Outline
from task_builder.authoring.suggested_names import identifier
from task_builder.examples import dom_before, target_of
from task_builder.text.dates import readings
from task_builder.text.locales import Locales, date_order_of, has_decimal_comma
from task_builder.text.numbers import read_number
from task_builder.text.words import fold

VALUE_LIMIT = 500
LOCAL_NUMBER = re.compile(r"-?(0|[1-9]\d*|[1-9]\d{0,2}(\.\d{3})+),\d+")  # such as 1.234,5
FIELD_ROLES = ("textbox", "searchbox", "combobox", "spinbutton")


@dataclass(frozen=True)
class Suggested:
    """A proposed slot, with the other `values` that the demonstration's pages offered for it."""

    name: str
    value: str
    type: SlotType
    values: tuple[str, ...]


def field_slot(index: Index, visit: str, place: int, element: Element, locales: Locales) -> Suggested | None:
    """The slot that one step suggests: for a select, typed text, a calendar's day, a suggestion or a radio button."""
    steps = index.recording.steps[visit]
    step, dom = steps[place], dom_before(steps[place], index.recording.blob)
    if step.kind == "change" and element.tag == "select":
        return Suggested(_name(index, [step]), step.label, "choice", _options(dom, element))
    if step.kind in ("text_input", "type", "change") and step.typed.strip() and not _is_picked(steps, place + 1):
        return _typed_slot(_name(index, [step]), step.typed.strip(), locales)
    if step.kind != "click":
        return None
    if step.label:
        return Suggested(_name(index, _field_steps(steps, place)), step.label, "date", ())
    if _is_picked(steps, place):
        listed = (*_peers(dom, element), *_suggestions(index, visit, place - 1, element.text))
        values = tuple(dict.fromkeys(listed))[:VALUE_LIMIT]
        return Suggested(_name(index, _field_steps(steps, place)), element.text, "choice", values)
    group = element.attributes.get("name") if element.role == "radio" else None
    if radio := next(
        (each for each in dom if each["role"] == "radio" and each["name"] == (element.name or element.text)), None
    ):
        group = group or radio["attributes"].get("name")
        names = (each["name"] for each in dom if each["role"] == "radio" and each["attributes"].get("name") == group)
        return Suggested(identifier(group or "choice"), radio["name"], "choice", tuple(names))
    return None


def _field_steps(steps: Sequence[Step], place: int) -> list[Step]:
    """The last step in a field before this one, and the click on a list that brought that field up, if one did."""
    for earlier in reversed(range(place)):
        element = steps[earlier].element
        if element and element.role in FIELD_ROLES:
            opener = steps[max(earlier - 1, 0)]
            opens_list = opener.kind == "click" and opener.element and opener.element.role == "combobox"
            return [steps[earlier], opener] if opens_list else [steps[earlier]]
    return [steps[place]]


def _name(index: Index, steps: Sequence[Step]) -> str:
    """The first name that the steps' controls have, or else the label that stands before the last of them."""
    for element in (step.element for step in steps if step.element):
        if own := element.name or element.attributes.get("name"):
            return identifier(own)
    return identifier(label_before(steps[-1], dom_before(steps[-1], index.recording.blob)) or "value")


def label_before(step: Step, dom: Sequence[Node]) -> str:
    """The words of the nearest label before the step's element, or ""."""
    node = target_of(step, dom)
    earlier = Outline(dom).before(node) if node else ()
    return next((each["text"] for each in earlier if each["tag"] == "label"), "")


def _typed_slot(name: str, text: str, locales: Locales) -> Suggested:
    """A date or a number is given in its stored form, if there is no doubt what the text means."""
    found = readings(text, locales) if looks_like_date(text, locales) else {}
    day = found.get(date_order_of(locales) or "")
    days = {day} if day else set(found.values())
    if len(days) == 1:
        return Suggested(name, days.pop().isoformat(), "date", ())
    if has_decimal_comma(locales) and LOCAL_NUMBER.fullmatch(text):
        return Suggested(name, read_number(text, decimal_comma=True), "number", ())
    return Suggested(name, text, infer_type(text, ()), ())


def _is_picked(steps: Sequence[Step], place: int) -> bool:
    """Whether this step clicks a suggestion for what the one before typed."""
    if not 0 < place < len(steps) or steps[place].kind != "click" or steps[place - 1].kind != "text_input":
        return False
    element, typed = steps[place].element, fold(steps[place - 1].value)
    return element is not None and element.role != "button" and bool(typed) and typed in fold(element.text)


def _options(dom: list[Node], select: Element) -> tuple[str, ...]:
    """The labels that a select offers, without placeholders such as "-- choose --"."""
    same = (each for each in dom if each["tag"] == "select" and each["name"] == select.name)
    own = next((each for each in same if each["attributes"].get("name") == select.attributes.get("name")), None)
    groups = {own["uid"], *(each["uid"] for each in dom if each["parent"] == own["uid"])} if own else set()
    labels = (
        each["text"]
        for each in dom
        if each["tag"] == "option" and each["parent"] in groups and "disabled" not in each["state"]
    )
    return tuple(label for label in labels if label.strip("- ") and not label.startswith("-"))[:VALUE_LIMIT]


def _peers(dom: list[Node], element: Element) -> Iterator[str]:
    """The other entries of the list that was open."""
    parents = {each["uid"]: each["parent"] for each in dom}
    for own in (each for each in dom if each["tag"] == element.tag and each["text"] == element.text):
        around = parents.get(own["parent"])
        yield from (
            each["text"]
            for each in dom
            if each["tag"] == own["tag"]
            and parents.get(each["parent"]) == around
            and each["text"]
            and each["role"] == own["role"]
        )


def _suggestions(index: Index, visit: str, step: int, picked: str) -> Iterator[str]:
    """What the site offered for every prefix that was recorded, read from the place that held the picked entry."""
    endpoints = {
        each.call.endpoint for each in index.timelines[visit].entries if each.step == step and each.role == "read"
    }
    leaves: list[tuple[str, str]] = []
    for entry in (each for each in index.entries() if each.call.endpoint in endpoints):
        try:
            leaves += _leaves(json.loads(index.body(entry.exchange)), "")
        except (ValueError, RecursionError):
            continue
    places = {place for place, text in leaves if text == picked}
    yield from (text for place, text in leaves if place in places)


def _leaves(value: object, place: str) -> Iterator[tuple[str, str]]:
    """Each text in a JSON value, after its path. The items of a list share one path."""
    if isinstance(value, str):
        yield place, value
    elif isinstance(value, list | dict):
        for key, inner in value.items() if isinstance(value, dict) else (("", each) for each in value):
            yield from _leaves(inner, f"{place}/{key}")
