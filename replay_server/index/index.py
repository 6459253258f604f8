"""A recording filed for matching. It is never changed, so any number of episodes can share it."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import chain

from replay_server.index.entries import Entry, Timeline
from replay_server.index.timelines import TimelineBuilder, parsed_by_visit
from replay_server.requests import roles
from replay_server.requests.cookies import cookies_of, cookies_set
from replay_server.requests.fields import Call, plain_value
from replay_server.requests.keys import Reducer, digest
from replay_server.requests.password_fields import PasswordFields
from replay_server.requests.roles import Role
from replay_server.requests.rules import Rules, covers
from replay_server.requests.timestamps import Periods
from replay_server.requests.typed_values import values_entered
from replay_server.requests.vocabulary import CREDENTIAL_HEADERS
from storage.records.http import Exchange, Request
from storage.records.recording import Noise, Recording, Visit

log = logging.getLogger(__name__)

BODY_CACHE = 512
# These bound the work of explaining a miss: entries kept for a term, and fields of a call that are terms.
POSTINGS_LIMIT = 16
TERMS_LIMIT = 64
# Tokens, clock readings and timings: what differs between two renderings of the same thing.
VOLATILE = re.compile(rb"(?<![\w+/-])(?=[\w+/-]{0,64}\d)[\w+/-]{16,}|\d{10,}|\d\d:\d\d:\d\d|\d+\.\d{3,}")

ByVisit = dict[str, list[Entry]]


class Index:
    """A recording's entries, filed by visit under each of these.

    `by_key` has every request by its key, `reads` the servable reads by key and state, and `writes` the servable
    writes by event. `messages` has what pages sent on each WebSocket, by the `id` of its exchange.
    """

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.rules = Rules(recording.rules, recording.name)
        self.blob = lru_cache(BODY_CACHE)(recording.blob)
        self._gist = lru_cache(None)(lambda blob: gist(self.blob(blob)))
        calls = parsed_by_visit(recording)
        periods = Periods(_period_of(visit, calls[visit.id]) for visit in recording.visits)
        self.reducer = Reducer(_never_entered(recording, calls), recording.learned.tokens, self.rules, periods)
        self.builder = TimelineBuilder(recording, self.reducer, self.rules, self.body)
        self.timelines = {visit.id: self.builder.timeline(visit, calls[visit.id]) for visit in recording.visits}
        self.by_key: dict[str, ByVisit] = defaultdict(lambda: defaultdict(list))
        self.reads: dict[tuple[str, int], ByVisit] = defaultdict(lambda: defaultdict(list))
        self.writes: dict[str, ByVisit] = defaultdict(lambda: defaultdict(list))
        self.messages: dict[int, list[Entry]] = defaultdict(list)
        for timeline in self.timelines.values():
            self._file(timeline)
            log.debug(
                "Filed visit %s: %d calls, %d writes", timeline.visit.id, len(timeline.entries), len(timeline.writes)
            )

    def entries(self) -> Iterator[Entry]:
        return (entry for timeline in self.timelines.values() for entry in timeline.entries)

    def timeline_of(self, entry: Entry) -> Timeline:
        return self.timelines[entry.exchange.visit]

    def body(self, exchange: Exchange) -> bytes:
        return self.blob(exchange.response.body) if exchange.response else b""

    def same_answer(self, one: Entry, other: Entry) -> bool:
        """Whether two responses say the same, apart from tokens and clock readings."""
        first, second = one.exchange.response, other.exchange.response
        if not first or not second or first.status != second.status:
            return False
        return first.body == second.body or self._gist(first.body) == self._gist(second.body)

    def role_of(self, call: Call, request: Request) -> Role:
        """The role of a call that was not recorded: that of others to its endpoint, or a guess."""
        known = self._endpoint_roles.get(roles.action_of(call))
        submits_form = known == "read" and call.method != "GET" and roles.is_navigation(request)
        if submits_form and not roles.looks_like_search(call):
            known = "write"
        return (
            self.builder.ruled_role(call) or roles.graphql_role(call) or known or roles.unrecorded_role(call, request)
        )

    def with_script_headers(self, call: Call) -> list[Call]:
        """The one imported GET that is this call with more headers, none of which is a credential."""
        with_headers = self._imported_with_headers.get(_bare_key(call), {})
        return list(with_headers.values()) if len(with_headers) == 1 and not _script_headers(call) else []

    @cached_property
    def _imported_with_headers(self) -> dict[str, dict[str, Call]]:
        with_headers: dict[str, dict[str, Call]] = defaultdict(dict)
        imported = (timeline for timeline in self.timelines.values() if timeline.visit.kind == "import")
        for entry in chain.from_iterable(timeline.entries for timeline in imported):
            names = _script_headers(entry.call)
            if names and entry.call.method == "GET" and not CREDENTIAL_HEADERS.search(" ".join(names)):
                with_headers[_bare_key(entry.call)][entry.key] = entry.call
        return with_headers

    @cached_property
    def passwords(self) -> PasswordFields:
        return PasswordFields(self.recording)

    @cached_property
    def known_cookies(self) -> set[str]:
        exchanges = self.recording.exchanges
        return {name for each in exchanges for name in (*cookies_of(each.request), *cookies_set(each))}

    @cached_property
    def issued_cookies(self) -> set[str]:
        return {name for each in self.recording.exchanges for name in cookies_set(each)}

    @cached_property
    def postings(self) -> dict[tuple[str, ...], list[Entry]]:
        """For finding near misses: a few entries for each endpoint, and for each field's value."""
        postings: dict[tuple[str, ...], list[Entry]] = defaultdict(list)
        for entry in self.entries():
            for term in terms(entry.call, entry.reduced.fields):
                if len(postings[term]) < POSTINGS_LIMIT:
                    postings[term].append(entry)
        return postings

    @cached_property
    def _endpoint_roles(self) -> dict[tuple[str, ...], Role]:
        known: dict[tuple[str, ...], Role] = {}
        for entry in self.entries():
            action = roles.action_of(entry.call)
            if known.get(action) != "write":
                known[action] = entry.role
        return known

    def _file(self, timeline: Timeline) -> None:
        visit = timeline.visit.id
        raced: list[tuple[Entry, int]] = []
        for entry in timeline.entries:
            if entry.message is not None:
                self.messages[id(entry.exchange)].append(entry)
                continue
            self.by_key[entry.key][visit].append(entry)
            if entry.servable and entry.event:
                self.writes[entry.event][visit].append(entry)
            elif entry.servable:
                first, last = _states_seen(timeline, entry)
                if first == last:
                    self.reads[entry.key, timeline.states[first]][visit].append(entry)
                else:
                    raced += [(entry, count) for count in (first, last)]
        for entry, count in raced:  # it crossed a write, so it serves either side that has nothing better
            self.reads[entry.key, timeline.states[count]].setdefault(visit, [entry])


def gist(body: bytes, without: Iterable[str] = ()) -> str:
    """A digest that is the same for two renderings of one thing. `without` has more values to leave out."""
    for value in without:
        body = body.replace(plain_value(value).encode(), b"")
    return digest(VOLATILE.sub(b"", body))


def terms(call: Call, fields: dict[str, str]) -> list[tuple[str, ...]]:
    """What a call is filed under in `Index.postings`: its endpoint, and each field with its value."""
    first_fields = list(fields.items())[:TERMS_LIMIT]
    return [(call.endpoint,), *((call.method, call.origin, name, value) for name, value in first_fields)]


def _script_headers(call: Call) -> list[str]:
    return [name for name in call.fields if name.startswith("header.")]


def _bare_key(call: Call) -> str:
    """The same for calls that differ only in their headers."""
    fields = sorted((name, value) for name, value in call.fields.items() if not name.startswith("header."))
    return digest(call.method, call.origin, fields)


def _states_seen(timeline: Timeline, entry: Entry) -> tuple[int, int]:
    """The fewest and the most writes that the server may have applied when it answered a read."""
    if entry.awaits or entry.long_poll or entry.exchange.messages or entry.exchange.response is None:
        return entry.writes, entry.writes
    latest = timeline.writes[entry.writes - 1] if entry.writes else None
    under_way = latest is not None and latest.message is None and latest.exchange.answered > entry.at
    fewest = entry.writes - 1 if under_way else entry.writes
    return fewest, max(entry.writes, timeline.writes_before(entry.exchange.answered))


def _period_of(visit: Visit, calls: list[tuple[Exchange, Call]]) -> tuple[float, float]:
    """When a visit began, and when it got its last answer or message."""
    ends = (exchange.messages[-1].at if exchange.messages else exchange.answered for exchange, _ in calls)
    return visit.conditions.clock, max(ends, default=visit.conditions.clock)


def _never_entered(recording: Recording, calls: dict[str, list[tuple[Exchange, Call]]]) -> list[Noise]:
    """The learned noise, less any in whose place some demonstration typed or chose a value."""
    noise = set(recording.learned.noise)
    if not noise:
        return []
    for visit, steps in recording.steps.items():
        values = values_entered(steps)
        if not values:
            continue
        for _, call in calls.get(visit, ()):
            for name, value in call.fields.items():
                if plain_value(value) in values:
                    noise -= {each for each in noise if each.field == name and covers(each.endpoint, call.endpoint)}
    return sorted(noise)
