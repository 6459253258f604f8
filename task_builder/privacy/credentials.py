"""The secret parts of values that a page may decode, such as a signed token or the JSON that it keeps in storage.

Only those parts are replaced, so that the page can still read the rest: its user's name, or when the session ends.
"""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import unquote

from replay_server.requests.cookies import is_preference
from replay_server.requests.signed_tokens import SIGNED_TOKEN
from storage.records.passwords import is_password_name
from task_builder.privacy.stand_ins import StandIns

TOKEN_LENGTH = 8
DEPTH_LIMIT = 200  # deeper JSON would exhaust the stack
KEY_NAME = (
    r"[\w-]*(?:authorization|api[_-]?key|(?:access|refresh|id|auth|session)[_-]?token|client[_-]?secret)"
    r"|token|jwt|secret"
)
ENCODED_JSON = re.compile(r"(?:base64-)?((?:e[wy]|W[13y])[\w+/-]+)=*", re.ASCII)
RANDOM_TEXT = re.compile(r"[\w+=~|:-][\w+/=.~|:-]{15,4000}", re.ASCII)
MOMENT = re.compile(r"[\d:.TZ+-]+")


class Leaf(NamedTuple):
    """A text inside a value, the name under which it stands, and the names and places that lead to its object."""

    name: str
    text: str
    within: tuple[str | int, ...]


def signed_parts(text: str) -> Iterator[str]:
    """Of each signed token in a text: its signature, and any key among its claims."""
    for token in SIGNED_TOKEN.finditer(text):
        if (claims := opened(token["claims"])) is not None:
            yield token["signature"]
            yield from (leaf.text for leaf in leaves(claims) if _is_named_key(leaf) and not has_signed_token(leaf.text))


def has_signed_token(text: str) -> bool:
    return any(signed_parts(text))


@lru_cache(maxsize=1024)  # a cookie comes again with every request
def secret_parts(credential: str) -> tuple[str, ...]:
    """What to replace of a key or a cookie: all of it, unless it is JSON that holds keys, or has a signed token."""
    parts = _inner_parts(credential)
    trial = StandIns()
    for part in parts:
        trial.add(part)
    # A part may be encoded so many times over that it cannot be reached, and then nothing of the whole may stay.
    are_reached = parts and set(parts).isdisjoint(_inner_parts(trial.replace_text(credential)))
    return tuple(parts) if are_reached else (credential,)


def _inner_parts(credential: str) -> list[str]:
    if (inner := opened(credential)) is not None:
        keys = [leaf.text for leaf in leaves(inner) if _is_named_key(leaf) or _could_be_key(leaf.text)]
        return [part for key in keys for part in _inner_parts(key) or [key]]
    if not has_signed_token(credential):
        return []
    around = re.split(r"[^\w+/.~-]+", SIGNED_TOKEN.sub(" ", unquote(credential)))
    return [*signed_parts(credential), *filter(_could_be_key, around)]


def holds_no_key(credential: str) -> bool:
    """Whether it is JSON of plain settings, such as the choices made on a consent banner."""
    return opened(credential) is not None and not _inner_parts(credential)


def keys_in(value: Any) -> list[str]:
    """The keys inside one stored value. In the same object as a key, any text that looks random is one too.

    In `{"jeton": <a signed token>, "suite": "k3J9x0Qm7Lp2Vb8Z"}` both are keys, whatever their names mean.
    """
    found = list(leaves(value))
    keys = [leaf for leaf in found if _is_named_key(leaf) or has_signed_token(leaf.text)]
    objects = {leaf.within for leaf in keys}
    keys += [leaf for leaf in found if leaf.within in objects and looks_random(leaf.text)]
    return [part for key in keys for part in secret_parts(key.text)]


def looks_random(text: str) -> bool:
    return bool(RANDOM_TEXT.fullmatch(text)) and _could_be_key(text)


def _could_be_key(text: str) -> bool:
    return _is_long_word(text) and not (is_preference(text) or MOMENT.fullmatch(text) or "://" in text)


def _is_long_word(text: str) -> bool:
    return len(text) >= TOKEN_LENGTH and len(text.split()) == 1


def leaves(value: Any, name: str = "", within: tuple[str | int, ...] = ()) -> Iterator[Leaf]:
    """The texts in a JSON value, with those of any JSON that is itself written in one."""
    if len(within) > DEPTH_LIMIT:
        return
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves(inner, key, (*within, name))
    elif isinstance(value, list):
        for place, inner in enumerate(value):
            yield from leaves(inner, name, (*within, place))
    elif isinstance(value, str):
        inner = opened(value)
        yield from [Leaf(name, value, within)] if inner is None else leaves(inner, name, within)


def opened(text: str) -> Any:
    """The object or list that a text holds as JSON, whether plain, percent-encoded or in base64. Otherwise None."""
    plain = text if text.startswith(("{", "[")) else unquote(text)
    with suppress(ValueError, RecursionError):
        if encoded := ENCODED_JSON.fullmatch(plain):
            plain = base64.urlsafe_b64decode(encoded[1] + "==").decode()
        if plain.startswith(("{", "[")):
            return json.loads(plain)
    return None


def _is_named_key(leaf: Leaf) -> bool:
    # Letters alone under "password" are more likely a label, in a page's stored translations.
    is_password = is_password_name(leaf.name) and not leaf.text.isalpha()
    return _is_long_word(leaf.text) and (is_password or bool(re.fullmatch(KEY_NAME, leaf.name, re.IGNORECASE)))
