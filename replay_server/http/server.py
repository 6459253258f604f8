"""The replay proxy's wire protocol. It only ever accepts connections: there is no code here to open one."""

import asyncio
import base64
import hashlib
import logging
import math
import re
import ssl
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Coroutine
from contextlib import aclosing, asynccontextmanager
from typing import Any, Protocol, cast

import httptools

from replay_server.episodes.echoes import Echo, echoed
from replay_server.episodes.episode import Episode
from replay_server.episodes.pacing import is_held_back, is_streamed
from replay_server.episodes.relaying import Relay, Relayed
from replay_server.episodes.served import Served
from replay_server.http.certificates import Authority
from replay_server.http.replies import (
    Reply,
    as_derived,
    miss_reply,
    preflight_reply,
    recorded_headers,
    recorded_reply,
    way_back,
)
from replay_server.http.socket_relay import SocketRelay
from replay_server.http.tls import TLS_HANDSHAKE, TlsSession
from replay_server.http.websockets import PageSocket, SocketReplay
from replay_server.index.entries import Entry
from replay_server.matching.free_fields import DerivedHit
from replay_server.matching.matching import Asked, Hit
from storage.errors import WobrecError, first_line
from storage.records.compression import BODY_LIMIT
from storage.records.http import PHRASES, Headers, Miss, Request, asks_for_socket, header, without

log = logging.getLogger(__name__)

WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"  # fixed by RFC 6455
HEAD_LIMIT = 2**21  # bytes of a request's URL and headers
CHUNKED = ("Transfer-Encoding", "chunked")
LAST_CHUNK = b"0\r\n\r\n"
LINE_BREAKS = re.compile(r"[\r\n\0]")


class Router(Protocol):
    def route(self, request: Request, credentials: str) -> Episode | Reply | Awaitable[Reply]:
        """The episode that a request belongs to, or the router's own answer, which may take a while."""


class _Client(asyncio.Protocol):
    """One connection. Its requests are answered in order, so the rest queue behind a slow answer.

    The `on_` methods are called by the httptools parser.
    """

    def __init__(self, port: "Port") -> None:
        self._port = port
        self._parser = httptools.HttpRequestParser(self)
        self._tunnel = ""
        self._tunnel_is_new = False
        self._tls: TlsSession | None = None
        self._credentials = ""
        self._socket: PageSocket | None = None
        self._has_socket_waited = False
        self._slow_answer: asyncio.Task[None] | None = None
        self._queue: deque[tuple[Request, bool]] = deque()
        self.on_message_begin()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._port.clients.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._port.clients.discard(self)
        if self._slow_answer:
            self._slow_answer.cancel()
        if self._socket:
            self._socket.stop()

    @property
    def waiting(self) -> bool:
        """Whether it is tied to an episode, by a stream, a long poll or a WebSocket."""
        return bool(self._slow_answer or self._socket)

    def abort(self) -> None:
        self._transport.abort()

    def data_received(self, data: bytes) -> None:
        try:
            if self._tunnel_is_new and data.startswith(TLS_HANDSHAKE):
                self._tls = TlsSession(self._port.authority.context(self._tunnel.rpartition(":")[0]), self._write_raw)
            self._tunnel_is_new = False
            data = self._tls.decrypt(data) if self._tls else data
            if self._socket:
                self._socket.receive(data)
            elif data:
                self._parse(data)
                self._answer_queued()
        except (ssl.SSLError, ValueError):
            self.abort()
        except httptools.HttpParserError:
            log.debug("Refused a request that is malformed or too large")
            refusal = Reply(400, (), b"wobrec could not read this request, or it is too large.\n")
            self._send(refusal, "GET", keep_alive=False)

    def _parse(self, data: bytes) -> None:
        """The parser stops at the head of any request with `Upgrade`. If we decline it, its body is still to come."""
        while data:
            try:
                self._parser.feed_data(data)
                return
            except httptools.HttpParserUpgrade as upgrade:
                if not self._upgrade_declined:
                    return
                data = self._head_without_upgrade() + data[upgrade.args[0] :]
                self._parser = httptools.HttpRequestParser(self)

    def _declines_upgrade(self) -> bool:
        if not self._parser.should_upgrade() or self._parser.get_method() == b"CONNECT":
            return False
        return not asks_for_socket(tuple(self._headers))

    def _head_without_upgrade(self) -> bytes:
        """The head just read, with a `Connection` that no longer asks to upgrade. `Expect` is already answered."""
        headers = without(tuple(self._headers), {"connection", "proxy-connection", "expect"})
        headers += (("Connection", "keep-alive" if self._keep_alive else "close"),)
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers).encode("latin-1")
        return b"%b %b HTTP/1.1\r\n%b\r\n" % (self._parser.get_method(), self._target, lines)

    def on_message_begin(self) -> None:
        self._target = b""
        self._headers: list[tuple[str, str]] = []
        self._body: list[bytes] = []
        self._size = 0
        self._keep_alive = True
        self._upgrade_declined = False

    def on_url(self, url: bytes) -> None:
        self._count_bytes(len(url), HEAD_LIMIT)
        self._target += url

    def on_header(self, name: bytes, value: bytes) -> None:
        self._count_bytes(len(name) + len(value), HEAD_LIMIT)
        self._headers.append((name.decode("latin-1"), value.decode("latin-1")))
        if name.lower() == b"expect":
            self._write(b"HTTP/1.1 100 Continue\r\n\r\n")

    def on_body(self, body: bytes) -> None:
        self._count_bytes(len(body), BODY_LIMIT)
        self._body.append(body)

    def on_message_complete(self) -> None:
        self._keep_alive = self._parser.should_keep_alive()
        self._upgrade_declined = self._declines_upgrade()
        if self._upgrade_declined:
            return  # `_parse` reads it again, with its body
        method = self._parser.get_method().decode()
        url = self._target.decode("latin-1")
        headers = tuple(self._headers)
        if url.startswith("/"):
            url = f"{'https' if self._tls else 'http'}://{header(headers, 'host') or self._tunnel}{url}"
        self._queue.append((Request(method, url, headers, b"".join(self._body)), self._keep_alive))

    def _count_bytes(self, size: int, limit: int) -> None:
        self._size += size
        if self._size > limit:
            raise OverflowError

    def _answer_queued(self) -> None:
        while self._queue and not self._slow_answer:
            request, keep_alive = self._queue.popleft()
            self._credentials = header(request.headers, "proxy-authorization") or self._credentials
            if request.method == "CONNECT":
                self._write(b"HTTP/1.1 200 Connection established\r\n\r\n")
                self._tunnel = request.url
                self._tunnel_is_new = True
                self._parser = httptools.HttpRequestParser(self)
                continue
            routed = self._port.router.route(request, self._credentials)
            reply = self._answer(routed, request, keep_alive) if isinstance(routed, Episode) else routed
            if isinstance(reply, Reply):
                self._send(reply, request.method, keep_alive)
            elif reply:
                self._answer_later(self._send_when_ready(reply, request.method, keep_alive))

    def _answer_later(self, answering: Coroutine[Any, Any, None]) -> None:
        """Later requests wait until this one has been answered. If that fails half way, the connection is cut."""

        def go_on(task: asyncio.Task[None]) -> None:
            if task.cancelled():
                return
            if error := task.exception():
                log.debug("Cut a connection, because answering raised %s", type(error).__name__)
                self.abort()
                return
            self._slow_answer = None
            self._answer_queued()

        self._slow_answer = asyncio.get_running_loop().create_task(answering)
        self._slow_answer.add_done_callback(go_on)

    async def _send_when_ready(self, reply: Awaitable[Reply], method: str, keep_alive: bool) -> None:
        self._send(await reply, method, keep_alive)

    def _answer(self, episode: Episode, request: Request, keep_alive: bool) -> Reply | None:
        """The reply to send now, or None if a task or a WebSocket has taken the request over."""
        try:
            if reply := way_back(episode, request):
                return reply
            asked = episode.ask(request)
            if episode.pacing.is_spinning(asked.reduced.key):
                log.debug("Holding %s until the next step, because the page keeps sending it", asked.reduced.key)
                self._answer_later(self._defer(episode, request, keep_alive))
                return None
            if answer := episode.answer(asked):
                hit, echoes = answer
                return self._serve(episode, asked, hit, echoes, keep_alive)
            if not self._has_socket_waited and episode.is_socket_of_another_state(asked):
                self._answer_later(self._defer_socket(episode, asked, keep_alive))
                return None
            is_preflight = request.method == "OPTIONS" and header(request.headers, "access-control-request-method")
            if is_preflight and episode.live != "only":
                return preflight_reply(request)
            if episode.relay:
                self._answer_later(self._relay(episode.relay, asked, keep_alive))
                return None
            miss = episode.missed(asked)
        except Exception as error:  # whatever went wrong, the answer is local and listed
            log.debug("Answered with a miss, because matching raised %s", type(error).__name__)
            miss = Miss(request, "error", nearest=f"{type(error).__name__}: {first_line(error)}", home=episode.visit.id)
            episode.miss_log.add(f"error {request.method} {request.url}"[:500], miss)
        return miss_reply(miss)

    async def _defer(self, episode: Episode, request: Request, keep_alive: bool) -> None:
        """Put a request back in the queue at the agent's next step."""
        await episode.pacing.pause(math.inf, request.url)
        self._queue.appendleft((request, keep_alive))

    async def _defer_socket(self, episode: Episode, asked: Asked, keep_alive: bool) -> None:
        """Try a WebSocket once more. A page often opens one beside a write, and which arrives first is chance."""
        self._has_socket_waited = True
        await episode.wait_for_state_of(asked)
        self._queue.appendleft((asked.request, keep_alive))

    async def _relay(self, relay: Relay, asked: Asked, keep_alive: bool) -> None:
        """Answer with what the live site says."""
        method = asked.request.method
        answer = await relay.answer(asked)
        if isinstance(answer, Miss):
            self._send(miss_reply(answer), method, keep_alive)
        elif not isinstance(answer, Relayed):
            self._accept_socket(asked, answer.headers)
            self._socket = SocketRelay(answer, self._write, self._transport.close)
        elif answer.rest is None:
            self._send(Reply(answer.status, answer.headers, answer.body, method == "HEAD"), method, keep_alive)
        else:
            self._write(_head(answer.status, (*answer.headers, CHUNKED)))
            self._write_chunk(answer.body)
            async with aclosing(answer.rest) as pieces:
                async for piece in pieces:
                    self._write_chunk(piece)
            self._write(LAST_CHUNK)

    def _serve(self, episode: Episode, asked: Asked, hit: Hit, echoes: list[Echo], keep_alive: bool) -> Reply | None:
        entry, request = hit.entry, asked.request
        exchange, response = entry.exchange, entry.exchange.response
        if exchange.is_socket:
            self._answer_later(self._serve_socket(episode, asked, entry, echoes))
        elif response is None or is_held_back(hit, request):
            self._answer_later(self._serve_slowly(episode, asked, hit, echoes, keep_alive))
        else:
            body = episode.index.body(exchange) if hit.body is None else hit.body
            reply = recorded_reply(request, entry, response, body, echoes)
            return as_derived(reply) if isinstance(hit, DerivedHit) else reply
        return None

    async def _serve_socket(self, episode: Episode, asked: Asked, entry: Entry, echoes: list[Echo]) -> None:
        assert entry.exchange.response
        await episode.pacing.in_turn(entry, asked.request.url)
        self._accept_socket(asked, recorded_headers(entry, entry.exchange.response, echoes))
        self._socket = SocketReplay(episode, asked, entry, self._write, self._transport.close)

    async def _serve_slowly(
        self, episode: Episode, asked: Asked, hit: Hit, echoes: list[Echo], keep_alive: bool
    ) -> None:
        """Answer once what the response waited for has happened. One that never came is never sent."""
        entry, request, url = hit.entry, asked.request, asked.request.url
        exchange, response = entry.exchange, entry.exchange.response
        try:
            await episode.pacing.until(
                lambda: bool(response) and not hit.exhausted and episode.pacing.has_made(entry.awaits), url
            )
            assert response
            await episode.pacing.in_turn(entry, url)
            if entry.long_poll and not entry.awaits:
                await episode.pacing.pause(exchange.answered - exchange.started, url)
            if is_streamed(entry, request):
                await self._stream(episode, asked, entry, echoes)
            else:
                episode.served.append(episode.as_served(asked, hit, echoes))
                reply = recorded_reply(request, entry, response, episode.index.body(exchange), echoes)
                self._send(reply, request.method, keep_alive)
        finally:
            episode.pacing.held.pop(url, None)

    async def _stream(self, episode: Episode, asked: Asked, entry: Entry, echoes: list[Echo]) -> None:
        """Send a body piece by piece, each in its turn. A stream that was still open is left open."""
        exchange, response, url = entry.exchange, entry.exchange.response, asked.request.url
        assert response
        sent = bytearray()
        headers = recorded_headers(entry, response, echoes)
        episode.served.append(Served(asked, response.status, headers, lambda: bytes(sent), entry))
        self._write(_head(response.status, (*headers, CHUNKED)))
        since = exchange.started
        for message, data in exchange.pieces(episode.index.body(exchange)):
            await episode.pacing.released(episode.index.timeline_of(entry), since, message.at, url, len(sent))
            lasting = [Echo(old, new) for old, new in episode.progress.echoes.items() if old != new]
            data = echoed(data, echoes + lasting)
            since = message.at
            sent += data
            self._write_chunk(data)
        await episode.pacing.until(lambda: exchange.fault is None, url, len(sent))
        self._write(LAST_CHUNK)

    def _accept_socket(self, asked: Asked, headers: Headers) -> None:
        """Accept a WebSocket, without the site's extensions, since its messages are stored and passed on plain."""
        challenge = header(asked.request.headers, "sec-websocket-key") + WEBSOCKET_GUID
        accept = base64.b64encode(hashlib.sha1(challenge.encode()).digest()).decode()
        own = (("Upgrade", "websocket"), ("Connection", "Upgrade"), ("Sec-WebSocket-Accept", accept))
        self._write(_head(101, (*without(headers, {"sec-websocket-accept", "sec-websocket-extensions"}), *own)))

    def _write_chunk(self, data: bytes) -> None:
        if data:  # an empty chunk would end the body
            self._write(b"%x\r\n%b\r\n" % (len(data), data))

    def _send(self, reply: Reply, method: str, keep_alive: bool) -> None:
        bodiless = reply.headers_only or reply.status in (204, 304) or reply.status < 200
        headers = reply.headers
        if not bodiless:
            headers += (("Content-Length", str(len(reply.body))),)
        if not keep_alive:
            headers += (("Connection", "close"),)
        body = b"" if bodiless or method == "HEAD" else reply.body
        self._write(_head(reply.status, headers) + body)
        if not keep_alive:
            self._transport.close()

    def _write(self, data: bytes) -> None:
        if self._tls:
            self._tls.send(data)
        else:
            self._write_raw(data)

    def _write_raw(self, data: bytes) -> None:
        if data and not self._transport.is_closing():
            self._transport.write(data)


def _head(status: int, headers: Headers) -> bytes:
    lines = [f"HTTP/1.1 {status} {PHRASES.get(status, 'Recorded')}"]
    lines += [LINE_BREAKS.sub(" ", f"{name}: {value}") for name, value in headers]
    return "\r\n".join([*lines, "", ""]).encode("latin-1", "replace")


class Port:
    """A listening port. Its `router` may be swapped between episodes."""

    def __init__(self, router: Router, authority: Authority) -> None:
        self.router = router
        self.authority = authority
        self.clients: set[_Client] = set()
        self.number = 0

    def drop_clients(self, only_waiting: bool = False) -> None:
        for client in [each for each in self.clients if each.waiting or not only_waiting]:
            client.abort()


class Only:
    """Routes everything to one episode."""

    def __init__(self, episode: Episode) -> None:
        self.episode = episode

    def route(self, request: Request, credentials: str) -> Episode:
        return self.episode


@asynccontextmanager
async def listening(
    router: Router, authority: Authority, host: str = "127.0.0.1", number: int = 0
) -> AsyncIterator[Port]:
    """Serve the router's episodes as a proxy. With `number` 0, a free port is chosen."""
    port = Port(router, authority)
    try:
        server = await asyncio.get_running_loop().create_server(lambda: _Client(port), host, number)
    except OSError as error:
        raise WobrecError(f"Cannot listen on {host}:{number}: {error.strerror}. Choose another --port.") from None
    port.number = server.sockets[0].getsockname()[1]
    try:
        yield port
    finally:
        server.close()
        port.drop_clients()
