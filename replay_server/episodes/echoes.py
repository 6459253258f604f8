"""Putting this episode's noise into recorded responses.

A page sends `callback=cb_222` where the recording has `callback=cb_111`. The recorded answer calls `cb_111(...)`,
so it is served with `cb_222` in that place. The same holds among a signed token's claims, where a login's nonce
comes back for the page to check.
"""

import base64
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

from replay_server.index.entries import Entry
from replay_server.requests.fields import Call, leaf, plain_value
from replay_server.requests.signed_tokens import SIGNED_TOKEN
from storage.records.http import Headers, header

BINARY_TYPES = ("image/", "font/", "video/", "audio/")
DISTINCT_LENGTH = 6  # a shorter value could be anything in a response, so it is replaced only after its name


class Echo(NamedTuple):
    """Recorded text, the text to put in its place, and the name of the field that carried it, if that is known.

    It `lasts` if the episode remembers it, as it does an id that the page made up.
    """

    recorded: str
    sent: str
    name: str = ""
    lasts: bool = True


def echoes_for(entry: Entry, sent: Mapping[str, str], lasting: Mapping[str, str]) -> list[Echo]:
    """The replacements to make in an entry's response.

    `sent` has this request's values, by field, where they may differ from the recording's. `lasting` maps recorded
    values to those that the page made up earlier in the episode.
    """
    by_recorded: dict[str, Echo] = {}
    if entry.role != "asset":
        by_recorded = {recorded: Echo(recorded, value) for recorded, value in lasting.items()}
    for field, value in sent.items():
        if recorded := entry.call.fields.get(field):
            by_recorded[recorded] = Echo(recorded, value, leaf(field), lasts=recorded in lasting)
    return [
        echo._replace(recorded=plain_value(echo.recorded), sent=plain_value(echo.sent))
        for echo in by_recorded.values()
        if echo.recorded and echo.recorded != echo.sent
    ]


def echoed(data: bytes, echoes: list[Echo]) -> bytes:
    """The data with each echo's recorded text replaced, except inside a longer number."""
    data = _echoed_in_text(data, echoes)
    # Only what the episode remembers can be taken out again when the page sends the token back.
    if lasting := [echo for echo in echoes if echo.lasts]:
        return _echoed_in_claims(data.decode("latin-1"), lasting).encode("latin-1")
    return data


def echoed_body(headers: Headers, body: bytes, echoes: list[Echo]) -> bytes:
    """A response's body with the echoes in it, unless it is a picture or the like."""
    return echoed(body, echoes) if echoes and not header(headers, "content-type").startswith(BINARY_TYPES) else body


def with_recorded_claims(call: Call, lasting: Mapping[str, str]) -> Call:
    """The call with each signed token as it was recorded, for a page that sends back one that `echoed` changed."""
    if not lasting:
        return call
    undoing = [Echo(plain_value(sent), plain_value(recorded)) for recorded, sent in lasting.items()]
    return replace(call, fields={name: _echoed_in_claims(value, undoing) for name, value in call.fields.items()})


def _echoed_in_claims(text: str, echoes: list[Echo]) -> str:
    def rewritten(token: re.Match[str]) -> str:
        encoded = token["claims"]
        try:
            claims = base64.urlsafe_b64decode(encoded + "==")
        except ValueError:
            return token[0]
        changed = _echoed_in_text(claims, echoes)
        if changed == claims:
            return token[0]
        again = base64.urlsafe_b64encode(changed).decode()
        return token[0].replace(encoded, again if encoded.endswith("=") else again.rstrip("="))

    return SIGNED_TOKEN.sub(rewritten, text)


def _echoed_in_text(data: bytes, echoes: list[Echo]) -> bytes:
    replacements = {old: new for echo in echoes for old, new in _spellings(echo) if old in data}
    if not replacements:
        return data
    pattern = b"|".join(map(re.escape, sorted(replacements, key=len, reverse=True)))
    return re.sub(rb"(?<!\d)(?:" + pattern + rb")(?!\d)", lambda found: replacements[found[0]], data)


@lru_cache(maxsize=1024)  # each is sought in every header and body that an episode is served
def _spellings(echo: Echo) -> list[tuple[bytes, bytes]]:
    """The ways in which a response may write the recorded value, each with what replaces it."""
    recorded, value, name, _ = echo
    if len(recorded) < DISTINCT_LENGTH:
        forms = (f'"{name}":{space}{mark}' for space in ("", " ") for mark in ("", '"'))
        pairs = [(form + recorded, form + value) for form in forms]
    else:
        pairs = [(recorded, value), (quote(recorded, safe=""), quote(value, safe=""))]
    return [(old.encode(), new.encode()) for old, new in pairs]
