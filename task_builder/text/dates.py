"""Reading dates as people write them, and writing them as a site does."""

import re
from datetime import date, datetime, timedelta
from itertools import product
from typing import Literal

from storage.errors import WobrecError
from task_builder.text.words import Ambiguous, shows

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
SPREADSHEET_EPOCH = date(1899, 12, 30)


def _date_formats() -> tuple[str, ...]:
    """Padded comes before unpadded, so that a day above 9 in a month above 9 gets the usual form."""
    formats = ["{Y}-{mm}-{dd}", "{Y}/{mm}/{dd}", "{Y}{mm}{dd}", "{Y}.{mm}.{dd}"]
    orders = (("{mm}", "{dd}"), ("{dd}", "{mm}"), ("{m}", "{d}"), ("{d}", "{m}"))
    for year, separator, order in product(("{Y}", "{y}"), "/.-", orders):
        formats.append(separator.join((*order, year)))
    weekdays = ("{A}, ", "{a}, ", "{a} ", "")
    worded = ("{B} {d}, {Y}", "{d} {B} {Y}", "{B} {d} {Y}", "{d}-{B}-{Y}")
    for weekday, form, month, day in product(weekdays, worded, ("{B}", "{b}"), ("{d}", "{dd}")):
        formats.append(weekday + form.replace("{B}", month).replace("{d}", day))
    return tuple(formats)


DATE_FORMATS = _date_formats()


def write_date(day: date, form: str) -> str:
    """The date in one of the `DATE_FORMATS`: "{a}, {dd} {B} {y}" gives "Tue, 04 March 31"."""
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
        month = [each[:3].lower() for each in MONTHS].index(name) + 1
        day, year = map(int, re.findall(r"\d+", text))
        return _reading("", year, month, day)
    found = NUMERIC_DATE.fullmatch(text) or re.fullmatch(r"((?:19|20)\d\d)(\d\d)(\d\d)", text)
    if not found:
        return {}
    first, second, third = map(int, found.groups())
    if len(found[1]) == 4:
        return _reading("", year=first, month=second, day=third)
    if len(found[3]) not in (2, 4):
        return {}
    return _reading("dmy", third, month=second, day=first) | _reading("mdy", third, month=first, day=second)


def _reading(order: str, year: int, month: int, day: int) -> dict[str, date]:
    """The date under the name of its order, or nothing if there is no such day."""
    if year <= 99:  # as strptime reads two digits: 69 is 1969, and 68 is 2068
        year = datetime.strptime(f"{year:02}", "%y").year
    try:
        return {order: date(year, month, day)}
    except ValueError:
        return {}


def read_date(text: str, order: DateOrder | None = None) -> date:
    """The one date that the text means. "03/04/2027" is `Ambiguous` without an `order`."""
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
