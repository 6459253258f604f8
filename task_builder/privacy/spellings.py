"""The bytes that a text can become on its way between a page and its server.

A form is sent in its page's charset, which the request does not name. So a text is spelled in every charset that
browsers have, and none has to be detected.
"""

import html
import json
import re
from collections.abc import Callable, Iterator
from urllib.parse import quote, quote_plus

from replay_server.requests.fields import text_of

# Python's names. With latin-1, a text that was read with a letter for each byte gives those bytes again.
CHARSETS = (
    "utf-8",
    "latin-1",
    *(f"cp{number}" for number in (866, 874, 932, 949, 950, *range(1250, 1259))),
    *(f"iso8859-{number}" for number in (2, 3, 4, 5, 6, 7, 8, 10, 13, 14, 15, 16)),
    *("koi8-r", "koi8-u", "mac-roman", "mac-cyrillic", "gbk", "gb18030", "big5hkscs", "euc-jp", "iso2022-jp"),
)
PAGE_ONLY_CHARSETS = ("utf-16-le", "utf-16-be")  # such a page sends its forms in UTF-8

TEXT_ESCAPES: tuple[Callable[[str], str], ...] = (
    str,
    lambda text: json.dumps(text)[1:-1],
    lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
    html.escape,
    lambda text: html.escape(text).replace("&quot;", "&#34;").replace("&#x27;", "&#39;"),
    re.escape,  # as in the pattern of learned noise
)
URL_ESCAPES: tuple[Callable[[bytes], str], ...] = (
    lambda data: quote(data, safe=""),
    lambda data: quote(data, safe="!'()*"),
    lambda data: quote_plus(data, safe="*").replace("~", "%7E"),
    quote_plus,
    lambda data: re.sub("%..", lambda escape: escape[0].lower(), quote_plus(data)),
)


def encodings(text: str) -> list[bytes]:
    """The text in each charset."""
    return list(dict.fromkeys(_encode(text, charset) for charset in _charsets_for(text)))


def spellings(secret: str, stand_in: str) -> dict[bytes, bytes]:
    """Each spelling of a secret, with the same spelling of its stand-in."""
    found: dict[bytes, bytes] = {}
    for charset in _charsets_for(secret):
        for old, new in zip(_spelled(secret, charset), _spelled(stand_in, charset), strict=True):
            found.setdefault(old, new)
    for charset in PAGE_ONLY_CHARSETS:
        found.setdefault(_encode(secret, charset), _encode(stand_in, charset))
    return found


def _charsets_for(text: str) -> tuple[str, ...]:
    return ("utf-8",) if text.isascii() else CHARSETS


def _encode(text: str, charset: str) -> bytes:
    """As a browser does, which sends `&#380;` for a letter that the charset lacks."""
    return text.encode(charset, "xmlcharrefreplace")


def _spelled(text: str, charset: str) -> Iterator[bytes]:
    data = _encode(text, charset)
    yield from (_encode(escape(text), charset) for escape in TEXT_ESCAPES)
    yield from (escape(data).encode() for escape in URL_ESCAPES)
    # As a task's check holds it: as a whole field, or inside a longer one.
    yield text_of(data).encode()
    yield data.decode("latin-1").encode()
