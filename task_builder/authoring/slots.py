"""A slot with its demonstrated value, and a step's use of it."""

import re
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from recorder.demonstration.edits import widened
from replay_server.requests import charsets
from storage.records.demonstration import Step
from storage.records.tasks import SlotType
from task_builder.text.date_formats import DateFormat, date_formats_in, write_date
from task_builder.text.locales import Locales, has_decimal_comma
from task_builder.text.numbers import spelling_in
from task_builder.text.words import fold, shows, whole_words

# "prefix" is typed to bring up the suggestion that a later step clicks.
Way = Literal["typed", "prefix", "option", "clicked", "calendar", "url"]


@dataclass(frozen=True)
class Use:
    """One step's use of a slot. `formats` are the date formats that fit, if it is a date."""

    step: int
    way: Way
    formats: tuple[DateFormat, ...] = ()


@dataclass(frozen=True)
class Language:
    """How a visit's site writes: its `locales`, the likeliest first, and the `codec` of its pages' charset."""

    locales: Locales = ()
    codec: str = "utf-8"


@dataclass(frozen=True)
class Slot:
    """A slot with the value that the demonstration gave it. A date's value is written as YYYY-MM-DD."""

    name: str
    value: str
    type: SlotType
    language: Language = Language()

    @property
    def day(self) -> date | None:
        return date.fromisoformat(self.value) if self.type == "date" else None

    def shown_in(self, text: str) -> bool:
        """Whether a text, or a request's field in any charset, has the value in some spelling."""
        return any(map(self._shown_in, charsets.readings(text)))

    def equals(self, text: str) -> bool:
        """Whether a text, or a request's field in any charset, is the value in some spelling."""
        return any(map(self._equals, charsets.readings(text)))

    def date_formats_in(self, text: str) -> list[DateFormat]:
        return date_formats_in(text, self.day, self.language.locales) if self.day else []

    def number_in(self, text: str) -> str | None:
        """How the text writes the value, if that is a number and is there."""
        if self.type != "number":
            return None
        if shows(text, self.value):
            return self.value
        comma = has_decimal_comma(self.language.locales)
        # Where no locale says what "1,250" means, it may be the value in either way.
        meanings = (False, True) if comma is None else (comma,)
        return next(filter(None, (spelling_in(text, self.value, each) for each in meanings)), None)

    def _shown_in(self, text: str) -> bool:
        if self.day:
            return bool(self.date_formats_in(text))
        return shows(text, self.value) or self.number_in(text) is not None

    def _equals(self, text: str) -> bool:
        if self.day:
            return any(fold(write_date(self.day, form)) == fold(text) for form in self.date_formats_in(text))
        if self.type == "number" and _is_decimal(text, self.value):
            return True
        return fold(text) in (fold(self.value), fold(self.number_in(text) or self.value))


def _is_decimal(text: str, number: str) -> bool:
    """Whether the text is the number with a point for decimals, as scripts send it in every locale: 1.500 for 1.5."""
    return re.fullmatch(r"-?\d+\.\d+", text) is not None and float(text) == float(number)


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
