"""A slot with its demonstrated value, and a step's use of it."""

import re
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from recorder.demonstration.edits import widened
from storage.records.demonstration import Step
from storage.records.tasks import SlotType
from task_builder.text.dates import date_formats_in, write_date
from task_builder.text.words import fold, shows, whole_words

# "prefix" is typed to bring up the suggestion that a later step clicks.
Way = Literal["typed", "prefix", "option", "clicked", "calendar", "url"]


@dataclass(frozen=True)
class Use:
    """One step's use of a slot. `formats` are the date formats that fit, if it is a date."""

    step: int
    way: Way
    formats: tuple[str, ...] = ()


@dataclass(frozen=True)
class Slot:
    """A slot with the value that the demonstration gave it. A date's value is written as YYYY-MM-DD."""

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


def as_typed_for(slot: Slot, step: Step) -> Step:
    """An edit that only corrected the slot's value, as 2026 to 2027, counts as having typed all of that value."""
    if step.edit is None or slot.shown_in(step.typed):
        return step
    if slot.equals(step.value):
        return replace(step, edit=None)
    for found in whole_words(slot.value).finditer(step.value) if slot.value.strip() else ():
        if found.start() < step.edit.end and found.end() > step.edit.start:
            return widened(step, found.start(), found.end())
    return step
