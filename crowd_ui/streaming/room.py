"""A dialogue's session: two workers, one browser, and a chat."""

import asyncio
import time
from dataclasses import replace
from typing import Literal

from crowd_ui.assignments import Assignment, Board, Json
from crowd_ui.campaigns import Campaign
from crowd_ui.kinds.dialogue import work_in
from crowd_ui.streaming.attendance import PARTNER, RELOAD_SECONDS, Attendance
from crowd_ui.streaming.browser_pool import BrowserPool
from crowd_ui.streaming.controls import Controls, Message
from crowd_ui.streaming.halves import INTERRUPTED, Halves
from crowd_ui.streaming.session import ABSENT_SECONDS, Session
from crowd_ui.streaming.socket import WorkerSocket
from crowd_ui.streaming.worker_browser import WorkerBrowser
from recorder.browser.devices import Impossible
from recorder.browser.devtools import BrowserLost
from storage.errors import WobrecError
from storage.records.demonstration import Utterance
from task_builder.dialogues.demonstrations import ANSWER_PREFIX
from task_builder.dialogues.queries import requests_in

LINE_LIMIT = 1000  # characters in one line of chat
LINES_LIMIT = 500
ABSENT_BEFORE_START_SECONDS = 15
SPEAKERS: dict[str, Literal["instructor", "navigator"]] = {"instruct": "instructor", "navigate": "navigator"}


class Room(Session):
    """Pairs an instructor with a navigator. Once anything has been said, the dialogue is kept however it ends."""

    can_restart = False

    def __init__(
        self,
        board: Board,
        browsers: BrowserPool,
        campaign: Campaign,
        assignment: Assignment,
        idle_seconds: float,
        stored: Halves,
    ) -> None:
        super().__init__(board, browsers, campaign, assignment, idle_seconds)
        self._stored = stored
        self._halves: dict[str, Assignment] = {}  # by role: "instruct" and "navigate"
        self._attendance = Attendance()
        self._attendance_changed = asyncio.Event()
        self._news: dict[str, str] = {}  # what each role was last told about the other
        self._lines: list[Utterance] = []
        self._visit = ""
        self._ending: Json | None = None

    def holds(self, assignment: Assignment) -> bool:
        return any(half.id == assignment.id for half in self._halves.values())

    def lacking_role(self, campaign: str) -> str:
        """The role that a worker of this campaign could take here, or "". Nobody is paired with an absent worker."""
        if campaign != self.campaign.name or len(self._halves) != 1:
            return ""
        (waiting,) = self._halves
        return PARTNER[waiting]

    def join(self, socket: WorkerSocket) -> None:
        super().join(socket)
        role = socket.assignment.kind
        self._halves[role] = socket.assignment
        self._attendance.arrives(role)
        self._news.pop(role, None)
        socket.tell(self._chat())
        self._attendance_changed.set()

    def part(self, socket: WorkerSocket) -> None:
        super().part(socket)
        if socket.assignment.id in self.sockets:  # another tab has taken its place
            return
        self._attendance.leaves(socket.assignment.kind, time.monotonic())
        if len(self._halves) == 1:
            self._halves.clear()
        self._attendance_changed.set()

    async def gather(self) -> None:
        self.announce("Waiting for a partner…")
        while len(self._halves) == 1:
            self._attendance_changed.clear()
            await self._attendance_changed.wait()
        if not self._halves:
            raise WobrecError("Nobody is waiting.")
        self.assignment = self._halves["navigate"]

    def check_standing(self) -> None:
        now = time.monotonic()
        patience = ABSENT_SECONDS if self._lines else ABSENT_BEFORE_START_SECONDS
        for role, half in self._halves.items():
            if self._attendance.away_for(role, now) > patience or not self.board.extend(half, self.campaign):
                self._end(self._attendance.unpaid_if_ended_by(role, now))
        try:
            super().check_standing()
        except WobrecError:
            if not self._lines:
                raise
            self._end(self._attendance.bystander())

    def _end(self, leaver: str) -> None:
        """Ends the dialogue early. `leaver` is the role that is not paid, or ""."""
        if not self._lines:
            if leaver:
                self.board.release(self._halves[leaver])
            raise WobrecError("Your partner left before anything was said. Start again to wait for another.")
        self._ending = self._ending or {"partner_left": True, "leaver": leaver}

    async def turn(self, browser: WorkerBrowser, controls: Controls) -> Json | None:
        self._tell_news()
        try:
            return await super().turn(browser, controls) or self._ending
        except BrowserLost:  # raising it would discard the visit
            if not self._lines:
                raise
            return self._ending or INTERRUPTED

    def _tell_news(self) -> None:
        for role, half in self._halves.items():
            news = self._attendance.news_for(role, time.monotonic())
            if news != self._news.get(role):
                self._news[role] = news
                self.tell_to(half, {"type": "partner", "text": news})

    async def obey(
        self, browser: WorkerBrowser, controls: Controls, sender: Assignment, message: Message
    ) -> Json | None:
        role = sender.kind
        if message.type == "leave":
            await self._let_leave(role)
        elif message.type == "say" and message.text.strip() and len(self._lines) < LINES_LIMIT:
            self._attendance.speaks(role, time.monotonic())
            self._add_line(browser, role, message.text)
        elif role == "navigate":
            if not message.is_hover:
                self._attendance.acts(role)
            return await super().obey(browser, controls, sender, message)
        return None

    async def _let_leave(self, role: str) -> None:
        """A partner who went just now may only be reloading, so that is waited out."""
        while 0 < self._attendance.away_for(PARTNER[role], time.monotonic()) < RELOAD_SECONDS:
            await asyncio.sleep(0.1)
        self._attendance.arrives(role)  # they were here when they asked to leave
        self._end(self._attendance.unpaid_if_ended_by(role, time.monotonic()))

    async def finish(self, browser: WorkerBrowser, uid: str) -> Json:
        """A dialogue is whole once something has been asked, and done or answered. The answer is its last line."""
        result = await super().finish(browser, uid)
        if not requests_in(self._lines, work_in(browser.watcher.reader.steps, result)):
            raise Impossible("The instructor has not asked for anything yet. Ask them in the chat what they want.")
        if result["picked"]:
            self._add_line(browser, "navigate", ANSWER_PREFIX + result["text"])
        elif not browser.has_been_used:
            raise Impossible("You have not used the site yet. Do what your partner asks, or pick the answer.")
        return result

    def _add_line(self, browser: WorkerBrowser, role: str, text: str) -> None:
        if not self._lines:
            self._visit = browser.visit.id
            self._stored.begin(self._halves, self._visit)
        self._lines.append(Utterance(time.time(), SPEAKERS[role], " ".join(text.split())[:LINE_LIMIT]))
        self.board.workspace.update_visit(replace(browser.visit, utterances=tuple(self._lines)))
        self.tell(self._chat())

    def hand_in(self, result: Json) -> None:
        self._stored.hand_in(self._halves, result)

    def salvage(self) -> bool:
        if self._lines:
            self.hand_in((self._ending or INTERRUPTED) | {"visit": self._visit})
        return bool(self._lines)

    def _chat(self) -> Json:
        return {"type": "chat", "lines": [(line.speaker, line.text) for line in self._lines]}
