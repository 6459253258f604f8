"""Requests, responses and the exchanges that pair them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from http import HTTPStatus
from typing import Literal

from pydantic import with_config

from storage.records.codec import BYTES_AS_BASE64

# Names and values are Latin-1 readings of the bytes on the wire, in order, with repeats kept.
Headers = tuple[tuple[str, str], ...]

# "open": still unanswered or streaming when the visit ended. The others are never served.
Fault = Literal["open", "incomplete", "no body", "no response"]

SOCKET_STATUS = 101
REPOLL_SECONDS = 0.5
PHRASES = {status.value: status.phrase for status in HTTPStatus}

SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
FRAMING_HEADERS = frozenset({"content-length", "transfer-encoding", "connection", "keep-alive", "trailer"})


def header(headers: Headers, name: str) -> str:
    """All values of a header, joined; `name` is in lower case."""
    values = [value for key, value in headers if key.lower() == name]
    return ("; " if name == "cookie" else ", ").join(values)


def asks_for_socket(headers: Headers) -> bool:
    """Whether a request with these headers opens a WebSocket."""
    return header(headers, "upgrade").lower() == "websocket"


def without(headers: Headers, names: frozenset[str] | set[str]) -> Headers:
    return tuple(pair for pair in headers if pair[0].lower() not in names)


def media_type(headers: Headers) -> str:
    """The content type without its parameters, such as "text/html"."""
    # Replay asks this of every exchange. Werkzeug's parser took about 9 microseconds a call, and this 0.3.
    return header(headers, "content-type").partition(";")[0].strip().lower()


def is_sent_again_at_once(answered: float, sent: float) -> bool:
    """Whether a request followed the last answer from its address as promptly as a long poll's does."""
    return sent - answered < REPOLL_SECONDS


@with_config(BYTES_AS_BASE64)
@dataclass(frozen=True, slots=True)
class Request:
    method: str
    url: str
    headers: Headers = ()
    body: bytes = b""


@dataclass(frozen=True, slots=True)
class Response:
    """`body` is a blob's digest. The blob is decompressed, unless `Content-Encoding` is still among the headers."""

    status: int
    headers: Headers
    body: str


@dataclass(frozen=True, slots=True)
class Message:
    """One piece of a stream, or one WebSocket message: the next `size` bytes of the response's body."""

    at: float
    size: int
    from_client: bool = False
    binary: bool = False


@dataclass(frozen=True, slots=True)
class Exchange:
    """Times are Unix seconds. `step` is the position of the demonstration's step that the request followed.

    `scripted` marks one that a capture script's own JavaScript caused, which no step shows. A `witness` is a read that
    was sent again after the demonstration, to see what had changed.
    """

    request: Request
    response: Response | None
    started: float
    answered: float
    messages: tuple[Message, ...] = ()
    fault: Fault | None = None
    step: int | None = None
    protocol: str = "HTTP/1.1"
    visit: str = ""
    scripted: bool = False
    witness: bool = False

    @property
    def is_socket(self) -> bool:
        """Whether it is a WebSocket that the site accepted."""
        return self.response is not None and self.response.status == SOCKET_STATUS

    def pieces(self, body: bytes) -> Iterator[tuple[Message, bytes]]:
        offset = 0
        for message in self.messages:
            yield message, body[offset : offset + message.size]
            offset += message.size


@dataclass(frozen=True, slots=True)
class Difference:
    """None stands for a field that one side lacks."""

    field: str
    sent: str | None
    recorded: str | None


HIDDEN = "(hidden)"

MissReason = Literal["unrecorded", "other state", "left the recording", "not saved", "error"]


@dataclass(frozen=True, slots=True)
class Miss:
    """A request with no recording, and how near it came to one. `writes` is the state it was made in.

    In a live episode, `not_relayed` says why the live site did not answer it either.
    """

    request: Request
    reason: MissReason
    needed: bool = True
    nearest: str | None = None
    differing: tuple[Difference, ...] = ()
    rule: str | None = None
    home: str = ""
    writes: tuple[str, ...] = ()
    not_relayed: str = ""

    def for_agent(self) -> "Miss":
        """The same miss with nothing that was read from the nearest recording, which is often the task's solution.

        Even which fields differ, or how many, would tell an agent which of its guesses were right. So every miss
        gets the same placeholders.
        """
        return replace(self, nearest=HIDDEN, differing=(Difference(HIDDEN, HIDDEN, HIDDEN),), rule=None)

    def summary(self) -> dict[str, object]:
        summary: dict[str, object] = {
            "method": self.request.method,
            "url": self.request.url,
            "reason": self.reason,
            "needed": self.needed,
            "nearest": self.nearest,
            "differing": [{"field": d.field, "sent": d.sent, "recorded": d.recorded} for d in self.differing],
            "rule": self.rule,
        }
        if self.not_relayed:
            summary["not_relayed"] = self.not_relayed
        return summary
