"""One run of `wobrec explore`: dividing its time between earlier misses, the states' surroundings, and routes."""

import logging
import time
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, zip_longest

from recorder.browser.devtools import BrowserExited, BrowserLost
from recorder.browser.patience import WAIT_SECONDS
from recorder.capture import capture_session, unreachable
from recorder.loop import run
from recorder.proxy.flow_recorder import Tap
from recorder.proxy.politeness import Politeness
from recorder.trust import Trust
from replay_server.index.index import Index
from replay_server.learning.learning import learn
from replay_server.live.expecting import TooSlow
from replay_server.live.exploring.account import Account
from replay_server.live.exploring.caution import Caution
from replay_server.live.exploring.crawler import Crawler
from replay_server.live.exploring.keeping import ChangedForGood
from replay_server.live.exploring.survey import Scope
from replay_server.live.exploring.trips import State, Trip, Trips, Unfit, only_logs_in
from replay_server.live.patching import Patching, open_misses
from replay_server.live.resetting import reset_site, site_alone
from replay_server.requests import roles
from storage.errors import WobrecError
from storage.records.http import Miss
from storage.workspace import Workspace
from task_builder.exploration.ledger import Ledger
from task_builder.exploration.route_recorder import NotOffered, RouteRecorder
from task_builder.exploration.routes import Route, lasting_writes, routes_of
from task_builder.exploration.starts import Demonstrated, Start, demonstrations, starts_of

log = logging.getLogger(__name__)

DEPTH = 3  # moves from the demonstrations' pages
# Shares of the time that is left. What one part does not use goes to those after it.
WORKING_SHARE = 0.92  # the rest is for the last reset, and for learning from what was recorded
MISSES_SHARE = 0.5
FIRST_READS_SHARE = 0.3  # if there are routes to take
ROUTES_SHARE = 0.9
SHORTEST_TRIP_SECONDS = 5
OUT_OF_TIME = "the time ran out"
NEEDS_RESET = "it repeats a write, which takes --reset and --allow-writes"


@dataclass(frozen=True)
class Settings:
    """The options of `explore`."""

    minutes: float = 10
    reset: str | None = None
    allow_writes: bool = False
    ignore_robots: bool = False
    rate: float | None = None
    wait: float = WAIT_SECONDS
    trust: Trust = field(default_factory=Trust)


def explore(workspace: Workspace, site: str, settings: Settings, account: Account) -> None:
    """Record around a site's tasks. However this ends, what was recorded is kept and `account` is complete."""
    workspace.start_url(site)  # raises if there is no such site
    with workspace.database.exclusively(f"exploring {site}") as alone:
        if not alone:
            raise WobrecError(f'Another exploration of "{site}" is running. Wait for it to end.')
        run(learn(workspace, site))  # a run that was killed has not
        exploration = _Exploration(workspace, site, settings, account)
        try:
            run(exploration.run())
        finally:
            account.activity = "Learning from what was recorded"
            run(exploration.close())


class _Exploration:
    def __init__(self, workspace: Workspace, site: str, settings: Settings, account: Account) -> None:
        self._workspace = workspace
        self._site = site
        self._settings = settings
        self._account = account
        self._deadline = account.began + 60 * settings.minutes * WORKING_SHARE
        self._index = Index(workspace.recording(site))
        self._ledger = Ledger.load(workspace, site)
        self._politeness = Politeness(settings.rate)
        self._can_undo = settings.allow_writes and settings.reset is not None
        self._demonstrated = demonstrations(self._index, workspace.tasks.all(site))
        if self._ledger.outdated and settings.reset is None:
            self._demonstrated = [each for each in self._demonstrated if not self._is_outdated(each)]
            if not self._demonstrated:
                raise ChangedForGood
        self._misses = [miss for _, _, miss in open_misses(workspace, site, self._index) if miss.needed]
        self._patching = Patching(self._index, [each for each in self._misses if not _is_page(each)], self._can_undo)
        self._starts = starts_of(self._index, self._demonstrated, list(filter(_is_page, self._misses)))
        self._crawlers: dict[str, Crawler] = {}
        self._routes: list[Route] = []
        self._trips: Trips | None = None
        self._why_unfinished = "the run was stopped"

    async def run(self) -> None:
        settings = self._settings
        async with AsyncExitStack() as held:
            self._account.activity = "Waiting for the site"
            await held.enter_async_context(site_alone(self._index.recording.url))
            recording = capture_session(self._workspace, settings.trust, wait=settings.wait)
            session = await held.enter_async_context(recording)
            self._trips = trips = Trips(
                session, self._index, self._politeness, self._account, settings.allow_writes, settings.reset
            )
            trips.is_changed = any(lasting_writes(self._index, each) for each in self._demonstrated) or self._can_undo
            await self._plan(trips)
            self._account.activity = "Filling misses"
            await self._patching.run(trips, self._after(MISSES_SHARE))
            await self._crawl(trips, self._after(FIRST_READS_SHARE if self._routes else 1))
            await self._take_routes(trips, self._after(ROUTES_SHARE))
            while time.monotonic() < self._deadline and await self._crawl(trips, self._deadline):
                log.debug("Going round the states again, with the time that others did not need")
            self._why_unfinished = OUT_OF_TIME
            self._account.activity = "Putting the site back"
            await trips.put_back()

    async def close(self) -> None:
        trips = self._trips
        self._ledger.save(self._workspace, self._site)
        for crawler in self._crawlers.values():
            crawler.account_for_the_rest(self._why_unfinished)
        for route in self._routes:
            self._account.skip(str(route), self._why_unfinished)
        noise = await trips.samples.noise(self._workspace, self._site) if trips else set()
        await learn(self._workspace, self._site, noise=noise)
        if self._misses:
            self._account_for_misses()
        if trips and trips.reset and trips.is_changed and self._account.resets:  # the run was cut short
            async with site_alone(self._index.recording.url):
                await reset_site(trips.reset)

    def _is_outdated(self, demonstrated: Demonstrated) -> bool:
        visit = demonstrated.timeline.visit.id
        if visit in self._ledger.outdated:
            self._account.skip(f"visit {visit}", "an earlier exploration changed the site, which takes --reset")
        return visit in self._ledger.outdated

    def _after(self, share: float) -> float:
        """The moment at which this share of the remaining time is used up."""
        now = time.monotonic()
        return now + share * (self._deadline - now)

    async def _plan(self, trips: Trips) -> None:
        if self._can_undo:  # a site that is down may be started by it
            await trips.put_back()
        await self._read_robots(trips)
        caution = Caution(self._index, self._politeness, self._account, self._can_undo)
        caution.have_acted = self._ledger.have_acted
        for start in self._starts:
            scope = Scope(DEPTH, wanted=start.wanted, notes=self._ledger.notes_for(start.name, self._can_undo))
            crawler = self._crawlers[start.name] = Crawler(trips, start.state, caution, scope)
            for url, chance in start.seeds.items():
                crawler.seed(url, chance)
        by_demonstration = []
        for each in self._demonstrated:
            routes = routes_of(self._index, each)
            writes = trips.writes_to(State(each.timeline, len(each.timeline.writes)))
            if self._can_undo or not writes or (self._settings.allow_writes and all(map(only_logs_in, writes))):
                by_demonstration.append(routes)
            else:
                for route in routes:
                    self._account.skip(str(route), NEEDS_RESET)
        in_turn = filter(None, chain.from_iterable(zip_longest(*by_demonstration)))
        untaken = (each for each in in_turn if self._ledger.routes.get(str(each)) not in self._index.timelines)
        self._routes = sorted(untaken, key=lambda route: str(route) in self._ledger.routes)  # failures come last

    async def _read_robots(self, trips: Trips) -> None:
        """This is also the first request, which shows whether the site is up."""
        tap = Tap(self._workspace.blobs, lambda _exchange: None, wait_seconds=self._settings.wait)
        url = self._index.recording.url
        politeness = Politeness() if self._settings.ignore_robots else self._politeness
        pages = (url for start in self._starts for url in start.seeds)
        async with trips.session.proxy.tapped(tap):
            await politeness.read_robots(url, tap)
            await tap.until_stored()
            if error := unreachable(tap):
                raise error
            for page in filter(self._was_visited, pages):
                await politeness.read_robots(page, tap)
        if not self._politeness.allows(url):
            raise WobrecError(f"The site's robots.txt disallows {url}. If the site is yours, pass --ignore-robots.")

    def _was_visited(self, url: str) -> bool:
        """Agents may ask for any address, so a miss alone is no reason to contact a host."""
        return any(url.startswith(f"{origin}/") for origin in self._origins)

    @cached_property
    def _origins(self) -> set[str]:
        return {each.call.origin for each in self._index.entries() if each.opens_page}

    # The surroundings of each state.

    async def _crawl(self, trips: Trips, deadline: float) -> bool:
        """Give each state that has work its share of the time. Returns whether there was one."""
        waiting = [start for start in self._starts if start.name in self._crawlers]
        waiting = [start for start in waiting if self._crawlers[start.name].has_work()]
        if not self._can_undo:  # a reset ends the sessions that these are reached in
            waiting.sort(key=lambda start: not trips.writes_to(start.state))
        for place, start in enumerate(waiting):
            left = deadline - time.monotonic()
            if left <= 0:
                break
            seconds = max(SHORTEST_TRIP_SECONDS, left * start.weight / sum(each.weight for each in waiting[place:]))
            self._account.activity = f"Exploring state {place + 1} of {len(waiting)}"
            try:
                await self._crawl_state(trips, start, seconds)
                while self._crawlers[start.name].was_just_spoiled and trips.reset is None:
                    await self._crawl_state(trips, start, 0)  # to see whether the other states can still be trusted
            except ChangedForGood:
                self._ledger.outdated = list(self._index.timelines)
                raise
            except BrowserExited:
                raise
            except (Unfit, TooSlow, BrowserLost) as error:
                self._account.skip(str(start.state), str(error).rstrip("."))
                del self._crawlers[start.name]
            self._ledger.save(self._workspace, self._site)
        return bool(waiting)

    async def _crawl_state(self, trips: Trips, start: Start, seconds: float) -> None:
        async with AsyncExitStack() as held:
            trip = await self._reach(trips, start.state, held)
            await self._crawlers[start.name].run(trip, min(time.monotonic() + seconds, self._deadline))

    async def _reach(self, trips: Trips, state: State, held: AsyncExitStack) -> Trip:
        """With no way to undo a write, the visit's own session is tried first, and then logging in."""
        writes = trips.writes_to(state)
        if writes and not self._can_undo:
            only_session = all(map(only_logs_in, writes))
            reason = "it repeats a login, which takes --allow-writes" if only_session else NEEDS_RESET
            try:
                if state.is_last:
                    return await held.enter_async_context(trips.resuming(state))
            except Unfit as unfit:
                reason += f" ({unfit})"
            if not (only_session and self._settings.allow_writes):
                raise Unfit(reason)
        trip = await held.enter_async_context(trips.repeating(state, "crawl", may_write=self._can_undo))
        try:
            await trips.require_fit(trip, state)
        except Unfit as unfit:
            advice = "check the reset command" if trips.reset else "pass --reset"
            raise Unfit(f"{unfit} ({advice})") from None
        return trip

    # Routes.

    async def _take_routes(self, trips: Trips, deadline: float) -> None:
        recorder = RouteRecorder(trips)
        while self._routes and time.monotonic() < deadline:
            route = self._routes[0]
            self._account.activity = f"Taking a route, with {len(self._routes) - 1} more to go"
            self._ledger.routes[str(route)] = ""
            try:
                self._ledger.routes[str(route)] = (await recorder.record(route)).id
                self._account.routes.append(str(route))
            except BrowserExited:
                raise
            except NotOffered as absent:
                self._account.skip(str(route), str(absent))
                self._drop_routes_ruled_out(route, absent)
            except (Unfit, TooSlow, BrowserLost) as error:
                self._account.skip(str(route), str(error).rstrip("."))
            del self._routes[0]
            self._ledger.save(self._workspace, self._site)

    def _drop_routes_ruled_out(self, failed: Route, absent: NotOffered) -> None:
        """A list with no second suggestion has no third, and finding that out would take a visit and a reset."""
        for route in self._routes[1:]:
            if route.home == failed.home and any(map(absent.move.rules_out, route.moves)):
                self._ledger.routes[str(route)] = ""
                self._account.skip(str(route), str(absent))
                self._routes.remove(route)

    def _account_for_misses(self) -> None:
        index = Index(self._workspace.recording(self._site))
        left = [miss for _, _, miss in open_misses(self._workspace, self._site, index) if miss.needed]
        self._account.misses_filled = max(0, len(self._misses) - len(left))
        reasons = dict(self._patching.outcome(index).skipped)
        for miss in left:
            reason = reasons.get(miss, "it is an earlier miss, whose state or page was not reached")
            self._account.skip(f"{miss.request.method} {miss.request.url}", reason)


def _is_page(miss: Miss) -> bool:
    """A page that was missed is explored from, as the demonstration's own are."""
    return miss.request.method == "GET" and roles.opens_page(miss.request) and miss.reason != "left the recording"
