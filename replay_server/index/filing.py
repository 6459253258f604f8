"""The index's tables. Each function yields entries, with the key under which its table has them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import takewhile

from replay_server.index.entries import Entry, Timeline
from replay_server.requests import roles
from replay_server.requests.fields import Call
from replay_server.requests.keys import digest
from replay_server.requests.vocabulary import CREDENTIAL_HEADERS
from storage.records.http import SAFE_METHODS

# These bound the work of explaining a miss: entries kept for a term, and fields of a call that are terms.
POSTINGS_LIMIT = 16
TERMS_LIMIT = 64
Timelines = Iterable[Timeline]


def by_key(timelines: Timelines) -> Iterator[tuple[str, Entry]]:
    """Every request."""
    return ((entry.key, entry) for entry in _requests(timelines))


def writes(timelines: Timelines) -> Iterator[tuple[str, Entry]]:
    """The servable writes, by event."""
    return ((entry.event, entry) for entry in _requests(timelines) if entry.servable and entry.event)


def written_keys(timelines: Timelines) -> Iterator[tuple[str, Entry]]:
    """One entry for each key that was a write the first or the last time that some visit sent it."""
    found: dict[str, Entry] = {}
    for timeline in timelines:
        requests = list(_requests([timeline]))
        first = {entry.key: entry for entry in reversed(requests)}
        last = {entry.key: entry for entry in requests}
        found |= {entry.key: entry for entry in (*first.values(), *last.values()) if entry.event}
    return iter(found.items())


def reads(timelines: Timelines) -> Iterator[tuple[tuple[str, int], Entry]]:
    """The servable reads, by key and state."""
    for timeline in timelines:
        filed: dict[tuple[str, int], list[Entry]] = defaultdict(list)
        raced: list[tuple[Entry, int]] = []
        for entry in _requests([timeline]):
            if entry.servable and entry.event:
                continue
            if entry.exchange.witness:  # it fills in for the last state, unless the visit itself has seen that
                filed.setdefault((entry.key, timeline.states[entry.writes]), [entry])
            elif entry.servable:
                first, last = _states_seen(timeline, entry)
                if first == last:
                    filed[entry.key, timeline.states[first]].append(entry)
                else:
                    raced += [(entry, count) for count in (first, last)]
        for entry, count in raced:  # it crossed a write, so it serves either side that has nothing better
            filed.setdefault((entry.key, timeline.states[count]), [entry])
        yield from ((place, entry) for place, entries in filed.items() for entry in entries)


def _states_seen(timeline: Timeline, entry: Entry) -> tuple[int, int]:
    """The fewest and the most writes that the server may have applied when it answered a read."""
    if entry.awaits or entry.long_poll or entry.exchange.messages or entry.exchange.response is None:
        return entry.writes, entry.writes
    latest = timeline.writes[entry.writes - 1] if entry.writes else None
    under_way = latest is not None and latest.message is None and latest.exchange.answered > entry.at
    fewest = entry.writes - 1 if under_way else entry.writes
    return fewest, max(entry.writes, timeline.writes_before(entry.exchange.answered))


def messages(timelines: Timelines) -> Iterator[tuple[int, Entry]]:
    """What pages sent on each WebSocket, by the number of the socket's entry."""
    for timeline in timelines:
        sockets = {id(entry.exchange): entry.number for entry in _requests([timeline]) if entry.exchange.messages}
        yield from ((sockets[id(entry.exchange)], entry) for entry in timeline.entries if entry.message is not None)


def postings(timelines: Timelines) -> Iterator[tuple[tuple[str, ...], Entry]]:
    """For finding near misses: a few entries for each of the `terms`."""
    counts: Counter[tuple[str, ...]] = Counter()
    for entry in _entries(timelines):
        for term in terms(entry.call, entry.reduced.fields):
            counts[term] += 1
            if counts[term] <= POSTINGS_LIMIT:
                yield term, entry


def terms(call: Call, fields: dict[str, str]) -> list[tuple[str, ...]]:
    """A call's endpoint, and each field with its value."""
    first_fields = list(fields.items())[:TERMS_LIMIT]
    return [(call.endpoint,), *((call.method, call.origin, name, value) for name, value in first_fields)]


def actions(timelines: Timelines) -> Iterator[tuple[tuple[str, ...], Entry]]:
    """One entry for each action, each form of a safe request, and each shape of one that wrote. Writes come first."""
    known: dict[tuple[str, ...], Entry] = {}
    for entry in _entries(timelines):
        is_safe = entry.call.method in SAFE_METHODS
        action = roles.form_of(entry.call) if is_safe else roles.action_of(entry.call)
        if action not in known or known[action].role != "write":
            known[action] = entry
        if is_safe and entry.role == "write":
            known.setdefault(roles.shape_of(entry.call), entry)
    return iter(known.items())


def openings(timelines: Timelines) -> Iterator[tuple[tuple[str, str], Entry]]:
    """Each visit's first page and the data that this loaded by itself, by visit and key."""
    for timeline in timelines:
        early = takewhile(lambda entry: entry.page <= 1, timeline.entries)
        opening = {entry.key: entry for entry in early if entry.on_load and not entry.opens_page}
        if first_page := next((entry for entry in timeline.entries if entry.is_page), None):
            opening[first_page.key] = first_page
        yield from (((timeline.visit.id, key), entry) for key, entry in opening.items())


def unanswered(timelines: Timelines) -> Iterator[tuple[tuple[str, str], Entry]]:
    """By visit and origin, one request to each origin that the visit asked and that never answered it."""
    for timeline in timelines:
        answered = (each for each in timeline.entries if each.exchange.response and not each.exchange.fault)
        answering = {entry.call.origin for entry in answered}
        silent = {entry.call.origin: entry for entry in timeline.entries if entry.call.origin not in answering}
        yield from (((timeline.visit.id, origin), entry) for origin, entry in silent.items())


def witnessed_gets(timelines: Timelines) -> Iterator[tuple[tuple[str, tuple[str, ...]], Entry]]:
    """By visit and path, the GETs of the witnessed visits that made several writes."""
    for timeline in timelines:
        if timeline.visit.witnessing is not None and len(timeline.writes) > 1:
            gets = (entry for entry in timeline.entries if entry.call.method == "GET")
            yield from (((timeline.visit.id, entry.call.path), entry) for entry in gets)


def imported_with_headers(timelines: Timelines) -> Iterator[tuple[str, Entry]]:
    """By `bare_key`, one of each imported GET to which a script added headers, none of which is a credential."""
    found: dict[tuple[str, str], Entry] = {}
    for entry in _entries(timeline for timeline in timelines if timeline.visit.kind == "import"):
        names = script_headers(entry.call)
        if names and entry.call.method == "GET" and not CREDENTIAL_HEADERS.search(" ".join(names)):
            found[bare_key(entry.call), entry.key] = entry
    return ((bare, entry) for (bare, _), entry in found.items())


def script_headers(call: Call) -> list[str]:
    return [name for name in call.fields if name.startswith("header.")]


def bare_key(call: Call) -> str:
    """The same for calls that differ only in their headers."""
    fields = sorted((name, value) for name, value in call.fields.items() if not name.startswith("header."))
    return digest(call.method, call.origin, fields)


def _entries(timelines: Timelines) -> Iterator[Entry]:
    return (entry for timeline in timelines for entry in timeline.entries)


def _requests(timelines: Timelines) -> Iterator[Entry]:
    return (entry for entry in _entries(timelines) if entry.message is None)
