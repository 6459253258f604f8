"""Finding what the live site has issued in place of a value that a recorded response had.

A recorded form has `csrf=a1`, and the same form in the live session has `csrf=b2`. A request that sends `a1` is sent
to the live site with `b2`.
"""

import html
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import quote, unquote

from replay_server.matching.matching import Asked
from replay_server.requests.fields import leaf, plain_value
from replay_server.requests.vocabulary import FORGERY_NAMES, TOKEN_NAMES
from storage.records.http import Headers, Request, media_type

LETTER = r"[\w+/=.:%~$\\-]"
COULD_BE_ISSUED = re.compile(rf"(?=.*\d){LETTER}{{6,}}|{LETTER}{{16,}}")
VARYING = re.compile(r"\d[\w-]{5,}|[\w-]{24,}")
AFTER_VALUE = r""".(?:\s?name=["'][\w-]+)?"""  # an input may be named after its value
NOWHERE = re.compile("(?!)")
OPAQUE_LENGTH = 16
CONTEXT_LENGTH = 40
OCCURRENCES = 4

# How a value may be written in a response, and how it is read again.
SPELLINGS: tuple[tuple[Callable[[str], str], Callable[[str], str]], ...] = (
    (str, str),
    (lambda value: quote(value, safe=""), unquote),
    (lambda value: value.replace("/", "\\/"), lambda written: written.replace("\\/", "/")),
)


class Carried(NamedTuple):
    """A value of a request that a server may have issued. Unless it `is_token`, it may well name some content."""

    value: str
    is_token: bool


def carried_by(asked: Asked) -> Iterator[Carried]:
    for name, whole in asked.call.fields.items():
        value = plain_value(whole)
        if name.startswith("header."):
            value = value.rpartition(" ")[2]  # after a word such as "Bearer"
        if name not in asked.reduced.noise and COULD_BE_ISSUED.fullmatch(value):
            is_named = bool(FORGERY_NAMES.search(leaf(name)) or TOKEN_NAMES.search(leaf(name)))
            is_learned = asked.reduced.fields.get(name, whole) != whole
            is_form_state = name.startswith("form.") and len(value) >= OPAQUE_LENGTH
            yield Carried(value, is_named or is_learned or is_form_state)


def text_of(headers: Headers, body: bytes) -> str:
    """A response as one text in which values are sought."""
    head = "".join(f"{name.lower()}: {value}\n" for name, value in headers)
    return f"{head}{html.unescape(body.decode('latin-1'))}\n"


def has_value(text: str, value: str) -> bool:
    return any(write(value) in text for write, _ in SPELLINGS)


def counterpart(value: str, recorded: str, live: str) -> str | None:
    """What the live text has where the recorded one has the value. None unless that is one value."""
    if has_value(live, value):
        return value
    for write, read in SPELLINGS:
        for found in list(re.finditer(re.escape(write(value)), recorded))[:OCCURRENCES]:
            spot = _spot(recorded, found.start(), found.end())
            then, now = (list(dict.fromkeys(spot.findall(text))) for text in (recorded, live))
            if found[0] in then and len(now) == len(then):  # each of several forms may have a token of its own
                return read(now[then.index(found[0])])
    return None


def _spot(text: str, start: int, end: int) -> re.Pattern[str]:
    """A pattern for the value between `start` and `end`, by the text around it that does not vary."""
    lead = re.split(r"[<\n{,]", text[max(0, start - CONTEXT_LENGTH) : start])[-1]
    before = VARYING.split(lead)[-1]
    after = re.match(AFTER_VALUE, text[end : end + CONTEXT_LENGTH], re.DOTALL)
    if not before or not after:
        return NOWHERE
    return re.compile(f"{re.escape(before)}({LETTER}{{6,}}?){re.escape(after[0])}")


def with_values(request: Request, counterparts: dict[str, str]) -> Request:
    """The request with each value replaced, however it is written there. Its cookies are left alone."""
    url, headers, body = request.url, request.headers, request.body.decode("latin-1")
    is_form = media_type(headers) == "application/x-www-form-urlencoded"
    for old, new in counterparts.items():
        url = _replaced_in_url(url, old, new)
        body = _replaced_in_url(body, old, new) if is_form else body.replace(old, new)
        headers = tuple((name, text if name.lower() == "cookie" else text.replace(old, new)) for name, text in headers)
    return replace(request, url=url, headers=headers, body=body.encode("latin-1"))


def _replaced_in_url(text: str, old: str, new: str) -> str:
    written = (quote(old, safe=""), quote(old, safe="").replace("~", "%7E"), old)
    return re.sub("|".join(map(re.escape, written)), lambda _: quote(new, safe=""), text)
