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
from crowd_ui.streaming.browser_pool import BrowserPool
from crowd_ui.streaming.controls import Controls, Message
from crowd_ui.streaming.picking import Still
from crowd_ui.streaming.screen import Screen
from crowd_ui.streaming.socket import Link
from crowd_ui.streaming.worker_browser import Scene, live_scene, offline_scene
from recorder.browser.devices import Impossible
from recorder.browser.devtools import DevToolsError
from recorder.loop import spawn
from replay_server.live.consent import ways_to_consent
from replay_server.requests.fields import parse
from replay_server.requests.roles import is_navigation
from storage.errors import WobrecError
from storage.records import codec
from storage.records.demonstration import Step
from task_builder.authoring.answer_elements import Picked
from task_builder.checks.base import Score

REST_SECONDS = 0.25
LEASE_CHECK_SECONDS = 5
ABSENT_SECONDS = 60
INBOX_LIMIT = 1000
WITHHELD = "That form was not sent, because it might change the site. Go back and find another way, or report the task."
log = logging.getLogger("wobrec.crowd")


class Restart(WobrecError):
    pass


class Session:
    def __init__(
        self, board: Board, seats: BrowserPool, campaign: Campaign, assignment: Assignment, idle_seconds: float
    ) -> None:
        self.board, self.campaign, self.assignment = board, campaign, assignment
        self.links: dict[str, Link] = {}
        self.present_at = time.monotonic()
        self._seats = seats
        self._idle_seconds = idle_seconds
        self._inbox: asyncio.Queue[tuple[Assignment, Message]] = asyncio.Queue(INBOX_LIMIT)
        self._numbers: dict[str, tuple[str, int]] = {}
        self._status: Json = {"type": "status", "text": "Starting the browser…"}
        self._screen: Screen | None = None
        self._still: Still | None = None
        self._choice: tuple[str, Picked] | None = None
        self._withheld: set[str] = set()
        self._active_at = self._checked_at = time.monotonic()

    def holds(self, assignment: Assignment) -> bool:
        return assignment.id == self.assignment.id

    def join(self, link: Link) -> None:
        if earlier := self.links.get(link.assignment.id):
            earlier.tell({"type": "closed", "text": "This task is now open in another tab."})
            earlier.tell(None)
        self.links[link.assignment.id] = link
        link.tell(self._status)
        if self._screen and self._screen.state:
            link.tell(self._screen.state)
            link.show(self._screen.frame)

    def part(self, link: Link) -> None:
        if self.links.get(link.assignment.id) is link:
            del self.links[link.assignment.id]
            self.present_at = time.monotonic()

    async def hear(self, link: Link, message: Message) -> None:
        page, last = self._numbers.get(link.assignment.id, ("", 0))
        if page != message.page or message.number > last:
            self._numbers[link.assignment.id] = message.page, message.number
            if self._screen or message.type == "leave":
                await self._inbox.put((link.assignment, message))
        link.tell({"type": "heard", "number": message.number})

    def tell(self, note: Json) -> None:
        for link in self.links.values():
            link.tell(note)

    def announce(self, text: str) -> None:
        self._status = {"type": "status", "text": text}
        self.tell(self._status)

    async def run(self) -> None:
        ending: Json = {"type": "closed", "text": "The server is restarting. Try again in a moment."}
        try:
            await self.gather()
            async with self._seats.taken(
                lambda place: self.announce(f"All browsers are busy. You are number {place} in the queue.")
            ):
                result = None
                while result is None:
                    with suppress(Restart):
                        result = await self._browse()
            self.hand_in(result)
            ending = {"type": "done"}
        except WobrecError as error:
            ending["text"] = str(error)
        except Exception:
            log.exception("The session of %s failed", self.assignment.id)
            ending["text"] = "The browser failed. Start again, or report the site."
        finally:
            for link in self.links.values():
                link.tell(ending)
                link.tell(None)
            while not self._inbox.empty():
                self._inbox.get_nowait()

    async def gather(self) -> None:
        """Wait for whoever else is needed."""

    def hand_in(self, result: Json) -> None:
        visit = self.board.workspace.visit(result["visit"])
        if visit and result.get("success") and not self.assignment.given.get("gold"):
            self.board.workspace.finish_visit(visit)
        self.board.submit(self.assignment, result)

    async def _browse(self) -> Json:
        self.announce("Starting the browser…")
        open_scene = live_scene if KINDS[self.assignment.kind].browser == "live" else offline_scene
        async with open_scene(self._seats, self.campaign, self.assignment) as scene:
            self._still = self._choice = None
            self._active_at, controls = time.monotonic(), Controls(scene)
            self._screen = screen = Screen(scene.driver, self._show, self.tell)
            watching = spawn(screen.keep_watching())
            try:
                self.check_standing()
                await controls.do(Step("load", value=scene.url))
                if scene.judge:
                    scene.judge.trigger = None
                self.announce("")
                while (result := await self._turn(scene, controls)) is None:
                    screen.refresh()
            finally:
                watching.cancel()
                self._screen = None
        return result | {"visit": scene.visit.id}

    def _show(self, frame: bytes) -> None:
        for link in self.links.values():
            link.show(frame)

    async def _turn(self, scene: Scene, controls: Controls) -> Json | None:
        """Act on one message, or on a moment's rest. Returns the result, once there is one."""
        work: Coroutine[Any, Any, Json | None]
        try:
            async with asyncio.timeout(REST_SECONDS):
                sender, message = await self._inbox.get()
            self._active_at, work = time.monotonic(), self.obey(scene, controls, sender, message)
        except TimeoutError:
            work = self.rest(scene)
        try:
            async with scene.driver.watchdog():
                result = await work
        except (Impossible, DevToolsError) as refusal:
            self.tell({"type": "refused", "text": str(refusal) or "Close the dialog first."})
            return None
        self._report_withheld(scene)
        if result is None and time.monotonic() - self._checked_at > min(LEASE_CHECK_SECONDS, self._idle_seconds):
            self.check_standing()
        return result or await self._form_result(scene)

    def _report_withheld(self, scene: Scene) -> None:
        while scene.withheld:
            request = scene.withheld.pop(0)
            if (call := parse(request)).endpoint not in self._withheld:
                self._withheld.add(call.endpoint)
                advice = ways_to_consent([call], self.assignment.given["site"])
                log.warning('Campaign "%s" held back %s. %s', self.campaign.name, call.endpoint, advice)
            if is_navigation(request):  # what a page sends in the background is no news to the worker
                self.tell({"type": "refused", "text": WITHHELD})

    async def rest(self, scene: Scene) -> Json | None:
        await scene.watcher.snapshot()
        return None

    def check_standing(self) -> None:
        now = self._checked_at = time.monotonic()
        if now - self._active_at > self._idle_seconds or (not self.links and now - self.present_at > ABSENT_SECONDS):
            raise WobrecError("The browser was closed, because nothing happened for a while.")
        if not self.board.extend(self.assignment, self.campaign):
            raise WobrecError("This assignment has ended.")

    async def obey(self, scene: Scene, controls: Controls, sender: Assignment, message: Message) -> Json | None:
        picks = KINDS[sender.kind].picks
        if message.type == "restart":
            raise Restart
        if message.type == "pick" and picks != "never":
            self._still, self._choice = await Still.of(scene), None
            self.tell_to(sender, self._still.message())
        elif message.type == "choose" and self._still:
            self._choice = None
            self._choice = message.text, await self._still.choose(scene, message.text)
            self.tell_to(sender, {"type": "chosen", "uid": message.text, "text": self._choice[1].found.text[:300]})
        elif message.type == "finish" and picks != "never":
            return await self._finish(scene, picks == "required", message.text)
        else:
            await controls.obey(message)
        return None

    def tell_to(self, assignment: Assignment, note: Json) -> None:
        if link := self.links.get(assignment.id):
            link.tell(note)

    async def _finish(self, scene: Scene, needs_pick: bool, uid: str) -> Json:
        if not uid and not needs_pick:
            return {"picked": None}
        if not self._still or not self._choice or self._choice[0] != uid:
            raise Impossible("Pick the answer first.")
        picked = await self._still.choose(scene, uid)
        scored = self._scored(scene, await scene.judge.answer([Step("answer", uid)])) if scene.judge else {}
        return scored | {"picked": codec.plain(picked), "text": picked.found.text}

    async def _form_result(self, scene: Scene) -> Json | None:
        score = await scene.judge.score() if scene.judge else Score()
        return self._scored(scene, score) if score.done else None

    def _scored(self, scene: Scene, score: Score) -> Json:
        assert scene.judge
        missed = any(miss.needed for _, miss in scene.judge.driver.episode.misses)
        return {"reward": score.reward, "success": score.success, "missed": missed}
