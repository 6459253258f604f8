"""A dialogue's session: two workers, one browser, and a chat."""

import asyncio
import time
from dataclasses import replace

from crowd_ui.assignments import Assignment, Board, Json
from crowd_ui.campaigns import Campaign
from crowd_ui.streaming.browser_pool import BrowserPool
from crowd_ui.streaming.controls import Controls, Message
from crowd_ui.streaming.session import ABSENT_SECONDS, Session
from crowd_ui.streaming.socket import WorkerSocket
from crowd_ui.streaming.worker_browser import WorkerBrowser
from recorder.browser.devices import Impossible
from storage.errors import WobrecError
from storage.records.demonstration import Utterance

LINE_LIMIT = 1000  # characters in one line of chat
LINES_LIMIT = 500


class Room(Session):
    """Pairs an instructor with a navigator. Once anything has been said, the dialogue is kept however it ends."""

    def __init__(
        self, board: Board, browsers: BrowserPool, campaign: Campaign, assignment: Assignment, idle_seconds: float
    ) -> None:
        super().__init__(board, browsers, campaign, assignment, idle_seconds)
        self._halves: dict[str, Assignment] = {}  # by role: "instruct" and "navigate"
        self._left_at: dict[str, float] = {}
        self._lines: list[Utterance] = []
        self._attendance_changed = asyncio.Event()
        self._ending: Json | None = None

    def holds(self, assignment: Assignment) -> bool:
        return any(half.id == assignment.id for half in self._halves.values())

    def awaits(self, assignment: Assignment) -> bool:
        """Whether it lacks this role. Whoever is here gets the next to come, and so never waits for an absent one."""
        return assignment.campaign == self.campaign.name and assignment.kind not in self._halves and bool(self.sockets)

    def join(self, socket: WorkerSocket) -> None:
        super().join(socket)
        self._halves[socket.assignment.kind] = socket.assignment
        socket.tell(self._chat())
        self._attendance_changed.set()

    def part(self, socket: WorkerSocket) -> None:
        super().part(socket)
        self._left_at[socket.assignment.kind] = time.monotonic()
        self._attendance_changed.set()

    async def gather(self) -> None:
        self.announce("Waiting for a partner…")
        while len([half for half in self._halves.values() if half.id in self.sockets]) < 2:
            self._attendance_changed.clear()
            await self._attendance_changed.wait()
            if not self.sockets:
                raise WobrecError("Nobody is waiting.")
        self.assignment = self._halves["navigate"]

    def check_standing(self) -> None:
        now = time.monotonic()
        for role, half in self._halves.items():
            away = half.id not in self.sockets and now - self._left_at.get(role, now) > ABSENT_SECONDS
            if away or not self.board.extend(half, self.campaign):
                self._end(role)
        try:
            super().check_standing()
        except WobrecError:
            self._end("")

    def _end(self, leaver: str) -> None:
        """Ends the dialogue early. `leaver` is the role of whoever left, or "" if it ended for another reason."""
        if not self._lines:
            if leaver:
                self.board.release(self._halves[leaver])
            raise WobrecError("Your partner left before anything was said. Start again to wait for another.")
        self._ending = self._ending or {"partner_left": True, "leaver": leaver}

    async def rest(self, browser: WorkerBrowser) -> Json | None:
        return self._ending or await super().rest(browser)

    async def obey(
        self, browser: WorkerBrowser, controls: Controls, sender: Assignment, message: Message
    ) -> Json | None:
        if message.type == "leave":
            self._end(sender.kind)
        elif message.type == "say" and message.text.strip() and len(self._lines) < LINES_LIMIT:
            speaker = "instructor" if sender.kind == "instruct" else "navigator"
            self._lines.append(Utterance(time.time(), speaker, " ".join(message.text.split())[:LINE_LIMIT]))  # type: ignore[arg-type]
            self.board.workspace.update_visit(replace(browser.visit, utterances=tuple(self._lines)))
            self.tell(self._chat())
        elif message.type == "finish" and not any(line.speaker == "instructor" for line in self._lines):
            raise Impossible("The instructor has not asked for anything yet.")
        elif sender.kind == "navigate" and message.type != "restart":
            return self._ending or await super().obey(browser, controls, sender, message)
        return self._ending

    def hand_in(self, result: Json) -> None:
        """Submits both halves, except that of a worker who left, who is not paid."""
        for role, half in self._halves.items():
            if role == result.get("leaver"):
                self.board.mark(half, "returned", only_from=["leased"], visit=result["visit"])
            else:
                self.board.submit(half, result | {"instructor": self._halves["instruct"].worker})

    def _chat(self) -> Json:
        return {"type": "chat", "lines": [(line.speaker, line.text) for line in self._lines]}
