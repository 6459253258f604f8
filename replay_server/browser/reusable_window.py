"""A seat for one offline episode after another, in a browser that it may share."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from dataclasses import replace

from recorder.browser.devtools import BrowserLost, DevToolsError
from recorder.browser.launch import Browser
from recorder.browser.recycling import recycle
from recorder.browser.window import Window
from replay_server.browser.session import OfflineDriver, clock_for, offline_browser
from replay_server.episodes.episode import Episode
from replay_server.http.certificates import passing_authority
from replay_server.http.server import Only, Port, listening

RECYCLE_LIMIT = 100  # a renderer's memory creeps up over its life
RECYCLE_SECONDS = 3


class SharedBrowser:
    """Started on first use, and again if it has died."""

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
    """Where it is provably as good as a new one, the last episode's window is wiped and used again."""

    def __init__(self, browser: SharedBrowser) -> None:
        self._browser = browser
        self._resources = AsyncExitStack()
        self._port: Port | None = None
        self._driver: OfflineDriver | None = None
        self._uses = 0

    async def begin(self, episode: Episode, seed: int) -> OfflineDriver:
        """A driver whose window is blank."""
        browser, clock = await self._browser.get(), clock_for(episode, seed, frozen=True)
        if self._port is None:
            self._port = await self._resources.enter_async_context(listening(Only(episode), passing_authority()))
        last, self._driver = self._driver, None
        if last and await self._recycled(last, episode, browser):
            window, self._uses = last.window, self._uses + 1
            window.conditions, window.clock = episode.visit.conditions, clock
            self._port.drop_clients(only_waiting=True)
            self._port.router = Only(episode)
            window.announce_time()
        else:
            if last:
                await last.window.close()
            self._port.drop_clients()
            self._port.router = Only(episode)
            window, self._uses = Window(browser, episode.visit.conditions, clock), 0
            try:
                await window.open(self._port.number)
            except BaseException:
                await window.close()
                raise
        self._driver = OfflineDriver(window, episode)
        return self._driver

    async def _recycled(self, last: OfflineDriver, episode: Episode, browser: Browser) -> bool:
        window = last.window
        alike = replace(window.conditions, clock=0) == replace(episode.visit.conditions, clock=0)
        if window.browser is browser and alike and self._uses < RECYCLE_LIMIT and last.actor.devices.at_rest:
            with suppress(DevToolsError, BrowserLost, TimeoutError):
                keeps_cache = last.episode.index is episode.index and last.episode.visit is episode.visit
                return await asyncio.wait_for(
                    recycle(window, keeps_cache and not last.episode.cached_pages), RECYCLE_SECONDS
                )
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
