"""Reading numbers as people write them, with a point or a comma for decimals."""

import re
import unicodedata
from decimal import Decimal

from storage.errors import WobrecError
from task_builder.text.words import Ambiguous

SPACE_BETWEEN_THOUSANDS = re.compile(r"(?<=\d)[\s'’](?=\d{3})")
WITH_EXPONENT = re.compile(r"-?\d+(\.\d+)?[eE][+-]?\d{1,2}")
WITH_DECIMAL_POINT = re.compile(r"-?([1-9]\d{0,2}(,\d{3})+|\d+|(?=\.))(\.\d+)?")
WITH_DECIMAL_COMMA = re.compile(r"-?([1-9]\d{0,2}(\.\d{3})+|\d+)(,\d+)?")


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
