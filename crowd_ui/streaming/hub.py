"""Joining sockets to sessions."""

import asyncio
from contextlib import suppress

from pydantic import ValidationError

from crowd_ui.assignments import Assignment, Board
from crowd_ui.campaigns import campaign_named
from crowd_ui.kinds import KINDS
from crowd_ui.streaming.browser_pool import BrowserPool
from crowd_ui.streaming.controls import Message
from crowd_ui.streaming.room import Room
from crowd_ui.streaming.session import Session
from crowd_ui.streaming.socket import Link
from recorder.loop import spawn


class Hub:
    def __init__(self, board: Board, seats: BrowserPool, idle_seconds: float) -> None:
        self._board, self._seats, self._idle_seconds = board, seats, idle_seconds
        self._sessions: dict[Session, asyncio.Task[None]] = {}

    async def serve(self, link: Link) -> None:
        session = self._session_for(link.assignment)
        session.join(link)
        sending = spawn(link.keep_sending())
        try:
            async for message in link.messages():
                with suppress(ValidationError):
                    await session.hear(link, Message.model_validate(message))
        finally:
            session.part(link)
            sending.cancel()
            await asyncio.gather(sending, return_exceptions=True)

    def _session_for(self, assignment: Assignment) -> Session:
        """The one that it is in; else a room in which a partner waits; else a new one."""
        self._sessions = {session: task for session, task in self._sessions.items() if not task.done()}
        own = [each for each in self._sessions if each.holds(assignment)]
        if fitting := own or [each for each in self._sessions if isinstance(each, Room) and each.awaits(assignment)]:
            return fitting[0]
        campaign = campaign_named(self._board.workspace, assignment.campaign)
        kind = Room if KINDS[assignment.kind].paired else Session
        session = kind(self._board, self._seats, campaign, assignment, self._idle_seconds)
        self._sessions[session] = spawn(session.run())
        return session

    async def aclose(self) -> None:
        running = list(self._sessions.values())
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        await self._seats.aclose()
