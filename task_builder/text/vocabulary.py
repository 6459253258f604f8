"""The words by which answers are read. Months, units, currencies, "and" and "or" come from Babel's locale data."""

import re
from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import Any

from babel import Locale

from replay_server.ages import LOCALES
from task_builder.text.words import fold


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


LINKING_VERBS = word_set("is are was were be it's that's has have had costs shows")
# Words that cannot be part of a name, so that "is York" names York where "New York" does not.
FUNCTION_WORDS = LINKING_VERBS | word_set(
    "a an the this that these those it its they there he she his her their i we you my answer result "
    "of in on at by for from to with as per called named titled which who whose because since so but not than "
    "done ok sure yes including excluding plus "
    "according based each total altogether exactly only about today now currently tall high long wide deep away"
)
NEGATIONS = word_set("not no never neither nor cannot without except unlike instead rather nicht kein keine pas non")
REJECTIONS = word_set("not never wrong incorrect false nicht")
BOUNDS = word_set("than least most over under above below before after")
DOUBTS = word_set("maybe perhaps possibly either alternatively otherwise might")
YES = word_set("yes true")
NO = word_set("no false")

SMALL_NUMBERS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
)
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = {word: number for number, word in enumerate(SMALL_NUMBERS.split())} | {
    word: 10 * number for number, word in enumerate(TENS.split(), 2)
}
SCALES = {"m": 10**6, "hundred": 100, "thousand": 10**3, "k": 10**3, "million": 10**6, "billion": 10**9, "bn": 10**9}

# Babel names units and does not convert them. These are in metres, grams, seconds, months and litres.
SIZES = {
    "length": {
        "millimeter": "0.001",
        "centimeter": "0.01",
        "meter": "1",
        "kilometer": "1000",
        "inch": "0.0254",
        "foot": "0.3048",
        "yard": "0.9144",
        "mile": "1609.344",
    },
    "mass": {"milligram": "0.001", "gram": "1", "kilogram": "1000", "ounce": "28.349523125", "pound": "453.59237"},
    "duration": {
        "millisecond": "0.001",
        "second": "1",
        "minute": "60",
        "hour": "3600",
        "day": "86400",
        "week": "604800",
    },
    "months": {"month": "1", "year": "12"},
    "volume": {"milliliter": "0.001", "liter": "1"},
}
UNCONVERTED = re.compile(
    r"concentr-percent|temperature-(celsius|fahrenheit)|digital-\w+byte|speed-\w+-per-hour|area-.*"
    r"|power-(kilo)?watt|energy-kilo(calorie|watt-hour)|mass-tonne|volume-gallon"
)


@dataclass(frozen=True)
class Unit:
    """`size` is in the base unit of its `kind`. Each currency is a unit of the kind "money", with a `code`."""

    kind: str
    size: Decimal = Decimal(1)
    code: str = ""


@cache
def _locales() -> list[Any]:
    return [Locale.parse(name) for name in sorted(LOCALES)]


@cache
def months() -> dict[str, int]:
    """Each month's number, by its folded names without a final point."""
    numbers = {}
    for locale in sorted(_locales(), key=lambda each: each.language == "en"):  # English has the last word
        for context in ("format", "stand-alone"):
            for width in ("wide", "abbreviated"):
                for number, name in locale.months[context][width].items():
                    numbers[fold(name).rstrip(".")] = number
    return {name: number for name, number in numbers.items() if name.isalpha() and len(name) > 2}


@cache
def weekdays() -> frozenset[str]:
    names = [name for locale in _locales() for name in locale.days["format"]["wide"].values()]
    return frozenset(map(fold, [*names, *Locale("en").days["format"]["abbreviated"].values()]))


@cache
def conjunctions(style: str) -> frozenset[str]:
    """The words for "or" if `style` is "or", and those for "and" if it is "standard"."""
    patterns = (locale.list_patterns[style]["2"] for locale in _locales())
    return frozenset(fold(pattern.format("", "")) for pattern in patterns) - FUNCTION_WORDS - {""}


@cache
def units() -> dict[str, set[Unit]]:
    """What each folded name may mean: "m" is metres or minutes, and "pounds" a mass or money."""
    named: dict[str, set[Unit]] = defaultdict(set)
    for locale in _locales():
        # Other languages' abbreviations are too often English words.
        widths = ("long", "short", "narrow") if locale.language == "en" else ("long",)
        for key, patterns in locale._data["unit_patterns"].items():
            if unit := _unit_for(key):
                for pattern in (each for width in widths for each in patterns.get(width, {}).values()):
                    if isinstance(pattern, str) and pattern.startswith("{0}"):
                        named[fold(pattern.removeprefix("{0}"))].add(unit)
    named["m"] = {unit for unit in named["m"] if unit.kind != "months"}
    for name, code in _currency_names():
        named[fold(name)].add(Unit("money", code=code))
    return {name: meanings for name, meanings in named.items() if name and name not in FUNCTION_WORDS - {"in"}}


def _unit_for(key: str) -> Unit | None:
    name = key.partition("-")[2]
    for kind, sizes in SIZES.items():
        if name in sizes and not key.startswith("angle"):
            return Unit(kind, Decimal(sizes[name]))
    return Unit(key) if UNCONVERTED.fullmatch(key) else None


def _currency_names() -> list[tuple[str, str]]:
    """Names with their codes. "CA$" and "Canadian dollars" also give "$" and "dollars"."""
    english: Any = Locale("en")
    symbols = {pair for locale in _locales() for pair in locale.currency_symbols.items()}
    names = []
    for code, symbol in symbols:
        if symbol == code:
            continue
        signs = re.sub(r"[\w\s.]", "", symbol)
        if signs or not symbol.isascii() or symbol.startswith("kr"):
            names += [(symbol.rstrip("."), code), (signs, code)]
    for code in {*english.currency_symbols, "CHF"}:
        names.append((code, code))
        for name in english._data["currency_names_plural"].get(code, {}).values():
            names += [(name, code), (name.split()[-1], code)]
    return names


def currency_with_code(word: str) -> set[Unit]:
    """Any currency by its code, which must be in capitals, since "all" and "try" are codes too."""
    return {Unit("money", code=word)} if word in Locale("en").currencies else set()
