"""Reading numbers as people write them, with a point or a comma for decimals, and writing them as a site does."""

import re
import unicodedata
from contextlib import suppress
from decimal import Decimal

from storage.errors import WobrecError
from task_builder.text.words import Ambiguous

SPACE_BETWEEN_THOUSANDS = re.compile(r"(?<=\d)[\s'’](?=\d{3})")
WITH_EXPONENT = re.compile(r"-?\d+(\.\d+)?[eE][+-]?\d{1,2}")
WITH_DECIMAL_POINT = re.compile(r"-?([1-9]\d{0,2}(,\d{3})+|\d+|(?=\.))(\.\d+)?")
WITH_DECIMAL_COMMA = re.compile(r"-?([1-9]\d{0,2}(\.\d{3})+|\d+)(,\d+)?")
# A whole number in a text, with any marks in it.
IN_TEXT = re.compile(
    r"(?<![\dA-Za-z.,])[-−]?(\d{1,3}([ \xa0\u202f'’]\d{3})+(?!\d)([.,]\d+)?|\d+([.,]\d+)*)(?![\dA-Za-z])"
)


def read_number(text: str, decimal_comma: bool | None = None) -> str:
    """The number as digits with a point: "1.234,5" is "1234.5".

    "1,234" is `Ambiguous` unless `decimal_comma` says which mark is the decimal one.
    """
    bare = SPACE_BETWEEN_THOUSANDS.sub("", unicodedata.normalize("NFKC", text))
    bare = bare.replace("−", "-").removeprefix("+")
    if WITH_EXPONENT.fullmatch(bare):
        return f"{Decimal(bare).normalize():f}"
    fits_point = WITH_DECIMAL_POINT.fullmatch(bare)
    fits_comma = WITH_DECIMAL_COMMA.fullmatch(bare)
    if not fits_point and not fits_comma:
        raise WobrecError(f'"{text}" is not a number. Write digits, with a point for decimals.')
    if fits_point and fits_comma and not bare.lstrip("-").isdigit() and decimal_comma is None:
        raise Ambiguous(f'"{text}" could be a decimal or thousands. Write it without the mark, or with more decimals.')
    if fits_comma and (decimal_comma or not fits_point):
        number = bare.replace(".", "").replace(",", ".")
    else:
        number = bare.replace(",", "")
    return re.sub(r"\.0+$", "", number)


def spelling_in(text: str, number: str, decimal_comma: bool | None) -> str | None:
    """How the text writes a number, if it has it: "1.234,50" for 1234.5. One that is `Ambiguous` does not count."""
    for found in IN_TEXT.finditer(text):
        is_code = re.match(r"0\d", found[0])  # such as 007, or the 05 of a date
        with suppress(WobrecError):
            if not is_code and Decimal(read_number(found[0], decimal_comma)) == Decimal(number):
                return found[0]
    return None


def write_like(number: str, model: str, model_number: str, decimal_comma: bool | None) -> str:
    """The number with the marks that `model` has for `model_number`: 2000.5 is "2.000,50" after "1.234,50".

    Where the model has no decimals, `decimal_comma` decides. Zeros are added as in the model, and nothing is rounded.
    """
    marks = re.findall(r"(?<=\d)\D(?=\d)", model)
    model_whole, _, model_decimals = model_number.partition(".")
    places = len(re.sub(r"\D", "", model)) - len(model_whole.lstrip("-"))
    decimal_mark = marks.pop() if places > 0 and marks else None
    group_mark = marks[0] if marks else ""
    if decimal_mark is None:
        decimal_mark = "," if group_mark == "." or (decimal_comma and group_mark != ",") else "."
    whole, _, decimals = number.partition(".")
    if places > len(model_decimals):
        decimals = decimals.ljust(places, "0")
    whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", group_mark, whole)
    return f"{whole}{decimal_mark}{decimals}" if decimals else whole
