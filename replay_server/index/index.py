"""A recording filed for matching. It is never changed, so any number of episodes can share it."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import chain

from replay_server.index.deciding import Decider, Decision
from replay_server.index.entries import Entry, Timeline
from replay_server.index.lending import Lending
from replay_server.index.logout_links import logout_links
from replay_server.index.timelines import TimelineBuilder, parsed_by_visit
from replay_server.requests import roles
from replay_server.requests.cookies import cookies_of, cookies_set
from replay_server.requests.fields import Call, plain_value
from replay_server.requests.keys import Reducer, digest
from replay_server.requests.password_fields import PasswordFields
from replay_server.requests.risky_links import is_risky_link
from replay_server.requests.roles import Role
from replay_server.requests.rules import Rules, covers
from replay_server.requests.sites import is_same_site
from replay_server.requests.timestamps import Periods
from replay_server.requests.typed_values import values_entered
from replay_server.requests.vocabulary import ASSET_NAMES, CREDENTIAL_HEADERS, LEAVING
from storage.records.http import SAFE_METHODS, Exchange, Request, header
from storage.records.recording import Comparison, Noise, Recording, Visit

log = logging.getLogger(__name__)

BODY_CACHE = 512
# These bound the work of explaining a miss: entries kept for a term, and fields of a call that are terms.
POSTINGS_LIMIT = 16
TERMS_LIMIT = 64
# Tokens, clock readings and timings: what differs between two renderings of the same thing. A number with three
# decimals and no unit of time is left alone, since in much of the world 1.299 is a price.
VOLATILE = re.compile(
    rb"(?<![\w+/-])(?=[\w+/-]{0,64}\d)[\w+/-]{16,}|\d{10,}|\d\d:\d\d:\d\d(?:\.\d+)?|"
    rb"\d+(?:\.\d+)?\s?ms\b|\d+\.\d{3,}\s?s(?:ec|econds)?\b|\d+\.\d{4,}"
)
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
        self.decider = Decider(recording.learned, self.rules, self.body, list(chain(*calls.values())))
        self.builder = TimelineBuilder(recording, self.reducer, self.rules, self.decider, self.body)
        self.timelines = {visit.id: self.builder.timeline(visit, calls[visit.id]) for visit in recording.visits}
        self.lending = Lending(recording, self.timelines, self.body, self.same_answer)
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
        """Whether two responses say the same. Where witnesses have not shown their noise, that is guessed."""
        if (compared := self._comparisons.get((one.exchange.visit, one.at, other.at))) is not None:
            return not compared.changed
        first, second = one.exchange.response, other.exchange.response
        if not first or not second or first.status != second.status:
            return False
        return first.body == second.body or self._gist(first.body) == self._gist(second.body)

    def role_of(self, call: Call, request: Request) -> Role:
        return self.decide(call, request).role

    def decide(self, call: Call, request: Request) -> Decision:
        """The role of a call that may not be in the recording. No word makes an unsafe one anything but a write."""
        known = self.decider.known(call, self.reducer.reduce(call))
        if known and known.is_sure:
            return known
        if stated := roles.graphql_role(call):
            return Decision(stated, "its GraphQL document says so")
        if roles.is_safe_by_protocol(call):
            return self._decide_safe(call, request)
        recorded = self._action_entries.get(roles.action_of(call))
        if recorded and self._stands_for_others(recorded, request):
            return Decision(recorded.role, f"of a recorded request to the same endpoint: {recorded.why}")
        if known is None and self._goes_to_a_tracker(call, request):
            return Decision("beacon", "it is sent as a beacon, or to another site that takes only reports")
        return known or Decision("write", "its method is not safe, and nothing shows that it changes nothing")

    def may_act(self, call: Call, request: Request) -> bool:
        """Whether it is a link that may change something, of a form that the recording has not shown to be a read."""
        if call.method != "GET" or roles.form_of(call) in self._action_entries or self.decider.rule_for(call):
            return False
        # A script or an icon may well be named after what its button does.
        is_file = header(request.headers, "sec-fetch-dest") not in ("", "empty", "document", "iframe", "frame")
        return not is_file and not ASSET_NAMES.fullmatch(call.path[-1]) and is_risky_link(self.rules, request.url)

    def _decide_safe(self, call: Call, request: Request) -> Decision:
        recorded = self._action_entries.get(roles.form_of(call))
        if recorded and recorded.role != "write" and roles.is_pixel(recorded.exchange, self.body):
            return Decision("beacon", "a recorded request of the same form got a picture with nothing to see")
        if recorded and recorded.role != "read":
            return Decision(recorded.role, f"of a recorded request of the same form: {recorded.why}")
        if call.method == "GET" and roles.words(call) & LEAVING:
            return Decision("write", "its address has a word for logging out")
        if roles.is_navigation(request) and self.reducer.reduce(call).key in self._logout_links:
            return Decision("write", "a recorded page links to it with a word for logging out")
        if roles.is_beacon(call, request):
            return Decision("beacon", "it looks like a tracker's")
        return Decision("read", "its method is safe")

    def _stands_for_others(self, recorded: Entry, request: Request) -> bool:
        """Whether an unsafe request has the role of a recorded one to its endpoint, whose values are different."""
        if recorded.role != "read":
            return True
        if not recorded.deliberate:  # what a page asks by itself, it also asks with other values
            return not roles.is_navigation(request)
        if self.decider.effects.at_endpoint(recorded.call):  # the evidence has said which values may differ
            return recorded.effect is None or recorded.effect.kind != "read"
        return not roles.is_navigation(request) or roles.looks_like_search(recorded.call)

    def _goes_to_a_tracker(self, call: Call, request: Request) -> bool:
        if roles.cannot_be_read(request):
            return True
        if any(is_same_site(call.origin, visit.url) for visit in self.recording.visits):
            return False
        return roles.is_beacon(call, request) or self.decider.effects.takes_only_reports(call)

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
    def _action_entries(self) -> dict[tuple[str, ...], Entry]:
        """An entry for each action, and for each form of a safe request. A write is preferred."""
        known: dict[tuple[str, ...], Entry] = {}
        for entry in self.entries():
            is_safe = entry.call.method in SAFE_METHODS
            action = roles.form_of(entry.call) if is_safe else roles.action_of(entry.call)
            if action not in known or known[action].role != "write":
                known[action] = entry
        return known

    @cached_property
    def _logout_links(self) -> set[str]:
        """The keys of those that were never followed. One that was has its own evidence."""
        calls = logout_links([each for each in self.entries() if each.is_page], self.body)
        return {self.reducer.reduce(call).key for call in calls} - self.by_key.keys()

    @cached_property
    def _comparisons(self) -> dict[tuple[str, float, float], Comparison]:
        witnessed = ((visit.id, visit.witnessing) for visit in self.recording.visits if visit.witnessing)
        return {(visit, each.since, each.until): each for visit, found in witnessed for each in found.comparisons}

    @cached_property
    def is_witnessed(self) -> bool:
        return any(visit.witnessing is not None for visit in self.recording.visits)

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
            elif entry.exchange.witness:  # it fills in for the last state, unless the visit itself has seen that
                self.reads[entry.key, timeline.states[entry.writes]].setdefault(visit, [entry])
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
