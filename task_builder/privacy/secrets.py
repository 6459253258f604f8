"""Finding a recording's secrets: passwords, session cookies, keys and card numbers."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal
from urllib.parse import unquote

from replay_server.requests.cookies import cookies_of, cookies_set, is_preference
from replay_server.requests.fields import Fields, leaf, parse, parse_message, text_of
from replay_server.requests.password_fields import PasswordFields
from storage.records.demonstration import Step
from storage.records.http import SAFE_METHODS, Exchange, header, media_type
from storage.records.passwords import is_password_input
from storage.records.recording import Recording
from task_builder.privacy.credentials import KEY_NAME, TOKEN_LENGTH, holds_no_key, secret_parts, signed_parts
from task_builder.privacy.stored_keys import stored_keys

Kind = Literal["password", "cookie", "key", "card number", "named text"]

KEY_IN_JSON = re.compile(rf'"(?:{KEY_NAME})"\s*:\s*"([^"\\\s]{{8,}})"', re.IGNORECASE)
SESSION_COOKIE = re.compile(r"sess|sid|auth|token|login|remember", re.IGNORECASE)
KEY_IN_URL = re.compile(rf"[?#&](?:{KEY_NAME})=([^&#\s]{{8,}})", re.IGNORECASE)
DATA_TYPES = re.compile("json|html|xml|text/plain|event-stream|urlencoded|x-component")
# A shorter JSON number is a flag or a count, as in {"remember_password": 1}.
PIN = re.compile(r"[0-9]{4,}")


@dataclass(frozen=True)
class Secret:
    """`field` is the request's field that carried a password, and `is_number` says that it was a JSON number."""

    value: str
    kind: Kind
    field: str = ""
    is_number: bool = False


def find_secrets(recording: Recording, passwords: PasswordFields) -> Iterator[Secret]:
    """In a fixed order, what people typed first. A value may come more than once."""
    yield from typed_secrets(recording, attempts=False)
    has_storage = any(visit.conditions.origins for visit in recording.visits)
    sent = _words_in_headers(recording) if has_storage else set()
    for visit in recording.visits:
        yield from _cookies({cookie["name"]: cookie.get("value", "") for cookie in visit.conditions.cookies})
        for origin in visit.conditions.origins:
            yield from (Secret(each, "key") for each in stored_keys(origin, sent))
    pages = _plain_addresses(recording)
    for exchange in recording.exchanges:
        yield from _basic_password(exchange)
        for fields in _sent_fields(recording, exchange):
            yield from _in_fields(exchange, fields, passwords)
        for cookies in (cookies_of(exchange.request), cookies_set(exchange)):
            yield from _cookies({name: value for name, value in cookies.items() if _decoded(value) not in pages})
        yield from _issued_keys(recording, exchange)
    yield from _signatures(recording)
    yield from _in_unnamed_logins(recording, passwords)


def typed_secrets(recording: Recording, attempts: bool) -> Iterator[Secret]:
    """The passwords and card numbers that were typed, either in attempts or in all other visits."""
    visits = (visit for visit in recording.visits if (visit.kind == "attempt") == attempts)
    for step in (each for visit in visits for each in recording.steps.get(visit.id, ())):
        if is_password_step(step) and step.value:
            yield Secret(step.value, "password")
        elif _is_card_number(step.value):
            yield from (Secret(each, "card number") for each in (step.value, re.sub(r"\D", "", step.value)))


def is_password_step(step: Step) -> bool:
    return step.kind == "text_input" and step.element is not None and is_password_input(step.element.attributes)


def _plain_addresses(recording: Recording) -> set[str]:
    """The recorded paths, with their queries, that hold nothing like a token.

    A cookie often names the page to return to after logging in. Replacing that would break the links to the page.
    """
    addresses = {_decoded("/" + each.request.url.split("/", 3)[-1]) for each in recording.exchanges}
    return {each for each in addresses if all(map(is_preference, re.split(r"[/?&=]", each)))}


def _decoded(text: str) -> str:
    return unquote(unquote(text.strip('"'))).replace("+", " ")


def _words_in_headers(recording: Recording) -> set[str]:
    """The last word of each header that a page set: `k3J9` for `X-Zugang: Bearer k3J9`."""
    sent = (fields for exchange in recording.exchanges for fields in _sent_fields(recording, exchange))
    headers = (value for fields in sent for name, value in fields.items() if name.startswith("header."))
    return {value.rpartition(" ")[2] for value in headers}


def _parts(credential: str, kind: Kind) -> list[Secret]:
    return [Secret(part, kind) for part in secret_parts(credential)]


def _signatures(recording: Recording) -> Iterator[Secret]:
    """Those of all signed tokens, under whatever name. One that only stands in a script file is public, and stays."""
    searched = set()
    for exchange in recording.exchanges:
        request, response = exchange.request, exchange.response
        texts = [request.url, request.body.decode("latin-1"), *(value for _, value in request.headers)]
        if response:
            texts += [value for _, value in response.headers]
            is_data = exchange.messages or DATA_TYPES.search(media_type(response.headers))
            if is_data and response.body not in searched:
                searched.add(response.body)
                texts.append(recording.blob(response.body).decode("latin-1"))
        yield from (Secret(part, "key") for part in signed_parts("\n".join(texts)))


def _basic_password(exchange: Exchange) -> Iterator[Secret]:
    scheme, _, credentials = header(exchange.request.headers, "authorization").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            password = text_of(base64.b64decode(credentials).partition(b":")[2])
            yield Secret(password.removeprefix("\ufffd"), "password")


def _sent_fields(recording: Recording, exchange: Exchange) -> Iterator[Fields]:
    """Those of the request, and of each message that the page sent on its WebSocket."""
    with suppress(ValueError):
        call = parse(exchange.request)
        yield call.fields
        if exchange.response and exchange.messages:
            for message, data in exchange.pieces(recording.blob(exchange.response.body)):
                if message.from_client:
                    yield parse_message(call, data).fields


def _in_fields(exchange: Exchange, fields: Fields, passwords: PasswordFields) -> Iterator[Secret]:
    for name, value in fields.items():
        if (sent := _as_password(name, value)) is None:
            continue
        if passwords.holds_password(exchange.request, name, sent.value):
            yield sent
        token = "" if sent.is_number or value.lower().startswith("basic ") else value.rpartition(" ")[2]
        if len(token) >= TOKEN_LENGTH and re.fullmatch(KEY_NAME, leaf(name), re.IGNORECASE):
            yield from _parts(token, "key")


def _as_password(field: str, value: str) -> Secret | None:
    """A field's value without the marks that `parse` adds, or None if nobody could have typed it."""
    if not value or value == "{json}" or field.startswith("path.") or field.endswith("#count"):
        return None
    if field.startswith("json") or ":json" in field:
        if value.startswith("="):
            return Secret(value[1:], "password", field, is_number=True) if PIN.fullmatch(value[1:]) else None
        value = value.removeprefix("\\")
    return Secret(value.removeprefix("\ufffd"), "password", field)


def _issued_keys(recording: Recording, exchange: Exchange) -> list[Secret]:
    """The keys in a response's JSON, or in the address to which it redirects."""
    if not exchange.response:
        return []
    keys = [unquote(each) for each in KEY_IN_URL.findall(header(exchange.response.headers, "location"))]
    if "json" in media_type(exchange.response.headers):
        keys += KEY_IN_JSON.findall(recording.blob(exchange.response.body).decode(errors="replace"))
    return [part for each in keys if not is_preference(each) for part in _parts(each, "key")]


def _in_unnamed_logins(recording: Recording, passwords: PasswordFields) -> Iterator[Secret]:
    """Passwords that a script sent under names that cannot be traced to their inputs, in visits with no steps.

    After a response that asks for a password, the first write that is answered with a session is the login.
    If none of its fields is known as the password, each text in it that the site never shows is taken for one.
    """
    asked_in: set[str] = set()
    for exchange in recording.exchanges:
        if not exchange.response or recording.steps.get(exchange.visit):
            continue
        if exchange.visit in asked_in and _starts_session(recording, exchange):
            asked_in.remove(exchange.visit)
            fields = next(_sent_fields(recording, exchange), {})
            if not any(each.kind == "password" for each in _in_fields(exchange, fields, passwords)):
                yield from _unexplained(fields, passwords)
        if exchange.response.body in passwords.asking_bodies:
            asked_in.add(exchange.visit)


def _starts_session(recording: Recording, exchange: Exchange) -> bool:
    if exchange.request.method in SAFE_METHODS:
        return False
    return any(_cookies(cookies_set(exchange))) or bool(_issued_keys(recording, exchange))


def _unexplained(fields: Fields, passwords: PasswordFields) -> Iterator[Secret]:
    for name, value in fields.items():
        if not name.startswith(("form.", "json")) or passwords.is_other_input(name):
            continue
        sent = _as_password(name, value)
        if sent and not sent.is_number and not passwords.is_shown(sent.value):
            yield sent


def _cookies(cookies: dict[str, str]) -> Iterator[Secret]:
    for name, quoted in cookies.items():
        value = quoted.strip('"')
        # A time or a counter is no secret, and may well occur elsewhere.
        looks_harmless = is_preference(value) or value.isdigit() or holds_no_key(value)
        if len(value) >= TOKEN_LENGTH and (SESSION_COOKIE.search(name) or not looks_harmless):
            yield from _parts(value, "cookie")


def _is_card_number(text: str) -> bool:
    """Whether it has a card number's form and passes the Luhn check."""
    if not re.fullmatch(r"[3-6](?:[ -]?[0-9]){12,18}", text):
        return False
    digits = [int(letter) for letter in reversed(text) if letter.isdigit()]
    doubled = [2 * digit if digit < 5 else 2 * digit - 9 for digit in digits[1::2]]
    return (sum(digits[::2]) + sum(doubled)) % 10 == 0
