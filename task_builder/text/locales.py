"""What the locales of a visit say about how its site writes dates and numbers.

Locales are given as Babel names them, the likeliest first. English is always understood, so it need not be among them.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import Literal

from babel import Locale, UnknownLocaleError
from babel.numbers import get_decimal_symbol

Locales = tuple[str, ...]
DateOrder = Literal["dmy", "mdy"]

ENGLISH = "en"
# Templates and browsers say these by default, so they are no evidence of the order of a date or of a decimal mark.
DEFAULTS = (ENGLISH, "en_US")


def known_locales(tags: Iterable[str]) -> Locales:
    """Babel's names for language tags such as "de-AT". An unknown region is dropped, and so is an unknown language."""
    names = []
    for tag in tags:
        name = tag.strip().replace("-", "_")
        for attempt in (name, name.partition("_")[0]):
            with suppress(ValueError, UnknownLocaleError):
                names.append(str(Locale.parse(attempt)))
                break
    return tuple(dict.fromkeys(names))


def date_order_of(locales: Locales) -> DateOrder | None:
    """Whether the day or the month comes first in 03/04/2027, if the locales agree on it."""
    if set(locales) & set(DEFAULTS):
        return None
    first_fields = {next(letter for letter in pattern if letter in "yMd") for pattern in _short_patterns(locales)}
    if first_fields == {"d"}:
        return "dmy"
    return "mdy" if first_fields == {"M"} else None


def date_separators_of(locales: Locales) -> set[str]:
    """What the locales put between the numbers of a date."""
    return set("".join(_short_patterns(locales))) & set("-/.")


def _short_patterns(locales: Locales) -> list[str]:
    return [Locale.parse(locale).date_formats["short"].pattern for locale in locales]


def has_decimal_comma(locales: Locales) -> bool | None:
    """Whether the decimal mark is the comma, if the locales agree on it."""
    marks = {get_decimal_symbol(locale) for locale in locales}
    if len(marks) != 1 or set(locales) <= set(DEFAULTS):
        return None
    return marks == {","}
