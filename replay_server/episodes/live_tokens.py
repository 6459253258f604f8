"""Matching a request whose anti-forgery token came from a page of the live site, and so is not in the recording."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from replay_server.episodes.served import Served
from replay_server.index.index import Index
from replay_server.requests.fields import Call, leaf, plain_value
from replay_server.requests.vocabulary import FORGERY_NAMES
from storage.records.http import header


def with_recorded_tokens(call: Call, index: Index, served: Sequence[Served]) -> Iterator[Call]:
    """The call with its live tokens replaced by those of each recorded call to its endpoint."""
    named = (name for name, value in call.fields.items() if value and FORGERY_NAMES.search(leaf(name)))
    names = [name for name in named if _was_issued_live(plain_value(call.fields[name]), served)]
    for entry in index.postings[(call.endpoint,)] if names else ():
        if all(name in entry.call.fields for name in names):
            yield replace(call, fields=call.fields | {name: entry.call.fields[name] for name in names})


def _was_issued_live(token: str, served: Sequence[Served]) -> bool:
    live = (each for each in reversed(served) if each.entry is None)
    return any(token in header(each.headers, "set-cookie") or token.encode() in each.body() for each in live)
