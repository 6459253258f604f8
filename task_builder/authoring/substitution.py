"""Rewriting a demonstration's steps so that they enter other values."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from urllib.parse import quote, quote_plus

from storage.records.demonstration import Element, Step
from task_builder.authoring.slots import Slot, Use, as_typed_for
from task_builder.text.dates import write_date
from task_builder.text.words import Ambiguous, whole_words

# An element's other attributes, such as its id or href, belong to the old value.
KEPT_ATTRIBUTES = ("class", "name", "type")


def substitute(
    steps: Sequence[Step], slots: Sequence[Slot], bound: Mapping[str, Sequence[Use]], values: Mapping[str, str]
) -> list[Step]:
    """The steps, with the new `values` wherever `bound` says that a slot's old value was used."""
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
    """One step with new values. `here` has the slots that it uses; the first decides in which way."""
    slot, use = here[0]
    for each, _ in here:
        step = as_typed_for(each, step)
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
    day_comes_first = {form.index("{d") < form.index("{m") for form in fitting if "{m" in form}
    if day_comes_first == {True, False}:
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
    """A description of the element that shows the new value where this one shows the old."""
    name, text, context = (_swap(each, swaps) for each in (element.name, element.text, element.context))
    attributes = {key: value for key, value in element.attributes.items() if key in KEPT_ATTRIBUTES}
    return replace(
        element, name=name, text=text, context=context, attributes=attributes, sought=next(iter(swaps.values()))
    )
