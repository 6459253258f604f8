"""Reading dates as people write them."""

import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import lru_cache

import regex
from babel import Locale

from storage.errors import WobrecError
from task_builder.text.date_formats import PATTERN_PIECE, own_patterns, years_ahead_in
from task_builder.text.locales import ENGLISH, Locales
from task_builder.text.locales import DateOrder as DateOrder
from task_builder.text.words import WORD_END, WORD_START, Ambiguous, fold

NUMERIC_DATE = re.compile(r"(\d{1,4})[-/. ] ?(\d{1,2})[-/. ] ?(\d{1,4})\.?(?:[T ]0?0:00(?::00(?:\.0+)?)?Z?)?")
MONTH_NAME = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DAY = r"\d{1,2}(?:st|nd|rd|th)?"
WORDED_DATE = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?:{DAY}[ .-]+(?:of )?{MONTH_NAME}[ ,-]+\d\d(?:\d\d)?|{MONTH_NAME} {DAY},? \d{{4}})",
    re.IGNORECASE,
)
LAST_GREGORIAN_YEAR = 2400
SPREADSHEET_EPOCH = date(1899, 12, 30)


def readings(text: str, locales: Locales = ()) -> dict[str, date]:
    """The dates that a text could mean, by the order of its parts: "dmy", "mdy", or "" if that is not in doubt.

    Months and weekdays may be named in English or in one of the `locales`.
    """
    text = " ".join(text.split())
    for locale in locales if regex.search(r"\p{L}", text) else ():
        if worded := _worded_reading(text, locale):
            return worded
    if WORDED_DATE.fullmatch(text):
        month = _names_in(ENGLISH).months[re.findall(MONTH_NAME, text.lower())[-1][:3]]
        day, year = map(int, re.findall(r"\d+", text))
        return _reading("", year, month, day)
    found = NUMERIC_DATE.fullmatch(text) or re.fullmatch(r"((?:19|20)\d\d)(\d\d)(\d\d)", text)
    if not found:
        return {}
    first, second, third = map(int, found.groups())
    if len(found[1]) == 4:
        return _reading("", year=_gregorian(first, locales), month=second, day=third)
    if len(found[3]) not in (2, 4):
        return {}
    year = _gregorian(third, locales)
    return _reading("dmy", year, month=second, day=first) | _reading("mdy", year, month=first, day=second)


@dataclass(frozen=True)
class _Names:
    """The words of a locale's dates, as `_bare` spells them. `other_word` finds a weekday, or a word such as "de"."""

    months: dict[str, int]
    month: regex.Pattern[str]
    other_word: regex.Pattern[str]


@lru_cache(maxsize=64)
def _names_in(locale: str) -> _Names:
    data = Locale.parse(locale)
    forms = [(context, width) for context in ("format", "stand-alone") for width in ("wide", "abbreviated")]
    months = {_bare(name): number for context, width in forms for number, name in data.months[context][width].items()}
    others = {_bare(name) for context, width in forms for name in data.days[context][width].values()}
    for pattern in own_patterns(locale):
        between_fields = PATTERN_PIECE.sub(lambda piece: " " if piece[1] else piece[0], pattern)
        others.update(regex.findall(r"[\p{L}\p{M}]+", fold(between_fields)))
    return _Names(months, _any_of(set(months)), _any_of(others))


def _bare(text: str) -> str:
    return fold(text.replace(".", " "))


def _any_of(words: set[str]) -> regex.Pattern[str]:
    longest_first = sorted(words, key=len, reverse=True)
    return regex.compile(f"{WORD_START}(?:{'|'.join(map(regex.escape, longest_first))}){WORD_END}")


def _worded_reading(text: str, locale: str) -> dict[str, date]:
    """The date in a text that has a month's name, a day, a whole year, and only such words as the locale's dates do."""
    names = _names_in(locale)
    bare = re.sub(r"(?<!\d)0(?=\d)", "", _bare(text))
    named = list(names.month.finditer(bare))
    if not named:
        return {}
    month = named[-1]  # a weekday comes first, and may look like a month: "mar" is both in Spanish
    rest = names.other_word.sub(" ", f"{bare[: month.start()]} {bare[month.end() :]}")
    parts = sorted(re.findall(r"\w+", rest), key=len)
    if not re.fullmatch(r"\d\d? \d{4}", " ".join(parts)):
        return {}
    return _reading("", _gregorian(int(parts[1]), (locale,)), names.months[month[0]], int(parts[0]))


def _gregorian(year: int, locales: Locales) -> int:
    """A year that is far ahead is in the locale's own era, if it has one: 2574 in Thai is 2031."""
    return year - max(map(years_ahead_in, locales), default=0) if year > LAST_GREGORIAN_YEAR else year


def _reading(order: str, year: int, month: int, day: int) -> dict[str, date]:
    """The date under the name of its order, or nothing if there is no such day."""
    if year <= 99:  # as strptime reads two digits: 69 is 1969, and 68 is 2068
        year = datetime.strptime(f"{year:02}", "%y").year
    try:
        return {order: date(year, month, day)}
    except ValueError:
        return {}


def read_date(text: str, order: DateOrder | None = None, locales: Locales = ()) -> date:
    """The one date that the text means. "03/04/2027" is `Ambiguous` without an `order`."""
    if re.fullmatch(r"[2-7]\d{4}(\.0+)?", text):  # how a spreadsheet counts days
        return SPREADSHEET_EPOCH + timedelta(int(float(text)))
    found = readings(text, locales)
    if order and found and "" not in found:
        found = {name: day for name, day in found.items() if name == order}
    if not found:
        raise WobrecError(f'"{text}" is not a date. Write it as YYYY-MM-DD.')
    if len(set(found.values())) > 1:
        raise Ambiguous(
            f'"{text}" could be {found["dmy"]} or {found["mdy"]}. Write it as YYYY-MM-DD, or pass --date-order.'
        )
    return next(iter(found.values()))
