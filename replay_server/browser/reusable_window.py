"""Reuses one browser window for successive episodes, in a browser that it may share."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import replace

from recorder.browser.devtools import DevToolsError
from recorder.browser.launch import Browser
from recorder.browser.recycling import recycle
from recorder.browser.stored_state import restore_state
from recorder.browser.window import Window
from replay_server.browser.session import OfflineDriver, clock_for, offline_browser
from replay_server.episodes.cache_policy import CachedAssets
from replay_server.episodes.episode import Episode
from replay_server.http.certificates import passing_authority
from replay_server.http.server import Only, Port, listening
from storage.errors import WobrecError
from storage.records.recording import Conditions

log = logging.getLogger(__name__)

RECYCLE_LIMIT = 100  # a renderer's memory creeps up over its life
RECYCLE_SECONDS = 3


class SharedBrowser:
    """One browser for many windows. It is started on first use, and again if it has died."""

    def __init__(self, start: Callable[[], AbstractAsyncContextManager[Browser]] = offline_browser) -> None:
        self._start = start
        self._resources = AsyncExitStack()
        self._browser: Browser | None = None
        self._starting = asyncio.Lock()

    async def get(self) -> Browser:
        async with self._starting:
            if self._browser is None or self._browser.connection.closed.is_set():
                await self._resources.aclose()
                self._browser = await self._resources.enter_async_context(self._start())
            return self._browser

    async def aclose(self) -> None:
        self._browser = None
        await self._resources.aclose()


class ReusableWindow:
    """Gives each episode a blank window: the last one wiped, if that leaves no trace, or else a new one."""

    def __init__(self, browser: SharedBrowser) -> None:
        self._browser = browser
        self._resources = AsyncExitStack()
        self._port: Port | None = None
        self._driver: OfflineDriver | None = None
        self._uses = 0
        self._cached = CachedAssets()

    async def begin(self, episode: Episode, seed: int) -> OfflineDriver:
        """A driver whose window is blank. On the live site its clock is real, so the browser must not be frozen."""
        browser = await self._browser.get()
        clock = None if episode.live == "only" else clock_for(episode, seed, frozen=True)
        if self._port is None:
            self._port = await self._resources.enter_async_context(listening(Only(episode), passing_authority()))
        last, self._driver = self._driver, None
        if last and await self._recycled(last, episode, browser):
            self._uses += 1
            log.debug("Reusing the window (%d of %d times)", self._uses, RECYCLE_LIMIT)
            window = last.window
            window.clock = clock
            self._port.drop_clients(only_waiting=True)
            self._port.router = Only(episode)
            window.announce_time()
        else:
            if last:
                log.debug("Opening a new window, because the last one cannot be made as good as new")
                await last.window.close()
            self._port.drop_clients()
            self._port.router = Only(episode)
            self._uses = 0
            self._cached = CachedAssets()
            window = Window(browser, episode.visit.conditions, clock)
            try:
                await window.open(self._port.number)
            except BaseException:
                await window.close()
                raise
        self._driver = OfflineDriver(window, episode)
        return self._driver

    async def _recycled(self, last: OfflineDriver, episode: Episode, browser: Browser) -> bool:
        """Wipe the last episode's window if it suits this one, and say whether that worked."""
        window = last.window
        conditions = episode.visit.conditions
        if window.clock is None or episode.live == "only" or not _emulate_alike(window.conditions, conditions):
            return False
        if window.browser is browser and self._uses < RECYCLE_LIMIT and last.actor.devices.at_rest:
            try:
                async with asyncio.timeout(RECYCLE_SECONDS):
                    if not await recycle(window, self._keeps_cache(last.episode, episode)):
                        return False
                    window.conditions = conditions
                    await restore_state(window.tab, window.context, conditions)
                    return True
            except (DevToolsError, WobrecError, TimeoutError) as error:
                log.debug("The window could not be wiped: %r", error)
        return False

    def _keeps_cache(self, last: Episode, episode: Episode) -> bool:
        self._cached.add(last.served)
        if last.index is episode.index and not last.cached_pages and self._cached.suit(episode.index, episode.progress):
            return True
        log.debug("Emptying the browser's cache, because it could answer otherwise than the replay")
        self._cached = CachedAssets()
        return False

    async def discard(self) -> None:
        """Close the window, as after a crash."""
        last, self._driver = self._driver, None
        if last:
            await last.window.close()

    async def aclose(self) -> None:
        await self.discard()
        await self._resources.aclose()
        self._port = None


def _emulate_alike(one: Conditions, other: Conditions) -> bool:
    """Whether they differ only in what each episode is given anew."""
    return replace(one, clock=other.clock, cookies=other.cookies, origins=other.origins) == other
