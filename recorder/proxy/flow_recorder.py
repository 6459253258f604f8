"""Turning mitmproxy's flows, as they happen, into stored exchanges."""

import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from itertools import pairwise

from mitmproxy import http

from recorder.proxy.address_filter import AddressFilter
from storage.files.blobs import Blobs
from storage.formats.mitmproxy_dumps import request_of, response_headers, socket_messages
from storage.records.compression import BODY_LIMIT, decompress
from storage.records.http import Exchange, Fault, Message, Request, Response, header, media_type

STREAM_TYPES = ("event-stream", "ndjson", "jsonl", "json-seq", "stream+json", "x-mixed-replace")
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
    """One visit's port on the capture proxy. `admit` may delay a request or refuse it; `keep` may drop its answer."""

    blobs: Blobs
    store: Callable[[Exchange], None]
    admit: Admit | None = None
    keep: Callable[[Exchange], bool] = lambda _exchange: True
    attribute: Callable[[Exchange], Exchange] = lambda exchange: exchange
    gate: AddressFilter | None = None
    port: int = 0
    count: int = 0
    size: int = 0
    failures: list[Failure] = field(default_factory=list)
    arrived: Counter[tuple[str, str]] = field(default_factory=Counter)
    trouble: Exception | None = None
    open: dict[str, "OpenFlow"] = field(default_factory=dict)

    def finish(self, flow: http.HTTPFlow, fault: Fault | None = None) -> None:
        if (unfinished := self.open.pop(flow.id, None)) is None:
            return
        try:
            exchange, size = unfinished.exchange(self.blobs, fault)
            if not self.keep(exchange):
                return
            self.store(self.attribute(exchange))
        except Exception as error:  # mitmproxy would log it and carry on, and the visit would have a silent gap
            self.trouble = self.trouble or error
        else:
            self.count, self.size = self.count + 1, self.size + size


@dataclass
class OpenFlow:
    flow: http.HTTPFlow
    chunks: list[tuple[float, bytes]] = field(default_factory=list)
    size: int = 0

    def copy(self, chunk: bytes) -> bytes:
        self.size += len(chunk)
        if chunk and self.size <= BODY_LIMIT:
            self.chunks.append((time.time(), chunk))
        return chunk

    def abandoned(self) -> Fault:
        """The fault of a flow that the browser gave up on."""
        if self.flow.response:
            return "open"
        return "open" if time.time() - self.flow.request.timestamp_start > LONG_POLL_SECONDS else "no response"

    def exchange(self, blobs: Blobs, fault: Fault | None) -> tuple[Exchange, int]:
        flow, answer = self.flow, self.flow.response
        request, started = request_of(flow), flow.request.timestamp_start
        if answer is None:
            return Exchange(request, None, started, time.time(), fault=fault or "no response"), 0
        sent = response_headers(answer)
        headers, body = decompress(sent, answer.raw_content or b"".join(chunk for _, chunk in self.chunks))
        messages: tuple[Message, ...] = ()
        if flow.websocket:
            messages, body = socket_messages(flow.websocket)
        elif answer.status_code in REDIRECTS and header(sent, "location"):
            fault = None  # a browser hangs up on a redirect's body, which it has no use for
        elif self._is_stream(media_type(sent), fault) and not header(sent, "content-length"):
            messages = self._messages(bool(header(sent, "content-encoding")) and headers != sent)
        elif fault == "open":
            fault = "incomplete"
        response = Response(answer.status_code, headers, blobs.put(body))
        fault = "incomplete" if self.size > BODY_LIMIT else fault
        protocol = answer.http_version
        return Exchange(request, response, started, answer.timestamp_start, messages, fault, None, protocol), len(body)

    def _is_stream(self, kind: str, fault: Fault | None) -> bool:
        if any(mark in kind for mark in STREAM_TYPES):
            return True
        times = [at for at, _ in self.chunks] + [time.time()] * (fault == "open")
        paused = any(later - earlier > STREAM_GAP_SECONDS for earlier, later in pairwise(times))
        return paused and not any(mark in kind for mark in WHOLE_TYPES)

    def _messages(self, compressed: bool) -> tuple[Message, ...]:
        if not compressed or not self.flow.response:
            return tuple(Message(at, len(chunk)) for at, chunk in self.chunks)
        headers, raw, done, messages = response_headers(self.flow.response), b"", 0, []
        for at, chunk in self.chunks:
            raw += chunk
            size = len(decompress(headers, raw)[1])
            messages.append(Message(at, size - done))
            done = size
        return tuple(messages)
