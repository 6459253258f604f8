"""Putting this episode's noise into recorded responses.

A page sends `callback=cb_222` where the recording has `callback=cb_111`. The recorded answer calls `cb_111(...)`,
so it is served with `cb_222` in that place.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import quote

from replay_server.index.entries import Entry
from replay_server.requests.fields import leaf, plain_value

DISTINCT_LENGTH = 6  # a shorter value could be anything in a response, so it is replaced only after its name


class Echo(NamedTuple):
    """Recorded text, the text to put in its place, and the name of the field that carried it, if that is known."""

    recorded: str
    sent: str
    name: str = ""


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
            by_recorded[recorded] = Echo(recorded, value, leaf(field))
    return [
        Echo(plain_value(echo.recorded), plain_value(echo.sent), echo.name)
        for echo in by_recorded.values()
        if echo.recorded and echo.recorded != echo.sent
    ]


def echoed(data: bytes, echoes: list[Echo]) -> bytes:
    """The data with each echo's recorded text replaced, except inside a longer number."""
    replacements: dict[bytes, bytes] = {}
    for recorded, value, name in echoes:
        if len(recorded) < DISTINCT_LENGTH:
            forms = (f'"{name}":{space}{mark}' for space in ("", " ") for mark in ("", '"'))
            spellings = [(form + recorded, form + value) for form in forms]
        else:
            spellings = [(recorded, value), (quote(recorded, safe=""), quote(value, safe=""))]
        replacements |= {old.encode(): new.encode() for old, new in spellings if old.encode() in data}
    if not replacements:
        return data
    pattern = b"|".join(map(re.escape, sorted(replacements, key=len, reverse=True)))
    return re.sub(rb"(?<!\d)(?:" + pattern + rb")(?!\d)", lambda found: replacements[found[0]], data)
