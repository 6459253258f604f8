"""Joining sockets to sessions."""

import asyncio
import logging
from contextlib import suppress

from pydantic import ValidationError

from crowd_ui.assignments import Assignment, Board
from crowd_ui.campaigns import Campaign, campaign_named
from crowd_ui.kinds import KINDS
from crowd_ui.streaming.attendance import PARTNER
from crowd_ui.streaming.browser_pool import BrowserPool
from crowd_ui.streaming.controls import Message
from crowd_ui.streaming.halves import Halves, has_begun
from crowd_ui.streaming.room import Room
from crowd_ui.streaming.session import Session
from crowd_ui.streaming.socket import WorkerSocket
from recorder.loop import spawn
from storage.errors import WobrecError

RECOVER_EVERY_SECONDS = 60
log = logging.getLogger(__name__)


class Hub:
    """Keeps the running sessions, and routes each worker's socket to one."""

    def __init__(self, board: Board, browsers: BrowserPool, idle_seconds: float) -> None:
        self._board = board
        self._browsers = browsers
        self._idle_seconds = idle_seconds
        self._sessions: dict[Session, asyncio.Task[None]] = {}
        self._halves = Halves(board)
        self._recovering = spawn(self._keep_recovering())

    async def serve(self, socket: WorkerSocket) -> None:
        """Passes a socket's messages to its session until the socket closes. Malformed ones are ignored."""
        session = self._session_for(socket.assignment)
        if session is None:
            socket.tell({"type": "done"})  # the page reloads, and shows what the assignment has become
            socket.tell(None)
            await socket.keep_sending()
            return
        session.join(socket)
        sending = spawn(socket.keep_sending())
        try:
            async for message in socket.messages():
                with suppress(ValidationError):
                    await session.hear(socket, Message.model_validate(message))
        finally:
            session.part(socket)
            sending.cancel()
            await asyncio.gather(sending, return_exceptions=True)

    def _session_for(self, assignment: Assignment) -> Session | None:
        """The assignment's own session, or else a new one. None if the assignment has changed under its page."""
        self._sessions = {session: task for session, task in self._sessions.items() if not task.done()}
        for session in self._sessions:
            if session.holds(assignment):
                log.debug("Assignment %s resumes its session", assignment.id)
                return session
        campaign = campaign_named(self._board.workspace, assignment.campaign)
        if KINDS[assignment.kind].paired:
            return self._room_for(assignment, campaign)
        return self._started(Session(self._board, self._browsers, campaign, assignment, self._idle_seconds))

    def _room_for(self, half: Assignment, campaign: Campaign) -> Session | None:
        """Any two who wait are paired. If both have one role, the newcomer gets the other, and comes again with it."""
        if has_begun(half):
            self._halves.hand_in_interrupted(half)
            return None
        waiting = {room.lacking_role(campaign.name): room for room in self._sessions if isinstance(room, Room)}
        if room := waiting.get(half.kind):
            log.debug("Assignment %s is paired with %s", half.id, room.assignment.id)
            return room
        if PARTNER[half.kind] in waiting:
            log.debug("Assignment %s changes its role, because the worker who waits has the same", half.id)
            self._halves.change_role(half)
            return None
        return self._started(Room(self._board, self._browsers, campaign, half, self._idle_seconds, self._halves))

    def _started(self, session: Session) -> Session:
        self._sessions[session] = spawn(session.run())
        return session

    async def _keep_recovering(self) -> None:
        while True:
            try:
                await asyncio.to_thread(self._halves.recover)
            except (WobrecError, OSError) as error:
                log.warning("Interrupted dialogues wait: %s", error)
            await asyncio.sleep(RECOVER_EVERY_SECONDS)

    async def aclose(self) -> None:
        running = [*self._sessions.values(), self._recovering]
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        self._halves.close()
        await self._browsers.aclose()
