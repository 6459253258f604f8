"""Finding how a site writes a date, and writing other dates in the same way."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from itertools import product

from babel import Locale
from babel.dates import format_date

from task_builder.text.locales import ENGLISH, DateOrder, Locales
from task_builder.text.words import shows

BUDDHIST_ERA = 543  # the years by which Thai dates are ahead
SKELETONS = ("yMd", "yMEd", "yMMMd", "yMMMEd", "yMMMMd")
# A field of a pattern, such as MMM, or some text in quotes.
PATTERN_PIECE = re.compile(r"'[^']*'|([A-Za-z])\1*")


@dataclass(frozen=True)
class DateFormat:
    """A pattern of Unicode's, such as "d. MMMM y", and the locale that names its months and weekdays.

    With `bare_names`, a shortened month has no full stop: "Okt" for "Okt.".
    """

    pattern: str
    locale: str = ENGLISH
    bare_names: bool = False
    years_ahead: int = 0

    @property
    def order(self) -> DateOrder | None:
        """Which of the day and the month comes first, if the month is a number."""
        fields = [piece[0] for piece in PATTERN_PIECE.finditer(self.pattern) if piece[1] in ("d", "M")]
        if not {"M", "MM"} & set(fields):
            return None
        return "dmy" if fields[0].startswith("d") else "mdy"


ISO = DateFormat("y-MM-dd")


def years_ahead_in(locale: str) -> int:
    """How far the years that the locale usually writes are ahead of the Gregorian ones."""
    return BUDDHIST_ERA if locale.partition("_")[0] == "th" else 0


def write_date(day: date, form: DateFormat) -> str:
    """The date in a format: "EEE, dd MMMM yy" gives "Tue, 04 March 31"."""
    pattern = form.pattern
    if form.years_ahead:
        year = str(day.year + form.years_ahead)
        pattern = _with_fields(pattern, {"y": year, "yy": year[2:], "G": ""})
    text = format_date(day, pattern, form.locale)
    if form.bare_names:
        month = format_date(day, "MMM", form.locale)
        text = text.replace(month, month.removesuffix("."))
    return " ".join(text.split())


def date_formats_in(text: str, day: date, locales: Locales = ()) -> list[DateFormat]:
    """The formats in which the text shows this date: the longest first, and of those the likeliest."""
    if str(day.day) not in text:
        return []
    return [
        form
        for written, forms in _spellings(day, locales)
        if shows(text.replace("T", " ") if ISO in forms else text, written)
        for form in forms
    ]


@lru_cache(maxsize=256)
def _spellings(day: date, locales: Locales) -> list[tuple[str, list[DateFormat]]]:
    """Each way to write the date, longest first, with the formats that write it so."""
    by_text: dict[str, list[DateFormat]] = {}
    for form in date_formats(locales):
        by_text.setdefault(write_date(day, form), []).append(form)
    return sorted(by_text.items(), key=lambda spelling: -len(spelling[0]))


@lru_cache(maxsize=64)
def date_formats(locales: Locales = ()) -> tuple[DateFormat, ...]:
    """Every format that is looked for on a site with these locales, the likeliest first."""
    formats = [DateFormat(pattern) for pattern in _numeric_patterns()]
    for locale in dict.fromkeys((*locales, ENGLISH)):
        own = list(dict.fromkeys(own_patterns(locale)))
        patterns = (
            [*_common_worded_patterns(), *own] if locale.startswith(ENGLISH) else [*own, *_common_worded_patterns()]
        )
        formats += [DateFormat(pattern, locale) for pattern in patterns]
        if any(name.endswith(".") for name in Locale.parse(locale).months["format"]["abbreviated"].values()):
            formats += [DateFormat(pattern, locale, bare_names=True) for pattern in patterns]
        if ahead := years_ahead_in(locale):
            formats += [DateFormat(pattern, locale, years_ahead=ahead) for pattern in own]
    return tuple(dict.fromkeys(formats))


def _numeric_patterns() -> Iterator[str]:
    """Padded comes before unpadded, so that a day above 9 in a month above 9 gets the usual form."""
    yield from (ISO.pattern, "y/MM/dd", "yMMdd", "y.MM.dd")
    orders = (("MM", "dd"), ("dd", "MM"), ("M", "d"), ("d", "M"))
    for year, separator, order in product(("y", "yy"), "/.-", orders):
        yield separator.join((*order, year))


def _common_worded_patterns() -> Iterator[str]:
    """Those that date pickers use in any language."""
    weekdays = ("EEEE, ", "EEE, ", "EEE ", "")
    worded = ("MMM d, y", "d MMM y", "MMM d y", "d-MMM-y")
    for weekday, pattern, month, day in product(weekdays, worded, ("MMMM", "MMM"), ("d", "dd")):
        yield weekday + _with_fields(pattern, {"MMM": month, "d": day})


def own_patterns(locale: str) -> Iterator[str]:
    """A locale's patterns, each followed by the ways in which sites vary it: padded or not, and with the whole year."""
    data = Locale.parse(locale)
    standard = [data.date_formats[width] for width in ("full", "long", "medium", "short")]
    standard += [data.datetime_skeletons[name] for name in SKELETONS if name in data.datetime_skeletons]
    for each in standard:
        yield each.pattern
        yield _with_fields(each.pattern, {"yy": "y"})
        yield _with_fields(each.pattern, {"yy": "y", "d": "dd", "M": "MM"})
        yield _with_fields(each.pattern, {"yy": "y", "dd": "d", "MM": "M"})


def _with_fields(pattern: str, swaps: dict[str, str]) -> str:
    return PATTERN_PIECE.sub(lambda piece: swaps.get(piece[0], piece[0]), pattern)
