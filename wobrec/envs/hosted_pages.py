"""What a hosted episode's judge reads of a page: of the caller's own, or of the one in our browser."""

import logging
from contextlib import suppress
from typing import Any

from recorder.browser.devtools import BrowserLost, DevToolsError
from recorder.browser.tab import Frame
from recorder.loop import run
from replay_server.browser.session import OfflineDriver
from task_builder.checks.base import PageProtocol
from task_builder.running.judge import PAGE_TEXT, READY_TRIES, READY_WAIT_MS

log = logging.getLogger(__name__)


class PlaywrightPage:
    """A synchronous Playwright page."""

    def __init__(self, page: Any) -> None:
        self.url: str = page.url
        self._page = page

    def evaluate(self, script: str) -> Any:
        return self._page.evaluate(script)

    def text(self) -> str:
        """What it shows, in all its frames."""
        from playwright.sync_api import Error  # slow to import, and whoever has a page has imported it

        texts = []
        for frame in self._page.frames:
            # Playwright would wait for ever for a frame that has loaded nothing, such as a lazy one.
            if frame.url:
                with suppress(Error):  # the frame has just gone
                    texts.append(frame.evaluate(PAGE_TEXT))
        return "\n".join(texts)


class OwnPage:
    """The front tab of the browser at `cdp_url`."""

    def __init__(self, driver: OfflineDriver) -> None:
        self._driver = driver
        self._tab = driver.window.tab
        self.url = self._tab.main.url

    @classmethod
    def at_rest(cls, driver: OfflineDriver) -> "OwnPage | None":
        """The page once it has finished reacting to the agent's last action. None if it is gone."""
        try:
            run(driver.settler.settle())
            return cls(driver)
        except BrowserLost:
            log.debug("The hosted browser has no page to read")
            return None

    def begin(self, protocol: PageProtocol, seed: int) -> str:
        """Starts a page that makes its own query, and returns that."""
        self.evaluate(protocol.start(seed))
        for _ in range(READY_TRIES):
            if (query := self.evaluate(protocol.query)) is not None:
                return str(query)
            run(self._driver.settler.settle(READY_WAIT_MS))
        raise BrowserLost("The page never set WOB_TASK_READY.")

    def evaluate(self, script: str) -> Any:
        """None if the page cannot answer, as behind a dialog."""
        return run(self._evaluate(self._tab.main, script))

    def text(self) -> str:
        """What it shows, in all its frames."""
        return "\n".join(run(self._evaluate(frame, PAGE_TEXT)) or "" for frame in self._tab.live_frames())

    async def _evaluate(self, frame: Frame, script: str) -> Any:
        with suppress(DevToolsError, BrowserLost):
            async with self._driver.watchdog():
                return await self._tab.evaluate(frame.page_world, script)
        return None
