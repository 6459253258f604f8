"""Scrolling as a wheel does, and searching a list that draws or loads its rows only as it is scrolled."""

import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Literal

from recorder.browser.devtools import Json
from recorder.browser.locate import Absent, Located, described, frames_for, on_screen
from recorder.browser.tab import Frame, Tab
from recorder.browser.window import Window
from storage.records import codec
from storage.records.demonstration import Element, PointerEvent

log = logging.getLogger(__name__)

SEARCH_SECONDS = 20  # a feed may have no end
UNCHANGED_ROUNDS = 2  # new rows may come late, so the first round without any is not yet the end


async def scroll(window: Window, points: list[tuple[float, float]], dx: float, dy: float) -> None:
    """Scroll at the first of these points where anything can still move."""
    tab = window.tab
    for x, y in points:
        if await _scroll_at(tab, tab.main, x, y, dx, dy):
            window.on_scroll(PointerEvent(x, y, wheel_x=dx, wheel_y=dy))
            return


async def _scroll_at(tab: Tab, frame: Frame, x: float, y: float, dx: float, dy: float) -> bool:
    """A frame under the point has the first turn. Says whether anything moved."""
    children = {each.id: each for each in tab.live_frames() if each.parent is frame}
    if children:
        for child in children.values():
            await tab.introduce(child)
        inner = await tab.ask(frame, "frameAt", x, y)
        is_live = inner and inner["id"] in children
        if is_live and await _scroll_at(tab, children[inner["id"]], inner["x"], inner["y"], dx, dy):
            return True
    return bool(await tab.ask(frame, "scrollAt", x, y, dx, dy))


class ListSearch:
    """Looks for an element among rows that are not drawn yet: up to the list's start, and then down to its end."""

    def __init__(self, window: Window, settle: Callable[[], Awaitable[object]], element: Element) -> None:
        self.has_scrolled = False
        self._window = window
        self._tab = window.tab
        self._frame = next(iter(frames_for(self._tab, element)), self._tab.main)
        self._settle = settle
        self._element = element
        self._travelled = 0.0
        self._deadline = time.monotonic() + SEARCH_SECONDS

    async def run(self) -> Located | None:
        """The element, or None with the list back where it was."""
        found = await self._search("up") or await self._search("down")
        if self.has_scrolled:
            log.debug("Scrolled through a list, and the target was %s", "in it" if found else "not in it")
        return found

    async def _search(self, direction: Literal["up", "down"]) -> Located | None:
        rows = await self._list()
        if not rows or not rows[direction]:
            return None
        unchanged = 0
        while unchanged < UNCHANGED_ROUNDS and time.monotonic() < self._deadline:
            await self._move(rows, rows["down"] if direction == "down" else -rows["up"])
            with suppress(Absent):
                return await described(self._tab, self._element)
            # While a list waits for its next rows, it may draw none.
            latest = await self._list() or rows | {direction: 0}
            unchanged = unchanged + 1 if latest["rows"] == rows["rows"] else 0
            rows = latest
        await self._move(rows, -self._travelled)
        return None

    async def _list(self) -> Json | None:
        rows: Json | None = await self._tab.ask(self._frame, "listFor", codec.plain(self._element))
        return rows

    async def _move(self, rows: Json, distance: float) -> None:
        if distance:
            x, y = await on_screen(self._tab, self._frame, rows["x"], rows["y"])
            self._window.on_scroll(PointerEvent(x, y, wheel_y=distance))
            await self._tab.ask(self._frame, "scrollFrom", rows["uid"], 0, distance)
            # A page hears of a scroll with its next frame. Under frame control, settling draws that.
            if not self._tab.browser.frame_control:
                await self._tab.draw()
            self._travelled += distance
            self.has_scrolled = True
        await self._settle()
