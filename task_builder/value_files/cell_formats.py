"""How a spreadsheet shows a number or a date under a format code, such as 00000 or d mmm yyyy.

The codes are those of ECMA-376. Marks and names are English ones, since a workbook does not say what its reader's
are, unless a code names its language. A code that is not covered here, such as a fraction, is refused and never
approximated.
"""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from locale import windows_locale
from operator import eq, ge, gt, le, lt, ne

from babel.dates import format_date

from task_builder.text.locales import ENGLISH, known_locales
from task_builder.value_files.table import Cell

TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|general|am/pm|e[+-]|y+|m+|d+|h+|s+|.', re.IGNORECASE | re.DOTALL)
CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+(?:\.\d+)?)\]")
COMPARISONS = {"<=": le, ">=": ge, "<>": ne, "<": lt, ">": gt, "=": eq}
PADDING = {"0": "0", "?": " ", "#": ""}
# These follow the settings of the reader's computer, so the file does not say how they are shown.
REGIONAL_DATE = re.compile(r"mm-dd-yy$|m/d/yy h:mm$|\[\$-(F800|x-sysdate)\]", re.IGNORECASE)
# The language of a code's names, by Windows' number for it or by its tag: [$-407] or [$-de-DE].
LANGUAGE = re.compile(r"\[\$-([^\]]+)\]")
NAME_PATTERNS = {"mmm": "MMM", "mmmm": "MMMM", "ddd": "EEE", "dddd": "EEEE"}
DAY_ZERO = datetime(1899, 12, 30)


class UnknownFormat(Exception):
    """A format code that is not covered here."""


def show_number(value: float, code: str) -> Cell:
    """The cell's `number` has the digits shown, without a currency or grouping, where those are the value."""
    exact = Decimal(f"{value:.15g}")  # spreadsheets keep 15 digits
    if isinstance(value, int):
        exact = Decimal(value)
    if not exact.is_finite():
        raise UnknownFormat
    tokens, shows_own_sign = _section_for(exact, _sections(code))
    sign = "-" if exact < 0 else ""
    shown_sign = "" if shows_own_sign else sign
    if any(token.lower() in ("general", "@") for token in tokens):
        digits = f"{abs(exact):f}"
        text = "".join(digits if token.lower() in ("general", "@") else _literal(token) for token in tokens)
        return Cell(shown_sign + text.strip(), number=sign + digits, date=sign + digits)
    places = [place for place, token in enumerate(tokens) if token in PADDING]
    if not places:
        return Cell("".join(map(_literal, tokens)).strip(), number=f"{exact:f}")
    first = places[0] - 1 if tokens[places[0] - 1 : places[0]] == ["."] else places[0]
    end = places[-1] + 1
    before, pattern, after = tokens[:first], tokens[first:end], tokens[end:]
    is_scaled = after[:1] == [","]
    if is_scaled or any(token.lower() in ("/", "e+", "e-") for token in pattern):
        raise UnknownFormat
    digits = _digits(abs(exact) * 100 ** tokens.count("%"), pattern)
    if not digits.strip("0., "):  # it was rounded to nothing
        sign = shown_sign = ""
    text = shown_sign + "".join([*map(_literal, before), digits, *map(_literal, after)]).strip()
    is_plain = "%" not in tokens and all(token in (*PADDING, ",", ".") for token in pattern)
    number = sign + (digits.replace(",", "").strip().rstrip(".") or "0")
    return Cell(text, number=number if is_plain else None)


def _sections(code: str) -> list[list[str]]:
    """The tokens of each part of a code. Semicolons part those for positive numbers, negative ones and zero."""
    sections: list[list[str]] = [[]]
    for token in TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _section_for(value: Decimal, sections: list[list[str]]) -> tuple[list[str], bool]:
    """The part of a code that applies, and whether it is the one for negative numbers, which has its own sign."""
    sections = sections[:1] + [section for section in sections[1:3] if "@" not in section]
    conditions = [CONDITION.search("".join(section)) for section in sections]
    if any(conditions):
        for section, condition in zip(sections, conditions, strict=True):
            if value >= 0 and (not condition or COMPARISONS[condition[1]](value, Decimal(condition[2]))):
                return section, False
        raise UnknownFormat
    if value < 0 and len(sections) > 1:
        return sections[1], True
    return sections[2 if value == 0 and len(sections) > 2 else 0], False


def _digits(value: Decimal, pattern: list[str]) -> str:
    """Fills the placeholders of a pattern such as #,##0.00 or 000-0000."""
    point = pattern.index(".") if "." in pattern else len(pattern)
    whole_pattern, decimal_pattern = pattern[:point], pattern[point + 1 :]
    if any(token not in PADDING for token in decimal_pattern):
        raise UnknownFormat
    rounded = value.quantize(Decimal(10) ** -len(decimal_pattern), ROUND_HALF_UP, Context(prec=999))
    whole, _, decimals = f"{rounded:f}".partition(".")
    text = _whole_digits(whole.lstrip("0"), whole_pattern)
    if "." not in pattern:
        return text
    decimals = decimals.rstrip("0")
    return f"{text}.{decimals}" + "".join(PADDING[token] for token in decimal_pattern[len(decimals) :])


def _whole_digits(digits: str, pattern: list[str]) -> str:
    """Placeholders are filled from the right, and digits that are left over go in front."""
    left = list(digits)
    filled = []
    for token in reversed(pattern):
        if token in PADDING:
            filled.append(left.pop() if left else PADDING[token])
        elif token != ",":
            filled.append(_literal(token))
    text = "".join([*left, *reversed(filled)])
    return re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", text) if "," in pattern else text


def _literal(token: str) -> str:
    """What a token that is no placeholder shows."""
    if token.startswith('"'):
        return token.strip('"')
    if token.startswith("\\"):
        return token[1:]
    if token.startswith("[$"):  # a currency and its language, as in [$€-407]
        return token[2:-1].partition("-")[0]
    return "" if token[0] in "[_*" else token  # colours, conditions and alignment


def show_moment(value: date | time | timedelta, code: str) -> str:
    """A date whose format depends on the reader's region is written as YYYY-MM-DD."""
    moment = _as_datetime(value)
    if REGIONAL_DATE.match(code):
        return moment.strftime("%Y-%m-%d %H:%M" if ":" in code else "%Y-%m-%d")
    tokens = _sections(code)[0]
    fields = _fields(moment, twelve_hours="am/pm" in code.lower())
    names = [token.lower() for token in tokens]
    shown = []
    for place, name in enumerate(names):
        if name in ("m", "mm") and _means_minutes(names, place):
            shown.append(f"{moment.minute:0{len(name)}}")
        elif name in NAME_PATTERNS:
            shown.append(_name_in(moment, name, code))
        elif name in fields:
            if name == "am/pm" and _locale_of(code) != ENGLISH:
                raise UnknownFormat
            shown.append(fields[name])
        elif name[0] in "0abdeghmsy" or name.startswith(("[m", "[s")):  # parts of seconds, eras, long durations
            raise UnknownFormat
        else:
            shown.append(_literal(tokens[place]))
    return "".join(shown).strip()


def _name_in(moment: datetime, token: str, code: str) -> str:
    """A month's or a weekday's name. Outside English, spreadsheets shorten names in ways of their own."""
    locale = _locale_of(code)
    if locale != ENGLISH and token in ("mmm", "ddd"):
        raise UnknownFormat
    return format_date(moment, NAME_PATTERNS[token], locale)


def _locale_of(code: str) -> str:
    found = LANGUAGE.search(code)
    tag = found[1] if found else ENGLISH
    if re.fullmatch(r"[0-9a-f]+", tag, re.IGNORECASE):
        tag = ENGLISH if tag.endswith("09") else windows_locale.get(int(tag, 16), "")
    locales = known_locales([tag])
    if not locales:
        raise UnknownFormat
    return ENGLISH if locales[0].partition("_")[0] == ENGLISH else locales[0]


def _as_datetime(value: date | time | timedelta) -> datetime:
    if isinstance(value, timedelta):
        if value < timedelta():
            raise UnknownFormat
        moment = DAY_ZERO + value
    elif isinstance(value, time):
        moment = datetime.combine(DAY_ZERO, value)
    else:
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    return moment.replace(microsecond=0) + timedelta(seconds=round(moment.microsecond / 1e6))


def _fields(moment: datetime, twelve_hours: bool) -> dict[str, str]:
    """What each token of a date's code shows for this moment."""
    hour = (moment.hour % 12 or 12) if twelve_hours else moment.hour
    elapsed_hours = (moment - DAY_ZERO) // timedelta(hours=1)
    fields = {"yy": f"{moment.year % 100:02}", "yyyy": str(moment.year), "am/pm": "AM" if moment.hour < 12 else "PM"}
    fields |= {"[h]": str(elapsed_hours), "[hh]": f"{elapsed_hours:02}"}
    for letter, number in (("m", moment.month), ("d", moment.day), ("h", hour), ("s", moment.second)):
        fields |= {letter: str(number), letter * 2: f"{number:02}"}
    return fields


def _means_minutes(names: list[str], place: int) -> bool:
    """An m is the month, except after hours or before seconds."""
    units = [(at, name.lstrip("[")[0]) for at, name in enumerate(names) if re.fullmatch(r"\[?[ymdhs]+\]?", name)]
    before = [unit for at, unit in units if at < place]
    after = [unit for at, unit in units if at > place]
    return before[-1:] == ["h"] or after[:1] == ["s"]
