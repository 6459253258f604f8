"""Waiting until a page has finished reacting.

`VirtualSettler` is for a replay on a frozen clock, where being done can be known. `LiveSettler` is for a real clock,
where it can only be guessed.
"""

import asyncio
import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

import orjson

from recorder.browser.devtools import BrowserLost, DevToolsError
from recorder.browser.patience import CODE_TYPES, Patience, TimedRequests
from recorder.browser.pending_requests import Pending
from recorder.browser.tab import DialogOpened, Tab, value_of
from recorder.browser.window import Clock, Window
from recorder.loop import spawn

log = logging.getLogger(__name__)

REACTION_LIMIT_MS = 3000  # of virtual time, for pages that animate or poll for ever
RESTLESS_FRAMES = 12  # for pages that change with every frame drawn
ROUND_LIMIT = 400  # of timers, after which each round takes at least a frame's time
FRAME_MS = 16
REAL_LIMIT_SECONDS = 20
FIRST_FRAME_SECONDS = 3.0  # a page that may run no scripts never says that it has drawn one
LOST_SECONDS = 2.0  # the server has answered, and Chromium has not said so: it never will
BUFFERED_SECONDS = 0.25  # Chromium may hold back the start of a stream while it guesses the type
LOADING_POLL_SECONDS = 0.05
PARSING_POLL_SECONDS = 0.5
REQUEST_POLL_SECONDS = 0.002
LIVE_POLL_SECONDS = 0.015
RESTLESS_SECONDS = 0.6  # what a live page that never stops changing gets beyond the quiet period
SLOW_ANSWERS_IN_A_ROW = 4  # that one step may wait for, each for the whole limit
BLOCKING_TYPES = ("Document", "Script", "Image")  # a page counts as loading until these have arrived
WORKER_TURN = "new Promise((resolve) => setTimeout(resolve))"

# A JPEG, or the task that is still making it. It is empty if none was asked for, or none could be taken.
Picture = bytes | asyncio.Task[bytes]


async def finished(picture: Picture) -> bytes:
    return picture if isinstance(picture, bytes) else await asyncio.shield(picture)


class Upstream(Protocol):
    """What the replay server knows and the browser cannot: which requests it is keeping open on purpose."""

    held: dict[str, int]  # URL to the body bytes sent so far; -1 before the headers
    messages_sent: int
    messages_received: int

    @property
    def changed(self) -> float: ...


@dataclass(frozen=True)
class _Report:
    """When the pages' next timer is due, and the next that is short enough to be a reaction to the action.

    `progress` differs from an earlier report's if anything has happened in between. A report `is_stale` if a request
    moved on while the pages were being asked, since they may have reacted after they had answered.
    """

    next_timer: float | None
    next_reaction: float | None
    progress: tuple[object, ...]
    is_stale: bool

    def timer_to_run(self, earliest_end: float, latest_end: float) -> float | None:
        """When the next timer is due, if it belongs to this action.

        After a click that takes 100 ms, a debounce of 300 ms does, and a refresh in 30 seconds does not.
        """
        if self.next_timer is None:
            return None
        is_reacting = self.next_reaction is not None and self.next_reaction <= latest_end
        return self.next_timer if is_reacting or self.next_timer <= earliest_end else None


class VirtualSettler:
    """Runs a frozen clock from timer to timer. Time stands still while any request is under way."""

    def __init__(self, window: Window, clock: Clock, upstream: Upstream) -> None:
        self._window = window
        self._clock = clock
        self._upstream = upstream
        self._deadline = 0.0
        self._drawn_world = ""

    async def settle(self, least_ms: float = 0, picture: bool = False) -> Picture:
        """Let at least this much time pass. Returns the last frame's picture, if one was asked for."""
        clock, window = self._clock, self._window
        earliest_end = clock.now + least_ms
        latest_end = clock.now + max(least_ms, REACTION_LIMIT_MS)
        self._deadline = time.monotonic() + REAL_LIMIT_SECONDS
        timers_are_due = False
        timer_rounds = 0
        frames_drawn = 0
        last_picture: Picture = b""
        progress_when_drawn = None
        early_report: _Report | None = None
        while not window.tab.dialog:
            try:
                report, early_report = early_report, None
                if report is None:
                    await finished(last_picture)
                    await self._wait_for_network()
                    report = await self._poll(run_timers=timers_are_due)
                    timers_are_due = False
                is_late = time.monotonic() > self._deadline
                if (report.is_stale or self._is_network_busy()) and not is_late:
                    continue
                due = report.timer_to_run(earliest_end, latest_end)
                if due is not None and not is_late:
                    timer_rounds += 1
                    if timer_rounds > ROUND_LIMIT:  # timers that keep asking for "now" would hold the clock for ever
                        clock.now += FRAME_MS
                    clock.now = max(clock.now, due)
                    timers_are_due = True
                    continue
                if report.next_reaction is not None:
                    await self._tell_pages("giveUp()")
                if is_late and (last_picture if picture else frames_drawn):
                    log.debug("The page had not settled after %d seconds", REAL_LIMIT_SECONDS)
                    break
                is_still = report.progress == progress_when_drawn or frames_drawn >= RESTLESS_FRAMES
                if is_still and (last_picture or not picture):
                    break
                clock.now = max(clock.now, earliest_end)
                frames_drawn += 1
                progress_when_drawn = report.progress
                await finished(last_picture)
                last_picture, early_report = await self._draw(picture)
            except DialogOpened:
                continue
            except DevToolsError:  # the page navigated under the call
                await window.next_change(0.005)
                if time.monotonic() > self._deadline:
                    break
        window.announce_time()
        return last_picture

    async def _draw(self, picture: bool) -> tuple[Picture, _Report | None]:
        """Draws a frame. Its picture may be unfinished, and then comes with a report made after the frame's layout."""
        tab = self._window.tab
        if not tab.browser.frame_control:
            return await tab.draw(picture), None
        if not picture:
            await tab.draw()
            if self._drawn_world != tab.main.page_world:
                self._drawn_world = tab.main.page_world
                await self._draw_until_the_page_takes_part(tab)
            return b"", None
        if self._drawn_world != tab.main.page_world and time.monotonic() < self._deadline:
            # A document's first frame sets off its lazy pictures and observers, so it is seldom the last.
            self._drawn_world = tab.main.page_world
            await tab.lay_out()
            return b"", None
        drawing = spawn(self._take_picture(tab))
        try:
            return drawing, await self._poll_after_layout(tab, drawing)
        except DevToolsError:
            return drawing, None

    async def _draw_until_the_page_takes_part(self, tab: Tab) -> None:
        """Chromium drops clicks and keys until a new page has drawn a frame, and reports them as handled.

        On a busy machine the page may not be ready for the first frames that we ask for.
        """
        deadline = time.monotonic() + FIRST_FRAME_SECONDS
        while not await tab.ask(tab.main, "hasHadFrame") and time.monotonic() < deadline:
            await self._window.next_change(REQUEST_POLL_SECONDS)
            await tab.draw()

    async def _take_picture(self, tab: Tab) -> bytes:
        """The first frames after a navigation may have none."""
        picture = b""
        with suppress(DevToolsError, BrowserLost):  # the next call finds that out too
            while not (picture := await tab.draw(picture=True)) and time.monotonic() < self._deadline:
                await self._window.next_change(REQUEST_POLL_SECONDS)
        return picture

    async def _poll_after_layout(self, tab: Tab, drawing: asyncio.Task[bytes]) -> _Report | None:
        """The page's thread is done with a frame long before the picture is, and is then free to be asked and read.

        None, if the page has to be asked once the picture has come.
        """
        if self._window.started_workers:
            return None
        world, events = tab.main.page_world, self._window.requests.events
        asking = tab.start_evaluating(world, f"globalThis.__wobrecClock?.pollAfterLayout({self._clock.now})")
        either: list[asyncio.Future[Any]] = [asking, drawing]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not asking.done() or not (answer := value_of(asking.result())):
            return None
        return self._report(await self._tell_pages(f"poll({self._clock.now})", answered={world: answer}), events)

    async def _wait_for_network(self) -> None:
        window = self._window
        while self._is_network_busy() and time.monotonic() < self._deadline and not window.tab.dialog:
            before = time.monotonic()
            # A large page is silent while it is parsed, and a frame of its first half would be wasted.
            long_silence = PARSING_POLL_SECONDS if window.tab.is_parsing else LOADING_POLL_SECONDS
            await window.next_change(long_silence if window.tab.loading else REQUEST_POLL_SECONDS)
            heard_nothing = time.monotonic() - before >= long_silence
            if window.tab.loading and heard_nothing and not window.requests.by_id:
                await window.tab.draw()  # a view transition holds its navigation until a frame is drawn

    def _is_network_busy(self) -> bool:
        """Whether a request, a socket message, a worker or a tab is still on its way."""
        window, requests, upstream = self._window, self._window.requests, self._upstream
        now = time.monotonic()
        silence = now - max(requests.changed, upstream.changed)
        if silence > LOST_SECONDS:
            self._forget_lost()
        if any(self._expects_more(request, silence) for request in requests.by_id.values()):
            return True
        if requests.opening_sockets:
            return True
        if requests.messages_sent != upstream.messages_received or requests.messages_received != upstream.messages_sent:
            return True
        if window.workers != window.started_workers and silence < LOST_SECONDS:
            return True
        if any(now - since < LOST_SECONDS for since in window.opening_tabs):
            return True
        if not all(tab.ready.is_set() for tab in window.tabs):
            return True
        # What is still pending is held on purpose, and a page that needs it would never finish loading.
        is_stalled = any(request.type in BLOCKING_TYPES for request in requests.by_id.values())
        return not is_stalled and any(tab.loading and not tab.dialog for tab in window.tabs)

    def _forget_lost(self) -> None:
        """Stop waiting for whatever the server is not holding."""
        requests, upstream = self._window.requests, self._upstream
        requests.by_id = {key: each for key, each in requests.by_id.items() if each.url in upstream.held}
        requests.opening_sockets.clear()
        requests.messages_sent = upstream.messages_received
        requests.messages_received = upstream.messages_sent

    def _expects_more(self, request: Pending, silence: float) -> bool:
        """Of a request that the server holds open, only what has been sent so far is waited for."""
        sent = self._upstream.held.get(request.url)
        if sent is None:
            return True
        if sent < 0:
            return False
        is_behind = not request.answered or request.received < sent
        return is_behind and silence < BUFFERED_SECONDS

    async def _poll(self, run_timers: bool) -> _Report:
        window = self._window
        if window.started_workers:
            call = window.browser.connection.call
            turns = [
                call("Runtime.evaluate", each, expression=WORKER_TURN, awaitPromise=True)
                for each in window.started_workers
            ]
            await asyncio.wait(turns, timeout=LOST_SECONDS)
        events = window.requests.events
        poll = f"poll({self._clock.now}, {str(run_timers).lower()})"
        return self._report(await self._tell_pages(poll, in_turn=run_timers), events)

    def _report(self, answers: Mapping[str, str | None], events_before: int) -> _Report:
        window = self._window
        reports = [orjson.loads(answer) for answer in answers.values() if answer]
        timers = [report["timer"] for report in reports if report["timer"] is not None]
        reactions = [report["reaction"] for report in reports if report["reaction"] is not None]
        activity = [report["activity"] for report in reports]
        return _Report(
            next_timer=min(timers, default=None),
            next_reaction=min(reactions, default=None),
            progress=(window.tab.session, window.requests.events, *answers, *activity),
            is_stale=window.requests.events != events_before,
        )

    async def _tell_pages(
        self, call: str, in_turn: bool = False, answered: Mapping[str, str] | None = None
    ) -> dict[str, str | None]:
        """Each frame's answer, by its world. Those that have `answered` already are not asked again.

        Timers must run `in_turn`, or one frame's would interleave with another's by chance.
        """
        expression = f"globalThis.__wobrecClock?.{call}"
        worlds = {frame.page_world: tab for tab in self._window.tabs if not tab.dialog for frame in tab.live_frames()}
        if in_turn:
            return {world: await tab.evaluate(world, expression) for world, tab in worlds.items()}
        known = answered or {}
        asked = {world: tab.start_evaluating(world, expression) for world, tab in worlds.items() if world not in known}
        return {world: known[world] if world in known else value_of(await asked[world]) for world in worlds}


class LiveSettler:
    """For a page on a real clock, where quiet is the only sign of being done.

    It is done after `quiet` seconds with no change, and no request that is worth waiting for. The page's code, and data
    that a step asked for, get the window's whole limit. Any other request gets `patience` seconds.
    """

    def __init__(self, window: Window, patience: float = 2.0, quiet: float = 0.06) -> None:
        self._window = window
        self._brief = patience
        self._quiet = quiet
        requests = window.requests
        self._patience = requests.patience if isinstance(requests, TimedRequests) else Patience()

    @property
    def longest(self) -> float:
        """The most seconds that settling takes."""
        return SLOW_ANSWERS_IN_A_ROW * self._patience.limit

    async def settle(self, least_ms: float = 0, picture: bool = False) -> bytes:
        window = self._window
        quiet = max(self._quiet, least_ms / 1000, self._patience.least_quiet)
        began = last_change = last_busy = time.monotonic()
        seen = None
        while window.tabs and not window.tab.dialog:
            now = time.monotonic()
            awaited = self._awaited(began)
            if now - began > self.longest:
                for request in awaited:
                    self._patience.give_up_on(request)
                break
            if awaited or self._is_loading(now - began):
                last_change = last_busy = now
            else:
                with suppress(DevToolsError, TimeoutError):
                    changes = await asyncio.wait_for(window.tab.ask(window.tab.main, "changes"), self._brief)
                    if changes != seen:
                        seen = changes
                        last_change = time.monotonic()  # a busy page answers late, and has only then gone on
                is_quiet = now - max(last_change, window.requests.changed) >= quiet
                if (is_quiet or now - last_busy > quiet + RESTLESS_SECONDS) and not self._awaited(began):
                    break
            await asyncio.sleep(LIVE_POLL_SECONDS)
        if picture:
            with suppress(DevToolsError):
                return await window.tab.draw(picture=True)
        return b""

    def _awaited(self, since: float) -> list[Pending]:
        pages = {tab.main.id for tab in self._window.tabs}
        return [
            request
            for request in self._window.requests.by_id.values()
            if self._patience.awaits(request, since, self._brief, request.type == "Document" and request.frame in pages)
        ]

    def _is_loading(self, waited: float) -> bool:
        """Whether a page is still being parsed, or its scripts run. One that lacks a file would never finish."""
        window = self._window
        is_stalled = any(request.type in (*CODE_TYPES, "Image") for request in window.requests.by_id.values())
        is_loading = any(tab.loading or not tab.ready.is_set() for tab in window.tabs)
        silence = time.monotonic() - window.requests.changed
        return is_loading and not is_stalled and min(waited, silence) < self._brief + 1
