"""Waiting until a page has finished reacting."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

import orjson

from recorder.browser.devtools import DevToolsError
from recorder.browser.pending_requests import Pending
from recorder.browser.tab import DialogOpened
from recorder.browser.window import Clock, Window

REACTION_LIMIT_MS = 3000  # of virtual time, for pages that animate or poll for ever
RESTLESS_FRAMES = 12  # for pages that change with every frame drawn
ROUND_LIMIT = 400
REAL_LIMIT_SECONDS = 20
LOST_SECONDS = 2.0  # the server has answered, and Chromium has not said so: it never will
BUFFERED_SECONDS = 0.25  # Chromium may hold back the start of a stream while it guesses the type
GLANCE_SECONDS = 0.05
WORKER_TURN = "new Promise((resolve) => setTimeout(resolve))"


class Upstream(Protocol):
    """What the replay server knows and the browser cannot: which requests it is keeping open on purpose."""

    held: dict[str, int]  # URL to the body bytes sent so far; -1 before the headers
    messages_sent: int
    messages_received: int
    changed: float


@dataclass(frozen=True)
class _Report:
    next_timer: float | None
    next_reaction: float | None
    progress: tuple[object, ...]


class VirtualSettler:
    """Runs a frozen clock from timer to timer. Time stands still while any request is under way."""

    def __init__(self, window: Window, clock: Clock, upstream: Upstream) -> None:
        self._window = window
        self._clock = clock
        self._upstream = upstream
        self._deadline = 0.0

    async def settle(self, least_ms: float = 0, picture: bool = False) -> bytes:
        """Let at least this much time pass. Returns the last frame's picture, if one was asked for."""
        clock, window = self._clock, self._window
        floor, ceiling = clock.now + least_ms, clock.now + max(least_ms, REACTION_LIMIT_MS)
        self._deadline = time.monotonic() + REAL_LIMIT_SECONDS
        fire, frame, frames, rounds, drawn = False, b"", 0, 0, None
        while not window.tab.dialog:
            try:
                await self._network()
                report = await self._poll(fire)
                fire, late = False, time.monotonic() > self._deadline
                if self._waiting() and not late:
                    continue
                reacting = report.next_reaction is not None and report.next_reaction <= ceiling
                if report.next_timer is not None and (reacting or report.next_timer <= floor) and not late:
                    rounds += 1  # timers that keep asking for "now" would otherwise hold the clock for ever
                    clock.now, fire = max(clock.now + 16 * (rounds > ROUND_LIMIT), report.next_timer), True
                    continue
                if report.next_reaction is not None:
                    await self._tell_pages("giveUp()")
                if frames and (
                    late or ((frame or not picture) and (report.progress == drawn or frames >= RESTLESS_FRAMES))
                ):
                    break
                fire, clock.now = clock.now < floor, max(clock.now, floor)
                frames, drawn = frames + 1, report.progress
                frame = await window.tab.draw(picture)
            except DialogOpened:
                continue
            except DevToolsError:  # the page navigated under the call
                await window.next_change(0.005)
                if time.monotonic() > self._deadline:
                    break
        window.announce_time()
        return frame

    async def _network(self) -> None:
        window = self._window
        while self._waiting() and time.monotonic() < self._deadline and not window.tab.dialog:
            before = time.monotonic()
            await window.next_change(GLANCE_SECONDS if window.tab.loading else GLANCE_SECONDS / 25)
            if window.tab.loading and time.monotonic() - before >= GLANCE_SECONDS and not window.traffic.pending:
                await window.tab.draw()  # a view transition holds its navigation until a frame is drawn

    def _waiting(self) -> bool:
        window, upstream, traffic, now = self._window, self._upstream, self._window.traffic, time.monotonic()
        silence = now - max(traffic.changed, upstream.changed)
        if silence > LOST_SECONDS:
            traffic.pending = {key: each for key, each in traffic.pending.items() if each.url in upstream.held}
            traffic.opening_sockets.clear()
            traffic.messages_sent, traffic.messages_received = upstream.messages_received, upstream.messages_sent
        if any(self._expects_more(request, silence) for request in traffic.pending.values()):
            return True
        if traffic.opening_sockets or (traffic.messages_sent, traffic.messages_received) != (
            upstream.messages_received,
            upstream.messages_sent,
        ):
            return True
        if window.workers != window.started_workers and silence < LOST_SECONDS:
            return True
        if any(now - since < LOST_SECONDS for since in window.opening_tabs):
            return True
        stalled = any(request.type in ("Document", "Script", "Image") for request in traffic.pending.values())
        return any(not tab.ready.is_set() or (tab.loading and not stalled and not tab.dialog) for tab in window.tabs)

    def _expects_more(self, request: Pending, silence: float) -> bool:
        sent = self._upstream.held.get(request.url)
        if sent is None:
            return True
        return sent >= 0 and (not request.answered or request.received < sent) and silence < BUFFERED_SECONDS

    async def _poll(self, fire: bool) -> _Report:
        window = self._window
        if window.started_workers:
            call = window.browser.connection.call
            turns = [
                call("Runtime.evaluate", each, expression=WORKER_TURN, awaitPromise=True)
                for each in window.started_workers
            ]
            await asyncio.wait(turns, timeout=LOST_SECONDS)
        answers = await self._tell_pages(f"poll({self._clock.now if fire else 'null'})", fire)
        reports = [orjson.loads(answer) for answer in answers.values() if answer]
        return _Report(
            min((report[0] for report in reports if report[0] is not None), default=None),
            min((report[1] for report in reports if report[1] is not None), default=None),
            (window.tab.session, window.traffic.events, *answers, *(report[2] for report in reports)),
        )

    async def _tell_pages(self, call: str, in_turn: bool = False) -> dict[str, str | None]:
        """Timers must run `in_turn`, or one frame's would interleave with another's by chance."""
        expression = f"globalThis.__wobrecClock?.{call}"
        worlds = {frame.page_world: tab for tab in self._window.tabs if not tab.dialog for frame in tab.live_frames()}
        if in_turn or len(worlds) == 1:
            return {world: await tab.evaluate(world, expression) for world, tab in worlds.items()}
        answers = await asyncio.gather(*(tab.evaluate(world, expression) for world, tab in worlds.items()))
        return dict(zip(worlds, answers, strict=True))


class LiveSettler:
    """For a page on a real clock, where quiet is the only sign of being done."""

    def __init__(self, window: Window, patience: float = 2.0, quiet: float = 0.06) -> None:
        self._window = window
        self._patience = patience
        self._quiet = quiet
        self._long_polls: set[str] = set()

    async def settle(self, least_ms: float = 0, picture: bool = False) -> bytes:
        window, began = self._window, time.monotonic()
        quiet = max(self._quiet, least_ms / 1000)
        seen, since, idle_since = None, began, began
        while window.tabs and not window.tab.dialog and time.monotonic() - began < self._patience + 1:
            now = time.monotonic()
            if self._waiting():
                since = idle_since = now
            else:
                with suppress(DevToolsError, TimeoutError):
                    changes = await asyncio.wait_for(window.tab.ask(window.tab.main, "changes"), self._patience)
                    if changes != seen:
                        seen, since = changes, now
                # A page that never stops changing gets a few quiet periods' grace, and no more.
                if now - max(since, window.traffic.changed) >= quiet or now - idle_since > quiet + 0.6:
                    break
            await asyncio.sleep(0.015)
        with suppress(DevToolsError):
            return await window.tab.draw(True) if picture else b""
        return b""

    def _waiting(self) -> bool:
        now, waiting = time.monotonic(), False
        for request in self._window.traffic.pending.values():
            endpoint = request.url.partition("?")[0]
            if request.answered:
                waiting |= now - request.changed < 2 * self._quiet
            elif now - request.changed > self._patience and request.type != "Document":
                self._long_polls.add(endpoint)
            else:
                waiting |= endpoint not in self._long_polls
        return waiting or any(tab.loading or not tab.ready.is_set() for tab in self._window.tabs)
