"""What a worker browses: the live site through the recorder, or a task's replay."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from crowd_ui.assignments import Assignment
from crowd_ui.campaigns import Campaign
from crowd_ui.kinds.demonstrate import is_to_do
from crowd_ui.streaming.browser_pool import BrowserPool
from crowd_ui.streaming.sample_files import sample_files
from crowd_ui.streaming.task_episodes import episode_for
from crowd_ui.streaming.trouble import Trouble
from crowd_ui.workers import REQUESTER, credit
from recorder.browser.driver import Driver
from recorder.browser.window import Window, opened
from recorder.conditions import conditions_now
from recorder.demonstration.watcher import Watcher
from recorder.proxy.address_filter import AddressFilter, host_and_port
from recorder.proxy.politeness import Politeness
from replay_server.browser.session import OfflineDriver, clock_for
from replay_server.episodes.episode import Episode
from replay_server.http.certificates import passing_authority
from replay_server.http.server import Only, listening
from replay_server.index.index import Index
from replay_server.live.consent import Consent
from replay_server.live.keeping import Destination
from replay_server.live.suggestions import record_suggestions
from replay_server.live.witnessing import witness
from replay_server.live.write_guards import ReadsOnly
from storage.errors import WobrecError
from storage.records.http import Request
from storage.records.recording import Visit, VisitKind
from storage.workspace import Workspace
from task_builder.privacy.redaction import Published
from task_builder.running.judge import BrowserJudge
from task_builder.running.task_runner import files_in

SUGGESTIONS_SECONDS = 10
LOOKING_STEPS = ("load", "reload", "scroll", "hover", "noop")


@dataclass
class WorkerBrowser:
    """The window in which one visit is made. If it closes with an error, the visit is discarded.

    Only a task's replay has a `judge`. `withheld` has the writes that were not let through to a live site.
    """

    visit: Visit
    url: str
    driver: Driver
    watcher: Watcher
    judge: BrowserJudge | None = None
    withheld: list[Request] = field(default_factory=list)

    @cached_property
    def trouble(self) -> Trouble:
        return Trouble(self.judge.episode if self.judge else None, self.withheld)

    @property
    def has_been_used(self) -> bool:
        """Whether the worker has done more than look at the first page."""
        return any(step.kind not in LOOKING_STEPS for step in self.watcher.reader.steps)


@asynccontextmanager
async def live_browser(
    browsers: BrowserPool, campaign: Campaign, assignment: Assignment
) -> AsyncIterator[WorkerBrowser]:
    """Opens the live site through the recorder. Only the requester's own visits may reach a new private host."""
    site = assignment.given["site"]
    url = assignment.given["url"]
    by = credit(browsers.workspace, assignment.worker)
    is_requester = by == REQUESTER
    address_filter = AddressFilter((host_and_port(url),)) if is_requester else campaign.address_filter
    kind = _kind_of_visit(by)
    conditions = conditions_now(assignment.given.get("device", campaign.device), time_zone="UTC")
    capture_session = await browsers.capture_session()
    guard = (
        None
        if is_requester or campaign.allow_writes
        else await asyncio.to_thread(_reads_only, browsers.workspace, site)
    )
    async with capture_session.visit(site, kind, url, conditions, guard, address_filter, by) as live:
        live.driver.window.files = sample_files()
        yield WorkerBrowser(live.visit, url, live.driver, live.watcher, withheld=guard.withheld if guard else [])
        if is_requester or is_to_do(assignment):  # its check is drafted from what it is seen to change
            await witness(capture_session, site, live, Politeness())
        # The work is not handed in yet, so this extra may neither fail it nor keep a worker waiting for long.
        with suppress(TimeoutError, WobrecError):
            async with asyncio.timeout(None if is_requester else SUGGESTIONS_SECONDS):
                await record_suggestions(capture_session, site, live, Politeness())


def _kind_of_visit(by: str) -> VisitKind:
    if by == REQUESTER:
        return "window"
    return "model" if by.startswith("model:") else "crowd"


def _reads_only(workspace: Workspace, site: str) -> ReadsOnly:
    """A guard that withholds writes. The site's rules and evidence count, if it has been recorded."""
    recorded = site in workspace.sites() and any(visit.counts for visit in workspace.visits(site))
    return ReadsOnly(None, Consent(Index(workspace.recording(site))) if recorded else None)


@asynccontextmanager
async def offline_task_browser(
    browsers: BrowserPool, campaign: Campaign, assignment: Assignment
) -> AsyncIterator[WorkerBrowser]:
    """Opens a task's replay, of the site as published, so that a worker never meets the requester's secrets."""
    workspace = browsers.workspace
    site = workspace.tasks.get(assignment.given["task"]).site
    published = await asyncio.to_thread(Published, workspace, site)
    task = next(each for each in published.tasks if each.id == assignment.given["task"])
    by = credit(workspace, assignment.worker)
    keep_in = Destination(workspace, site, by)
    if by == REQUESTER:  # who tries a task wants the verdict that an agent would get
        episode = Episode(await asyncio.to_thread(Index, published.recording), task.visit)
    else:
        episode = await asyncio.to_thread(episode_for, task, published, keep_in, browsers.trust)
    window = Window(
        await browsers.offline.get(), episode.visit.conditions, clock_for(episode, 0, frozen=False), True, streamed=True
    )
    window.files = files_in(published.recording.steps[task.visit]) or sample_files()
    conditions = replace(episode.visit.conditions, cookies=(), origins=())
    visit = workspace.add_visit(site, "attempt", episode.start_url, conditions, by)
    try:
        async with (
            aclosing(episode),
            listening(Only(episode), passing_authority()) as port,
            opened(window, port.number),
        ):
            driver = OfflineDriver(window, episode)
            watcher = Watcher(window, workspace, visit)
            try:
                yield WorkerBrowser(visit, episode.start_url, driver, watcher, BrowserJudge(task, driver))
                await watcher.close()
            finally:
                watcher.stop()
    except BaseException:
        workspace.discard_visit(visit)
        raise
    finally:
        workspace.misses.add(site, list(episode.misses), author=by)
    workspace.update_visit(replace(visit, task=task.id, query=task.query, last=watcher.last))
