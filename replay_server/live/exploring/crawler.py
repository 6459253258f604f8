"""Recording the surroundings of one state, over as many trips as that takes."""

import asyncio
import logging
import math
import time

from recorder.browser.devtools import BrowserExited, BrowserLost, DevToolsError
from replay_server.facts import is_shell
from replay_server.live.exploring.browsing import Browsing, Seen
from replay_server.live.exploring.caution import Caution
from replay_server.live.exploring.errands import Errand
from replay_server.live.exploring.keeping import ChangedForGood, Halted, Keeper, Spoiled
from replay_server.live.exploring.reader import Requests
from replay_server.live.exploring.sentinel import Sentinel
from replay_server.live.exploring.survey import Fetch, Scope, Survey
from replay_server.live.exploring.trips import State, Trip, Trips
from replay_server.requests import roles
from replay_server.requests.fields import parse
from replay_server.requests.rereading import can_be_read_again
from storage.errors import first_line
from storage.records.http import Exchange, Request

log = logging.getLogger(__name__)

# Batches start small, so that the sentinel learns what mere looking changes before much depends on it.
FIRST_BATCH = 4
LARGEST_BATCH = 32
BROWSER_SHARE = 0.3  # of the time, while there are pages to fetch too
WATCHED_DATA = 3
SPOILED_LIMIT = 8  # trips that may end with the session in another state


class Crawler:
    """`pages` counts those that it has asked the site for.

    If it `was_just_spoiled`, its last trip changed the site, and its next begins by seeing whether that has lasted.
    """

    def __init__(self, trips: Trips, state: State, caution: Caution, scope: Scope) -> None:
        self.state = state
        self.pages = 0
        self._trips = trips
        self._account = trips.account
        self._caution = caution
        self._scope = scope
        self._keeper = Keeper(trips, state, caution)
        self._requests = Requests(state.timeline, state.writes)
        self._survey = Survey(trips.index, self._keeper, self._requests, caution, trips.account, scope)
        self._sentinel = Sentinel([*self._watched_pages(), *self._watched_data()])
        self._batch_size = FIRST_BATCH
        self._browser_seconds = 0.0
        self._reader_seconds = 0.0
        self._unfinished: dict[str, Seen] = {}
        self._times_spoiled = 0
        self.was_just_spoiled = False

    def seed(self, url: str, chance: float) -> None:
        """Name a page on which agents find themselves in this state."""
        self._survey.seed(url, chance)

    def has_work(self) -> bool:
        """Whether a trip would record anything. This is what lets an exploration resume: it sends nothing."""
        batch = self._survey.next_batch(1)
        self._survey.put_back(batch)
        return self._times_spoiled < SPOILED_LIMIT and bool(batch or self._survey.next_errand())

    async def run(self, trip: Trip, deadline: float = math.inf, page_limit: float = math.inf) -> None:
        """Go on until all is recorded, the monotonic clock reaches `deadline`, or the session leaves the state."""
        tap, browsed = trip.live.tap, list[Exchange]()
        store, began = tap.store, time.time()
        tap.admit = self._admit
        tap.keep = lambda _exchange: True
        tap.store = lambda exchange: (browsed.append if exchange.started > began else store)(exchange)
        await self._begin(trip)
        self._account.states[str(self.state)] = None
        browsing = Browsing(trip.live, self._caution, self._account, deadline, self._unfinished)
        try:
            while time.monotonic() < deadline and self.pages < page_limit:
                errand = self._survey.next_errand()
                has_turn = self._browser_seconds < BROWSER_SHARE * (self._browser_seconds + self._reader_seconds)
                size = int(min(self._batch_size, page_limit - self.pages))
                if not (errand and (errand.is_urgent or has_turn)) and (batch := self._survey.next_batch(size)):
                    await self._fetch(trip, batch)
                elif errand := self._survey.next_errand():
                    await self._browse(trip, browsing, errand, browsed)
                elif not self.has_work():
                    return
        except Spoiled:
            self._times_spoiled += 1
            self.was_just_spoiled = True
            self._trips.is_changed = True
        except BrowserLost as lost:
            if isinstance(lost, BrowserExited):
                raise
            log.debug("Ending a trip, because its page is lost")

    def account_for_the_rest(self, reason: str) -> None:
        """List what is still waiting as skipped."""
        if self._times_spoiled >= SPOILED_LIMIT:
            reason = "the session kept leaving the state that was being explored"
        self._survey.put_back(self._survey.next_batch(1))
        for lead in sorted(self._survey.frontier, key=lambda each: -each.chance):
            if not self._keeper.recorded(self._requests.for_page(lead.url)):
                self._account.skip(lead.url, reason)
        for errand in self._survey.errands.waiting():
            if not errand.is_needless:
                self._account.skip(errand.lead.url, f"{reason} before a browser had tried its scripts and controls")

    async def _admit(self, request: Request) -> bool:
        is_admitted = await self._caution.admit(request)
        if is_admitted and self._caution.is_doubtful(parse(request), request):
            self._trips.is_changed = True
        return is_admitted

    def _watched_pages(self) -> list[Request]:
        """The first and the last page that the visit read, by the time that it left this state."""
        entries = (each for each in self.state.timeline.entries if each.writes <= self.state.writes)
        pages = [each for each in entries if each.opens_page and each.role == "read" and each.call.method == "GET"]
        pages = [each for each in pages if each.is_page and not roles.ends_session(each.exchange)]
        here = [each for each in pages if each.writes == self.state.writes] or pages
        urls = dict.fromkeys(each.exchange.request.url for each in (*here[-1:], *here[:1]))
        requests = (self._requests.for_page(url) for url in urls)
        return [each for each in requests if not self._caution.against(each)]

    def _watched_data(self) -> list[Request]:
        """A page that a script fills stays the same whatever happens, so the first data that it read is watched too."""
        index, entries = self._trips.index, self.state.timeline.entries
        pages = [each for each in entries if each.opens_page and each.is_page and each.writes <= self.state.writes]
        response = pages[-1].exchange.response if pages else None
        if response is None or not is_shell(response.headers, index.blob(response.body)):
            return []
        requests: dict[str, Request] = {}
        for entry in (each for each in entries if each.page == pages[-1].page and not each.is_page):
            request = entry.exchange.request
            if entry.role != "read" or entry.long_poll or not self._requests.knows(request.url):
                continue
            is_safe = can_be_read_again(entry.call, entry.exchange, index.body(entry.exchange), index.rules, False)
            if is_safe and not self._caution.against(request):
                requests.setdefault(entry.key, request)
        return list(requests.values())[:WATCHED_DATA]

    async def _begin(self, trip: Trip) -> None:
        is_unrepaired = self.was_just_spoiled and self._trips.reset is None
        self.was_just_spoiled = False
        if is_unrepaired and await self._sentinel.has_changed_for_good(trip.reader):
            raise ChangedForGood
        await self._sentinel.begin(trip.reader)

    async def _fetch(self, trip: Trip, batch: list[Fetch]) -> None:
        began = time.monotonic()
        answers = await asyncio.gather(*(trip.reader.read(each.request) for each in batch))
        self.pages += sum(each.lead is not None for each in batch)
        for fetch, answer in zip(batch, answers, strict=True):
            if answer is None:
                self._account.skip(fetch.request.url, "the site gave no whole answer")
        try:
            await self._keeper.keep(trip, [each for each in answers if each], self._sentinel)
        except (Spoiled, Halted):
            self._survey.put_back(batch)
            raise
        self._survey.note_fetched(batch)
        self._batch_size = min(2 * self._batch_size, LARGEST_BATCH)
        self._reader_seconds += time.monotonic() - began

    async def _browse(self, trip: Trip, browsing: Browsing, errand: Errand, browsed: list[Exchange]) -> None:
        """An errand that fails is noted as having seen nothing, so that it is not tried for ever."""
        began = time.monotonic()
        seen, refusals = Seen(has_failed=True), self._caution.lacked_consent
        browsing.steps = []
        try:
            seen = await errand.run(browsing)
        except (DevToolsError, BrowserLost) as error:
            self._account.skip(errand.lead.url, f"the browser failed there: {first_line(error).rstrip('.')}")
            if isinstance(error, BrowserLost):
                self._scope.notes[errand.name] = seen
                raise
        batch = [browsed.pop(0) for _ in range(len(browsed))]
        # If this finds the trip spoiled, the errand is run again on the next, with the culprits held back.
        new = await self._keeper.keep(trip, batch, self._sentinel, has_clicked=errand.kind == "controls")
        if new and errand.kind == "look" and "#" in errand.lead.url:  # a view has no request of its own to count
            self._account.pages += 1
        self._trips.samples.consider(trip.visit, browsing.steps, batch)
        seen.lacked_consent |= self._caution.lacked_consent > refusals
        if seen.cut_short_after:  # with no note, the errand stays in the queue
            self._unfinished[errand.lead.url] = seen
        else:
            self._scope.notes[errand.name] = seen
        self._browser_seconds += time.monotonic() - began
