"""Proposing a template, slots and values from a demonstration."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path

import regex

from recorder.browser.observe import Node
from replay_server.index.index import Index
from storage.errors import WobrecError
from storage.files.spreadsheets import as_csv
from storage.records.demonstration import Element, Step
from storage.records.passwords import is_password_input
from storage.records.tasks import SlotType
from task_builder.authoring.binding import infer_type, looks_like_date
from task_builder.authoring.page_language import language_of
from task_builder.examples import dom_before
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


def suggest(index: Index, visit: str) -> tuple[str, list[Suggested]]:
    """A template such as "Search with city {city} and day {day:date}", and its slots. A login gives no slots."""
    steps = index.recording.steps[visit]
    slots: dict[str, Suggested] = {}
    locales = language_of(index, visit).locales
    for place, step in enumerate(steps):
        if not step.element or _signs_in(step, steps):
            continue
        if found := _slot(index, visit, place, step.element, locales):
            name = found.name
            while name in slots and slots[name].value != found.value:
                name += "_2"
            slots[name] = Suggested(name, found.value, found.type, found.values)
    suggested = list(slots.values())
    return _template(steps, suggested), suggested


def _template(steps: Sequence[Step], slots: Sequence[Suggested]) -> str:
    """Its verb is the name of the last button that was used."""
    button = next((step.element.name for step in reversed(steps) if step.element and step.element.role == "button"), "")
    verb = re.sub(r"[{}]", "", button)
    if not slots:
        return verb or "Repeat the demonstration"
    *others, last = map(_phrase, slots)
    listed = f"{', '.join(others)} and {last}" if others else last
    return f"{verb or 'Search'} with {listed}"


def _phrase(slot: Suggested) -> str:
    stated_type = ":date" if slot.type == "date" else ""
    return f"{slot.name.replace('_', ' ')} {{{slot.name}{stated_type}}}"


def write_values(slots: Sequence[Suggested], path: Path) -> None:
    """Writes combinations of the values found to a new CSV file, which `task expand` can read."""
    if path.exists():
        raise WobrecError(f"{path} exists. Choose another name.")
    path.write_text(as_csv(value_rows(slots)), "utf-8-sig", newline="")


def value_rows(slots: Sequence[Suggested]) -> list[dict[str, str]]:
    """Combinations of the values found."""
    rows = islice(product(*(slot.values or (slot.value,) for slot in slots)), VALUE_LIMIT)
    return [{slot.name: value for slot, value in zip(slots, row, strict=True)} for row in rows]


def _signs_in(step: Step, steps: Sequence[Step]) -> bool:
    return any(each.url == step.url and each.element and is_password_input(each.element.attributes) for each in steps)


def _slot(index: Index, visit: str, place: int, element: Element, locales: Locales) -> Suggested | None:
    """The slot that one step suggests: for a select, typed text, a calendar's day, a suggestion or a radio button."""
    steps = index.recording.steps[visit]
    step, dom = steps[place], dom_before(steps[place], index.recording.blob)
    field = next(
        (each.element for each in reversed(steps[:place]) if each.element and each.element.role in FIELD_ROLES), element
    )
    if step.kind == "change" and element.tag == "select":
        return Suggested(_name(element), step.label, "choice", _options(dom, element))
    if step.kind in ("text_input", "type", "change") and step.typed.strip() and not _is_picked(steps, place + 1):
        return _typed_slot(_name(element), step.typed, locales)
    if step.kind != "click":
        return None
    if step.label:
        return Suggested(_name(field), step.label, "date", ())
    if _is_picked(steps, place):
        listed = (*_peers(dom, element), *_suggestions(index, visit, place - 1, element.text))
        return Suggested(_name(field), element.text, "choice", tuple(dict.fromkeys(listed))[:VALUE_LIMIT])
    group = element.attributes.get("name") if element.role == "radio" else None
    if radio := next(
        (each for each in dom if each["role"] == "radio" and each["name"] == (element.name or element.text)), None
    ):
        group = group or radio["attributes"].get("name")
        names = (each["name"] for each in dom if each["role"] == "radio" and each["attributes"].get("name") == group)
        return Suggested(_identifier(group or "choice"), radio["name"], "choice", tuple(names))
    return None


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


def _name(element: Element) -> str:
    return _identifier(element.name or element.attributes.get("name") or "value")


def _identifier(text: str) -> str:
    name = "_".join(regex.findall(r"[\p{L}\p{M}\p{Nd}]+", text.lower())[:3])
    return name if name[:1].isalpha() else f"value_{name}".rstrip("_")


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
