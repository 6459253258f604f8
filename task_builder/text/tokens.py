"""Splitting a text into words and typed values, so that "£19.25" and "19,25 GBP" are one token with one meaning."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from functools import cache, lru_cache

from task_builder.text import vocabulary
from task_builder.text.vocabulary import NUMBER_WORDS, SCALES, Unit

CONVERSION_TOLERANCE = Decimal("0.001")  # between miles and metres, say, where one side must have been rounded
UNSEEN = re.compile("[™®©\u200b\ufeff\ufe0f\u00ad]")
PLAIN_MARKS = str.maketrans("−–—‑‐’‘“”", "-----''\"\"")
# Addresses, file names and versions stay whole. Most punctuation is no token, but "C++" is not "C".
WORD = re.compile(
    r"\w+(?:(?:[.@'_]|:/*|(?<=[^\W\d])/(?=\w+[./]))\w+)*|(?<=\w)#|[^\w\s.,;:!?'\"()\[\]{}*`/\\|#«»„。、•·-]"
)
NUMBER = re.compile(
    r"\d{1,3}(?:[ ']\d{3}(?!\d))+(?:[.,]\d+)?"  # 1 234,5
    r"|\d{1,3}(?:,\d{2,3})*,\d{3}(?!\d)(?:\.\d+)?"  # 1,234.5 and 1,23,456
    r"|\d{1,3}(?:\.\d{3})+,\d+|\d{1,3}(?:\.\d{3}){2,}"  # 1.234,5
    r"|\d+(?:[.,]\d+)?|(?<![\w.])\.\d+"
)
ONE_MARK = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
CURRENCY_FIRST = re.compile(r"([A-Za-z]{0,3}[^\w\s.,#(-]|[A-Za-z]{2,3}) ?(-?)(?=\.?\d)")
SCALE = re.compile(r" ?(M|(?i:hundred|thousand|million|billion|bn|k))\b")  # a small m is a unit
UNIT_NAME = re.compile(r"[ -]?((?:[^\W\d]|[^\w\s.,;:!?()\[\]*'\"`-])+2?)")
UNIT_WORDS = 3  # "miles per hour"
ORDINAL_ENDING = re.compile(r"(?:st|nd|rd|th)\b")
GOES_ON = re.compile(r"\w|[.,@]\d|[.@][a-z]")
CLOCK = re.compile(r"(\d{1,2})(?::([0-5]\d)(?::([0-5]\d))?)?(?: ?([ap])\.?m\b)?(?![\d:])", re.IGNORECASE)
DATE_IN_DIGITS = re.compile(r"(\d{1,4})([-/.])(\d{1,2})\2(\d{1,4})(?:T(?=\d)|(?![\w]|[-/.]\d))")
DATE_BY_SIGNS = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]")
SHORT_MONTH = 3  # letters
LAST_SHORT_YEAR = 68  # as strptime has it: 68 is 2068, and 69 is 1969
# Wordings that are first put into a form with numbers and units alone.
REWORDINGS: tuple[tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]], ...] = (
    (re.compile(r"\bhalf an hour\b", re.IGNORECASE), "30 min"),
    (re.compile(r"\b(?<!miles )(?<!km )an hour\b", re.IGNORECASE), "1 hour"),
    (re.compile(r"\b(hours?) and a half\b", re.IGNORECASE), r"\1 30 min"),
    (re.compile(r"\b(days?|hours?|hrs?|h|minutes?|mins?),? and (?=\d+ ?(?:h|min|sec))", re.IGNORECASE), r"\1 "),
    (re.compile(r"\bminus (?=\d)", re.IGNORECASE), "-"),
    (re.compile(r"\bPT(?:\d+[HMS])+\b"), lambda found: found[0].removeprefix("PT").lower()),  # ISO 8601
)


@dataclass(frozen=True)
class Meaning:
    """One way to read a value: an `amount` of a `unit`. A date's amount is YYYYMMDD, with zeros for what is left out.

    `layout` is set where the spelling leaves the meaning open: "dmy" or "mdy" for 03/04/2027, and "hm" or "ms" for
    a duration of 4:30.
    """

    unit: Unit
    amount: Decimal
    layout: str = ""

    def equals(self, other: "Meaning") -> bool:
        if (self.unit.kind, self.unit.code) != (other.unit.kind, other.unit.code):
            return False
        if self.layout and other.layout and self.layout != other.layout:
            return False
        mine, theirs = self.amount * self.unit.size, other.amount * other.unit.size
        if self.unit.kind in ("length", "mass") and _is_metric(self.unit) != _is_metric(other.unit):
            return abs(mine - theirs) <= abs(mine) * CONVERSION_TOLERANCE
        return mine == theirs


def _is_metric(unit: Unit) -> bool:
    return unit.size.normalize().as_tuple().digits == (1,)


@dataclass(frozen=True)
class Token:
    """A word, or a value if it has `meanings`. `gap` is the space and punctuation before it.

    `word` is the text without case and accents. `digits` is a value's one number as it was spelled, with its sign.
    """

    text: str
    word: str
    gap: str = ""
    meanings: tuple[Meaning, ...] = ()
    digits: str = ""

    @property
    def kinds(self) -> set[str]:
        return {each.unit.kind for each in self.meanings}

    @property
    def is_bare_number(self) -> bool:
        return self.kinds == {"number"}

    def equals(self, other: "Token") -> bool:
        """A number without a unit equals that number of any unit."""
        if not self.meanings or not other.meanings:
            return self.word == other.word
        if self.digits and other.digits and (self.is_bare_number or other.is_bare_number):
            return self.digits == other.digits or self.meanings[0].amount == other.meanings[0].amount
        return any(mine.equals(theirs) for mine in self.meanings for theirs in other.meanings)


def plain(text: str) -> str:
    """The text with one form of each character, dash and quote, and single spaces. Line ends stay."""
    text = unicodedata.normalize("NFKC", UNSEEN.sub("", text)).translate(PLAIN_MARKS)
    return re.sub(r"[^\S\n]+", " ", text).strip()


def read_tokens(text: str) -> tuple[Token, ...]:
    """ "Tea: £4 for 1 h 5 min" is the word "tea", an amount of money, the word "for" and a duration."""
    text = plain(text)
    for wording, replacement in REWORDINGS:
        text = wording.sub(replacement, text)
    tokens: list[Token] = []
    for token in _scan(text):
        if tokens and (joined := _as_one_duration(tokens[-1], token)):
            tokens[-1] = joined
        else:
            tokens.append(token)
    return tuple(tokens)


# For short texts, which are read again and again. A whole page is not worth keeping.
tokens_of = lru_cache(maxsize=256)(read_tokens)


def _scan(text: str) -> Iterator[Token]:
    position = last_end = 0
    while position < len(text):
        token = None
        if not text[position].isspace():
            token = _date(text, position) or _clock(text, position) or _quantity(text, position)
            if token is None and (word := WORD.match(text, position)):
                token = _token(word[0])
        if token is None:
            position += 1
            continue
        yield replace(token, gap=text[last_end:position])
        position = last_end = position + len(token.text)


def _token(text: str, *meanings: Meaning, digits: str = "") -> Token:
    word = text.casefold()
    if not word.isascii():  # only Latin letters are commonly typed without their accents
        word = re.sub(r"(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", word))
    return Token(text, "and" if word == "&" else word, meanings=meanings, digits=digits)


@cache
def _worded_date() -> re.Pattern[str]:
    """Any word may stand for the month or the weekday here. `_date` looks them up."""
    day = r"(\d\d?)(?:st|nd|rd|th|er)?"
    month = r"([^\W\d]{3,})\.?"
    year = r"(\d{4}|(?<=-)\d\d)"
    weekday = "|".join(map(re.escape, vocabulary.weekdays()))
    return re.compile(
        rf"(?:(?:{weekday}),? (?:the )?)?"
        rf"(?:{day}\.?[ -](?:of |de )?{month}(?:,?[ -](?:de )?{year})?|{month} {day}(?:,? {year})?|{month},? {year})"
        r"(?![\w:])",
        re.IGNORECASE,
    )


def _date(text: str, start: int) -> Token | None:
    if found := DATE_BY_SIGNS.match(text, start):
        meanings = _day(*map(int, found.groups()))
    elif found := DATE_IN_DIGITS.match(text, start):
        meanings = _days_in_digits(found[1], found[2], found[3], found[4])
    elif found := _worded_date().match(text, start):
        name, year, day = found[2] or found[4] or found[7], found[3] or found[6] or found[8], found[1] or found[5]
        # Some languages' short names are English words: "4 out of 5" is no day in October.
        is_doubtful = len(name) == SHORT_MONTH and name.islower() and not (year and day)
        month = None if is_doubtful else vocabulary.months().get(name.casefold())
        meanings = _day(int(year) if year else None, month, int(day) if day else None) if month else []
    else:
        return None
    return _token(found[0].rstrip("."), *meanings) if meanings else None


def _days_in_digits(first: str, mark: str, second: str, third: str) -> list[Meaning]:
    if len(first) == 4:
        return _day(int(first), int(second), int(third))
    if len(third) not in (2, 4):
        return []
    day_first = _day(int(third), int(second), int(first))
    month_first = _day(int(third), int(first), int(second))
    if not day_first or not month_first or mark == ".":
        return day_first or month_first
    return [replace(day_first[0], layout="dmy"), replace(month_first[0], layout="mdy")]


def _day(year: int | None, month: int, day: int | None) -> list[Meaning]:
    """The date's one meaning, or none if there is no such day."""
    if year is not None and year < 100:
        year += 2000 if year <= LAST_SHORT_YEAR else 1900
    try:
        date(year or 2000, month, 1 if day is None else day)
    except ValueError:
        return []
    return [Meaning(Unit("date"), Decimal(f"{year or 0}{month:02}{day or 0:02}"))]


def _clock(text: str, start: int) -> Token | None:
    """ "7 pm" is a time of day. "4:30" may also be a duration, in hours or in minutes."""
    found = CLOCK.match(text, start)
    if not found or not (found[2] or found[4]):
        return None
    hours, minutes, seconds = (int(part or 0) for part in found.groups()[:3])
    if found[4]:
        hours = hours % 12 + (12 if found[4].lower() == "p" else 0)
    total = Decimal(3600 * hours + 60 * minutes + seconds)
    meanings = [Meaning(Unit("time"), total)]
    if not found[4]:
        meanings.append(Meaning(Unit("duration"), total, "hm"))
    if not found[4] and not found[3]:
        meanings.append(Meaning(Unit("duration"), total / 60, "ms"))
    return _token(found[0], *meanings)


def _quantity(text: str, start: int) -> Token | None:
    """A number, with its sign, its scale, and a currency before it or a unit after it."""
    position = start
    # After a word or a number, a dash joins: "1-7" has no minus seven.
    is_negative = text[start] == "-" and not text[start - 1 : start].isalnum()
    if is_negative:
        position += 1
    units: set[Unit] = set()
    if first := CURRENCY_FIRST.match(text, position):
        units = {unit for unit in _units_named(first[1]) if unit.kind == "money"}
        if units:
            position = first.end()
            is_negative = is_negative or bool(first[2])
    number = NUMBER.match(text, position)
    if number:
        digits, position = number[0], number.end()
    elif spelled := _number_in_words(text, position):
        digits, position = spelled
    else:
        return None
    scale = 1
    if scaled := SCALE.match(text, position):
        scale, position = SCALES[scaled[1].lower()], scaled.end()
    after, end = _unit_at(text, position)
    if after and (not units or units & after):
        units, position = units & after or after, end
    elif ordinal := ORDINAL_ENDING.match(text, position):
        position = ordinal.end()
    elif GOES_ON.match(text, position) and text[position].isascii():
        return None
    is_money = any(unit.kind == "money" for unit in units)
    amount = _amount(digits, is_money and scale == 1) * (-scale if is_negative else scale)
    meanings = [Meaning(unit, amount) for unit in units or [Unit("number")]]
    spelling = f"-{digits}" if is_negative else digits
    return _token(text[start:position], *meanings, digits=spelling if scale == 1 else str(amount))


def _amount(digits: str, is_money: bool) -> Decimal:
    """ "1,234" is in thousands. So are "1.234 €" and "1.000", but "1.234" alone is a decimal."""
    digits = re.sub("[ ']", "", digits)
    marks = re.findall("[.,]", digits)
    if ONE_MARK.fullmatch(digits):
        has_decimals = marks == ["."] and not is_money and not digits.endswith("000")
    else:
        has_decimals = bool(marks) and marks.count(marks[-1]) == 1
    whole, _, decimals = digits.rpartition(marks[-1]) if has_decimals else (digits, "", "")
    return Decimal(f"0{re.sub('[.,]', '', whole)}.{decimals}")


@cache
def _number_words() -> re.Pattern[str]:
    word = "|".join(NUMBER_WORDS)
    below_hundred = rf"(?:[a-z]+ty[ -](?=[a-z]))?(?:{word})\b"
    return re.compile(rf"{below_hundred}(?: (?:hundred|thousand)\b(?:(?: and)? {below_hundred})?)*", re.IGNORECASE)


def _number_in_words(text: str, start: int) -> tuple[str, int] | None:
    """The digits for "two hundred and six", and where that ends."""
    found = _number_words().match(text, start)
    if not found:
        return None
    thousands = rest = 0
    for word in re.split("[ -]", found[0].lower()):
        if word == "thousand":
            thousands, rest = rest * 1000, 0
        elif word == "hundred":
            rest *= 100
        elif word in NUMBER_WORDS:
            rest += NUMBER_WORDS[word]
        elif word != "and":
            return None
    return str(thousands + rest), found.end()


def _units_named(name: str) -> set[Unit]:
    return vocabulary.units().get(name.casefold()) or vocabulary.currency_with_code(name)


def _unit_at(text: str, start: int) -> tuple[set[Unit], int]:
    """The meanings of the longest unit's name that starts here, and where it ends."""
    units: set[Unit] = set()
    end = position = start
    for _ in range(UNIT_WORDS):
        word = UNIT_NAME.match(text, position)
        if not word:
            break
        position = word.end()
        name = text[start:position].lstrip(" -")
        if name.endswith("2") and not _units_named(name):  # the 2 of "1h20m" is not that of "m2"
            name, position = name[:-1], position - 1
        is_preposition = name.lower() == "in" and text[position : position + 1] == " "
        is_money = any(unit.kind == "money" for unit in _units_named(name))
        opens_the_next = is_money and text[position : position + 1].isdigit()  # "2 $5"
        if _units_named(name) and not is_preposition and not opens_the_next:
            units, end = _units_named(name), position
    return units, end


def _as_one_duration(first: Token, second: Token) -> Token | None:
    """ "8 h" and then "33 min", as one value."""
    larger = next((each for each in first.meanings if each.unit.kind == "duration" and not each.layout), None)
    smaller = next((each for each in second.meanings if each.unit.kind == "duration" and not each.layout), None)
    if not larger or not smaller or larger.unit.size <= smaller.unit.size or second.gap not in ("", " ", ", "):
        return None
    amount = larger.amount * larger.unit.size / smaller.unit.size + smaller.amount
    return replace(_token(first.text + second.gap + second.text, Meaning(smaller.unit, amount)), gap=first.gap)


def places_of(wanted: tuple[Token, ...], tokens: tuple[Token, ...]) -> list[range]:
    """Where the wanted tokens stand in a row."""
    starts = range(len(tokens) - len(wanted) + 1) if wanted else ()
    return [
        range(start, start + len(wanted))
        for start in starts
        if all(each.equals(tokens[start + step]) for step, each in enumerate(wanted))
    ]
