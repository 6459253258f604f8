"""Finding a recording's secrets."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from replay_server.cookies import cookies_of, cookies_set, is_preference
from replay_server.fields import leaf, parse
from storage.demonstration import Step
from storage.recording import Recording
from storage.traffic import Exchange, header, media_type

Kind = Literal["password", "cookie", "key", "card number", "named text"]

PASSWORD_FIELD = re.compile(r".*pass(word|wd|phrase|code)\d?|pass|pwd?", re.IGNORECASE)
KEY_NAME = (
    r"[\w-]*(?:authorization|api[_-]?key|(?:access|refresh|id|auth|session)[_-]?token|client[_-]?secret)"
    r"|token|jwt|secret"
)
KEY_IN_JSON = re.compile(rf'"(?:{KEY_NAME})"\s*:\s*"([^"\\\s]{{8,}})"', re.IGNORECASE)
SESSION_COOKIE = re.compile(r"sess|sid|auth|token|login|remember", re.IGNORECASE)
TOKEN_LENGTH = 8


@dataclass(frozen=True)
class Secret:
    value: str
    kind: Kind


def find_secrets(recording: Recording) -> Iterator[Secret]:
    """In a fixed order, what people typed first. A value may come more than once."""
    yield from typed_secrets(recording, attempts=False)
    for visit in recording.visits:
        yield from _cookies({cookie["name"]: cookie.get("value", "") for cookie in visit.conditions.cookies})
        for item in (each for origin in visit.conditions.origins for each in origin.get("localStorage", ())):
            inside = KEY_IN_JSON.findall(item["value"])
            whole = re.fullmatch(r"\S{8,}", item["value"]) and not item["value"].startswith(("{", "["))
            yield from (
                Secret(each, "key")
                for each in inside + [item["value"]] * bool(whole and not is_preference(item["value"]))
            )
    for exchange in recording.exchanges:
        yield from _in_request(exchange)
        yield from _cookies(cookies_of(exchange.request))
        yield from _cookies(cookies_set(exchange))
        if exchange.response and "json" in media_type(exchange.response.headers):
            text = recording.blob(exchange.response.body).decode(errors="replace")
            yield from (Secret(each, "key") for each in KEY_IN_JSON.findall(text) if not is_preference(each))


def typed_secrets(recording: Recording, attempts: bool) -> Iterator[Secret]:
    visits = (visit for visit in recording.visits if (visit.kind == "attempt") == attempts)
    for step in (each for visit in visits for each in recording.steps.get(visit.id, ())):
        if is_password_step(step) and step.value:
            yield Secret(step.value, "password")
        elif _is_card_number(step.value):
            yield from (Secret(each, "card number") for each in (step.value, re.sub(r"\D", "", step.value)))


def is_password_step(step: Step) -> bool:
    return step.kind == "text_input" and step.element is not None and step.element.attributes.get("type") == "password"


def _in_request(exchange: Exchange) -> Iterator[Secret]:
    scheme, _, credentials = header(exchange.request.headers, "authorization").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            yield Secret(base64.b64decode(credentials).decode().partition(":")[2], "password")
    with suppress(ValueError):
        for name, value in parse(exchange.request).fields.items():
            if name.startswith("path.") or value.startswith(("=", "{")):
                continue
            if PASSWORD_FIELD.fullmatch(leaf(name)) and value:
                yield Secret(value, "password")
            token = "" if value.lower().startswith("basic ") else value.rpartition(" ")[2]
            if len(token) >= TOKEN_LENGTH and re.fullmatch(KEY_NAME, leaf(name), re.IGNORECASE):
                yield Secret(token, "key")


def _cookies(cookies: dict[str, str]) -> Iterator[Secret]:
    for name, quoted in cookies.items():
        value = quoted.strip('"')
        # A time or a counter is no secret, and may well occur elsewhere.
        if len(value) >= TOKEN_LENGTH and (
            SESSION_COOKIE.search(name) or not (is_preference(value) or value.isdigit())
        ):
            yield Secret(value, "cookie")


def _is_card_number(text: str) -> bool:
    if not re.fullmatch(r"[3-6](?:[ -]?[0-9]){12,18}", text):
        return False
    digits = [int(letter) for letter in reversed(text) if letter.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
