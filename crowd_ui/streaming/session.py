"""One assignment's browser, from the queue to the result. It outlives its sockets, so a reload resumes it."""

import asyncio
import logging
import time
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from crowd_ui.assignments import Assignment, Board, Json
from crowd_ui.campaigns import Campaign
from crowd_ui.kinds import KINDS
from crowd_ui.kinds.trying import Try
from crowd_ui.streaming.browser_pool import BrowserPool
from crowd_ui.streaming.controls import Controls, Message
from crowd_ui.streaming.gaps import met_a_gap
from crowd_ui.streaming.picking import Picker
from crowd_ui.streaming.screen import Screen
from crowd_ui.streaming.socket import WorkerSocket
from crowd_ui.streaming.worker_browser import WorkerBrowser, live_browser, offline_task_browser
from recorder.browser.devices import Impossible
from recorder.browser.devtools import DevToolsError
from recorder.loop import spawn
from replay_server.live.consent import ways_to_consent
from replay_server.requests.fields import parse
from storage.errors import WobrecError
from storage.records import codec
from storage.records.demonstration import Step
from task_builder.checks.base import Score

REST_SECONDS = 0.25
LEASE_CHECK_SECONDS = 5
ABSENT_SECONDS = 60
INBOX_LIMIT = 1000
STARTING = "Starting the browser…"
SALVAGED = "The browser had to close. That is not your fault, and what you did is kept."
log = logging.getLogger(__name__)


class Restart(WobrecError):
    """Raised when the worker asks to start again. It closes their browser, and discards its visit."""


class Ended(WobrecError):
    """Raised when the assignment has ended outside its session, as when its task was removed."""


class Session:
    """Runs the browser, and acts on its worker's messages one at a time. `Room` extends it to two workers."""

    can_restart = True

    def __init__(
        self, board: Board, browsers: BrowserPool, campaign: Campaign, assignment: Assignment, idle_seconds: float
    ) -> None:
        self.board = board
        self.campaign = campaign
        self.assignment = assignment
        self.sockets: dict[str, WorkerSocket] = {}  # by assignment id
        self.present_at = time.monotonic()
        self._browsers = browsers
        self._idle_seconds = idle_seconds
        self._inbox: asyncio.Queue[tuple[Assignment, Message]] = asyncio.Queue(INBOX_LIMIT)
        self._last_heard: dict[str, tuple[str, int]] = {}  # each assignment's page, and its last message's number
        self._status: Json = {"type": "status", "text": STARTING}
        self._screen: Screen | None = None
        self._picker = Picker()
        self._withheld_seen = 0
        self._withheld: set[str] = set()
        self._active_at = self._checked_at = time.monotonic()

    def holds(self, assignment: Assignment) -> bool:
        return assignment.id == self.assignment.id

    def join(self, socket: WorkerSocket) -> None:
        """Adds a socket, in place of any that its assignment had, and sends it what is on the screen."""
        if earlier := self.sockets.get(socket.assignment.id):
            earlier.tell({"type": "closed", "text": "This task is now open in another tab."})
            earlier.tell(None)
        self.sockets[socket.assignment.id] = socket
        socket.tell(self._status)
        if self._screen and self._screen.state:
            socket.tell(self._screen.state)
            socket.show(self._screen.frame)

    def part(self, socket: WorkerSocket) -> None:
        if self.sockets.get(socket.assignment.id) is socket:
            del self.sockets[socket.assignment.id]
            self.present_at = time.monotonic()

    async def hear(self, socket: WorkerSocket, message: Message) -> None:
        """Queues a message and acknowledges it. One that is sent again after a dropped connection is not queued."""
        page, last = self._last_heard.get(socket.assignment.id, ("", 0))
        if page != message.page or message.number > last:
            self._last_heard[socket.assignment.id] = message.page, message.number
            if self._screen or message.type == "leave":
                await self._inbox.put((socket.assignment, message))
        socket.tell({"type": "heard", "number": message.number})

    def tell(self, note: Json) -> None:
        for socket in self.sockets.values():
            socket.tell(note)

    def announce(self, text: str) -> None:
        """Shows a status line, also to sockets that join later. An empty one hides it."""
        self._status = {"type": "status", "text": text}
        self.tell(self._status)

    async def run(self) -> None:
        """Waits for a browser, browses until there is a result, submits that, and tells the pages how it ended."""
        ending: Json = {"type": "closed", "text": "The server is restarting. Try again in a moment."}
        try:
            await self.gather()
            async with self._browsers.taken(self._announce_place):
                result = None
                while result is None:
                    with suppress(Restart):
                        result = await self._browse()
            self.hand_in(result)
            ending = {"type": "done"}
        except Ended:
            ending = {"type": "done"}  # the assignment's page says how
        except WobrecError as error:
            log.debug("The session of %s ended with no result", self.assignment.id)
            ending["text"] = str(error)
        except Exception:
            log.exception("The session of %s failed", self.assignment.id)
            ending["text"] = "The browser failed. Start again, or report the site."
        finally:
            self._close(ending)

    def _close(self, ending: Json) -> None:
        try:
            if ending["type"] == "closed" and self.salvage():
                ending = {"type": "closed", "text": SALVAGED, "is_saved": True}
        finally:
            for socket in self.sockets.values():
                socket.tell(ending)
                socket.tell(None)
            while not self._inbox.empty():
                self._inbox.get_nowait()

    def salvage(self) -> bool:
        """Hands in what is worth keeping of a session that was cut short. Returns whether there was any."""
        return False

    def _announce_place(self, place: int) -> None:
        self.announce(f"All browsers are busy. You are number {place} in the queue.")

    async def gather(self) -> None:
        """Wait for whoever else is needed."""

    def hand_in(self, result: Json) -> None:
        """Submits the result. A successful attempt becomes a demonstration, unless it is gold or a try."""
        visit = self.board.workspace.visit(result["visit"])
        is_a_test = self.assignment.given.get("gold") or self.assignment.kind == Try.name
        if visit and result.get("success") and not is_a_test:
            self.board.workspace.finish_visit(visit)
        self.board.submit(self.assignment, result)

    async def _browse(self) -> Json:
        """One visit, from its start page to its result."""
        self.announce(STARTING)
        open_browser = live_browser if KINDS[self.assignment.kind].browser == "live" else offline_task_browser
        async with open_browser(self._browsers, self.campaign, self.assignment) as browser:
            self._picker = Picker()
            self._withheld_seen = 0
            self._active_at = time.monotonic()
            controls = Controls(browser)
            self._screen = screen = Screen(browser, self._show, self.tell)
            watching = spawn(screen.keep_watching())
            try:
                self.check_standing()
                await controls.do(Step("load", value=browser.url))
                if browser.judge:
                    browser.judge.trigger = None
                self.announce("")
                while (result := await self.turn(browser, controls)) is None:
                    screen.refresh()
                self.announce("Saving…")
            finally:
                watching.cancel()
                self._screen = None
        return result | {"visit": browser.visit.id}

    def _show(self, frame: bytes) -> None:
        for socket in self.sockets.values():
            socket.show(frame)

    async def turn(self, browser: WorkerBrowser, controls: Controls) -> Json | None:
        """Act on one message, or on a moment's rest. Returns the result, once there is one."""
        work: Coroutine[Any, Any, Json | None]
        try:
            async with asyncio.timeout(REST_SECONDS):
                sender, message = await self._inbox.get()
            self._active_at = time.monotonic()
            work = self.obey(browser, controls, sender, message)
        except TimeoutError:
            work = _rest(browser)
        try:
            async with browser.driver.watchdog():
                result = await work
        except (Impossible, DevToolsError) as refusal:
            self.tell_to(self.assignment, {"type": "refused", "text": str(refusal) or "Close the dialog first."})
            return None
        self._report_withheld(browser)
        if result is None and time.monotonic() - self._checked_at > min(LEASE_CHECK_SECONDS, self._idle_seconds):
            self.check_standing()
        return result

    def _report_withheld(self, browser: WorkerBrowser) -> None:
        """Tells the requester, once for each endpoint, about writes that were not let through."""
        for request in browser.withheld[self._withheld_seen :]:
            self._withheld_seen += 1
            if (call := parse(request)).endpoint not in self._withheld:
                self._withheld.add(call.endpoint)
                advice = ways_to_consent([call], self.assignment.given["site"])
                log.warning('Campaign "%s" held back %s. %s', self.campaign.name, call.endpoint, advice)

    def check_standing(self) -> None:
        """Extends the lease. Raises if the worker is idle or gone, or the assignment has ended."""
        now = self._checked_at = time.monotonic()
        is_idle = now - self._active_at > self._idle_seconds
        is_gone = not self.sockets and now - self.present_at > ABSENT_SECONDS
        if is_idle or is_gone:
            raise WobrecError("The browser was closed, because nothing happened for a while.")
        if not self.board.extend(self.assignment, self.campaign):
            raise Ended("This assignment has ended.")

    async def obey(
        self, browser: WorkerBrowser, controls: Controls, sender: Assignment, message: Message
    ) -> Json | None:
        """Acts on one message. Returns the result, if that was the last."""
        picks = KINDS[sender.kind].picks_for(sender)
        if self.can_restart and (message.type == "restart" or _retries_first_page(browser, message)):
            self.announce(STARTING)
            raise Restart
        if message.type == "pick" and picks != "never":
            self.tell_to(sender, await self._picker.freeze(browser))
        elif message.type == "choose":
            self.tell_to(sender, await self._picker.choose(browser, message.text))
        elif message.type == "finish":
            return await self.finish(browser, message.text)
        elif message.type == "answer" and sender.kind == Try.name and browser.judge:
            return _scored(browser, await browser.judge.finish([Step("answer", value=message.text)]))
        else:
            await controls.obey(message)
        return None

    def tell_to(self, assignment: Assignment, note: Json) -> None:
        if socket := self.sockets.get(assignment.id):
            socket.tell(note)

    async def finish(self, browser: WorkerBrowser, uid: str) -> Json:
        """The result of a worker who says that they are done. `uid` is the element that they picked, or ""."""
        picks = KINDS[self.assignment.kind].picks_for(self.assignment)
        if picks == "never" and not browser.has_been_used and self.assignment.kind != Try.name:
            raise Impossible("You have not used the site yet. Do what is asked, and then finish.")
        result: Json = {"picked": None}
        ending = Step("done")
        if uid or picks == "required":
            picked = await self._picker.confirm(browser, uid)
            result = {"picked": codec.plain(picked), "text": picked.found.text}
            ending = Step("answer", uid)
        if browser.judge:
            result |= _scored(browser, await browser.judge.finish([ending]))
        return result


def _retries_first_page(browser: WorkerBrowser, message: Message) -> bool:
    """A visit that began with an error would replay that error, so it is made anew."""
    if message.type != "reload":
        return False
    return not browser.has_been_used and not browser.trouble.has_page(browser.driver.window.tab)


async def _rest(browser: WorkerBrowser) -> Json | None:
    """Uses a pause between messages to observe the page, and to score it, so that neither holds up any input.

    Returns the result of a task that has ended by itself, as when its form was sent.
    """
    await browser.watcher.snapshot()
    score = await browser.judge.score() if browser.judge else Score()
    return _scored(browser, score) if score.done else None


def _scored(browser: WorkerBrowser, score: Score) -> Json:
    assert browser.judge
    misses = (miss for _, miss in browser.judge.driver.episode.misses)
    return {
        "reward": score.reward,
        "success": score.success,
        "undecided": score.undecided,
        "explanation": score.explanation,
        "missed": met_a_gap(misses, browser.judge.check.wanted_requests),
    }
