"""Answering GraphQL queries that travel together in another grouping than the recorded one.

A client sends the queries that it makes within a few milliseconds as one list, so the grouping depends on timing. The
answer is a list in the same order, and each query's answer does not depend on its neighbours.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from replay_server.index.entries import Entry
from replay_server.index.findings import Table
from replay_server.index.index import Index
from replay_server.requests import roles
from replay_server.requests.fields import Call
from replay_server.requests.keys import Reduced, digest

MEMBER = re.compile(r"json\[(\d+)\]")
STORED_QUERY = re.compile(r"json(\[\d+\])?\.extensions\.persistedQuery\.sha256Hash")
SINGLE = -1  # the place of a query that was sent by itself, and not in a list


def members_of(call: Call, reduced: Reduced) -> dict[int, str]:
    """A key for each query of a request, by its place. It is empty unless the request may hold only queries.

    A query that is sent as a hash may be a mutation, but then no recorded read has its key.
    """
    if call.method != "POST":
        return {}
    role = roles.graphql_role(call)
    if role == "write" or (role is None and not any(map(STORED_QUERY.fullmatch, call.fields))):
        return {}
    shared: list[tuple[str, str]] = []
    own: dict[int, list[tuple[str, str]]] = defaultdict(list)
    for name, value in reduced.fields.items():
        if member := MEMBER.match(name):
            own[int(member[1])].append((name[member.end() :], value))
        elif name.startswith("json"):
            own[SINGLE].append((name.removeprefix("json"), value))
        else:
            shared.append((name, value))
    return {place: digest(call.origin, sorted(shared), sorted(fields)) for place, fields in own.items()}


def file_members(entries: Iterable[Entry]) -> dict[str, list[tuple[Entry, int]]]:
    """The recorded requests that hold each query, with its place there."""
    filed: dict[str, list[tuple[Entry, int]]] = defaultdict(list)
    for entry in entries:
        exchange = entry.exchange
        # An answer that waited or came in pieces is served as it was recorded, so it cannot lend a part.
        is_prompt = not (entry.awaits or entry.long_poll or exchange.messages or exchange.fault)
        if entry.role == "read" and is_prompt and exchange.response and exchange.response.status == 200:
            for place, key in members_of(entry.call, entry.reduced).items():
                filed[key].append((entry, place))
    return filed


def members_in(index: Index) -> Table[str]:
    """`file_members` for a whole index, without the places."""

    def file() -> Iterator[tuple[str, Entry]]:
        return ((key, entry) for key, holders in file_members(index.entries()).items() for entry, _ in holders)

    return index.findings.table("batch members", file)


def regrouped(
    wanted: dict[int, str], index: Index, answer_now: Callable[[Entry], bytes | None]
) -> tuple[Entry, bytes] | None:
    """The body that answers the `wanted` queries, and one of the entries that it was taken from.

    `answer_now` gives the body that a recorded request would get in the episode's present state, if any.
    """
    answers: list[Any] = []
    source = None
    for _, key in sorted(wanted.items()):
        for source in members_in(index)[key]:
            place = next(place for place, each in members_of(source.call, source.reduced).items() if each == key)
            if (answer := _answer_at(answer_now(source), place)) is not None:
                answers.append(answer)
                break
        else:
            return None
    if source is None:
        return None
    return source, json.dumps(answers[0] if SINGLE in wanted else answers).encode()


def _answer_at(body: bytes | None, place: int) -> Any:
    try:
        whole = json.loads(body or b"")
    except ValueError:
        return None
    if place == SINGLE:
        return whole
    return whole[place] if isinstance(whole, list) and place < len(whole) else None
