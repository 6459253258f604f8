"""Scrolling as a wheel does, and searching a list that draws or loads its rows only as it is scrolled."""

import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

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
    """Looks for an element among rows that are not drawn yet: back to the list's start, and then on to its end."""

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
        found = None
        for axis, direction in (("y", "back"), ("y", "on"), ("x", "back"), ("x", "on")):
            found = found or await self._search(axis, direction)
        if self.has_scrolled:
            log.debug("Scrolled through a list, and the target was %s", "in it" if found else "not in it")
        return found

    async def _search(self, axis: str, direction: str) -> Located | None:
        rows = await self._list(axis)
        if not rows or not rows[direction]:
            return None
        unchanged = 0
        while unchanged < UNCHANGED_ROUNDS and time.monotonic() < self._deadline:
            await self._move(rows, axis, rows["on"] if direction == "on" else -rows["back"])
            with suppress(Absent):
                return await described(self._tab, self._element)
            # While a list waits for its next rows, it may draw none.
            latest = await self._list(axis) or rows | {direction: 0}
            unchanged = unchanged + 1 if latest["rows"] == rows["rows"] else 0
            rows = latest
        await self._move(rows, axis, -self._travelled)
        return None

    async def _list(self, axis: str) -> Json | None:
        rows: Json | None = await self._tab.ask(self._frame, "listFor", codec.plain(self._element), axis)
        return rows

    async def _move(self, rows: Json, axis: str, distance: float) -> None:
        if distance:
            dx, dy = (distance, 0) if axis == "x" else (0, distance)
            x, y = await on_screen(self._tab, self._frame, rows["x"], rows["y"])
            self._window.on_scroll(PointerEvent(x, y, wheel_x=dx, wheel_y=dy))
            await self._tab.ask(self._frame, "scrollFrom", rows["uid"], dx, dy)
            # A page hears of a scroll with its next frame. Under frame control, settling draws that.
            if not self._tab.browser.frame_control:
                await self._tab.draw()
            self._travelled += distance
            self.has_scrolled = True
        await self._settle()
