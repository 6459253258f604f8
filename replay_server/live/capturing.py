"""A whole capture: the visit, the crawl around it, and the calibration that makes it replay."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from recorder.browser.chromium import has_display
from recorder.browser.devtools import BrowserLost
from recorder.browser.patience import WAIT_SECONDS
from recorder.capture import CaptureSession, LiveVisit, capture_proxy, capture_session, tap_for, unreachable
from recorder.crawl import Crawler
from recorder.loop import held_open, run, spawn
from recorder.proxy.flow_recorder import Tap
from recorder.proxy.politeness import Politeness
from recorder.scripting.script import Script
from recorder.trust import Trust
from replay_server.index.index import Index
from replay_server.learning.learning import learn, with_evidence
from replay_server.live import write_guards
from replay_server.live.consent import Consent
from replay_server.live.holes import HoleRepair, holes_in
from replay_server.live.witnessing import witness
from replay_server.requests.risky_links import is_risky_link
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

    def __str__(self) -> str:
        if not self.tap:
            return self.activity
        return f"{self.activity}: {self.tap.count} exchanges, {self.tap.size / 1e6:.1f} MB, {self.steps()} steps"


@dataclass(frozen=True)
class Captured:
    """The stored visit, what its script returned, and the endpoints of the `holes` that are left in it."""

    visit: Visit
    result: Any = None
    holes: tuple[str, ...] = ()


def capture(workspace: Workspace, plan: CapturePlan, status: Status) -> Captured:
    """Record a script, or a person in a window. Then witness, crawl and calibrate, as the plan says."""
    check_site_name(plan.site)
    if plan.script is None and not has_display():
        raise WobrecError(
            "There is no display to open a window on. Record a Playwright script with --script FILE, "
            "use your own browser with --proxy-only, or bring a HAR file with `wobrec import`."
        )
    result = None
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
            else:  # it has no evidence, and so no word may speak for its requests
                workspace.update_visit(replace(live.visit, witnessing=Witnessing(was_asked=False)))
            if plan.crawl:
                status.activity = "Crawling"
                run(_crawl_last_state(workspace, plan, live))
        if plan.crawl:
            run(_crawl_first_state(recording, plan, live.visit))
    status.activity = "Calibrating"
    run(learn(workspace, plan.site, [live.visit.id]))
    timeline = Index(workspace.recording(plan.site, only=live.visit)).timelines[live.visit.id]
    return Captured(live.visit, result, tuple(holes_in(timeline)))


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


def _seeds(index: Index, visit: Visit, writes: int | None = None) -> list[str]:
    """The pages that the visit loaded, in all or before any write."""
    entries = index.timelines[visit.id].entries
    pages = [each for each in entries if each.role == "read" and each.call.method == "GET" and each.step is not None]
    shown = {step.url.partition("#")[0] for step in index.recording.steps[visit.id]}
    last = max((each.page for each in entries), default=0)
    urls = [
        each.exchange.request.url
        for each in pages
        if writes in (None, each.writes)
        and (each.exchange.request.url in shown or (each.page == last and each.is_page))
    ]
    return list(dict.fromkeys(urls))


async def _crawl_last_state(workspace: Workspace, plan: CapturePlan, live: LiveVisit) -> None:
    """In the visit's own session, so that what a login has opened is seen."""
    await live.watcher.close()
    index = with_evidence(workspace.recording(plan.site, only=live.visit))
    politeness = Politeness(plan.rate)
    live.tap.admit = write_guards.ReadsOnly(politeness, Consent(index))
    with suppress(BrowserLost):
        if not live.driver.window.tabs:
            await live.driver.window.new_tab()
        await Crawler(live, politeness, plan.crawl_pages, partial(is_risky_link, index.rules)).crawl(
            _seeds(index, live.visit), live.watcher.reader.steps, plan.crawl
        )


async def _crawl_first_state(recording: CaptureSession, plan: CapturePlan, visit: Visit) -> None:
    """After a write, the pages that an episode meets before it have to be fetched in a fresh session."""
    index = with_evidence(recording.workspace.recording(plan.site, only=visit))
    timeline = index.timelines[visit.id]
    seeds = _seeds(index, visit, writes=0)
    if timeline.writes and seeds:
        log.debug("Crawling %d pages in a fresh session, because visit %s made writes", len(seeds), visit.id)
        politeness = Politeness(plan.rate)
        admit = write_guards.ReadsOnly(politeness, Consent(index))
        async with recording.visit(plan.site, "crawl", plan.url, plan.conditions, admit) as live:
            live.watcher.stop()
            live.tap.keep = write_guards.predates(index, timeline, 0)
            await Crawler(live, politeness, plan.crawl_pages, partial(is_risky_link, index.rules)).crawl(
                seeds, index.recording.steps[visit.id], plan.crawl
            )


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
