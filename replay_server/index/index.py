"""A recording filed for matching. It is never changed, so any number of episodes can share it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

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
from storage.records.recording import Noise, Recording

BODY_CACHE = 512
POSTINGS_LIMIT = 16
# Tokens, clock readings and timings: what differs between two renderings of the same thing.
VOLATILE = re.compile(rb"(?<![\w+/-])(?=[\w+/-]{0,64}\d)[\w+/-]{16,}|\d{10,}|\d\d:\d\d:\d\d|\d+\.\d{3,}")

ByVisit = dict[str, list[Entry]]


class Index:
    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.rules = Rules(recording.rules, recording.name)
        self.blob = lru_cache(BODY_CACHE)(recording.blob)
        self._gist = lru_cache(None)(lambda blob: gist(self.blob(blob)))
        calls = parsed_by_visit(recording)
        periods = Periods(
            (
                visit.conditions.clock,
                max((_end_of(each) for each, _ in calls[visit.id]), default=visit.conditions.clock),
            )
            for visit in recording.visits
        )
        self.reducer = Reducer(_never_entered(recording, calls), recording.learned.tokens, self.rules, periods)
        self.placer = TimelineBuilder(recording, self.reducer, self.rules, self.body)
        self.timelines = {visit.id: self.placer.timeline(visit, calls[visit.id]) for visit in recording.visits}
        self.by_key: dict[str, ByVisit] = defaultdict(lambda: defaultdict(list))
        self.reads: dict[tuple[str, int], ByVisit] = defaultdict(lambda: defaultdict(list))
        self.writes: dict[str, ByVisit] = defaultdict(lambda: defaultdict(list))
        self.messages: dict[int, list[Entry]] = defaultdict(list)
        for timeline in self.timelines.values():
            self._file(timeline)

    def entries(self) -> Iterator[Entry]:
        return (entry for timeline in self.timelines.values() for entry in timeline.entries)

    def timeline_of(self, entry: Entry) -> Timeline:
        return self.timelines[entry.exchange.visit]

    def body(self, exchange: Exchange) -> bytes:
        return self.blob(exchange.response.body) if exchange.response else b""

    def same_answer(self, one: Entry, other: Entry) -> bool:
        first, second = one.exchange.response, other.exchange.response
        if not first or not second or first.status != second.status:
            return False
        return first.body == second.body or self._gist(first.body) == self._gist(second.body)

    def role_of(self, call: Call, request: Request) -> Role:
        """The role of a call that was not recorded: that of others to its endpoint, or a guess."""
        known = self._endpoint_roles.get(roles.action_of(call))
        if (
            known == "read"
            and call.method != "GET"
            and roles.is_navigation(request)
            and not roles.looks_like_search(call)
        ):
            known = "write"
        return self.placer.ruled_role(call) or roles.graphql_role(call) or known or roles.unrecorded_role(call, request)

    def with_script_headers(self, call: Call) -> list[Call]:
        """The one imported GET that is this call with more headers, none of which is a credential."""
        dressed = self._dressed.get(_bare_key(call), {})
        return list(dressed.values()) if len(dressed) == 1 and not _script_headers(call) else []

    @cached_property
    def _dressed(self) -> dict[str, dict[str, Call]]:
        dressed: dict[str, dict[str, Call]] = defaultdict(dict)
        for entry in (
            each for timeline in self.timelines.values() if timeline.visit.kind == "import" for each in timeline.entries
        ):
            names = _script_headers(entry.call)
            if names and entry.call.method == "GET" and not CREDENTIAL_HEADERS.search(" ".join(names)):
                dressed[_bare_key(entry.call)][entry.key] = entry.call
        return dressed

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
        visit, raced = timeline.visit.id, []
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
    """The same for two renderings of one thing."""
    for value in without:
        body = body.replace(plain_value(value).encode(), b"")
    return digest(VOLATILE.sub(b"", body))


def terms(call: Call, fields: dict[str, str]) -> list[tuple[str, ...]]:
    return [(call.endpoint,), *((call.method, call.origin, name, value) for name, value in list(fields.items())[:64])]


def _script_headers(call: Call) -> list[str]:
    return [name for name in call.fields if name.startswith("header.")]


def _bare_key(call: Call) -> str:
    return digest(
        call.method, call.origin, sorted(pair for pair in call.fields.items() if not pair[0].startswith("header."))
    )


def _states_seen(timeline: Timeline, entry: Entry) -> tuple[int, int]:
    if entry.awaits or entry.long_poll or entry.exchange.messages or entry.exchange.response is None:
        return entry.writes, entry.writes
    latest = timeline.writes[entry.writes - 1] if entry.writes else None
    under_way = latest is not None and latest.message is None and latest.exchange.answered > entry.at
    return entry.writes - under_way, max(entry.writes, timeline.writes_before(entry.exchange.answered))


def _end_of(exchange: Exchange) -> float:
    return exchange.messages[-1].at if exchange.messages else exchange.answered


def _never_entered(recording: Recording, calls: dict[str, list[tuple[Exchange, Call]]]) -> list[Noise]:
    """The learned noise, less any in whose place some demonstration typed or chose a value."""
    noise = set(recording.learned.noise)
    for visit, steps in recording.steps.items() if noise else ():
        values = values_entered(steps)
        for _, call in calls.get(visit, ()) if values else ():
            for name, value in call.fields.items():
                if plain_value(value) in values:
                    noise -= {each for each in noise if each.field == name and covers(each.endpoint, call.endpoint)}
    return sorted(noise)
