"""Act, settle, observe: the loop that agents, the verifier, calibration and expansion all go through."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Protocol

from recorder.browser.act import Actor
from recorder.browser.action_errors import ErrorText
from recorder.browser.devices import Impossible
from recorder.browser.devtools import BrowserLost, DevToolsError, TargetClosed
from recorder.browser.observe import View, blank, decode, read_dom
from recorder.browser.overlay import Action, Overlay
from recorder.browser.retrying import Retry
from recorder.browser.settle import Picture, finished
from recorder.browser.tab import DialogOpened
from recorder.browser.window import Window
from recorder.heap import give_back_free_memory
from storage.records.demonstration import Step

log = logging.getLogger(__name__)

HUNG_SECONDS = 45.0
STEP_MS = 100  # the least time that an action takes on the page's clock
NOOP_MS = 1000  # a wait that does not say how long
OPTIONAL_STEPS = ("scroll", "hover", "dialog")  # a demonstration goes on if one of these fails


class Settler(Protocol):
    async def settle(self, least_ms: float = 0, picture: bool = False) -> Picture: ...


class Driver:
    """Acts on a window, and observes it.

    With `pictures`, each action ends with a screenshot. `words_may_differ` is for repeating steps on a page that
    shows other data than it did when they were recorded.
    """

    def __init__(self, window: Window, settler: Settler) -> None:
        self.window = window
        self.settler = settler
        self.actor = Actor(window, settler.settle)
        self.pictures = False
        self.words_may_differ = False
        self.hung_seconds = HUNG_SECONDS
        self.overlay = Overlay(window)
        self._picture: Picture = b""
        self._view = View()

    async def do(self, actions: Sequence[Action], least_ms: float | None = None, more_follow: bool = False) -> str:
        """Perform the actions in order, and let the page react. Returns why one was impossible, or "".

        If `more_follow` before anyone looks, no picture is taken unless these fail.
        """
        error = ""
        if least_ms is None:
            least_ms = least_ms_of(actions)
        async with self.watchdog():
            await finished(self._picture)
            try:
                try:
                    await self._perform(actions)
                finally:
                    await self.actor.devices.flush()
            except Impossible as impossible:
                log.debug("An action was impossible: %s", type(impossible).__name__)
                error = ErrorText.of(impossible)
            except (DialogOpened, TargetClosed):
                pass  # the action worked: it opened a dialog, or closed its tab
            except DevToolsError as refusal:
                error = f"The browser refused: {refusal}."
            is_seen = bool(error) or not more_follow
            self._picture = await self.settler.settle(least_ms, self.pictures and is_seen)
        return error

    async def open(self, url: str) -> None:
        """Load the first page, with nothing to go back to."""
        await self.do([Step("load", value=url)], 0)
        self.window.tab.call("Page.resetNavigationHistory")

    async def repeat(self, step: Step, least_ms: float | None = None) -> str:
        """Perform a recorded step, giving a late or covered element a chance to become usable."""
        retry = Retry([step])
        error = ""
        while (actions := retry.next(error)) is not None:
            # At first, other words in the same place may only be a placeholder, such as "Searching…".
            self.actor.by_place = self.words_may_differ and retry.failures > 0
            error = await self.do(actions, least_ms if retry.is_attempt else None)
        return retry.error

    async def look(self, dom: bool = True, with_attributes: bool = False) -> View:
        """What the last `do` left on the screen."""
        tab = self.window.tab
        give_back_free_memory()
        async with self.watchdog():
            with suppress(DevToolsError):  # behind a dialog, the page stays as it was last seen
                self._view = await self._read(dom or await tab.ask(tab.main, "wantsWidget"), with_attributes)
            view = self._view
            self._view = replace(view, widget=None)  # a widget opens only once
            if self.pictures and view.pixels is None:  # a dialog came before the first frame
                view.pixels = blank(self.window.conditions.width, self.window.conditions.height)
            return await self.overlay.draw_over(view)

    @property
    def last_read(self) -> View:
        """The page as `look` last found it, without the widgets that are drawn over it."""
        return self._view

    async def _read(self, dom: bool, with_attributes: bool) -> View:
        reading = asyncio.ensure_future(read_dom(self.window, with_attributes)) if dom else None
        view = View(self.window.tab.main.url)
        await asyncio.sleep(0)  # lets the walk start, so that it runs while the picture is finished and decoded
        picture = await finished(self._picture)
        pixels = decode(picture) if picture else self._view.pixels
        if reading:
            view = await reading
        return replace(view, pixels=pixels)

    @asynccontextmanager
    async def watchdog(self) -> AsyncIterator[asyncio.Timeout]:
        """Turns a page that does not respond into BrowserLost."""
        try:
            async with asyncio.timeout(self.hung_seconds) as limit:
                yield limit
        except TimeoutError:
            raise BrowserLost(f"The page hung: it did not respond for {self.hung_seconds:g} seconds.") from None

    async def _perform(self, actions: Sequence[Action]) -> None:
        for place, given in enumerate(actions):
            if place > 0 and isinstance(given, Step):  # its target may be a result of the action before
                await self.actor.devices.flush()
                await self.settler.settle()
            if action := self.overlay.filter(given):
                await self.actor.send(action)


def least_ms_of(actions: Sequence[Action]) -> float:
    """The time that must pass on the page's clock. No action at all is a wait."""
    if not actions:
        return NOOP_MS
    waits = [action for action in actions if isinstance(action, Step) and action.kind == "noop"]
    return sum(wait.wait_ms or NOOP_MS for wait in waits) or STEP_MS
