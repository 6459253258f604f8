"""Joining sockets to sessions."""

import asyncio
import logging
from contextlib import suppress

from pydantic import ValidationError

from crowd_ui.assignments import Assignment, Board
from crowd_ui.campaigns import campaign_named
from crowd_ui.kinds import KINDS
from crowd_ui.streaming.browser_pool import BrowserPool
from crowd_ui.streaming.controls import Message
from crowd_ui.streaming.room import Room
from crowd_ui.streaming.session import Session
from crowd_ui.streaming.socket import WorkerSocket
from recorder.loop import spawn

log = logging.getLogger(__name__)


class Hub:
    """Keeps the running sessions, and routes each worker's socket to one."""

    def __init__(self, board: Board, browsers: BrowserPool, idle_seconds: float) -> None:
        self._board = board
        self._browsers = browsers
        self._idle_seconds = idle_seconds
        self._sessions: dict[Session, asyncio.Task[None]] = {}

    async def serve(self, socket: WorkerSocket) -> None:
        """Passes a socket's messages to its session until the socket closes. Malformed ones are ignored."""
        session = self._session_for(socket.assignment)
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

    def _session_for(self, assignment: Assignment) -> Session:
        """The assignment's own session, or else a room in which a partner waits, or else a new one."""
        self._sessions = {session: task for session, task in self._sessions.items() if not task.done()}
        for session in self._sessions:
            if session.holds(assignment):
                log.debug("Assignment %s resumes its session", assignment.id)
                return session
        for session in self._sessions:
            if isinstance(session, Room) and session.awaits(assignment):
                log.debug("Assignment %s is paired with %s", assignment.id, session.assignment.id)
                return session
        campaign = campaign_named(self._board.workspace, assignment.campaign)
        session_class = Room if KINDS[assignment.kind].paired else Session
        session = session_class(self._board, self._browsers, campaign, assignment, self._idle_seconds)
        self._sessions[session] = spawn(session.run())
        return session

    async def aclose(self) -> None:
        running = list(self._sessions.values())
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        await self._browsers.aclose()
