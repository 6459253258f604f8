"""Bringing a live session into one of the states that a demonstration passed through.

A trip is a visit of its own, which repeats the demonstration's first steps. What it records is filed under the writes
that it really made, so it can only ever be served in the state in which it was fetched.
"""

import logging
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace

from recorder.browser.devtools import DevToolsError
from recorder.browser.driver import OPTIONAL_STEPS
from recorder.browser.patience import Expected, shape_of
from recorder.capture import CaptureSession, LiveVisit
from recorder.proxy.flow_recorder import Admit
from recorder.proxy.politeness import Politeness
from replay_server.index.entries import Entry, Timeline
from replay_server.index.index import Index
from replay_server.live import write_guards
from replay_server.live.consent import Consent
from replay_server.live.expecting import expected_from
from replay_server.live.exploring.account import Account
from replay_server.live.exploring.reader import Reader, distance, visible_facts
from replay_server.live.exploring.samples import Samples
from replay_server.live.repeating import Repeater
from replay_server.live.resetting import reset_site
from replay_server.requests import roles, vocabulary
from replay_server.requests.cookies import cookies_after, cookies_of
from replay_server.requests.fields import Call, parse
from replay_server.requests.risky_links import is_risky_link
from storage.errors import WobrecError
from storage.records.demonstration import Step
from storage.records.http import Exchange, Request
from storage.records.recording import Visit, VisitKind

log = logging.getLogger(__name__)

REFUSALS = (401, 403, 407, 419, 429)  # 419 is what some frameworks answer to a stale anti-forgery token
# Reads that are repeated to see that the live site is in the right state: for one write, and in all.
WITNESS_LIMIT = 3
FIT_LIMIT = 9


class Unfit(WobrecError):
    """The live site cannot be brought into a state."""


@dataclass(frozen=True)
class State:
    """Where a visit stood after its first `writes` writes."""

    timeline: Timeline
    writes: int

    @property
    def is_last(self) -> bool:
        return self.writes == len(self.timeline.writes)

    @property
    def entries(self) -> list[Entry]:
        """What the visit itself asked for in it."""
        return [each for each in self.timeline.entries if each.writes == self.writes and not each.exchange.witness]

    def __str__(self) -> str:
        if not self.writes:
            return f"the start of visit {self.timeline.visit.id}"
        return f"visit {self.timeline.visit.id} after {self.timeline.writes[self.writes - 1].call.endpoint}"


@dataclass
class Trip:
    """A live session in a state. What is read there belongs to `visit`, if it `is_free` of later writes."""

    live: LiveVisit
    reader: Reader
    visit: Visit
    is_free: Callable[[Exchange], bool] = lambda _exchange: True


@dataclass
class Trips:
    """Makes trips to one site, one at a time. `is_changed` says that the site may need its `reset` before the next.

    The counts of writes leave out logins and trackers' reports.
    """

    session: CaptureSession
    index: Index
    politeness: Politeness
    account: Account
    allow_writes: bool = False
    reset: str | None = None
    is_changed: bool = True
    writes_sent: int = 0
    writes_withheld: int = 0
    samples: Samples = field(default_factory=Samples)
    _files: set[str] = field(default_factory=set)  # the keys of those that these trips have stored

    @property
    def can_undo(self) -> bool:
        return self.allow_writes and self.reset is not None

    def writes_to(self, state: State) -> list[Call]:
        """The requests on the way to a state that need consent."""
        consent, made = Consent(self.index), state.timeline.writes[: state.writes]
        return [each.call for each in made if consent.is_needed_for(each.call, each.exchange.request)]

    async def put_back(self) -> None:
        """Run the reset command, if there is one and the site may have changed since it last ran."""
        if self.reset is not None and self.is_changed:
            await reset_site(self.reset)
            self.account.resets += 1
            self.is_changed = False

    @asynccontextmanager
    async def repeating(self, state: State, kind: VisitKind, may_write: bool) -> AsyncIterator[Trip]:
        """Reach a state by repeating the steps that led there. Unless it `may_write`, a trip can at most log in."""
        await self.put_back()
        timeline = state.timeline
        steps = self.index.recording.steps.get(timeline.visit.id, ())
        last = timeline.writes[state.writes - 1].step if state.writes else None
        async with self.visiting(timeline, kind, may_write) as trip:
            trip.is_free = write_guards.predates(self.index, timeline, state.writes)
            expected = expected_from(timeline)
            trip.live.tap.keep = lambda exchange: trip.is_free(exchange) and _is_answer(exchange, expected)
            repeater = Repeater(trip.live, self.index, timeline.visit.id)
            opening = [Step("load", value=timeline.visit.url)]
            for place, step in enumerate(opening if last is None else steps[: last + 1]):
                if (error := await repeater.repeat(place, step)) and step.kind not in OPTIONAL_STEPS:
                    raise Unfit(f"the demonstration no longer works on the live site: {error}")
            trip.live.watcher.stop()
            await take_cookies(trip)
            yield trip

    @asynccontextmanager
    async def resuming(self, state: State) -> AsyncIterator[Trip]:
        """Reach a visit's last state with no write, in its own session. What is read there is added to that visit."""
        timeline = state.timeline
        workspace = self.session.workspace
        others = (each for each in self.index.timelines.values() if each is not timeline)
        later = (write for each in others for write in each.writes if write.at > timeline.visit.conditions.clock)
        if not all(roles.is_about_session(write.call) for write in later):
            raise Unfit("other visits have written to the site since")
        scratch = None
        try:
            async with self.visiting(timeline, "crawl", may_write=False) as trip:
                scratch = trip.live.visit
                trip.live.watcher.stop()
                trip.live.tap.store = lambda _exchange: None
                await _restore_cookies(trip.live, timeline)
                await take_cookies(trip)
                await trip.live.driver.do([Step("load", value=timeline.visit.url)], 0)
                await self._require_session(trip, state)
                trip.visit = timeline.visit
                await self.require_fit(trip, state)
                yield trip
        finally:
            if scratch:
                workspace.discard_visit(scratch)

    @asynccontextmanager
    async def continuing(self, live: LiveVisit) -> AsyncIterator[Trip]:
        """Go on from where a visit that is still open has ended."""
        await live.watcher.close()
        if not live.driver.window.tabs:
            await live.driver.window.new_tab()
        async with self._reading(live) as trip:
            await take_cookies(trip)
            yield trip

    @asynccontextmanager
    async def visiting(self, timeline: Timeline, kind: VisitKind, may_write: bool) -> AsyncIterator[Trip]:
        """A new visit that begins as another did. It stores no file that the recording has already."""
        home, site = timeline.visit, self.index.recording.name
        admit, expected = self._admitting(may_write), expected_from(timeline)
        async with self.session.visit(site, kind, home.url, home.conditions, admit, expected=expected) as live:
            store = live.tap.store
            live.tap.store = lambda exchange: None if self.has_file(exchange) else store(exchange)
            self.account.taps.append(live.tap)
            if kind == "crawl":  # its pages share their files, which the recording has after the first
                await live.driver.window.tab.call("Network.setCacheDisabled", cacheDisabled=False)
            async with self._reading(live) as trip:
                yield trip

    def has_file(self, exchange: Exchange) -> bool:
        """Whether it is a file that no write changes, and is stored already. From now on it counts as stored."""
        call = parse(exchange.request)
        if exchange.fault or not exchange.response or exchange.response.status != 200:
            return False
        if not roles.is_asset(call, exchange):
            return False
        key = self.index.reducer.reduce(call).key
        recorded = (each for entries in self.index.by_key.get(key, {}).values() for each in entries)
        is_stored = key in self._files or any(each.role == "asset" and each.servable for each in recorded)
        self._files.add(key)
        return is_stored

    async def require_fit(self, trip: Trip, state: State) -> None:
        """Raises if a page that a recorded write changed does not stand as it did in this state."""
        for own, other in self._telling_reads(state):
            if (answer := await trip.reader.read(own.exchange.request)) is None:
                continue
            self._keep_as_evidence(trip, own, answer)
            now = visible_facts(answer, trip.reader.body)
            from_own = distance(visible_facts(own.exchange, self.index.body), now)
            from_other = distance(visible_facts(other.exchange, self.index.body), now)
            # After a reset the site is taken to fit, unless it plainly does not.
            is_doubtful = from_other == 0 if self.reset else from_other <= from_own
            if from_own and is_doubtful:
                shows = "already shows a later write" if other.at > own.at else "no longer shows its last write"
                if now.status != 200 and not self.reset:
                    shows = "may show a later write, which this session cannot see"
                raise Unfit(f"the live site {shows}, at {own.exchange.request.url}")

    def _telling_reads(self, state: State) -> list[tuple[Entry, Entry]]:
        """Reads as they must be answered in this state, each beside its answer on the other side of a write."""
        home = state.timeline
        pairs = []
        if state.writes and state.is_last:
            earlier = write_guards.changed_later(self.index, home, state.writes - 1)
            pairs += [(after, before) for before, after in earlier[:WITNESS_LIMIT]]
        others = [each for each in self.index.timelines.values() if each is not home and each.visit.kind != "crawl"]
        for timeline in (home, *others):
            for place, write in enumerate(timeline.writes):
                is_to_come = place >= state.writes if timeline is home else write.at > home.visit.conditions.clock
                is_lasting = not roles.is_about_session(write.call)
                if is_to_come and is_lasting and (timeline is home or not self.reset) and len(pairs) < FIT_LIMIT:
                    changed = write_guards.changed_later(self.index, timeline, place)
                    pairs += [pair for pair in changed if not roles.is_redirect(pair[0].exchange)][:WITNESS_LIMIT]
        return pairs

    def _keep_as_evidence(self, trip: Trip, own: Entry, answer: Exchange) -> None:
        """By a page that both visits have read, a replay tells whether the site stood alike for them."""
        is_new_visit = trip.visit is trip.live.visit and trip.visit.id not in self.index.timelines
        if is_new_visit and not trip.live.tap.arrived["GET", own.exchange.request.url] and trip.is_free(answer):
            self.session.workspace.add_exchanges(trip.visit, [replace(answer, witness=True)])

    async def _require_session(self, trip: Trip, state: State) -> None:
        """Raises unless the visit's last page is as it was, or at least more so than it is for a stranger."""
        pages = [each for each in state.entries if each.is_page and each.call.method == "GET" and each.role == "read"]
        pages = [each for each in pages if not is_risky_link(self.index.rules, each.exchange.request.url)]
        if not pages:
            raise Unfit("no page shows whether its session still holds")
        request, then = pages[-1].exchange.request, visible_facts(pages[-1].exchange, self.index.body)
        answers = [await trip.reader.read(request), await trip.reader.read(request, cookies={})]
        if answers[0] is None or answers[1] is None:
            raise Unfit(f"the site did not answer {request.url}")
        own, strangers = (distance(then, visible_facts(each, trip.reader.body)) for each in answers if each)
        if own and own >= strangers:
            raise Unfit("its session has ended")

    @asynccontextmanager
    async def _reading(self, live: LiveVisit) -> AsyncIterator[Trip]:
        reader = Reader(self.session.workspace.blobs, self.politeness, live.patience.limit)
        reader.tap.address_filter = live.tap.address_filter
        self.account.taps.append(reader.tap)
        async with self.session.proxy.tapped(reader.tap):
            yield Trip(live, reader, live.visit)

    def _admitting(self, may_write: bool) -> Admit:
        consent = Consent(self.index)

        async def admit(request: Request) -> bool:
            call = parse(request)
            if consent.is_needed_for(call, request):
                is_write = not only_logs_in(call) and self.index.role_of(call, request) != "beacon"
                if not self.allow_writes or not (may_write or only_logs_in(call)):
                    log.debug("Withheld a %s, because it may change the site", call.method)
                    self.writes_withheld += is_write
                    return False
                self.writes_sent += is_write
                self.is_changed |= is_write
            await self.politeness.wait_turn(request)
            return True

        return admit


def only_logs_in(call: Call) -> bool:
    """Signing up and changing a password send a password too, but most often twice, or with a word for it."""
    passwords = [name for name in call.fields if vocabulary.is_password_field(name)]
    return len(passwords) == 1 and not roles.words(call) & (vocabulary.WRITING - vocabulary.SESSION_WORDS)


def states_of(timeline: Timeline, steps: Sequence[Step]) -> list[State]:
    """The states in which the visit rested between two steps, and that its steps can reach again."""
    if not steps:
        return [State(timeline, 0)]
    made_at = [write.step for write in timeline.writes]
    states = []
    for writes, (before, after) in enumerate(zip([0, *made_at], [*made_at, len(steps)], strict=True)):
        if before is None:
            break
        if before != after:
            states.append(State(timeline, writes))
    return states


def pages_of(state: State, index: Index) -> list[str]:
    """The addresses of the pages that the visit read or stood on in a state."""
    visit = state.timeline.visit
    steps = [*index.recording.steps.get(visit.id, ()), *([visit.last] if visit.last else [])]
    stood_on = [step.url for step in steps if state.timeline.writes_before(step.at) == state.writes]
    reads = (each for each in state.entries if each.role == "read" and each.call.method == "GET")
    opened = [each.exchange.request.url for each in reads if each.opens_page and each.is_page]
    # A page that answered a POST has an address too, which a GET may not serve.
    pages = [each.exchange.request for each in state.timeline.entries if each.is_page]
    posted = {request.url for request in pages if request.method != "GET"}
    urls = [*opened, *(url for url in stood_on if url.startswith("http") and url not in posted)]
    return list(dict.fromkeys(urls))


async def take_cookies(trip: Trip) -> None:
    """Give the reader the cookies that the browser has now."""
    window = trip.live.driver.window
    found = await window.browser.connection.call("Storage.getCookies", browserContextId=window.context)
    trip.reader.cookies = found["cookies"]


async def _restore_cookies(live: LiveVisit, timeline: Timeline) -> None:
    """Give the browser the cookies that a visit ended with."""
    by_origin: dict[str, dict[str, str]] = {}
    for entry in (each for each in timeline.entries if not each.exchange.witness):
        cookies = by_origin.setdefault(entry.call.origin, {})
        cookies |= cookies_of(entry.exchange.request) | cookies_after(entry.exchange)
    for origin, cookies in by_origin.items():
        for name, value in cookies.items():
            if value.strip('"'):
                with suppress(DevToolsError):
                    await live.driver.window.tab.call("Network.setCookie", name=name, value=value, url=f"{origin}/")


def _is_answer(exchange: Exchange, expected: Expected) -> bool:
    """A refusal of our session, or an outage, is not what the site would have served.

    Nor is silence, which a replay would repeat for ever, unless the demonstration met it there too.
    """
    if exchange.response is None:
        return exchange.fault != "open" or shape_of(exchange.request.url) in expected.dispensable
    return exchange.response.status < 500 and exchange.response.status not in REFUSALS
