"""Rewriting a demonstration's steps so that they enter other values."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from urllib.parse import quote, quote_plus

import regex

from replay_server.requests.charsets import encoded
from storage.records.demonstration import TYPING_STEPS, Element, Step
from task_builder.authoring.binding import after_host, file_names
from task_builder.authoring.slots import Slot, Use, as_typed_for
from task_builder.text.date_formats import write_date
from task_builder.text.locales import date_order_of, has_decimal_comma
from task_builder.text.numbers import write_like
from task_builder.text.words import Ambiguous, whole_words

# An element's other attributes, such as its id or href, belong to the old value.
KEPT_ATTRIBUTES = ("class", "name", "type")
# A row's buttons may have no words, and differ only in these.
ICON_ATTRIBUTES = ("data-testid", "data-test-id", "data-test", "data-qa", "data-cy", "data-action")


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
    in_row = [(slot, use) for slot, use in here if use.way == "clicked" and step.kind in (*TYPING_STEPS, "change")]
    if in_row and step.element:
        swaps = dict(_spelling(slot, use, values[slot.name], step) for slot, use in in_row)
        step = replace(step, element=_seeking(step.element, swaps))
        entered = [each for each in here if each not in in_row]
        return _rewritten(step, entered, values) if entered else step
    slot, use = here[0]
    for each, _ in here:
        step = as_typed_for(each, step)
    value = values[slot.name]
    swaps = dict(_spelling(each, its_use, values[each.name], step) for each, its_use in here)
    if step.uploads:  # a row names no file on disk, so the demonstration's content goes under the new name
        return replace(step, uploads=tuple(replace(each, name=_swap(each.name, swaps)) for each in step.uploads))
    if use.way == "calendar":
        return replace(step, kind="pick_date", value=value, label=value)
    if use.way == "prefix":
        return replace(step, value=re.split(r"\s*[(,（、，]", value)[0], pasted=False, edit=None)
    if use.way == "option":
        return replace(step, value=next(iter(swaps.values())), label=value)
    if use.way == "url":
        return replace(step, value=_swap_in_url(step.value, swaps, slot.language.codec))
    if use.way == "clicked" and step.element:
        return replace(step, element=_seeking(step.element, swaps), x=None, y=None)
    if step.kind == "dialog":
        return replace(step, label=_swap(step.label, swaps))
    if slot.equals(step.value):
        written = next(iter(swaps.values()))
        if step.edit and not step.edit.removed and step.typed == step.value:  # it was added to an empty field
            return step.with_typed(written)
        return replace(step, value=written, edit=None)
    return step.with_typed(_swap(step.typed, swaps))


def _spelling(slot: Slot, use: Use, value: str, step: Step) -> tuple[str, str]:
    """The old value and the new, each as this step writes it."""
    if slot.type == "number":
        return _number_spelling(slot, use, value, step)
    if not slot.day or not use.formats:
        return slot.value, value
    old = write_date(slot.day, use.formats[0])
    fitting = [form for form in use.formats if write_date(slot.day, form) == old]
    if {"dmy", "mdy"} <= {form.order for form in fitting}:
        order = date_order_of(slot.language.locales)
        if order is None:
            raise Ambiguous(
                f'The demonstration typed "{old}", which does not show whether the day or the month comes first. '
                "Record one with a day above 12."
            )
        fitting = [form for form in fitting if form.order == order]
    return old, write_date(date.fromisoformat(value), fitting[0])


def _number_spelling(slot: Slot, use: Use, value: str, step: Step) -> tuple[str, str]:
    element = step.element
    if use.way == "url":
        written = after_host(step.value, slot.language.codec)
    elif use.way == "clicked" and element:
        written = f"{element.name} | {element.text} | {element.context}"
    else:
        written = f"{step.label} | {step.typed} | {file_names(step)}"
    old = slot.number_in(written) or slot.value
    # Addresses and the browser's own number fields have a point in every locale.
    takes_point = use.way == "url" or (element is not None and element.attributes.get("type") in ("number", "range"))
    comma = not takes_point and has_decimal_comma(slot.language.locales)
    return old, write_like(value, old, slot.value, comma)


def _swap_in_url(url: str, swaps: Mapping[str, str], codec: str) -> str:
    """A browser writes a path in UTF-8, and a query in its page's `codec`."""
    scheme, _, host, rest = url.split("/", 3)
    path, mark, query = rest.partition("?")
    return f"{scheme}//{host}/{_swap_quoted(path, swaps, 'utf-8')}{mark}{_swap_quoted(query, swaps, codec)}"


def _swap_quoted(text: str, swaps: Mapping[str, str], codec: str) -> str:
    """Swaps in a part of an address. All else in it stays as the site wrote it."""
    quoted = {
        spell(encoded(old, codec)): spell(encoded(new, codec))
        for old, new in swaps.items()
        for spell in (quote_plus, quote)
    }
    # Letters and digits that only spell a byte, as in %E4, say nothing about where a word ends.
    patterns = [
        rf"(?:(?<=%\w\w)|(?<!\w|\d[.,])|(?=%[89A-F]))(?<!%\w?){regex.escape(old)}(?!\w|(?<=\d)[.,]\d)" for old in quoted
    ]
    return _swap_by(text, dict(zip(patterns, quoted.values(), strict=True)))


def _swap(text: str, swaps: Mapping[str, str]) -> str:
    return _swap_by(text, {whole_words(old).pattern: new for old, new in swaps.items()})


def _swap_by(text: str, by_pattern: Mapping[str, str]) -> str:
    """All at once, so that one slot's new value is never taken for another's old one."""
    patterns = sorted(by_pattern, key=len, reverse=True)
    any_old = regex.compile("|".join(f"({pattern})" for pattern in patterns), regex.IGNORECASE)
    return any_old.sub(lambda found: by_pattern[patterns[(found.lastindex or 1) - 1]], text)


def _seeking(element: Element, swaps: Mapping[str, str]) -> Element:
    """A description of the element that shows the new value where this one shows the old."""
    name, text, context = (_swap(each, swaps) for each in (element.name, element.text, element.context))
    kept = KEPT_ATTRIBUTES if name or text else (*KEPT_ATTRIBUTES, *ICON_ATTRIBUTES)
    attributes = {key: value for key, value in element.attributes.items() if key in kept}
    return replace(
        element, name=name, text=text, context=context, attributes=attributes, sought=next(iter(swaps.values()))
    )
