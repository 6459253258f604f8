"""A recording filed for matching. It is never changed, so any number of episodes can share it."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property, lru_cache, partial
from itertools import chain
from typing import Protocol
from urllib.parse import urlsplit

from replay_server.index import filing
from replay_server.index.by_visit import VisitTable
from replay_server.index.deciding import Decider, Decision
from replay_server.index.entries import Entry, Timeline
from replay_server.index.findings import Findings, StoredFindings
from replay_server.index.lending import Lending
from replay_server.index.likeness import Likenesses
from replay_server.index.logout_links import logout_links
from replay_server.index.numbering import Numbering
from replay_server.index.timelines import TimelineBuilder, parsed_by_visit
from replay_server.index.variation import LearnedVariation
from replay_server.requests import roles
from replay_server.requests.cookies import cookies_of, cookies_set
from replay_server.requests.fields import Call, plain_value
from replay_server.requests.keys import Reducer, digest
from replay_server.requests.password_fields import PasswordFields, PasswordNames
from replay_server.requests.risky_links import is_risky_link
from replay_server.requests.roles import Role
from replay_server.requests.rules import Rules
from replay_server.requests.sites import is_same_site
from replay_server.requests.timestamps import Periods
from replay_server.requests.typed_values import Inputs
from replay_server.requests.vocabulary import ASSET_NAMES, LEAVING
from storage.records.http import Exchange, Request, header
from storage.records.recording import Comparison, Recording

log = logging.getLogger(__name__)

BODY_CACHE = 512
# Tokens, clock readings and timings: what differs between two renderings of the same thing. A number with three
# decimals and no unit of time is left alone, since in much of the world 1.299 is a price.
VOLATILE = re.compile(
    rb"(?<![\w+/-])(?=[\w+/-]{0,64}\d)[\w+/-]{16,}|\d{10,}|\d\d:\d\d:\d\d(?:\.\d+)?|"
    rb"\d+(?:\.\d+)?\s?ms\b|\d+\.\d{3,}\s?s(?:ec|econds)?\b|\d+\.\d{4,}"
)
CallsByVisit = dict[str, list[tuple[Exchange, Call]]]


class StoredIndex(StoredFindings, Protocol):
    """An index that was built earlier, from the same recording by the same code."""

    def numbered(self) -> tuple[Numbering, Mapping[str, Timeline]]:
        """Its entries and timelines, each of which is read when it is first used."""


class Index:
    """A recording's entries, and tables of them that `filing` describes. With `stored`, nothing is built again."""

    def __init__(self, recording: Recording, stored: StoredIndex | None = None) -> None:
        self.recording = recording
        self.rules = Rules(recording.rules, recording.name)
        self.blob = lru_cache(BODY_CACHE)(recording.blob)
        self.findings = findings = Findings(stored)
        self._gist = lru_cache(None)(lambda blob: gist(self.blob(blob)))
        self.inputs_of = cache(lambda visit: Inputs(recording.steps.get(visit, ())))
        self._comparisons = cache(self._find_comparisons)

        calls = cache(partial(parsed_by_visit, recording))
        periods = findings.value("periods", list[tuple[float, float]], lambda: _periods(recording, calls()))
        variation = LearnedVariation(recording, findings, lambda visit: (call for _, call in calls().get(visit, ())))
        self.reducer = Reducer(variation, self.rules, Periods(periods()))
        self.decider = Decider(recording.learned, self.rules, self.body, findings, lambda: chain(*calls().values()))
        self.builder = TimelineBuilder(recording, self.reducer, self.rules, self.decider, self.body)
        findings.numbering, self.timelines = stored.numbered() if stored else self._build(calls())

        timelines = self.timelines.values()
        likeness = Likenesses(self.timelines, recording.learned.cookies).of
        self.by_key = VisitTable(findings, "keys", partial(filing.by_key, timelines), likeness)
        self.reads = VisitTable(findings, "reads", partial(filing.reads, timelines), likeness)
        self.writes = VisitTable(findings, "writes", partial(filing.writes, timelines), likeness)
        self.written_keys = findings.table("written keys", partial(filing.written_keys, timelines))
        self.messages = findings.table("messages", partial(filing.messages, timelines))
        self.postings = findings.table("postings", partial(filing.postings, timelines))
        self.openings = findings.table("openings", partial(filing.openings, timelines))
        self.unanswered = findings.table("unanswered", partial(filing.unanswered, timelines))
        self.witnessed_gets = findings.table("witnessed GETs", partial(filing.witnessed_gets, timelines))
        self._actions = findings.table("actions", partial(filing.actions, timelines))
        self._with_headers = findings.table("with headers", partial(filing.imported_with_headers, timelines))
        self.lending = Lending(recording, self.timelines, self.by_key, findings, self.body, self.same_answer)

        self._passwords = findings.value("passwords", PasswordNames, lambda: PasswordFields(recording).by_name)
        self._sent_cookies = findings.value("sent cookies", set[str], partial(_sent_cookies, recording))
        self._issued_cookies = findings.value("issued cookies", set[str], partial(_issued_cookies, recording))
        self._start_origins = findings.value("start origins", set[str], partial(_start_origins, recording))
        self._is_witnessed = findings.value("is witnessed", bool, partial(_is_witnessed, recording))
        self._logout_links = findings.value("logout links", set[str], self._find_logout_links)

    def _build(self, calls: CallsByVisit) -> tuple[Numbering, Mapping[str, Timeline]]:
        timelines = {visit.id: self.builder.timeline(visit, calls[visit.id]) for visit in self.recording.visits}
        entries: list[Entry] = []
        starts = [0]
        for visit, timeline in timelines.items():
            entries += timeline.entries
            starts.append(len(entries))
            log.debug("Filed visit %s: %d calls, %d writes", visit, len(timeline.entries), len(timeline.writes))
        for number, entry in enumerate(entries):
            entry.number = number
        return Numbering(entries.__getitem__, list(timelines), starts), timelines

    def entries(self) -> Iterator[Entry]:
        return (entry for timeline in self.timelines.values() for entry in timeline.entries)

    def timeline_of(self, entry: Entry) -> Timeline:
        return self.timelines[entry.exchange.visit]

    def body(self, exchange: Exchange) -> bytes:
        return self.blob(exchange.response.body) if exchange.response else b""

    def same_answer(self, one: Entry, other: Entry) -> bool:
        """Whether two responses say the same. Where witnesses have not shown their noise, that is guessed."""
        if (compared := self._comparisons(one.exchange.visit).get((one.at, other.at))) is not None:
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
        recorded = self._actions.first(roles.action_of(call))
        if recorded and self._stands_for_others(recorded, request):
            return Decision(recorded.role, f"of a recorded request to the same endpoint: {recorded.why}")
        if known is None and self._goes_to_a_tracker(call, request):
            return Decision("beacon", "it is sent as a beacon, or to another site that takes only reports")
        return known or Decision("write", "its method is not safe, and nothing shows that it changes nothing")

    def may_act(self, call: Call, request: Request) -> bool:
        """Whether it is a link that may change something, of a form that the recording has not shown to be a read."""
        if call.method != "GET" or roles.form_of(call) in self._actions or self.decider.rule_for(call):
            return False
        # A script or an icon may well be named after what its button does.
        is_file = header(request.headers, "sec-fetch-dest") not in ("", "empty", "document", "iframe", "frame")
        return not is_file and not ASSET_NAMES.fullmatch(call.path[-1]) and is_risky_link(self.rules, request.url)

    def _decide_safe(self, call: Call, request: Request) -> Decision:
        recorded = self._actions.first(roles.form_of(call)) or self._actions.first(roles.shape_of(call))
        if recorded and recorded.role != "write" and roles.is_pixel(recorded.exchange, self.body):
            return Decision("beacon", "a recorded request of the same form got a picture with nothing to see")
        if recorded and recorded.role != "read":
            return Decision(recorded.role, f"of a recorded request of the same form: {recorded.why}")
        if call.method == "GET" and roles.words(call) & LEAVING:
            return Decision("write", "its address has a word for logging out")
        if roles.is_navigation(request) and self.reducer.reduce(call).key in self._logout_links():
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
        if self.decider.effects.knows_endpoint(recorded.call):  # the evidence has said which values may differ
            return recorded.effect is None or recorded.effect.kind != "read"
        return not roles.is_navigation(request) or roles.looks_like_search(recorded.call)

    def _goes_to_a_tracker(self, call: Call, request: Request) -> bool:
        if roles.cannot_be_read(request):
            return True
        if any(is_same_site(call.origin, origin) for origin in self._start_origins()):
            return False
        return roles.is_beacon(call, request) or self.decider.effects.takes_only_reports(call)

    def with_script_headers(self, call: Call) -> list[Call]:
        """The one imported GET that is this call with more headers, none of which is a credential."""
        with_headers = self._with_headers[filing.bare_key(call)]
        return [with_headers[0].call] if len(with_headers) == 1 and not filing.script_headers(call) else []

    @property
    def passwords(self) -> PasswordNames:
        return self._passwords()

    @cached_property
    def known_cookies(self) -> set[str]:
        return self._sent_cookies() | self._issued_cookies()

    @property
    def issued_cookies(self) -> set[str]:
        return self._issued_cookies()

    @property
    def is_witnessed(self) -> bool:
        return self._is_witnessed()

    def _find_logout_links(self) -> set[str]:
        """The keys of those that were never followed. One that was has its own evidence."""
        calls = logout_links([each for each in self.entries() if each.is_page], self.body)
        keys = (self.reducer.reduce(call).key for call in calls)
        return {key for key in keys if key not in self.by_key}

    def _find_comparisons(self, visit: str) -> dict[tuple[float, float], Comparison]:
        witnessing = self.timelines[visit].visit.witnessing
        return {(each.since, each.until): each for each in witnessing.comparisons} if witnessing else {}


def gist(body: bytes, without: Iterable[str] = ()) -> str:
    """A digest that is the same for two renderings of one thing. `without` has more values to leave out."""
    for value in without:
        body = body.replace(plain_value(value).encode(), b"")
    return digest(VOLATILE.sub(b"", body))


def _periods(recording: Recording, calls: CallsByVisit) -> list[tuple[float, float]]:
    """When each visit began, and when it got its last answer."""
    periods = []
    for visit in recording.visits:
        ends = (each.messages[-1].at if each.messages else each.answered for each, _ in calls[visit.id])
        periods.append((visit.conditions.clock, max(ends, default=visit.conditions.clock)))
    return Periods(periods).spans()


def _sent_cookies(recording: Recording) -> set[str]:
    return {name for each in recording.exchanges for name in cookies_of(each.request)}


def _issued_cookies(recording: Recording) -> set[str]:
    return {name for each in recording.exchanges for name in cookies_set(each)}


def _start_origins(recording: Recording) -> set[str]:
    return {urlsplit(visit.url)._replace(path="", query="", fragment="").geturl() for visit in recording.visits}


def _is_witnessed(recording: Recording) -> bool:
    return any(visit.witnessing is not None for visit in recording.visits)
