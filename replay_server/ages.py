"""Reading ages such as "5 minutes ago" or "vor 2 Tagen", which change while nothing happens."""

import math
import re
from datetime import timedelta
from fractions import Fraction
from functools import cache
from itertools import product
from typing import Literal, NamedTuple

# Loading a locale takes milliseconds, so the thousand that Babel has cannot all be read.
LOCALES = "en en_GB de fr es it pt nl sv da nb pl cs tr ru uk ja zh ko hi".split()  # noqa: SIM905

Unit = Literal["second", "minute", "hour", "day", "week", "month", "year"]
DAY = 86400
SECONDS: dict[Unit, int] = {
    "second": 1,
    "minute": 60,
    "hour": 3600,
    "day": DAY,
    "week": 7 * DAY,
    "month": 30 * DAY,
    "year": 365 * DAY,
}
WIDTHS: tuple[Literal["long", "short", "narrow"], ...] = ("long", "short", "narrow")
PLURAL_COUNTS = (1, 2, 5)  # Slavic languages have a form for each
NUMBER = r"\d{1,4}(?:/[1-9])?"
AMOUNT = re.compile(rf"{NUMBER}(?: \d/[1-9])?|\b(?:a few|an?)\b")
JUST_NOW = "just now"
TEXT_LIMIT = 200  # a longer text is content, whose "3 days ago" somebody wrote


class Age(NamedTuple):
    """`rest` is the text around it."""

    seconds: float
    rest: tuple[str, str]


def age_in(text: str) -> Age | None:
    """The first age in a text."""
    if len(text) > TEXT_LIMIT:
        return None
    text = " ".join(text.lower().split())
    if JUST_NOW in text:
        before, _, after = text.partition(JUST_NOW)
        return Age(0, (before, after))
    for amount in AMOUNT.finditer(text):
        before, after = text[: amount.start()], text[amount.end() :]
        for (prefix, suffix), unit in _phrases().items():
            if after.startswith(suffix) and before.endswith(prefix):
                count = sum(map(Fraction, re.findall(NUMBER, amount[0]))) if amount[0][0].isdigit() else 1
                return Age(float(count * SECONDS[unit]), (before.removesuffix(prefix), after.removeprefix(suffix)))
    return None


def has_only_aged(earlier: str, later: str) -> bool:
    """Whether time alone explains the difference. An age that has fallen means that the record was touched."""
    first, second = age_in(earlier), age_in(later)
    return first is not None and second is not None and first.rest == second.rest and first.seconds <= second.seconds


@cache
def _phrases() -> dict[tuple[str, str], Unit]:
    """The words before and after an age's number, longest first, so that "days" is tried before "day"."""
    from babel.dates import format_timedelta  # slow to import, and most episodes never compare two pages

    found = {}
    for locale, unit, width, count in product(LOCALES, SECONDS, WIDTHS, PLURAL_COUNTS):
        past = timedelta(seconds=-count * SECONDS[unit])
        phrase = format_timedelta(past, unit, threshold=math.inf, add_direction=True, format=width, locale=locale)
        prefix, number, suffix = " ".join(phrase.lower().split()).partition(str(count))
        # Some languages shorten an age to "-5 min", which could as well be a delay or a discount.
        if number and prefix not in ("-", "\N{MINUS SIGN}", "\N{EN DASH}"):
            found[prefix, suffix] = unit
    return dict(sorted(found.items(), key=lambda each: -len("".join(each[0]))))
