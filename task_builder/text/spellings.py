"""The ways in which one value gets written: dates, numbers, and text in any case."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Literal

from storage.errors import WobrecError

DateOrder = Literal["dmy", "mdy"]

MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
NUMERIC_DATE = re.compile(r"(\d{1,4})[-/. ] ?(\d{1,2})[-/. ] ?(\d{1,4})\.?(?:[T ]0?0:00(?::00(?:\.0+)?)?Z?)?")
MONTH_NAME = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DAY = r"\d{1,2}(?:st|nd|rd|th)?"
WORDED_DATE = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?:{DAY}[ .-]+(?:of )?{MONTH_NAME}[ ,-]+\d\d(?:\d\d)?|{MONTH_NAME} {DAY},? \d{{4}})",
    re.IGNORECASE,
)
NUMBER = re.compile(r"(?<![\w.,])(\d{1,3}(?:,\d{3})+|\d+)(?:\.(\d+))?(?![.,]?\d)")
SPREADSHEET_EPOCH = date(1899, 12, 30)

# Padded before unpadded, so that a day above 9 in a month above 9 gets the usual form.
DATE_FORMATS = (
    "{Y}-{mm}-{dd}", "{Y}/{mm}/{dd}", "{Y}{mm}{dd}", "{Y}.{mm}.{dd}",
    *(
        separator.join((*order, year))
        for year in ("{Y}", "{y}")
        for separator in "/.-"
        for order in (("{mm}", "{dd}"), ("{dd}", "{mm}"), ("{m}", "{d}"), ("{d}", "{m}"))
    ),
    *(
        weekday + form.replace("{B}", month).replace("{d}", day)
        for weekday in ("{A}, ", "{a}, ", "{a} ", "")
        for form in ("{B} {d}, {Y}", "{d} {B} {Y}", "{B} {d} {Y}", "{d}-{B}-{Y}")
        for month in ("{B}", "{b}")
        for day in ("{d}", "{dd}")
    ),
)  # fmt: skip


class Ambiguous(WobrecError):
    """A value that can be read in two ways."""


def fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


@lru_cache(maxsize=4096)
def whole_words(value: str) -> re.Pattern[str]:
    """Finds the value where it is not part of a longer word or number."""
    words = r"\s+".join(map(re.escape, value.split()))
    return re.compile(
        rf"(?<![^\W_])(?<!\d[.,]){words}(?![^\W_])(?![.,]\d)"
        if value[0].isdigit()
        else rf"(?<![^\W_]){words}(?![^\W_])",
        re.IGNORECASE,
    )


def shows(text: str, value: str) -> bool:
    return bool(value.strip()) and whole_words(value.strip()).search(text) is not None


def write_date(day: date, form: str) -> str:
    month, weekday = MONTHS[day.month - 1], WEEKDAYS[day.weekday()]
    numbers = {
        "Y": day.year,
        "y": f"{day.year % 100:02}",
        "m": day.month,
        "mm": f"{day.month:02}",
        "d": day.day,
        "dd": f"{day.day:02}",
    }
    return form.format(**numbers, B=month, b=month[:3], A=weekday, a=weekday[:3])


def date_formats_in(text: str, day: date) -> list[str]:
    """The formats in which the text shows this date, longest first."""
    found = [
        form
        for form in DATE_FORMATS
        if shows(text.replace("T", " ") if form == DATE_FORMATS[0] else text, write_date(day, form))
    ]
    return sorted(found, key=lambda form: -len(write_date(day, form)))


def readings(text: str) -> dict[str, date]:
    """The dates that a text could mean, by the order of its parts: "dmy", "mdy", or "" if that is not in doubt."""
    text = " ".join(text.split())
    if WORDED_DATE.fullmatch(text):
        name = re.findall(MONTH_NAME, text.lower())[-1][:3]
        day, year = map(int, re.findall(r"\d+", text))
        return dict(_valid(("", year, [each[:3].lower() for each in MONTHS].index(name) + 1, day)))
    found = NUMERIC_DATE.fullmatch(text) or re.fullmatch(r"((?:19|20)\d\d)(\d\d)(\d\d)", text)
    if not found:
        return {}
    first, second, third = map(int, found.groups())
    if len(found[1]) == 4:
        return dict(_valid(("", first, second, third)))
    return dict(_valid(("dmy", third, second, first), ("mdy", third, first, second))) if len(found[3]) in (2, 4) else {}


def _valid(*candidates: tuple[str, int, int, int]) -> Iterator[tuple[str, date]]:
    for order, year, month, day in candidates:
        try:
            # Two digits are read as strptime reads them: 69 is 1969, and 68 is 2068.
            yield order, date(year if year > 99 else datetime.strptime(f"{year:02}", "%y").year, month, day)
        except ValueError:
            continue


def read_date(text: str, order: DateOrder | None = None) -> date:
    if re.fullmatch(r"[2-7]\d{4}(\.0+)?", text):  # how a spreadsheet counts days
        return SPREADSHEET_EPOCH + timedelta(int(float(text)))
    found = readings(text)
    if order and found and "" not in found:
        found = {name: day for name, day in found.items() if name == order}
    if not found:
        raise WobrecError(f'"{text}" is not a date. Write it as YYYY-MM-DD.')
    if len(set(found.values())) > 1:
        raise Ambiguous(
            f'"{text}" could be {found["dmy"]} or {found["mdy"]}. Write it as YYYY-MM-DD, or pass --date-order.'
        )
    return next(iter(found.values()))


def read_number(text: str, decimal_comma: bool | None = None) -> str:
    """As digits with a point. `decimal_comma` says which mark is the decimal one, where that is known."""
    bare = (
        re.sub(r"(?<=\d)[\s'’](?=\d{3})", "", unicodedata.normalize("NFKC", text)).replace("−", "-").removeprefix("+")
    )
    if re.fullmatch(r"-?\d+(\.\d+)?[eE][+-]?\d{1,2}", bare):
        return f"{Decimal(bare).normalize():f}"
    point = re.fullmatch(r"-?([1-9]\d{0,2}(,\d{3})+|\d+|(?=\.))(\.\d+)?", bare)
    comma = re.fullmatch(r"-?([1-9]\d{0,2}(\.\d{3})+|\d+)(,\d+)?", bare)
    if not point and not comma:
        raise WobrecError(f'"{text}" is not a number. Write digits, with a point for decimals.')
    if point and comma and not bare.lstrip("-").isdigit() and decimal_comma is None:
        raise Ambiguous(f'"{text}" could be a decimal or thousands. Write it without the mark, or with more decimals.')
    number = (
        bare.replace(".", "").replace(",", ".") if comma and (decimal_comma or not point) else bare.replace(",", "")
    )
    return re.sub(r"\.0+$", "", number)


def normalise_answer(text: str) -> str:
    """Without differences of case, space, thousands marks, trailing zeros and date format."""

    def as_iso(found: re.Match[str]) -> str:
        days = set(readings(found[0]).values())
        return days.pop().strftime("<%Y%m%d>") if len(days) == 1 else found[0]

    def as_number(found: re.Match[str]) -> str:
        return f"{found[1].replace(',', '')}.{found[2] or ''}".rstrip("0").rstrip(".")

    text = WORDED_DATE.sub(as_iso, fold(text).replace("−", "-").replace("–", "-"))
    text = re.sub(r"(?<![\d.])\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}(?!\d)", as_iso, text)
    text = NUMBER.sub(as_number, re.sub(r"(?<![\d.,])(\d{1,3}) (?=\d{3}(?!\d))", r"\1,", text))
    return re.sub(r"(?<!\w) | (?!\w)", "", text).rstrip(".")
