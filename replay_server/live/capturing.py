"""A whole capture: the visit, the crawl around it, and the calibration that makes it replay."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

from recorder.browser.chromium import has_display
from recorder.browser.devtools import BrowserLost
from recorder.browser.patience import WAIT_SECONDS
from recorder.capture import CaptureSession, LiveVisit, capture_proxy, capture_session, tap_for, unreachable
from recorder.loop import held_open, run, spawn
from recorder.proxy.flow_recorder import Tap
from recorder.proxy.politeness import Politeness
from recorder.scripting.script import Script
from recorder.trust import Trust
from replay_server.index.index import Index
from replay_server.learning.learning import learn, with_evidence
from replay_server.live.expecting import TooSlow
from replay_server.live.exploring.account import Account
from replay_server.live.exploring.caution import HAS_ACTED, Caution
from replay_server.live.exploring.crawler import Crawler
from replay_server.live.exploring.keeping import Halted
from replay_server.live.exploring.survey import Scope
from replay_server.live.exploring.trips import State, Trip, Trips, Unfit, pages_of, states_of
from replay_server.live.holes import HoleRepair, holes_in
from replay_server.live.suggestions import record_suggestions
from replay_server.live.witnessing import witness
from storage.errors import WobrecError
from storage.records.demonstration import Step
from storage.records.recording import Conditions, Visit, Witnessing
from storage.workspace import Workspace, check_site_name

log = logging.getLogger(__name__)

LAST_QUIET_MS = 250  # how long the page must be quiet after a script ends
ACTION_SECONDS = 10  # what a script's action gets beyond the wait for its page


@dataclass(frozen=True)
class CapturePlan:
    """What to capture, and how. `crawl` is how many links deep to go, and `rate` limits unattended requests.

    `wait` is the most seconds that one request is waited for.
    """

    url: str
    site: str
    conditions: Conditions
    script: Script | None = None
    trust: Trust = field(default_factory=Trust)
    crawl: int = 0
    crawl_pages: int = 200
    rate: float | None = None
    witness: bool = True
    wait: float = WAIT_SECONDS


@dataclass
class Status:
    """What a capture is doing, for a live line to show."""

    activity: str = "Starting"
    tap: Tap | None = None
    steps: Callable[[], int] = lambda: 0
    crawl: Account | None = None

    def __str__(self) -> str:
        if self.crawl:
            return str(self.crawl)
        if not self.tap:
            return self.activity
        return f"{self.activity}: {self.tap.count} exchanges, {self.tap.size / 1e6:.1f} MB, {self.steps()} steps"


@dataclass(frozen=True)
class Captured:
    """The stored visit, what its script returned, the endpoints of its `holes`, and the account of any crawl."""

    visit: Visit
    result: Any = None
    holes: tuple[str, ...] = ()
    crawl: Account | None = None


def capture(workspace: Workspace, plan: CapturePlan, status: Status) -> Captured:
    """Record a script, or a person in a window. Then witness, crawl and calibrate, as the plan says."""
    check_site_name(plan.site)
    if plan.script is None and not has_display():
        raise WobrecError(
            "There is no display to open a window on. Record a Playwright script with --script FILE, "
            "use your own browser with --proxy-only, or bring a HAR file with `wobrec import`."
        )
    result = None
    crawl = None
    with held_open(
        capture_session(workspace, plan.trust, headless=plan.script is not None, wait=plan.wait)
    ) as recording:
        visiting = recording.visit(plan.site, "script" if plan.script else "window", plan.url, plan.conditions)
        with held_open(visiting) as live:
            status.activity = "Recording"
            status.tap = live.tap
            status.steps = lambda: len(live.watcher.reader.steps)
            with HoleRepair(recording, plan.site, live) as holes:
                if plan.script:
                    result = plan.script.run(live.driver.window, plan.url, live.watcher, plan.wait + ACTION_SECONDS)
                    run(_wind_down(live))
                else:
                    with suppress(KeyboardInterrupt):
                        run(_browse(live, plan.url))
                status.activity = "Fetching what was left unanswered"
                run(holes.repair(Politeness(plan.rate)))
            if plan.witness:
                status.activity = "Reading the pages again"
                run(witness(recording, plan.site, live, Politeness(plan.rate)))
                status.activity = "Asking for suggestions"
                run(record_suggestions(recording, plan.site, live, Politeness(plan.rate)))
            else:  # it has no evidence, and so no word may speak for its requests
                workspace.update_visit(replace(live.visit, witnessing=Witnessing(was_asked=False)))
            if plan.crawl:
                status.crawl = crawl = Account("Crawling")
                run(_crawl_last_state(recording, plan, live, crawl))
        if crawl and HAS_ACTED in crawl.skipped:
            crawl.skip("the first state", "the crawl may have changed the site")
        elif crawl:
            run(_crawl_first_state(recording, plan, live.visit, crawl))
    status.crawl = None
    status.activity = "Calibrating"
    run(learn(workspace, plan.site, [live.visit.id]))
    timeline = Index(workspace.recording(plan.site, only=live.visit)).timelines[live.visit.id]
    return Captured(live.visit, result, tuple(holes_in(timeline)), crawl)


async def _wind_down(live: LiveVisit) -> None:
    with suppress(BrowserLost):
        await live.driver.settler.settle(LAST_QUIET_MS)


async def _browse(live: LiveVisit, url: str) -> None:
    window = live.driver.window
    watching = spawn(live.watcher.keep_watching())
    try:
        with suppress(BrowserLost):
            await live.repeat(Step("load", value=url))
        if error := unreachable(live.tap):
            raise error
        await window.until_closed()
    finally:
        watching.cancel()


async def _crawl_last_state(session: CaptureSession, plan: CapturePlan, live: LiveVisit, account: Account) -> None:
    """In the visit's own session, so that what a login has opened is seen."""
    await live.watcher.close()
    trips = _trips_for_crawl(session, plan, live.visit, account)
    timeline = trips.index.timelines[live.visit.id]
    with _accounted_for(account, "the last state"):
        async with trips.continuing(live) as trip:
            await _crawl(trips, trip, State(timeline, len(timeline.writes)), plan)


async def _crawl_first_state(session: CaptureSession, plan: CapturePlan, visit: Visit, account: Account) -> None:
    """After a write, the pages that an episode meets before it have to be fetched in a fresh session."""
    trips = _trips_for_crawl(session, plan, visit, account)
    state = State(trips.index.timelines[visit.id], 0)
    for between in states_of(state.timeline, trips.index.recording.steps[visit.id])[1:-1]:
        account.skip(str(between), "only `wobrec explore` reaches a state between two writes")
    if not state.is_last and pages_of(state, trips.index):
        log.debug("Crawling in a fresh session, because visit %s made writes", visit.id)
        with _accounted_for(account, "the first state"):
            async with trips.repeating(state, "crawl", may_write=False) as trip:
                with suppress(Unfit):  # a replay lends only the pages that do not show what has changed
                    await trips.require_fit(trip, state)
                await _crawl(trips, trip, state, plan)


def _trips_for_crawl(session: CaptureSession, plan: CapturePlan, visit: Visit, account: Account) -> Trips:
    index = with_evidence(session.workspace.recording(plan.site, only=visit))
    return Trips(session, index, Politeness(plan.rate), account)


async def _crawl(trips: Trips, trip: Trip, state: State, plan: CapturePlan) -> None:
    seeds = [url for writes in range(state.writes + 1) for url in pages_of(State(state.timeline, writes), trips.index)]
    for url in seeds:
        await trips.politeness.read_robots(url, trip.reader.tap)
    caution = Caution(trips.index, trips.politeness, trips.account, can_undo=False)
    crawler = Crawler(trips, state, caution, Scope(plan.crawl, links_only=True))
    for url in seeds:
        crawler.seed(url, 1)
    await crawler.run(trip, page_limit=plan.crawl_pages)
    is_full = crawler.pages >= plan.crawl_pages
    crawler.account_for_the_rest("--crawl-pages was reached" if is_full else "the crawl's session was lost")


@contextmanager
def _accounted_for(account: Account, what: str) -> Iterator[None]:
    """A crawl that cannot go on does not cost the visit."""
    try:
        yield
    except (BrowserLost, Halted, TooSlow, Unfit) as error:
        account.skip(f"the rest of {what}", str(error).rstrip("."))


def capture_own_browser(
    workspace: Workspace, plan: CapturePlan, status: Status, address: tuple[str, int], ready: Callable[[int, str], None]
) -> Captured:
    """Record whatever uses the proxy, until Ctrl-C. `ready` is told the port and the certificate to trust."""
    with held_open(capture_proxy(workspace, plan.trust)) as proxy:
        visit = workspace.add_visit(plan.site, "proxy", plan.url, plan.conditions)
        tap = tap_for(workspace, visit)
        status.activity = "Recording"
        status.tap = tap
        try:
            with held_open(proxy.tapped(tap, *address)), suppress(KeyboardInterrupt):
                ready(tap.port, str(proxy.certificate))
                run(asyncio.Event().wait())
        finally:
            if not tap.count:
                workspace.discard_visit(visit)
    if not tap.count:
        raise WobrecError("Nothing came through the proxy, so nothing was saved. Check the browser's proxy setting.")
    status.activity = "Calibrating"
    run(learn(workspace, plan.site, [workspace.finish_visit(visit).id]))
    return Captured(visit)
