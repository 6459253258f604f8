"""Turning mitmproxy's flows, as they happen, into stored exchanges."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from mitmproxy import http

from recorder.proxy.address_filter import AddressFilter
from storage.files.blobs import Blobs
from storage.formats.mitmproxy_dumps import request_of, response_headers, socket_messages
from storage.records.compression import BODY_LIMIT, decompress
from storage.records.http import Exchange, Fault, Message, Request, Response, header, media_type

STREAM_TYPES = ("event-stream", "ndjson", "jsonl", "json-seq", "stream+json", "x-mixed-replace")
# These are never streams, however slowly they arrive.
WHOLE_TYPES = ("html", "javascript", "css", "image/", "font/", "video/", "audio/")
REDIRECTS = (301, 302, 303, 307, 308)
STREAM_GAP_SECONDS = 0.25
LONG_POLL_SECONDS = 5.0

Admit = Callable[[Request], Awaitable[bool]]


@dataclass(frozen=True)
class Failure:
    """A request that the site did not answer. `is_untrusted` means that a certificate was the cause."""

    url: str
    cause: str
    is_untrusted: bool


@dataclass
class Tap:
    """One visit's port on the capture proxy. `admit` may delay a request or refuse it; `keep` may drop its answer.

    `attribute` ties an exchange to its step. `count` and `size` measure what has been stored, `arrived` counts all
    requests by method and URL, and `open` has the flows that have not ended. `wait_seconds` limits a request that we
    send through it ourselves.
    """

    blobs: Blobs
    store: Callable[[Exchange], None]
    admit: Admit | None = None
    keep: Callable[[Exchange], bool] = lambda _exchange: True
    attribute: Callable[[Exchange], Exchange] = lambda exchange: exchange
    address_filter: AddressFilter | None = None
    wait_seconds: float = 30
    port: int = 0
    count: int = 0
    size: int = 0
    failures: list[Failure] = field(default_factory=list)
    arrived: Counter[tuple[str, str]] = field(default_factory=Counter)
    storage_error: Exception | None = None
    open: dict[str, "OpenFlow"] = field(default_factory=dict)

    @property
    def has_socket(self) -> bool:
        return any(each.flow.websocket for each in list(self.open.values()))

    async def until_stored(self) -> None:
        """Wait for the open flows to end. A streamed answer can reach its client just before it is stored."""
        deadline = time.monotonic() + 1
        while self.open and time.monotonic() < deadline:
            await asyncio.sleep(0.002)

    def finish(self, flow: http.HTTPFlow, fault: Fault | None = None) -> None:
        """Store a flow that has ended. A second call for the same flow does nothing."""
        if (unfinished := self.open.get(flow.id)) is None:
            return
        try:
            exchange, size = unfinished.exchange(self.blobs, fault)
            if not self.keep(exchange):
                return
            self.store(self.attribute(exchange))
        except Exception as error:  # mitmproxy would log it and carry on, and the visit would have a silent gap
            self.storage_error = self.storage_error or error
        else:
            self.count += 1
            self.size += size
        finally:
            del self.open[flow.id]


class Chunk(NamedTuple):
    at: float
    data: bytes


@dataclass
class OpenFlow:
    """A flow under way, with the chunks of its body that have passed so far."""

    flow: http.HTTPFlow
    chunks: list[Chunk] = field(default_factory=list)
    size: int = 0

    def copy(self, chunk: bytes) -> bytes:
        """Keep a chunk on its way to the browser."""
        self.size += len(chunk)
        if chunk and self.size <= BODY_LIMIT:
            self.chunks.append(Chunk(time.time(), chunk))
        return chunk

    def abandoned(self) -> Fault:
        """The fault of a flow that the browser gave up on."""
        if self.flow.response:
            return "open"
        return "open" if time.time() - self.flow.request.timestamp_start > LONG_POLL_SECONDS else "no response"

    def exchange(self, blobs: Blobs, fault: Fault | None) -> tuple[Exchange, int]:
        """The flow as an exchange, and the size of its body, which is put in `blobs`."""
        flow, answer = self.flow, self.flow.response
        request, started = request_of(flow), flow.request.timestamp_start
        if answer is None:
            return Exchange(request, None, started, time.time(), fault=fault or "no response"), 0
        sent = response_headers(answer)
        headers, body = decompress(sent, answer.raw_content or b"".join(chunk.data for chunk in self.chunks))
        messages: tuple[Message, ...] = ()
        if flow.websocket:
            messages, body = socket_messages(flow.websocket)
        elif answer.status_code in REDIRECTS and header(sent, "location"):
            fault = None  # a browser hangs up on a redirect's body, which it has no use for
        elif self._is_stream(media_type(sent), fault) and not header(sent, "content-length"):
            messages = self._messages(compressed=bool(header(sent, "content-encoding")) and headers != sent)
        elif fault == "open":
            fault = "incomplete"
        response = Response(answer.status_code, headers, blobs.put(body))
        if self.size > BODY_LIMIT:
            fault = "incomplete"
        exchange = Exchange(
            request, response, started, answer.timestamp_start, messages, fault=fault, protocol=answer.http_version
        )
        return exchange, len(body)

    def _is_stream(self, kind: str, fault: Fault | None) -> bool:
        """Whether the body came as a series of messages: its media type says so, or it paused on the way."""
        if any(mark in kind for mark in STREAM_TYPES):
            return True
        times = [chunk.at for chunk in self.chunks]
        if fault == "open":  # the silence since the last chunk is a pause too
            times.append(time.time())
        paused = any(later - earlier > STREAM_GAP_SECONDS for earlier, later in pairwise(times))
        return paused and not any(mark in kind for mark in WHOLE_TYPES)

    def _messages(self, compressed: bool) -> tuple[Message, ...]:
        """When each chunk came, and how much of the decompressed body it added."""
        if not compressed or not self.flow.response:
            return tuple(Message(at, len(chunk)) for at, chunk in self.chunks)
        headers = response_headers(self.flow.response)
        raw = b""
        done = 0
        messages = []
        for at, chunk in self.chunks:
            raw += chunk
            size = len(decompress(headers, raw)[1])
            messages.append(Message(at, size - done))
            done = size
        return tuple(messages)
