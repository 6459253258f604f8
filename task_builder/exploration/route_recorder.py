"""Taking a route on the live site, and recording the state after each of its writes."""

import logging
from contextlib import suppress
from dataclasses import replace

from recorder.browser.devices import Impossible
from recorder.browser.devtools import DevToolsError
from recorder.browser.driver import OPTIONAL_STEPS
from recorder.browser.locate import locate
from replay_server.learning.learning import with_evidence
from replay_server.live.exploring.trips import Trip, Trips, Unfit, take_cookies
from replay_server.live.repeating import DEBOUNCE_MS, Repeater
from replay_server.live.witnessing import witness
from replay_server.requests.rereading import can_be_read_again
from storage.records.demonstration import TYPING_STEPS, Step
from storage.records.http import Request
from storage.records.recording import Recording, Visit
from task_builder.exploration.route_moves import Move
from task_builder.exploration.routes import Route

log = logging.getLogger(__name__)

WITNESS_LIMIT = 40
KEPT_STATUSES = (200, 301, 302, 303, 404, 410)  # after a wrong write, a page may have moved or be gone
WRITE_QUIET_MS = 300  # a page may load itself again some time after a write
LATE_MS = 700  # how long an element that is absent is waited for


class NotOffered(Unfit):
    """The live page does not offer one `move` of a route."""

    def __init__(self, move: Move) -> None:
        super().__init__("the page does not offer it")
        self.move = move


class RouteRecorder:
    def __init__(self, trips: Trips) -> None:
        self._trips = trips
        self._index = trips.index
        self._workspace = trips.session.workspace

    async def record(self, route: Route) -> Visit:
        """Raises `Unfit` if the route cannot be taken. Its visit is then dropped."""
        trips, site = self._trips, self._index.recording.name
        await trips.put_back()
        async with trips.visiting(self._index.timelines[route.home], "crawl", may_write=trips.can_undo) as trip:
            await self._take(trip, route)
            await witness(trips.session, site, trip.live, trips.politeness)
        if self._changes_roles(route.home, trip.visit):
            self._workspace.discard_visit(trip.visit)
            raise Unfit("it would change how the demonstration replays")
        return trip.visit

    async def _take(self, trip: Trip, route: Route) -> None:
        live, recorded = trip.live, self._index.recording.steps[route.home]
        repeater = Repeater(live, self._index, route.home)
        has_strayed = False
        for move in route.moves:
            writes, withheld = self._trips.writes_sent, self._trips.writes_withheld
            steps = await self._steps_of(trip, move, has_strayed)
            if not steps and not move.is_optional:
                raise NotOffered(move)
            has_strayed = has_strayed or steps != [recorded[move.place]]
            live.driver.words_may_differ = has_strayed
            for step in steps:
                # Offline, a step waits for the suggestions that typing brings, so they must be recorded.
                quiet_ms = DEBOUNCE_MS if step.kind in TYPING_STEPS and self._asks(route, move) else 0
                error = await repeater.repeat(move.place, step, quiet_ms)
                if error and step.kind not in OPTIONAL_STEPS and not move.is_optional:
                    log.debug("A route's step at place %d failed", move.place)
                    raise Unfit("one of its steps failed")
            if self._trips.writes_withheld > withheld and has_strayed:
                raise Unfit("it may change the site, which takes --reset and --allow-writes")
            if self._trips.writes_sent > writes and (has_strayed or move is route.moves[-1]):
                await live.driver.settler.settle(WRITE_QUIET_MS)
                await self._read_the_demonstrations_pages(trip, route.home)

    def _asks(self, route: Route, move: Move) -> bool:
        """Whether the demonstration's step at the move's place caused a request."""
        return any(each.step == move.place for each in self._index.timelines[route.home].entries)

    async def _steps_of(self, trip: Trip, move: Move, has_strayed: bool) -> list[Step]:
        """Off the demonstrated path an element is often gone for good, so it is not waited for at length."""
        driver = trip.live.driver
        for wait_ms in (0, LATE_MS):
            if wait_ms:
                await driver.settler.settle(wait_ms)
            with suppress(Impossible, DevToolsError):
                steps = await move.steps(driver.window.tab)
                if steps and steps[0].element and has_strayed and steps[0].kind not in OPTIONAL_STEPS:
                    await locate(driver.window.tab, steps[0], by_place=True)
                if steps:
                    return steps
        return [move.step] if move.step.kind == "press" else []

    async def _read_the_demonstrations_pages(self, trip: Trip, home: str) -> None:
        """A task's check reads these pages in the state that an episode ends in, wherever that has been."""
        await take_cookies(trip)
        answers = [await trip.reader.read(request) for request in self._witnesses_of(home)]
        usable = (each for each in answers if each and each.response and each.response.status in KEPT_STATUSES)
        self._workspace.add_exchanges(trip.visit, [replace(each, witness=True) for each in usable])

    def _witnesses_of(self, home: str) -> list[Request]:
        index, timeline = self._index, self._index.timelines[home]
        compared = {each.url for each in timeline.visit.witnessing.comparisons} if timeline.visit.witnessing else set()
        reads = (each for each in timeline.entries if each.role == "read" and not each.long_poll)
        own = (each for each in reads if not each.exchange.witness or each.exchange.request.url in compared)
        by_key = {
            each.key: each.exchange.request
            for each in own
            if can_be_read_again(each.call, each.exchange, index.body(each.exchange), index.rules, each.deliberate)
        }
        return list(by_key.values())[-WITNESS_LIMIT:]

    def _changes_roles(self, home: str, route: Visit) -> bool:
        """Whether what would be learned from a route makes one of the demonstration's reads a write, or the reverse."""
        site = self._index.recording.name
        alone = self._workspace.recording(site, only=self._index.recording.visit(home))
        other = self._workspace.recording(site, only=route)
        both = replace(
            alone,
            visits=[*alone.visits, *other.visits],
            exchanges=[*alone.exchanges, *other.exchanges],
            steps={**alone.steps, **other.steps},
        )
        return _writes_in(alone, home) != _writes_in(both, home)


def _writes_in(recording: Recording, visit: str) -> list[float]:
    return [each.at for each in with_evidence(recording).timelines[visit].writes]
