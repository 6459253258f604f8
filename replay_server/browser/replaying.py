"""Replaying a workspace's site for a person, a script or any other client, and keeping its misses."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Any

from recorder.browser.chromium import has_display
from recorder.browser.devtools import BrowserLost
from recorder.loop import held_open, run
from recorder.scripting.script import Script, ScriptFailed
from replay_server.browser.session import OfflineDriver, clock_for, offline_browser, offline_session
from replay_server.episodes.episode import Episode
from replay_server.http.certificates import Authority
from replay_server.http.episode_router import EpisodeRouter
from replay_server.http.server import listening
from replay_server.index.index import Index
from storage.errors import WobrecError, unknown
from storage.records.demonstration import Step
from storage.records.http import Miss
from storage.workspace import Workspace

# Makes an episode of an index with a home visit. The default is an offline one.
EpisodeMaker = Callable[[Index, str | None], Episode]


@dataclass(frozen=True)
class Replayed:
    """A finished episode, with what its script returned or how it failed."""

    episode: Episode
    result: Any = None
    failure: ScriptFailed | None = None


def _index(workspace: Workspace, site: str, home: str | None) -> Index:
    index = Index(workspace.recording(site))
    if home and home not in index.timelines:
        raise unknown("visit", home, index.timelines, f"wobrec site show {site}")
    return index


def replay(
    workspace: Workspace,
    site: str,
    home: str | None,
    script: Script | None,
    seed: int,
    timeout: float,
    make: EpisodeMaker = Episode,
) -> Replayed:
    """Replay a site for a script, or for a person in a window if there is none. Misses are stored either way."""
    episode = make(_index(workspace, site, home), home)
    if script is None and not has_display():
        raise WobrecError(
            "There is no display to open a window on. Use --script FILE, or `wobrec serve` and your own browser."
        )
    try:
        with (
            held_open(offline_browser(headless=script is not None, frozen=False)) as browser,
            held_open(offline_session(browser, episode, clock_for(episode, seed, frozen=False))) as driver,
        ):
            if script is None:
                with suppress(KeyboardInterrupt):
                    run(_browse(driver))
                return Replayed(episode)
            result = script.run(driver.window, episode.visit.url, timeout=timeout)
            run(_wind_down(driver))
            return Replayed(episode, result)
    except ScriptFailed as failure:
        return Replayed(episode, failure=failure)
    finally:
        run(episode.aclose())
        workspace.misses.add(site, list(episode.misses))


async def _wind_down(driver: OfflineDriver) -> None:
    with suppress(BrowserLost):
        await driver.settler.settle()


async def _browse(driver: OfflineDriver) -> None:
    with suppress(BrowserLost):
        await driver.do([Step("load", value=driver.episode.start_url)])
    await driver.window.until_closed()


def serve(
    workspace: Workspace,
    site: str,
    home: str | None,
    address: tuple[str, int],
    ready: Callable[[int, str], None],
    make: EpisodeMaker = Episode,
) -> None:
    """Serve until Ctrl-C. `ready` is told the port and the certificate that clients may trust."""
    index = _index(workspace, site, home)
    folder = workspace.folder / "certificates"
    unsaved: list[tuple[str, Miss]] = []

    def save() -> None:
        batch = unsaved.copy()
        unsaved.clear()
        with suppress(WobrecError):  # the site may have been removed; serving goes on
            workspace.misses.add(site, batch)

    def note(key: str, miss: Miss) -> None:
        unsaved.append((key, miss))
        if len(unsaved) == 1:  # misses that come together are stored together, after their replies
            asyncio.get_running_loop().call_soon(save)

    def new_episode() -> Episode:
        episode = make(index, home)
        episode.miss_log.on_miss = note
        return episode

    with (
        held_open(aclosing(EpisodeRouter(new_episode))) as router,
        held_open(listening(router, Authority.kept_in(folder), *address)) as port,
        suppress(KeyboardInterrupt),
    ):
        ready(port.number, str(folder / "replay-ca.pem"))
        run(asyncio.Event().wait())
