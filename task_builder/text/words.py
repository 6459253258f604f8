"""Comparing texts without regard to case and spacing, and finding a value in one as whole words."""

import re
import unicodedata
from functools import lru_cache

from storage.errors import WobrecError


class Ambiguous(WobrecError):
    """A value that can be read in two ways."""


def fold(text: str) -> str:
    """The text in lower case, with single spaces and one form of each character: "New  YORK" is "new york"."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


@lru_cache(maxsize=4096)
def whole_words(value: str) -> re.Pattern[str]:
    """A pattern that finds the value where it is not part of a longer word or number."""
    words = r"\s+".join(map(re.escape, value.split()))
    if value[0].isdigit():
        words = rf"(?<!\d[.,]){words}(?![.,]\d)"
    return re.compile(rf"(?<![^\W_]){words}(?![^\W_])", re.IGNORECASE)


def shows(text: str, value: str) -> bool:
    """Whether the text has the value as whole words: "40 m" shows "40", but "140" and "40.5" do not."""
    return bool(value.strip()) and whole_words(value.strip()).search(text) is not None
