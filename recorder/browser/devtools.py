"""A DevTools connection: calls that return futures, and events routed by session."""

import asyncio
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import orjson

from storage.errors import WobrecError

Json = dict[str, Any]
Listener = Callable[[str, Json], None]


class DevToolsError(Exception):
    """Chromium refused a call, most often because the page had moved on."""


class TargetClosed(DevToolsError):
    """The tab or worker closed before it answered."""


class BrowserLost(WobrecError):
    """The browser or the page crashed, hung or was closed."""


class BrowserExited(BrowserLost):
    """Chromium itself has ended, so a new one may do better."""

    def __init__(self, message: str = "Chromium has exited.") -> None:
        super().__init__(message)


@dataclass(slots=True)
class _Call:
    session: str
    answer: asyncio.Future[Json]


class Connection(asyncio.Protocol):
    """Speaks NUL-separated JSON as an asyncio protocol; a WebSocket sets `write` and calls `receive` instead."""

    def __init__(self) -> None:
        self.write: Callable[[bytes], object] = lambda _message: None
        self.listeners: dict[str, Listener] = {}  # by session; the browser's own is ""
        self.relayed: dict[str, Callable[[Json], None]] = {}  # Playwright's sessions, whose messages pass unread
        self.closed = asyncio.Event()
        self._numbers = itertools.count(1)
        self._calls: dict[int, _Call] = {}
        self._unfinished: list[bytes] = []

    def call(self, method: str, session: str = "", /, **params: Any) -> asyncio.Future[Json]:
        """Sent at once, so calls can be issued back to back. A result that nobody awaits is dropped."""
        future: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        future.add_done_callback(_mark_seen)
        if self.closed.is_set():
            future.set_exception(BrowserExited())
            return future
        number = next(self._numbers)
        self._calls[number] = _Call(session, future)
        message = {"id": number, "method": method, "params": params}
        if session:
            message["sessionId"] = session
        self.send(message)
        return future

    def send(self, message: Json) -> None:
        if not self.closed.is_set():
            self.write(orjson.dumps(message))

    def abandon(self, session: str | None, error: Exception) -> None:
        """Fail the calls that a session, or with None any session, can no longer answer."""
        for number, call in list(self._calls.items()):
            if session in (None, call.session):
                del self._calls[number]
                if not call.answer.done():
                    call.answer.set_exception(error)

    def receive(self, data: bytes | str) -> None:
        """Take one message from Chromium: a relayed one, an event, or the answer to a call."""
        message = loads(data)
        session = message.get("sessionId", "")
        if relay := self.relayed.get(session):
            relay(message)
        elif "id" not in message:
            if listener := self.listeners.get(session):
                listener(message["method"], message.get("params", {}))
        elif (call := self._calls.pop(message["id"], None)) and not call.answer.done():
            if "error" in message:
                call.answer.set_exception(_typed_error(message["error"]))
            else:
                call.answer.set_result(message["result"])

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.write = lambda message: cast(asyncio.Transport, transport).write(message + b"\0")

    def data_received(self, data: bytes) -> None:
        *ends, rest = data.split(b"\0")
        for end in ends:
            message = b"".join([*self._unfinished, end])
            self._unfinished.clear()
            self.receive(message)
        self._unfinished.append(rest)

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()
        self.abandon(None, BrowserExited())


def _typed_error(error: Json) -> DevToolsError:
    # Chromium gives nearly every refusal the same code, so its wording is read here, once, and nowhere else.
    text = error.get("message", "")
    return TargetClosed(text) if "closed" in text else DevToolsError(text)


def loads(data: bytes | str) -> Any:
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        # JavaScript strings may hold half a surrogate pair, which only the standard parser accepts.
        import json

        return orjson.loads(json.dumps(json.loads(data), ensure_ascii=False).encode(errors="replace"))


def _mark_seen(future: asyncio.Future[Json]) -> None:
    """Keeps asyncio from warning of a failed call that nobody awaited."""
    if not future.cancelled():
        future.exception()
