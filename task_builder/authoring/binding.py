"""Finding a slot's value in a demonstration's steps, and putting another in its place."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import pairwise
from typing import Literal
from urllib.parse import parse_qsl, quote, quote_plus, unquote_plus, urlsplit

from recorder.demonstration.edits import widened
from storage.records.demonstration import Element, Step
from storage.records.tasks import SlotType
from task_builder.text.spellings import Ambiguous, date_formats_in, fold, readings, shows, whole_words, write_date

# "prefix" is typed to bring up the suggestion that a later step clicks.
Way = Literal["typed", "prefix", "option", "clicked", "calendar", "url"]

SUGGESTION_REACH = 3
KEPT_ATTRIBUTES = ("class", "name", "type")


@dataclass(frozen=True)
class Use:
    """One step's use of a slot. `formats` are the date formats that fit, if it is a date."""

    step: int
    way: Way
    formats: tuple[str, ...] = ()


@dataclass(frozen=True)
class Slot:
    name: str
    value: str
    type: SlotType

    @property
    def day(self) -> date | None:
        return date.fromisoformat(self.value) if self.type == "date" else None

    def shown_in(self, text: str) -> bool:
        return bool(date_formats_in(text, self.day)) if self.day else shows(text, self.value)

    def equals(self, text: str) -> bool:
        if self.day:
            return any(fold(write_date(self.day, form)) == fold(text) for form in date_formats_in(text, self.day))
        if self.type == "number" and re.fullmatch(r"-?\d+[.,]\d+", text):
            return float(text.replace(",", ".")) == float(self.value)
        return fold(text) == fold(self.value)


def bind(slots: Sequence[Slot], steps: Sequence[Step]) -> dict[str, list[Use]]:
    """Slots with equal values get one step each, in order. A slot that is nowhere gets an empty list."""
    bound: dict[str, list[Use]] = {}
    for slot in slots:
        uses = _uses(slot, steps)
        twins = [other.name for other in slots if fold(other.value) == fold(slot.value)]
        own = [use for use in uses if use.way != "prefix"]
        if len(twins) > 1 and len(own) >= len(twins):
            named = [use for use in own if _is_named(steps[use.step], slot.name)]
            chosen = (named or [own[twins.index(slot.name)]])[0]
            uses = [*_prefixes(chosen, steps, slot), chosen]
        bound[slot.name] = uses
    return bound


def _is_named(step: Step, name: str) -> bool:
    return step.element is not None and fold(name) in fold(f"{step.element.name} {step.element.attributes.get('name')}")


def _uses(slot: Slot, steps: Sequence[Step]) -> list[Use]:
    """A step that is the value outranks one that only contains it."""
    ranked = [(rank, use) for place, step in enumerate(steps) for rank, use in _ranked(slot, place, step)]
    if not ranked:
        return _keyboard_pick(slot, steps)
    best = min((rank for rank, _ in ranked), default=0)
    uses = [use for rank, use in ranked if rank == best]
    typed = [use.step for use in uses if use.way == "typed"]
    # What was typed in full may still have to be confirmed in a list.
    uses += [use for rank, use in ranked if rank > best and use.way == "clicked" and use.step - 1 in typed and rank < 3]
    prefixes = [prefix for use in uses for prefix in _prefixes(use, steps, slot) if prefix.step not in typed]
    return sorted([*uses, *prefixes], key=lambda use: use.step)


def _as_typed_for(slot: Slot, step: Step) -> Step:
    """An edit that only corrected the slot's value, as 2026 to 2027, counts as having typed all of that value."""
    if step.edit is None or slot.shown_in(step.typed):
        return step
    if slot.equals(step.value):
        return replace(step, edit=None)
    for found in whole_words(slot.value).finditer(step.value) if slot.value.strip() else ():
        if found.start() < step.edit.end and found.end() > step.edit.start:
            return widened(step, found.start(), found.end())
    return step


def _ranked(slot: Slot, place: int, step: Step) -> list[tuple[int, Use]]:
    step = _as_typed_for(slot, step)
    element, day = step.element, slot.day
    formats = (
        tuple(date_formats_in(unquote_plus(step.value) if step.kind == "load" else step.typed, day)) if day else ()
    )
    if step.kind in ("text_input", "type") or (step.kind == "change" and element and element.tag != "select"):
        if slot.equals(step.typed):
            return [(0, Use(place, "typed", formats))]
        return [(1, Use(place, "typed", formats))] if slot.shown_in(step.typed) else []
    if step.kind == "dialog" and slot.shown_in(step.label):
        return [(0, Use(place, "typed"))]
    if step.kind == "change":
        exact = slot.equals(step.label) or slot.equals(step.value)
        return [(0 if exact else 1, Use(place, "option", formats))] * (exact or slot.shown_in(step.label))
    if step.kind == "load":
        return [(4, Use(place, "url", formats))] * slot.shown_in(unquote_plus(step.value.split("/", 3)[-1]))
    if step.kind not in ("click", "pick_date") or not element or element.role in ("textbox", "searchbox", "spinbutton"):
        return []
    if day and day.isoformat() in (step.label, step.value):
        return [(0, Use(place, "calendar"))]
    if slot.equals(element.text) or slot.equals(element.name):
        return [(0, Use(place, "clicked"))]
    if slot.shown_in(f"{element.name} | {element.text}"):
        return [(2, Use(place, "clicked"))]
    return [(3, Use(place, "clicked"))] * slot.shown_in(element.context)


def _prefixes(use: Use, steps: Sequence[Step], slot: Slot) -> list[Use]:
    element = steps[use.step].element
    if use.way != "clicked" or element is None:
        return []
    for place in reversed(range(max(0, use.step - SUGGESTION_REACH), use.step)):
        if steps[place].kind in ("text_input", "type"):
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
    """What a site may send in the value's place, and the names of the controls that would send it."""
    values: set[str] = set()
    names: set[str] = set()
    for use in uses:
        step = steps[use.step]
        attributes = step.element.attributes if step.element else {}
        if use.way in ("typed", "option"):
            values |= {step.value} if use.way == "option" else set()
            names |= {attributes.get("name", "")}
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
    return values - {""}, names - {""}


def _parts(url: str) -> set[str]:
    parts = urlsplit(url)
    return {*map(unquote_plus, parts.path.split("/")), *(value for _, value in parse_qsl(parts.query))}


def infer_type(value: str, uses: Sequence[Use]) -> SlotType:
    if any(use.way in ("option", "clicked") for use in uses):
        return "choice"
    return "number" if re.fullmatch(r"-?(0|[1-9]\d{0,8})(\.\d+)?", value) else "text"


def looks_like_date(value: str) -> bool:
    return bool(readings(value)) and not value.isdigit()


def substitute(
    steps: Sequence[Step], slots: Sequence[Slot], bound: Mapping[str, Sequence[Use]], values: Mapping[str, str]
) -> list[Step]:
    changed = list(steps)
    for place, step in enumerate(steps):
        here = [
            (slot, use)
            for slot in slots
            for use in bound[slot.name]
            if use.step == place and values[slot.name] != slot.value
        ]
        if here:
            changed[place] = _rewritten(step, here, values)
    return changed


def _rewritten(step: Step, here: list[tuple[Slot, Use]], values: Mapping[str, str]) -> Step:
    slot, use = here[0]
    for each, _ in here:
        step = _as_typed_for(each, step)
    value = values[slot.name]
    swaps = dict(_spelling(each, its_use, values[each.name]) for each, its_use in here)
    if use.way == "calendar":
        return replace(step, kind="pick_date", value=value, label=value)
    if use.way == "prefix":
        return replace(step, value=re.split(r"\s*[(,]", value)[0], pasted=False, edit=None)
    if use.way == "option":
        return replace(step, value=next(iter(swaps.values())), label=value)
    if use.way == "url":
        encoded = {spell(old): spell(new) for old, new in swaps.items() for spell in (quote_plus, quote)}
        scheme, _, host, rest = step.value.split("/", 3)
        return replace(step, value=f"{scheme}//{host}/{_swap(rest, encoded)}")
    if use.way == "clicked" and step.element:
        return replace(step, element=_seeking(step.element, swaps), x=None, y=None)
    if step.kind == "dialog":
        return replace(step, label=_swap(step.label, swaps))
    if slot.equals(step.value):
        return replace(step, value=next(iter(swaps.values())), edit=None)
    return step.with_typed(_swap(step.typed, swaps))


def _spelling(slot: Slot, use: Use, value: str) -> tuple[str, str]:
    """The old value and the new, each as this step writes it."""
    if not slot.day or not use.formats:
        return slot.value, value
    old = write_date(slot.day, use.formats[0])
    fitting = [form for form in use.formats if write_date(slot.day, form) == old]
    if len({form.index("{d") < form.index("{m") for form in fitting if "{m" in form}) > 1:
        raise Ambiguous(
            f'The demonstration typed "{old}", which does not show whether the day or the month comes first. '
            "Record one with a day above 12."
        )
    return old, write_date(date.fromisoformat(value), fitting[0])


def _swap(text: str, swaps: Mapping[str, str]) -> str:
    """All at once, so that one slot's new value is never taken for another's old one."""
    olds = sorted(swaps, key=len, reverse=True)
    pattern = re.compile("|".join(f"({whole_words(old).pattern})" for old in olds), re.IGNORECASE)
    return pattern.sub(lambda found: swaps[olds[(found.lastindex or 1) - 1]], text)


def _seeking(element: Element, swaps: Mapping[str, str]) -> Element:
    name, text, context = (_swap(each, swaps) for each in (element.name, element.text, element.context))
    attributes = {key: value for key, value in element.attributes.items() if key in KEPT_ATTRIBUTES}
    return replace(
        element, name=name, text=text, context=context, attributes=attributes, sought=next(iter(swaps.values()))
    )
