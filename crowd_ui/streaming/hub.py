"""Joining sockets to sessions."""

import asyncio
from contextlib import suppress

from pydantic import ValidationError

from crowd_ui.board import Board
from crowd_ui.campaigns import campaign_named
from crowd_ui.streaming.controls import Message
from crowd_ui.streaming.link import Link
from crowd_ui.streaming.room import Room
from crowd_ui.streaming.seats import Seats
from crowd_ui.streaming.session import Session
from recorder.loop import spawn


class Hub:
    def __init__(self, board: Board, seats: Seats, idle_seconds: float) -> None:
        self._board, self._seats, self._idle_seconds = board, seats, idle_seconds
        self._sessions: dict[str, tuple[Session, asyncio.Task[None]]] = {}

    async def serve(self, link: Link) -> None:
        assignment = link.assignment
        key = assignment.given.get("room", assignment.id)
        if key not in self._sessions or self._sessions[key][1].done():
            campaign, kind = (
                campaign_named(self._board.workspace, assignment.campaign),
                Room if key != assignment.id else Session,
            )
            session = kind(self._board, self._seats, campaign, assignment, self._idle_seconds)
            self._sessions = {name: each for name, each in self._sessions.items() if not each[1].done()}
            self._sessions[key] = session, spawn(session.run())
        session = self._sessions[key][0]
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

    async def aclose(self) -> None:
        running = [task for _, task in self._sessions.values()]
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        await self._seats.aclose()
