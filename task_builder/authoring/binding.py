"""Finding the steps of a demonstration that used a slot's value."""

import logging
import re
from collections.abc import Container, Sequence
from enum import IntEnum
from itertools import pairwise
from urllib.parse import parse_qsl, unquote_plus, urlsplit

from replay_server.requests.charsets import spellings
from replay_server.requests.fragments import is_route
from storage.records.demonstration import TYPING_STEPS, Element, Step
from storage.records.tasks import SlotType
from task_builder.authoring.slots import Slot, Use, as_typed_for
from task_builder.text.dates import readings
from task_builder.text.locales import Locales
from task_builder.text.words import fold

log = logging.getLogger(__name__)


SUGGESTION_REACH = 3  # steps from typing to the click on a suggestion


class _Fit(IntEnum):
    """How surely a step used a value, surest first."""

    EXACT = 0
    IN_INPUT = 1
    IN_CLICKED_TEXT = 2
    NEAR_CLICK = 3
    IN_URL = 4
    IN_FILE_NAME = 5


def bind(slots: Sequence[Slot], steps: Sequence[Step]) -> dict[str, list[Use]]:
    """Each slot's uses, which may be none. Slots with equal values get one step each, by name or else in order."""
    bound: dict[str, list[Use]] = {}
    for slot in slots:
        uses = _uses(slot, steps)
        twins = [other.name for other in slots if fold(other.value) == fold(slot.value)]
        own = [use for use in uses if use.way != "prefix"]
        if len(twins) > 1 and len(own) >= len(twins):
            named = [use for use in own if _is_named(steps[use.step], slot.name)]
            chosen = (named or [own[twins.index(slot.name)]])[0]
            uses = [*_prefixes(chosen, steps, slot), chosen]
        log.debug("Slot %s is used by the steps %s", slot.name, [(use.step, use.way) for use in uses])
        bound[slot.name] = uses
    return bound


def _is_named(step: Step, name: str) -> bool:
    return step.element is not None and fold(name) in fold(f"{step.element.name} {step.element.attributes.get('name')}")


def _uses(slot: Slot, steps: Sequence[Step]) -> list[Use]:
    """The uses that fit best: a step that is the value outranks one that only contains it."""
    ranked = [found for place, step in enumerate(steps) if (found := _use_in(slot, place, step))]
    if not ranked:
        return _keyboard_pick(slot, steps)
    best = min(fit for fit, _ in ranked)
    uses = [use for fit, use in ranked if fit == best]
    typed = [use.step for use in uses if use.way == "typed"]
    # What was typed in full may still have to be confirmed in a list.
    for fit, use in ranked:
        if best < fit <= _Fit.IN_CLICKED_TEXT and use.way == "clicked" and use.step - 1 in typed:
            uses.append(use)
    # After a click on a row's title, its button is the slot's too.
    pages = {steps[use.step].url for use in uses if use.way == "clicked" and best < _Fit.NEAR_CLICK}
    later = [use for fit, use in ranked if fit == _Fit.NEAR_CLICK and use.step > uses[0].step]
    if pages and not typed:
        uses += [use for use in later if _is_in_its_row(steps[use.step], steps[uses[0].step], pages)]
    prefixes = [prefix for use in uses for prefix in _prefixes(use, steps, slot) if prefix.step not in typed]
    return sorted([*uses, *prefixes], key=lambda use: use.step)


def _is_in_its_row(later: Step, first: Step, pages: Container[str]) -> bool:
    """A chosen suggestion shows near every later click in its form, but only a row stays where it was."""
    one, other = later.element, first.element
    if one is None or other is None:
        return False
    if one.card and one.card == other.card and one.path.rpartition("/")[0] == other.path.rpartition("/")[0]:
        return True  # a list at the side stays while the address changes
    return later.url in pages and bool(one.context) and fold(one.context) == fold(other.context)


def _use_in(slot: Slot, place: int, step: Step) -> tuple[_Fit, Use] | None:
    """How this step used the slot's value, if it did."""
    step = as_typed_for(slot, step)
    element = step.element
    written = after_host(step.value, slot.language.codec) if step.kind == "load" else step.typed
    formats = tuple(slot.date_formats_in(written))
    if step.kind in TYPING_STEPS or (step.kind == "change" and element and element.tag != "select"):
        if slot.equals(step.typed):
            return _Fit.EXACT, Use(place, "typed", formats)
        if slot.shown_in(step.typed):
            return _Fit.IN_INPUT, Use(place, "typed", formats)
    elif step.kind == "dialog" and slot.shown_in(step.label):
        return _Fit.EXACT, Use(place, "typed")
    elif step.kind == "change":
        if slot.equals(step.label) or slot.equals(step.value):
            return _Fit.EXACT, Use(place, "option", formats)
        if slot.shown_in(step.label):
            return _Fit.IN_INPUT, Use(place, "option", formats)
    elif step.kind == "load" and slot.shown_in(written):
        return _Fit.IN_URL, Use(place, "url", formats)
    elif step.kind in ("click", "pick_date"):
        return _use_in_click(slot, place, step)
    elif step.uploads:
        return _use_in_upload(slot, place, step)
    # A field or a list of choices in a record's row picks that record, as the row's button does.
    if step.kind in (*TYPING_STEPS, "change") and element and not slot.shown_in(element.text):
        return (_Fit.NEAR_CLICK, Use(place, "clicked")) if _is_beside(slot, element) else None
    return None


def _is_beside(slot: Slot, element: Element) -> bool:
    return slot.shown_in(element.context) or slot.shown_in(element.card)


def _use_in_upload(slot: Slot, place: int, step: Step) -> tuple[_Fit, Use] | None:
    """A file is picked by its name among those on offer, as an option is."""
    names = file_names(step)
    use = Use(place, "option", tuple(slot.date_formats_in(names)))
    if any(slot.equals(upload.name) for upload in step.uploads):
        return _Fit.EXACT, use
    return (_Fit.IN_FILE_NAME, use) if slot.shown_in(names) else None


def file_names(step: Step) -> str:
    return " | ".join(upload.name for upload in step.uploads)


def _use_in_click(slot: Slot, place: int, step: Step) -> tuple[_Fit, Use] | None:
    element = step.element
    if not element or element.role in ("textbox", "searchbox", "spinbutton"):
        return None
    if slot.day and slot.day.isoformat() in (step.label, step.value):
        return _Fit.EXACT, Use(place, "calendar")
    formats = tuple(slot.date_formats_in(f"{element.name} | {element.text} | {element.context}"))
    if slot.equals(element.text) or slot.equals(element.name):
        return _Fit.EXACT, Use(place, "clicked", formats)
    if slot.shown_in(f"{element.name} | {element.text}"):
        return _Fit.IN_CLICKED_TEXT, Use(place, "clicked", formats)
    if _is_beside(slot, element):
        return _Fit.NEAR_CLICK, Use(place, "clicked", formats)
    return None


def after_host(url: str, codec: str = "utf-8") -> str:
    """An address's path and query, decoded. A browser writes a path in UTF-8, and a query in its page's `codec`."""
    path, mark, query = url.split("/", 3)[-1].partition("?")
    return unquote_plus(path) + mark + unquote_plus(query, codec)


def _prefixes(use: Use, steps: Sequence[Step], slot: Slot) -> list[Use]:
    """The typing that brought up a clicked suggestion, such as "Os" before a click on "Oslo"."""
    element = steps[use.step].element
    if use.way != "clicked" or element is None:
        return []
    for place in reversed(range(max(0, use.step - SUGGESTION_REACH), use.step)):
        if steps[place].kind in TYPING_STEPS:
            typed = fold(steps[place].value)
            return [Use(place, "prefix")] if typed and typed in fold(f"{slot.value} {element.text}") else []
    return []


def _keyboard_pick(slot: Slot, steps: Sequence[Step]) -> list[Use]:
    """The start of the value was typed, and a suggestion taken with the arrow keys."""
    for place, (step, following) in enumerate(pairwise(steps)):
        begun = step.kind == "text_input" and step.value and fold(slot.value).startswith(fold(step.value))
        if begun and following.kind == "press" and following.value in ("ArrowDown", "Enter", "Tab"):
            return [Use(place, "prefix")]
    return []


def codes(uses: Sequence[Use], steps: Sequence[Step]) -> tuple[set[str], set[str]]:
    """What a site may send in the value's place, such as OSL for Oslo, and the names of the controls that send it."""
    values: set[str] = set()
    names: set[str] = set()
    for use in uses:
        step = steps[use.step]
        attributes = step.element.attributes if step.element else {}
        if use.way in ("typed", "option"):
            names.add(attributes.get("name", ""))
        if use.way == "option":
            values.add(step.value)
        if use.way in ("clicked", "calendar", "prefix"):
            later = next((each for each in steps[use.step + 1 :] if each.element and each.url == step.url), None)
            filled = set(later.edited) - set(step.edited) if later else set()
            filled -= {(attributes.get("name", ""), step.value)}  # what was typed is no code
            values |= {value for _, value in filled}
            names |= {name for name, _ in filled}
        if use.way == "clicked" and step.element:
            values |= {
                value
                for name, value in attributes.items()
                if name == "value" or re.match(r"data-.*(id|value|code|key)$", name)
            }
            values |= set(re.findall(r"\(([^()]+)\)", step.element.text))
            values |= _parts(attributes.get("href", "")) - _parts(step.url)
    return _as_sent(values), _as_sent(names)


def _as_sent(texts: set[str]) -> set[str]:
    return {spelling for text in texts if text for spelling in spellings(text)}


def _parts(url: str) -> set[str]:
    """Also those of a single-page application's route, as in `#/items/7?tab=2`."""
    address, _, fragment = url.partition("#")
    route = fragment.removeprefix("!") if is_route(fragment) else ""
    path, query = urlsplit(address)[2:4]
    route_path, _, route_query = route.partition("?")
    *above, last = route_path.split("/")
    # A route's plain words, such as "items", are in the addresses of its requests too.
    route_ids = [*(each for each in above if re.search(r"\d", each)), last]
    segments = map(unquote_plus, [*path.split("/"), *route_ids])
    return {*segments, *(value for _, value in parse_qsl(f"{query}&{route_query}"))}


def infer_type(value: str, uses: Sequence[Use]) -> SlotType:
    if any(use.way in ("option", "clicked") for use in uses):
        return "choice"
    return "number" if re.fullmatch(r"-?(0|[1-9]\d{0,8})(\.\d+)?", value) else "text"


def looks_like_date(value: str, locales: Locales = ()) -> bool:
    return bool(readings(value, locales)) and not value.isdigit()
