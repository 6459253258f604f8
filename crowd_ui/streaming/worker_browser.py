"""What a worker browses: the live site through the recorder, or a task's replay."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace

from crowd_ui.assignments import Assignment
from crowd_ui.campaigns import Campaign
from crowd_ui.streaming.browser_pool import BrowserPool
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
from replay_server.live.witnessing import witness
from replay_server.live.write_guards import ReadsOnly
from storage.records.http import Request
from storage.records.recording import Visit
from storage.workspace import Workspace
from task_builder.privacy.redaction import Published
from task_builder.running.judge import BrowserJudge


@dataclass
class Scene:
    """A scene that ends with an error leaves no visit behind. `withheld` has the writes that were not let through."""

    visit: Visit
    url: str
    driver: Driver
    watcher: Watcher
    judge: BrowserJudge | None = None
    withheld: list[Request] = field(default_factory=list)


@asynccontextmanager
async def live_scene(seats: BrowserPool, campaign: Campaign, assignment: Assignment) -> AsyncIterator[Scene]:
    site, url, by = assignment.given["site"], assignment.given["url"], credit(seats.workspace, assignment.worker)
    own = by == REQUESTER
    gate = AddressFilter((host_and_port(url),)) if own else campaign.gate
    kind = "window" if own else "model" if by.startswith("model:") else "crowd"
    conditions = conditions_now(assignment.given.get("device", campaign.device), time_zone="UTC")
    capture_session = await seats.capture_session()
    guard = None if own or campaign.allow_writes else await asyncio.to_thread(_reads_only, seats.workspace, site)
    async with capture_session.visit(site, kind, url, conditions, guard, gate, by) as live:  # type: ignore[arg-type]
        yield Scene(live.visit, url, live.driver, live.watcher, withheld=guard.withheld if guard else [])
        if own:
            await witness(capture_session, site, live, Politeness())


def _reads_only(workspace: Workspace, site: str) -> ReadsOnly:
    """The site's rules and evidence count, if it has been recorded."""
    recorded = site in workspace.sites() and any(visit.counts for visit in workspace.visits(site))
    return ReadsOnly(None, Consent(Index(workspace.recording(site))) if recorded else None)


@asynccontextmanager
async def offline_scene(seats: BrowserPool, campaign: Campaign, assignment: Assignment) -> AsyncIterator[Scene]:
    """It replays the site as published, so a worker never meets the requester's secrets."""
    workspace = seats.workspace
    site = workspace.tasks.get(assignment.given["task"]).site
    published = await asyncio.to_thread(Published, workspace, site)
    task = next(each for each in published.tasks if each.id == assignment.given["task"])
    episode = Episode(await asyncio.to_thread(Index, published.recording), task.visit)
    window = Window(
        await seats.offline.get(), episode.visit.conditions, clock_for(episode, 0, frozen=False), True, streamed=True
    )
    conditions = replace(episode.visit.conditions, cookies=(), origins=())
    visit = workspace.add_visit(site, "attempt", episode.start_url, conditions, credit(workspace, assignment.worker))
    try:
        async with listening(Only(episode), passing_authority()) as port, opened(window, port.number):
            driver, watcher = OfflineDriver(window, episode), Watcher(window, workspace, visit)
            try:
                yield Scene(visit, episode.start_url, driver, watcher, BrowserJudge(task, driver))
                await watcher.close()
            finally:
                watcher.stop()
    except BaseException:
        workspace.discard_visit(visit)
        raise
    finally:
        workspace.misses.add(site, list(episode.misses))
    workspace.update_visit(replace(visit, task=task.id, query=task.query, last=watcher.last))
