"""Text that a page sent in a charset other than UTF-8.

A request does not name its charset, so `fields` keeps such a value as its bytes, and keys and stored tasks hold it so.
What was typed is the evidence: the charset is the one in which those bytes spell it.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from urllib.parse import quote

import webencodings

from replay_server.requests.fields import BYTES_MARK, text_of

# The charsets in which a browser sends a form, by the Encoding Standard's names.
LEGACY_LABELS = (
    "shift_jis", "euc-jp", "iso-2022-jp", "euc-kr", "gb18030", "big5",
    *(f"windows-{number}" for number in (1252, 1250, 1251, 1253, 1254, 1255, 1256, 1257, 1258, 874)),
    *(f"iso-8859-{number}" for number in (2, 3, 4, 5, 6, 7, 8, 10, 13, 14, 15, 16)),
    "koi8-r", "koi8-u", "ibm866", "macintosh", "x-mac-cyrillic",
)  # fmt: skip
# How a browser sends a character that the page's charset lacks: "ň" is "&#328;".
CHARACTER_REFERENCE = re.compile(r"&#([1-9]\d{2,5});")


def codec_named(label: str) -> str:
    """Python's name for the charset in which a page with this label sends its forms."""
    found = webencodings.lookup(label)
    return found.codec_info.name if found and found.name in (*LEGACY_LABELS, "gbk") else "utf-8"


LEGACY_CODECS = tuple(map(codec_named, LEGACY_LABELS))


def encoded(text: str, codec: str) -> bytes:
    """The bytes that a browser sends for a text."""
    return text.encode(codec, "xmlcharrefreplace")


def spellings(text: str) -> set[str]:
    """The values that a field may have when a page sends this text in it."""
    if text.isascii():
        return {text}
    return {text, *(text_of(encoded(text, codec)) for codec in LEGACY_CODECS)}


@lru_cache(maxsize=1024)
def readings(value: str) -> tuple[str, ...]:
    """The texts that a field's value may stand for, starting with the value itself."""
    if not _is_legacy(value):
        return (value,)
    texts = [value]
    for codec in LEGACY_CODECS:
        with suppress(UnicodeError):
            texts.append(_decoded(value, codec))
    return tuple(dict.fromkeys(texts))


def readable(value: str, entered: Iterable[str], beside: Iterable[str] = ()) -> str:
    """A field's value for a person to read, in the charset that spells one of the `entered` texts.

    That text may be in the value or in one `beside` it. If it is in neither, the bytes are shown as in a URL.
    """
    if not _is_legacy(value):
        return value
    telling = [text for text in entered if not text.isascii()]
    values = [value, *beside]
    for codec in LEGACY_CODECS:
        spelled = (encoded(text, codec) for text in telling)
        if any(each in _bytes_of(other) for each in spelled for other in values):
            with suppress(UnicodeError):
                return _decoded(value, codec)
    return quote(_bytes_of(value), safe=" &#;,/:@")


def _is_legacy(value: str) -> bool:
    has_escapes = "\x1b$" in value or CHARACTER_REFERENCE.search(value) is not None  # the first is ISO-2022-JP's
    return value.startswith(BYTES_MARK) or has_escapes


def _bytes_of(value: str) -> bytes:
    if value.startswith(BYTES_MARK):
        return value.removeprefix(BYTES_MARK).encode("latin-1", "replace")
    return value.encode(errors="replace")


def _decoded(value: str, codec: str) -> str:
    return CHARACTER_REFERENCE.sub(lambda found: chr(int(found[1])), _bytes_of(value).decode(codec))
