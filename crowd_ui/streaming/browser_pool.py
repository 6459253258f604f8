"""The server's browsers, and the queue for a place in them."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from recorder.browser.launch import launch
from recorder.capture import CaptureSession, capture_proxy
from recorder.proxy.server import CaptureProxy
from recorder.trust import Trust
from replay_server.browser.reusable_window import SharedBrowser
from replay_server.browser.session import offline_browser
from storage.workspace import Workspace


class BrowserPool:
    """Shares one live and one offline Chromium among the sessions, and lets `count` of them browse at once."""

    def __init__(self, workspace: Workspace, count: int, trust: Trust) -> None:
        self.workspace = workspace
        self.offline = SharedBrowser(partial(offline_browser, frozen=False))
        self._free = count
        self.trust = trust
        self._queue: list[Callable[[int], None]] = []
        self._changed = asyncio.Condition()
        self._resources = AsyncExitStack()
        self._starting = asyncio.Lock()
        self._live: tuple[CaptureProxy, SharedBrowser] | None = None

    async def capture_session(self) -> CaptureSession:
        """Starts the capture proxy and the live browser when they are first needed."""
        async with self._starting:
            if self._live is None:
                proxy = await self._resources.enter_async_context(capture_proxy(self.workspace, self.trust))
                browser = SharedBrowser(partial(launch, proxy.key_hash))
                self._resources.push_async_callback(browser.aclose)
                self._live = proxy, browser
        proxy, browser = self._live
        return CaptureSession(self.workspace, proxy, await browser.get())

    @asynccontextmanager
    async def taken(self, tell_place: Callable[[int], None]) -> AsyncIterator[None]:
        """Waits for a place, first come, first served. `tell_place` hears of each move in the queue."""
        async with self._changed:
            self._queue.append(tell_place)
            try:
                while not self._free or self._queue[0] is not tell_place:
                    tell_place(self._queue.index(tell_place) + 1)
                    await self._changed.wait()
                self._free -= 1
            finally:
                self._queue.remove(tell_place)
                self._changed.notify_all()
        try:
            yield
        finally:
            self._free += 1
            async with self._changed:
                self._changed.notify_all()

    async def aclose(self) -> None:
        await self.offline.aclose()
        await self._resources.aclose()
