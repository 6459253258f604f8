"""Keeping a visit's demonstration: its events and steps, and what the page showed before each step."""

import asyncio
import logging
import math
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

import orjson

from recorder.browser.devtools import BrowserLost, DevToolsError, Json, loads
from recorder.browser.locate import frame_path, on_screen
from recorder.browser.observe import read_dom
from recorder.browser.tab import Tab
from recorder.browser.uploads import choosing_input
from recorder.browser.window import Window
from recorder.demonstration.steps import StepReader
from recorder.loop import spawn
from storage.records.demonstration import PointerEvent, Step, StepKind
from storage.records.http import Exchange
from storage.records.recording import Visit
from storage.workspace import Workspace

log = logging.getLogger(__name__)

SNAPSHOT_SECONDS = 5
SNAPSHOT_TRIES = 3
SNAPSHOTS_KEPT = 4
EVALUATIONS_CONSIDERED = 100
# The page's clock, ours and the proxy's hear of one thing at slightly different times.
REPORT_LAG_SECONDS = 0.02
SNAPSHOT_LAG_SECONDS = 0.01
NAVIGATION_LAG_SECONDS = 0.005
WATCH_PAUSE_SECONDS = 0.2
CAUSED_SECONDS = 0.5  # history moves this soon after a click are the page's own
NAVIGATING_STEPS = ("load", "reload", "back", "forward", "new_tab")
SCRIPTED_STEPS = ("change", "upload", "text_input")  # `act.js` may perform these with untrusted events


@dataclass(frozen=True)
class Snapshot:
    """What the page showed at one moment. `version` differs once the page has changed."""

    at: float
    version: str
    screenshot: bytes
    dom: bytes
    url: str


class Watcher:
    """Records a window's steps as they happen. After `close`, `last` is a step that holds the final page.

    Pages make untrusted events of their own, so one counts only after `expect_scripted` has announced it.
    """

    def __init__(self, window: Window, workspace: Workspace, visit: Visit) -> None:
        self.reader = StepReader()
        self.last: Step | None = None
        self._window = window
        self._workspace = workspace
        self._visit = visit
        self._snapshots: deque[Snapshot] = deque(maxlen=SNAPSHOTS_KEPT)
        self._stored: list[Step] = []
        self._requested: set[str] = set()  # frames whose page has itself asked to navigate
        self._scripted_until = 0.0
        self._evaluations: list[float] = []
        self._attributed: dict[float, int | None] = {}  # each request's step, by the time at which it started
        self._commanded = False
        self._stopped_at = math.inf
        self._tab: Tab | None = None
        self._frame_origins: dict[str, tuple[float, float]] = {}  # on the screen, at the last snapshot
        self._history: dict[Tab, Json] = {}
        window.watchers.append(self._on_event)
        window.on_scroll = self._on_scroll

    def attribute(self, exchange: Exchange) -> Exchange:
        """Tie an exchange to the step that it followed. Called from the proxy's thread."""
        if exchange.started > self._stopped_at:
            return exchange
        tied = self._tied(exchange)
        self._attributed[exchange.started] = tied.step
        return tied

    def _tied(self, exchange: Exchange) -> Exchange:
        moment, steps = exchange.started, list(self.reader.steps)
        step = _step_before(moment, steps)
        since = steps[step].at if step is not None else 0
        follows_evaluation = any(since < at <= moment for at in self._evaluations[-EVALUATIONS_CONSIDERED:])
        return replace(exchange, step=step, scripted=follows_evaluation)

    def _correct_attributions(self) -> None:
        """On a busy machine a request can be answered and stored before the page's report of its step arrives."""
        attributed = self._attributed.copy()  # the proxy's thread may be adding to it
        wrong = {moment for moment, step in attributed.items() if step != _step_before(moment, self.reader.steps)}
        if wrong:
            log.debug("Tying %d requests to steps that were reported late", len(wrong))
            self._workspace.revise_exchanges(
                self._visit, lambda each: self._tied(each) if each.started in wrong else each
            )

    def note_evaluation(self) -> None:
        """A script is running code in the page, so the next requests may be no step's doing."""
        self._evaluations.append(time.time())

    @contextmanager
    def expecting(self, step: Step) -> Iterator[None]:
        """Perform a step inside this, so that what it causes is recorded as a step and not taken for the page's."""
        if step.kind in NAVIGATING_STEPS:
            self.expect_navigation()
        self.expect_scripted(step.kind in SCRIPTED_STEPS)
        try:
            yield
        finally:
            self.expect_scripted(False)

    def expect_scripted(self, expected: bool) -> None:
        # The page's report can arrive after the call that caused it has returned, so times are compared.
        self._scripted_until = math.inf if expected else min(self._scripted_until, time.time() + REPORT_LAG_SECONDS)

    def expect_navigation(self) -> None:
        """The next navigation is a step, even if it comes just after a click."""
        self._commanded = True

    @property
    def latest(self) -> Snapshot | None:
        return self._snapshots[-1] if self._snapshots else None

    async def snapshot(self, afresh: bool = False) -> None:
        """Observe the page if it has changed. A picture and a DOM are kept as a pair only once they agree."""
        with suppress(DevToolsError, BrowserLost, TimeoutError):
            async with asyncio.timeout(SNAPSHOT_SECONDS):
                tab = self._window.tab
                for attempt in range(1, SNAPSHOT_TRIES + 1):
                    version = await self._version(tab)
                    if self.latest and self.latest.version == version and not afresh:
                        return
                    picture, view = await asyncio.gather(tab.draw(picture=True), read_dom(self._window, True))
                    if attempt == SNAPSHOT_TRIES or await self._version(tab) == version:
                        dom = orjson.dumps(view.dom)
                        self._snapshots.append(Snapshot(time.time(), version, picture, dom, view.url))
                        await self._place_frames(tab)
                        return

    async def keep_watching(self) -> None:
        """A person gives no warning before acting, so there must always be a recent snapshot."""
        while True:
            await self.snapshot()
            await asyncio.sleep(WATCH_PAUSE_SECONDS)

    async def close(self) -> None:
        """Stop, after a look at the last page."""
        if self._on_event in self._window.watchers:
            await self.snapshot()
            self.stop()
            if seen := self.latest:
                put = self._workspace.blobs.put
                self.last = Step("noop", at=seen.at, url=seen.url, screenshot=put(seen.screenshot), dom=put(seen.dom))

    def stop(self) -> None:
        if self._on_event in self._window.watchers:
            self._window.watchers.remove(self._on_event)
            self._stopped_at = time.time()
            self.reader.finish()
            self._store()
            self._correct_attributions()

    async def _version(self, tab: Tab) -> str:
        return str([await tab.ask(frame, "changes") for frame in tab.live_frames()])

    async def _place_frames(self, tab: Tab) -> None:
        """A frame reports the pointer from its own corner, and cannot tell where that is if its parent is foreign."""
        frames = [each for each in tab.live_frames() if each.parent]
        origins = await asyncio.gather(*(on_screen(tab, each, 0, 0) for each in frames))
        self._frame_origins = {frame.id: origin for frame, origin in zip(frames, origins, strict=True)}

    def _on_event(self, tab: Tab, method: str, params: Json) -> None:
        if method == "Runtime.bindingCalled":
            self._on_report(tab, params["executionContextId"], loads(params["payload"]))
        elif method == "Page.frameRequestedNavigation" and params["disposition"] == "currentTab":
            self._requested.add(params["frameId"])
        elif method == "Page.frameStartedNavigating" and params["frameId"] == tab.main.id:
            self._on_navigation(tab, params)
        elif method in ("Page.frameStoppedLoading", "Page.navigatedWithinDocument"):
            spawn(self._note_history(tab))
        elif method == "Page.fileChooserOpened":
            spawn(self._watch_file_input(tab))
        elif method == "Page.javascriptDialogClosed":
            self._add(tab, "dialog", "accept" if params["result"] else "dismiss", params["userInput"])

    def _on_report(self, tab: Tab, world: int, report: Json) -> None:
        if report["type"] == "scripted_click" or report.get("scripted"):
            if report["at"] > self._scripted_until:
                return
            self._scripted_until = 0
        frame = next((frame for frame in tab.frames.values() if frame.own_world_id == world), tab.main)
        if "x" in report:
            left, top = self._frame_origins.get(frame.id, (0, 0))
            report = report | {"x": report["x"] + left, "y": report["y"] + top}
        if report["type"] in ("down", "keydown", "input", "change"):
            self._turn_to(tab, report["at"])
        self.reader.read(report | {"url": tab.main.url, "tab": self._place(tab), "frames": frame_path(tab, frame)})
        if report["type"] != "move":
            self._store()

    def _on_scroll(self, wheel: PointerEvent) -> None:
        """Record a step's scroll as the turn of the wheel that would repeat it."""
        if self._on_event in self._window.watchers:
            tab = self._window.tab
            turn = {"x": wheel.x, "y": wheel.y, "buttons": 0, "dx": wheel.wheel_x, "dy": wheel.wheel_y}
            self._on_report(tab, tab.main.own_world_id, {"type": "wheel", "at": time.time(), **turn})

    async def _watch_file_input(self, tab: Tab) -> None:
        with suppress(DevToolsError, BrowserLost):
            await choosing_input(tab)

    def _on_navigation(self, tab: Tab, params: Json) -> None:
        """Record a navigation as a step, unless the page or the last click caused it."""
        by_page = tab.main.id in self._requested
        commanded = self._commanded
        self._requested.discard(tab.main.id)
        self._commanded = False
        kind, url = params["navigationType"], params["url"]
        steps = self.reader.steps
        caused = bool(steps) and steps[-1].kind == "click" and time.time() - steps[-1].at < CAUSED_SECONDS
        if not url.startswith("http"):
            return
        if not commanded and (by_page or caused):
            log.debug("A navigation is no step, because %s caused it", "the page" if by_page else "a click")
            return
        if kind.startswith("history"):
            history = self._history.get(tab, {"entries": [], "currentIndex": 0})
            behind = [entry["url"] for entry in history["entries"][: history["currentIndex"]]]
            self._add(tab, "back" if url in behind[-1:] or not history["entries"] else "forward")
        elif kind.startswith("reload"):
            self._add(tab, "reload")
        elif tab is not self._tab and self._tab and tab.main.url in ("", "about:blank"):
            self._tab = tab
            self._add(tab, "new_tab", url)
        else:
            self._add(tab, "load", url)

    async def _note_history(self, tab: Tab) -> None:
        with suppress(DevToolsError, BrowserLost):
            self._history[tab] = await tab.call("Page.getNavigationHistory")

    def _place(self, tab: Tab) -> int:
        return self._window.tabs.index(tab) if tab in self._window.tabs else 0

    def _turn_to(self, tab: Tab, at: float) -> None:
        """Input in another tab than the last means that there was a switch of tabs."""
        if self._tab not in (None, tab):
            self.reader.add(Step("switch_tab", at=at, url=tab.main.url, tab=self._place(tab)))
            self._window.switch_to(tab)
        self._tab = tab

    def _add(self, tab: Tab, kind: StepKind, value: str = "", label: str = "") -> None:
        at = time.time() - NAVIGATION_LAG_SECONDS  # the request may have reached the proxy before this news reached us
        self._turn_to(tab, at)
        self.reader.add(Step(kind, value=value, label=label, at=at, url=tab.main.url, tab=self._place(tab)))
        self._store()

    def _store(self) -> None:
        """Write the steps that are new or changed, each with the last snapshot before it, and the new events."""
        steps, workspace = self.reader.steps, self._workspace
        for place, step in enumerate(steps):
            if place < len(self._stored) and self._stored[place] is step:
                continue
            latest = step.at + SNAPSHOT_LAG_SECONDS
            before = next((each for each in reversed(self._snapshots) if each.at <= latest), None)
            if step.dom is None and before:
                pictured = workspace.blobs.put(before.screenshot)
                step = steps[place] = replace(step, screenshot=pictured, dom=workspace.blobs.put(before.dom))
            workspace.put_step(self._visit, place, step, len(steps))
        self._stored = list(steps)
        events, self.reader.events = self.reader.events, []
        if events:
            workspace.add_events(self._visit, events)


def _step_before(moment: float, steps: Sequence[Step]) -> int | None:
    return next((place for place in reversed(range(len(steps))) if steps[place].at <= moment), None)
