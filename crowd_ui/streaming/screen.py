"""What a scene shows, as messages: frames, the address, the cursor, and lists and dialogs to draw over the page."""

import asyncio
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress

from crowd_ui.assignments import Json
from recorder.browser.devtools import BrowserLost, loads
from recorder.browser.driver import Driver
from recorder.browser.tab import Tab

QUALITY = 70
WATCH_SECONDS = 0.25


class Screen:
    def __init__(self, driver: Driver, show: Callable[[bytes], None], tell: Callable[[Json], None]) -> None:
        self.frame = b""
        self.state: Json = {}
        self._driver = driver
        self._show, self._tell = show, tell
        self._cast: Tab | None = None
        self._cursor = "default"
        driver.window.watchers.append(self._on_event)

    async def keep_watching(self) -> None:
        """A tab that closes sends no event of its own."""
        while True:
            self.refresh()
            await asyncio.sleep(WATCH_SECONDS)

    def refresh(self) -> None:
        window = self._driver.window
        with suppress(BrowserLost):
            tab = window.tab
            if tab is not self._cast and tab.ready.is_set():
                if self._cast in window.tabs and self._cast and not self._cast.crashed:
                    self._cast.call("Page.stopScreencast")
                self._cast = tab
                tab.call("Page.startScreencast", format="jpeg", quality=QUALITY)
            widget = self._driver.overlay.current()
            state = {
                "type": "page",
                "size": (window.conditions.width, window.conditions.height),
                "url": tab.main.url[:2000],
                "loading": tab.loading,
                "tabs": [each.main.url[:200] for each in window.tabs],
                "tab": window.tabs.index(tab),
                "cursor": self._cursor,
                "widget": widget
                and {"box": widget.box, "cells": [(each.text[:1000], each.box, each.look) for each in widget.cells()]},
            }
            if state != self.state:
                self.state = state
                self._tell(state)

    def _on_event(self, tab: Tab, method: str, params: Json) -> None:
        if method == "Page.screencastFrame":
            with suppress(BrowserLost):
                tab.call("Page.screencastFrameAck", sessionId=params["sessionId"])
            if tab is self._cast:
                self.frame = b64decode(params["data"])
                self._show(self.frame)
        elif method == "Runtime.bindingCalled":
            if (cursor := loads(params["payload"]).get("cursor", self._cursor)) != self._cursor:
                self._cursor = cursor
                self.refresh()
        elif method.startswith("Page."):
            self.refresh()
