"""Bringing answers to one spelling, so that they can be compared."""

import re

from task_builder.text.dates import WORDED_DATE, readings
from task_builder.text.words import fold

DATE_IN_DIGITS = re.compile(r"(?<![\d.])\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}(?!\d)")
THOUSANDS_BEFORE_SPACE = re.compile(r"(?<![\d.,])(\d{1,3}) (?=\d{3}(?!\d))")
SPACE_BESIDE_SIGN = re.compile(r"(?<!\w) | (?!\w)")
NUMBER = re.compile(r"(?<![\w.,])(\d{1,3}(?:,\d{3})+|\d+)(?:\.(\d+))?(?![.,]?\d)")


def normalise_answer(text: str) -> str:
    """The answer without differences of case, space, thousands marks, trailing zeros and date format.

    "$ 1,200.50" and "$1200.5" come out the same, and so do "4 March 2031" and "2031-03-04".
    """
    text = fold(text).replace("−", "-").replace("–", "-")
    text = WORDED_DATE.sub(_one_date_format, text)
    text = DATE_IN_DIGITS.sub(_one_date_format, text)
    text = THOUSANDS_BEFORE_SPACE.sub(r"\1,", text)
    text = NUMBER.sub(_one_number_format, text)
    return SPACE_BESIDE_SIGN.sub("", text).rstrip(".")


def _one_date_format(found: re.Match[str]) -> str:
    days = set(readings(found[0]).values())
    return days.pop().strftime("<%Y%m%d>") if len(days) == 1 else found[0]


def _one_number_format(found: re.Match[str]) -> str:
    whole = found[1].replace(",", "")
    decimals = found[2] or ""
    if len(decimals) != 3:  # the point of "1.000 €" may mark thousands
        decimals = decimals.rstrip("0")
    return f"{whole}.{decimals}" if decimals else whole
