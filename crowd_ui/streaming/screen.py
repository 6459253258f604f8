"""What a worker's browser shows, as messages: frames, the address, the cursor, and open lists and dialogs."""

import asyncio
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress

from crowd_ui.assignments import Json
from crowd_ui.streaming.worker_browser import WorkerBrowser
from recorder.browser.devtools import BrowserLost, loads
from recorder.browser.tab import Tab

QUALITY = 70
WATCH_SECONDS = 0.25


class Screen:
    """Streams the front tab. `show` gets each JPEG frame, and `tell` each change in the rest of the state."""

    def __init__(self, browser: WorkerBrowser, show: Callable[[bytes], None], tell: Callable[[Json], None]) -> None:
        self.frame = b""
        self.state: Json = {}
        self._driver = browser.driver
        self._trouble = browser.trouble
        self._show = show
        self._tell = tell
        self._streamed_tab: Tab | None = None
        self._cursor = "default"
        browser.driver.window.watchers.append(self._on_event)

    async def keep_watching(self) -> None:
        """Polls, because a tab that closes sends no event of its own."""
        while True:
            self.refresh()
            await asyncio.sleep(WATCH_SECONDS)

    def refresh(self) -> None:
        with suppress(BrowserLost):
            tab = self._driver.window.tab
            if tab is not self._streamed_tab and tab.ready.is_set():
                self._stream(tab)
            state = self._state_of(tab)
            if state != self.state:
                self.state = state
                self._tell(state)

    def _stream(self, tab: Tab) -> None:
        previous = self._streamed_tab
        if previous and previous in self._driver.window.tabs and not previous.crashed:
            previous.call("Page.stopScreencast")
        self._streamed_tab = tab
        tab.call("Page.startScreencast", format="jpeg", quality=QUALITY)

    def _state_of(self, tab: Tab) -> Json:
        """Texts are cut, since a page can make them of any length."""
        window = self._driver.window
        state: Json = {
            "type": "page",
            "size": (window.conditions.width, window.conditions.height),
            "url": tab.main.url[:2000],
            "loading": tab.loading,
            "has_page": self._trouble.has_page(tab),
            "trouble": self._trouble.words(tab),
            "tabs": [each.main.url[:200] for each in window.tabs],
            "tab": window.tabs.index(tab),
            "cursor": self._cursor,
            "widget": None,
        }
        if widget := self._driver.overlay.current():
            cells = [(cell.text[:1000], cell.box, cell.look) for cell in widget.cells()]
            state["widget"] = {"box": widget.box, "cells": cells}
        return state

    def _on_event(self, tab: Tab, method: str, params: Json) -> None:
        if method == "Page.screencastFrame":
            with suppress(BrowserLost):
                tab.call("Page.screencastFrameAck", sessionId=params["sessionId"])
            if tab is self._streamed_tab:
                self.frame = b64decode(params["data"])
                self._show(self.frame)
        elif method == "Runtime.bindingCalled":
            if (cursor := loads(params["payload"]).get("cursor", self._cursor)) != self._cursor:
                self._cursor = cursor
                self.refresh()
        elif method.startswith("Page."):
            self._trouble.note(tab, method, params)
            self.refresh()
