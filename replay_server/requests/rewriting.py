"""Making a request that differs from another in the value of one field."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from urllib.parse import quote, quote_plus

from replay_server.requests.fields import parse
from storage.records.http import Request, without

SPELLINGS: tuple[Callable[[str], str], ...] = (
    lambda text: quote(text, safe=""),
    quote_plus,
    lambda text: quote(text, safe="!'()*"),  # as `encodeURIComponent` writes it
    lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    lambda text: json.dumps(text)[1:-1],
    str,
)


def with_field(request: Request, name: str, value: str) -> Request | None:
    """The request with another value in a field, and otherwise byte for byte the same. None if that cannot be done."""
    fields = parse(request).fields
    if not fields.get(name):
        return None
    wanted = fields | {name: value}
    return next((each for each in _rewritten(request, fields[name], value) if parse(each).fields == wanted), None)


def _rewritten(request: Request, old: str, new: str) -> Iterator[Request]:
    """Each way to replace one occurrence of the text. Most of them change something else than the field."""
    headers = without(request.headers, {"content-length"})
    for spell in SPELLINGS:
        before, after = spell(old), spell(new)
        if after.isascii() and " " not in after:
            for found in re.finditer(re.escape(before), request.url):
                yield replace(request, url=request.url[: found.start()] + after + request.url[found.end() :])
        for part in re.finditer(re.escape(before.encode()), request.body):
            body = request.body[: part.start()] + after.encode() + request.body[part.end() :]
            yield replace(request, headers=headers, body=body)
