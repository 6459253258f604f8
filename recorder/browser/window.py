"""One isolated browser context behind its own proxy, set to a visit's starting conditions."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial

from recorder.browser import tab_setup
from recorder.browser.devtools import BrowserExited, BrowserLost, DevToolsError, Json, TargetClosed
from recorder.browser.downloads import Download, Downloads
from recorder.browser.launch import Browser
from recorder.browser.page_scripts import invocation, source
from recorder.browser.pending_requests import PendingRequests
from recorder.browser.stored_state import restore_state
from recorder.browser.tab import Frame, Tab
from recorder.loop import spawn
from storage.records.demonstration import PointerEvent, Upload
from storage.records.recording import Conditions

log = logging.getLogger(__name__)

TAB_LIMIT = 20
TITLE_BAR_HEIGHT = 140  # with the tabs and the address bar
CLOSE_SECONDS = 5


@dataclass
class Clock:
    """A replayed page's time, in milliseconds since 1970. Unless `frozen`, it runs on from there by itself."""

    now: float
    seed: int
    frozen: bool
    documents: int = 0


class Window:
    """`watchers` see every tab's DevTools events. With `watched`, pages also report their input to them.

    A `streamed` window is a stranger's: it saves no downloads, and opens none of Chromium's own pickers.
    """

    def __init__(
        self,
        browser: Browser,
        conditions: Conditions,
        clock: Clock | None,
        watched: bool = False,
        streamed: bool = False,
    ) -> None:
        self.browser = browser
        self.conditions = conditions
        self.clock = clock
        self.context = ""
        self.tabs: list[Tab] = []
        self.workers: set[str] = set()
        self.started_workers: set[str] = set()  # those whose clock has been set
        self.requests = PendingRequests()
        self.watchers: list[Callable[[Tab, str, Json], None]] = []
        # Told True before the browser goes back or forward, and False once any page has arrived.
        self.on_history_move: Callable[[bool], None] = lambda _is_moving: None
        self.on_request: Callable[[Json], None] = lambda _announced: None
        # Told of each scroll that a step makes, for which the page gets no wheel event.
        self.on_scroll: Callable[[PointerEvent], None] = lambda _wheel: None
        self.opening_tabs: list[float] = []  # when a page asked for each tab that has not appeared yet
        self.downloads = Downloads()
        self.files: Sequence[Upload] = ()  # what its file chooser offers
        self.nestings: set[tuple[str, ...]] = set()  # of every document that it has shown
        self.next_uid = 1
        self.tabs_opened = 0
        self.has_had_workers = False
        self._watched = watched
        self._streamed = streamed
        self._active: Tab | None = None
        self._changed = asyncio.Event()
        self._real_start = time.time() * 1000

    @property
    def tab(self) -> Tab:
        """The tab in front."""
        if not self.tabs:
            raise BrowserLost("The last tab was closed.")
        return self._active if self._active in self.tabs else self.tabs[-1]

    @property
    def origins(self) -> set[str]:
        """Those that may have stored something: the ones shown, and the ones that the visit began with."""
        return {nesting[-1] for nesting in self.nestings} | {each["origin"] for each in self.conditions.origins}

    def switch_to(self, tab: Tab) -> None:
        self._active = tab
        tab.call("Page.bringToFront")

    async def next_change(self, seconds: float) -> None:
        """Wait until the browser reports anything, but no longer than this."""
        if self.browser.connection.closed.is_set():
            raise BrowserExited()
        self._changed.clear()
        timer = asyncio.get_running_loop().call_later(seconds, self._changed.set)
        await self._changed.wait()
        timer.cancel()

    async def until_closed(self) -> None:
        with suppress(BrowserLost):
            while self.tabs:
                await self.next_change(0.5)

    async def open(self, proxy_port: int) -> None:
        """Make the browser context and its first tab."""
        call = self.browser.connection.call
        # Chromium skips the proxy for loopback unless told otherwise.
        proxy = {"proxyServer": f"http://127.0.0.1:{proxy_port}", "proxyBypassList": "<-loopback>"}
        self.context = (await call("Target.createBrowserContext", disposeOnDetach=True, **proxy))["browserContextId"]
        self.browser.windows[self.context] = partial(self._on_target, "")
        call(
            "Browser.setDownloadBehavior",
            behavior="deny" if self._streamed else "allowAndName",
            browserContextId=self.context,
            downloadPath=str(self.browser.profile / "downloads"),
            eventsEnabled=True,
        )
        await restore_state(await self.new_tab(), self.context, self.conditions)

    async def close(self) -> None:
        connection = self.browser.connection
        self.browser.windows.pop(self.context, None)
        for session in (*(tab.session for tab in self.tabs), *self.workers):
            self._detach(session)
        with suppress(DevToolsError, BrowserLost, TimeoutError):
            await asyncio.wait_for(
                connection.call("Target.disposeBrowserContext", browserContextId=self.context), CLOSE_SECONDS
            )

    async def new_tab(self) -> Tab:
        options: Json = {"enableBeginFrameControl": True} if self.browser.frame_control else {}
        if not self.tabs or self.browser.frame_control:
            height = self.conditions.height + (0 if self.browser.headless else TITLE_BAR_HEIGHT)
            options |= {"newWindow": True, "width": self.conditions.width, "height": height}
        created = await self.browser.connection.call(
            "Target.createTarget", url="about:blank", browserContextId=self.context, **options
        )
        while (tab := self._tab_of(created["targetId"])) is None:
            await self.next_change(0.05)
        await tab.ready.wait()
        return tab

    def _tab_of(self, target: str) -> Tab | None:
        return next((tab for tab in self.tabs if tab.target == target), None)

    def announce_time(self) -> None:
        """Documents that are made from now on start at the clock's present time."""
        for tab in self.tabs:
            self._announce_time(tab)

    def _announce_time(self, tab: Tab) -> None:
        if self.clock and not tab.crashed:
            script = invocation("__wobrecClock.born", self._clock_setting(self.clock))
            if script == tab.clock_source:
                return
            previous, tab.clock_source = tab.clock_script, script
            tab.clock_script = tab.call("Page.addScriptToEvaluateOnNewDocument", source=script)
            if previous:
                previous.add_done_callback(partial(_remove_script, tab))

    def _clock_setting(self, clock: Clock) -> Json:
        """What `clock.js` needs to start a new document's clock."""
        # A frozen clock tells documents apart by time, which unlike a count is the same on every run.
        document = 0 if clock.frozen else clock.documents
        offset = clock.now - self._real_start
        return {"now": clock.now, "offset": offset, "seed": clock.seed, "frozen": clock.frozen, "document": document}

    def _on_target(self, parent: str, method: str, params: Json) -> None:
        """Take in an event about targets, downloads or the network. `parent` is the session that it came from."""
        self._changed.set()
        if method == "Target.attachedToTarget":
            kind, session = params["targetInfo"]["type"], params["sessionId"]
            if kind == "page":
                self._attach_tab(Tab(self.browser, params["targetInfo"]["targetId"], session))
            elif kind == "worker" or (kind.endswith("_worker") and not parent):
                self._attach_worker(session)
            else:
                self.browser.connection.call("Runtime.runIfWaitingForDebugger", session)
        elif method == "Target.detachedFromTarget":
            self._detach(params["sessionId"])
        elif method == "Browser.downloadWillBegin":
            if tab := next((tab for tab in self.tabs if params["frameId"] in tab.frames), None):
                self.downloads.add(Download(params["suggestedFilename"], params["url"]))
                self._leave_if_blank(tab)
        elif method.startswith("Network."):
            self.requests.note(parent, method, params)
            if method == "Network.requestWillBeSent":
                self.on_request(params)

    def _leave_if_blank(self, tab: Tab) -> None:
        """A tab that was opened only for a download has nothing to show, so the one before it comes back."""
        if tab is self._active and tab.main.url in ("", "about:blank") and tab.opened_over in self.tabs:
            assert tab.opened_over
            log.debug("Leaving a new tab, because its address gave a file and no page")
            self.switch_to(tab.opened_over)

    def _detach(self, session: str) -> None:
        if session in self.workers or any(tab.session == session for tab in self.tabs):
            self.workers.discard(session)
            self.started_workers.discard(session)
            self.tabs = [tab for tab in self.tabs if tab.session != session]
            self.requests.forget(session=session)
            self.browser.connection.listeners.pop(session, None)
            self.browser.connection.abandon(session, TargetClosed("the tab was closed"))

    def _attach_worker(self, session: str) -> None:
        call = self.browser.connection.call
        self.workers.add(session)
        self.has_had_workers = True
        self.browser.connection.listeners[session] = partial(self._on_worker, session)
        call("Network.enable", session)
        if self.clock:
            # Evaluating before the worker has its script crashes the renderer, so it is caught at its first line.
            call("Debugger.enable", session)
            call("Debugger.setInstrumentationBreakpoint", session, instrumentation="beforeScriptExecution")
        call("Runtime.runIfWaitingForDebugger", session)

    def _on_worker(self, session: str, method: str, params: Json) -> None:
        if method == "Debugger.paused" and self.clock:
            call = self.browser.connection.call
            setting = self._clock_setting(self.clock)
            if self.clock.frozen:  # a worker's timers are real, so its clock runs on from the page's time
                setting |= {"frozen": False, "offset": self.clock.now - time.time() * 1000}
            call("Runtime.evaluate", session, expression=source("clock") + invocation("__wobrecClock.born", setting))
            call("Debugger.disable", session)
            self.started_workers.add(session)
        self._on_target(session, method, params)

    def _attach_tab(self, tab: Tab) -> None:
        del self.opening_tabs[:1]
        self.tabs_opened += 1
        if len(self.tabs) >= TAB_LIMIT:
            log.debug("Closing a new tab, because %d are open", TAB_LIMIT)
            tab.call("Runtime.runIfWaitingForDebugger")
            self.browser.connection.call("Target.closeTarget", targetId=tab.target)
            return
        self.tabs.append(tab)
        tab.opened_over = self._active
        self._active = tab
        self.browser.connection.listeners[tab.session] = partial(self._on_tab, tab)
        calls = [tab.call(method, **params) for method, params in self._preparation()]
        self._announce_time(tab)
        calls.append(tab.call("Runtime.runIfWaitingForDebugger"))

        async def prepared() -> None:
            await asyncio.gather(*calls, return_exceptions=True)
            tab.ready.set()
            self._changed.set()

        spawn(prepared())

    def _preparation(self) -> list[tab_setup.Call]:
        frozen = self.clock is not None and self.clock.frozen
        calls = [
            *tab_setup.event_calls(self._watched),
            *tab_setup.emulation_calls(self.conditions, self.browser.user_agent),
            *tab_setup.script_calls(watched=self._watched, own_widgets=frozen or self._streamed),
        ]
        if self.clock:
            calls.append(tab_setup.clock_call(frozen))
        else:  # on a live site, the cache would hide responses from the recording
            calls.append(tab_setup.Call("Network.setCacheDisabled", {"cacheDisabled": True}))
        return calls

    def _on_tab(self, tab: Tab, method: str, params: Json) -> None:
        if self.downloads.note(method, params):
            self._leave_if_blank(tab)
        if method.startswith(("Network.", "Target.")):
            self._on_target(tab.session, method, params)
            return
        self._changed.set()
        tab.note(method, params)
        if method == "Page.frameNavigated":
            self._navigated(tab, tab.frames[params["frame"]["id"]], params["frame"])
            if "parentId" not in params["frame"]:
                self.on_history_move(False)
        elif method == "Page.frameStartedNavigating" and params["navigationType"] == "historyDifferentDocument":
            self.on_history_move(True)
        elif method == "Page.frameDetached":
            self.requests.forget(frame=params["frameId"])
        elif method == "Page.windowOpen":
            self.opening_tabs.append(time.monotonic())
        for watcher in self.watchers:
            watcher(tab, method, params)

    def _navigated(self, tab: Tab, frame: Frame, described: Json) -> None:
        self.requests.forget(frame=frame.id, but_loader=described["loaderId"])
        if frame.origin:
            self.nestings.add(frame.nesting)
        if self.clock and not self.clock.frozen and frame is tab.main:
            self.clock.documents += 1
            self.announce_time()


def _remove_script(tab: Tab, added: asyncio.Future[Json]) -> None:
    if not added.cancelled() and not added.exception() and not tab.crashed:
        tab.call("Page.removeScriptToEvaluateOnNewDocument", identifier=added.result()["identifier"])


@asynccontextmanager
async def opened(window: Window, proxy_port: int) -> AsyncIterator[Window]:
    try:
        await window.open(proxy_port)
        yield window
    finally:
        await window.close()
