"""Comparing texts without regard to case and spacing, and finding a value in one as whole words."""

import unicodedata
from functools import lru_cache

import regex

from storage.errors import WobrecError

# Chinese, Japanese, Thai and their neighbours put no spaces between words, so a word may end at any of their letters.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\u30fc\p{Line_Break=Complex_Context}\p{Tibetan}]"
IN_WORD = r"[\p{L}\p{N}\p{M}]"
WORD_START = rf"(?:(?<!{IN_WORD})|(?<={UNSPACED})|(?={UNSPACED})|(?<=\d)(?=\p{{Hangul}}))"
# Korean joins endings to a word. A mark, such as a Thai vowel, belongs to the letter before it.
WORD_END = rf"(?!\p{{M}})(?:(?!{IN_WORD})|(?<={UNSPACED})|(?={UNSPACED}|\p{{Hangul}}))"


class Ambiguous(WobrecError):
    """A value that can be read in two ways."""


def fold(text: str) -> str:
    """The text in lower case, with single spaces and one form of each character: "New  YORK" is "new york"."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


@lru_cache(maxsize=4096)
def whole_words(value: str) -> regex.Pattern[str]:
    """A pattern that finds the value where it is not part of a longer word or number."""
    words = r"\s+".join(map(regex.escape, value.split()))
    if value[0].isdigit():
        words = rf"(?<!\d[.,]){words}(?![.,]\d)"
    return regex.compile(f"{WORD_START}{words}{WORD_END}", regex.IGNORECASE)


def shows(text: str, value: str) -> bool:
    """Whether the text has the value as whole words: "40 m" shows "40", but "140" and "40.5" do not.

    Where a script marks no words, any part counts: "東京駅" shows "東京".
    """
    folded = text.casefold()
    if not all(word in folded for word in value.casefold().split()):  # a pattern is slow to make
        return False
    return bool(value.strip()) and whole_words(value.strip()).search(text) is not None
