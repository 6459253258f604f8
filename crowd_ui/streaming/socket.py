"""One worker's WebSocket. Frames wait for the last ones to be acknowledged, and only the newest is kept."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

import orjson

from crowd_ui.assignments import Assignment, Json

FRAMES_IN_FLIGHT = 2
MESSAGES_A_SECOND = 300
BURST_SECONDS = 1
BACKLOG_LIMIT = 2000


class WorkerSocket:
    """Queues notes (JSON) and frames (JPEG) for one page, and reads its messages. `receive` and `send` are ASGI's."""

    def __init__(
        self, assignment: Assignment, receive: Callable[[], Awaitable[Any]], send: Callable[[Any], Awaitable[None]]
    ) -> None:
        self.assignment = assignment
        self._receive = receive
        self._send = send
        self._notes: deque[Json | None] = deque(maxlen=BACKLOG_LIMIT)
        self._frame = b""
        self._in_flight = 0
        self._news = asyncio.Event()

    def tell(self, note: Json | None) -> None:
        """Queues a note. None closes the socket, after what was told before."""
        self._notes.append(note)
        self._news.set()

    def show(self, frame: bytes) -> None:
        """Queues a frame, in place of any that has not been sent."""
        self._frame = frame
        self._news.set()

    async def keep_sending(self) -> None:
        while True:
            self._news.clear()
            while self._notes:
                if (note := self._notes.popleft()) is None:
                    await self._send({"type": "websocket.close"})
                    return
                await self._send({"type": "websocket.send", "text": orjson.dumps(note).decode()})
            if self._frame and self._in_flight < FRAMES_IN_FLIGHT:
                frame = self._frame
                self._frame = b""
                self._in_flight += 1
                await self._send({"type": "websocket.send", "bytes": frame})
            await self._news.wait()

    async def messages(self) -> AsyncIterator[Json]:
        """The page's messages. Past the rate limit they are slowed down, and never dropped."""
        due = 0.0
        while (event := await self._receive())["type"] == "websocket.receive":
            due = max(due, time.monotonic() - BURST_SECONDS) + 1 / MESSAGES_A_SECOND
            if due > time.monotonic():
                await asyncio.sleep(due - time.monotonic())
            try:
                message = orjson.loads(event.get("text") or "")
            except orjson.JSONDecodeError:
                continue
            if message == "seen":  # the page acknowledges a frame
                self._in_flight = max(0, self._in_flight - 1)
                self._news.set()
            elif isinstance(message, dict):
                yield message
