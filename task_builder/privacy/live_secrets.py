"""Standing between a published site and the live one: secrets go out, and stand-ins come in."""

import base64
import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from urllib.parse import quote, unquote_to_bytes

from replay_server.requests.fields import text_of
from storage.records.compression import decompress
from storage.records.http import Request, media_type
from task_builder.privacy.redaction import AFTER_VALUE, BEFORE_VALUE, Published
from task_builder.privacy.stand_ins import StandIns

Escape = Callable[[str], str]


def _in_url(text: str) -> str:
    return quote(text, safe="")


def _in_json(text: str) -> str:
    return json.dumps(text)[1:-1]


class LiveSecrets:
    """The secrets behind a published site's stand-ins, as `replay_server.live.relays.Secrets` wants them."""

    def __init__(self, published: Published) -> None:
        self._published = published
        self._stand_ins = stand_ins = published.stand_ins
        self._ordinary = {
            each.encode(): secret for secret, each in stand_ins.of.items() if secret in published.ordinary
        }
        values = b"|".join(self._ordinary)
        self._ordinary_in_field = re.compile(b"%s(?P<value>%s)(?:%s)" % (BEFORE_VALUE, values, AFTER_VALUE))
        self._undoing: Callable[[Escape], StandIns] = cache(
            lambda escape: stand_ins.reversed(escape, published.ordinary)
        )

    def hide(self, data: bytes) -> bytes:
        return self._stand_ins.replace(data)

    def unfinished(self, data: bytes) -> int:
        return self._stand_ins.unfinished(data)

    def reveal(self, request: Request) -> Request:
        url = self._revealed(request.url.encode("latin-1", "replace"), _in_url).decode("latin-1")
        headers, plain = decompress(request.headers, request.body)
        escape: Escape
        if plain.lstrip().startswith((b"{", b"[")) or (request.method == "SEND" and b'"' in plain):
            escape = _in_json
        else:
            escape = _in_url if media_type(headers) == "application/x-www-form-urlencoded" else str
        body = self._revealed(plain, escape)
        if body == plain:
            headers, body = request.headers, request.body
        headers = tuple((name, self._in_header(name.lower(), value)) for name, value in headers)
        return replace(request, url=url, headers=headers, body=body)

    def _in_header(self, name: str, value: str) -> str:
        scheme, _, credentials = value.partition(" ")
        if name == "authorization" and scheme.lower() == "basic":
            with suppress(ValueError):
                user, _, password = base64.b64decode(credentials + "==").partition(b":")
                if password in self._ordinary:
                    return f"{scheme} {base64.b64encode(user + b':' + self._ordinary[password].encode()).decode()}"
        escape = _in_url if name == "referer" else str
        return self._undoing(escape).replace(value.encode("latin-1", "replace")).decode("latin-1")

    def _revealed(self, data: bytes, escape: Escape) -> bytes:
        """A short password's stand-in may occur by chance, so it counts only as the whole of a password's field."""

        def with_secret(field: re.Match[bytes]) -> bytes:
            if not self._published.carries_password(text_of(unquote_to_bytes(field["name"].replace(b"+", b" ")))):
                return field[0]
            return field["name"] + field["between"] + escape(self._ordinary[field["value"]]).encode()

        if self._ordinary:
            data = self._ordinary_in_field.sub(with_secret, data)
        return self._undoing(escape).replace(data)
