"""Turning a user's file into text. chardet names the encoding, unless the user does."""

import codecs
from dataclasses import dataclass

import chardet

from storage.errors import WobrecError

WEB = chardet.EncodingEra.MODERN_WEB
FIX = "Save the file as UTF-8, or name its encoding with --encoding if the command has that option."


@dataclass(frozen=True)
class Decoded:
    """A file's text, and Python's name for the encoding that it was read in."""

    text: str
    encoding: str


def decode(data: bytes, name: object, encoding: str | None = None) -> Decoded:
    """Decodes a whole file, which errors call `name`. No byte is ever replaced or dropped."""
    encoding = encoding_of(data, name, encoding)
    try:
        return Decoded(data.decode(encoding).removeprefix("\ufeff"), encoding)
    except UnicodeError:
        raise not_in_encoding(name, encoding) from None


def encoding_of(data: bytes, name: object, given: str | None = None) -> str:
    """The encoding of a file that starts with `data`. ASCII counts as UTF-8, of which it is a part."""
    # chardet names none for a text that starts as some binary format does, such as "BMI,age".
    found = given or chardet.detect(data, encoding_era=WEB, max_bytes=len(data) + 1)["encoding"] or "utf-8"
    try:
        "a".encode(found)  # also refuses the codecs that are not for text, such as "hex"
    except (LookupError, ValueError):
        raise WobrecError(f'No encoding is named "{found}". Give one such as utf-8, cp1252 or shift_jis.') from None
    encoding = codecs.lookup(found).name
    return "utf-8" if encoding == "ascii" else encoding


def is_utf8(encoding: str) -> bool:
    return encoding in ("utf-8", "utf-8-sig")


def not_in_encoding(name: object, encoding: str) -> WobrecError:
    return WobrecError(f"{name} has bytes that are not {encoding} text. {FIX}")
