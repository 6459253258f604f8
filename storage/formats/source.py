"""What every reader shares."""

import gzip
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

from storage.files.blobs import Blobs
from storage.records.http import Fault, Headers, header

DAMAGED_GZIP = (EOFError, zlib.error, gzip.BadGzipFile)
TEXT_OPCODE = 1  # of a WebSocket message
BINARY_OPCODE = 2


class CutOff(Exception):
    """The file ends, or stops making sense, in the middle of an entry."""


@dataclass
class Source:
    """Where a reader puts bodies, and what it noticed besides exchanges.

    A HAR is read in `encoding`. Where nobody gave one, its reader sets the one that it took.
    """

    blobs: Blobs
    path: Path
    encoding: str | None = None
    start_url: str | None = None
    unreadable: int = 0
    warnings: list[str] = field(default_factory=list)


def head_of(file: IO[bytes], size: int) -> bytes:
    """Up to `size` bytes from the start of a file, which is then rewound. A cut in it is for its reader to report."""
    head = bytearray()
    with suppress(*DAMAGED_GZIP):
        while len(head) < size and (piece := file.read(size - len(head))):
            head += piece
    file.seek(0)
    return bytes(head)


def timestamp(text: object, otherwise: float) -> float:
    """An ISO 8601 time as Unix seconds, in UTC unless it names a zone."""
    try:
        moment = datetime.fromisoformat(str(text))
    except ValueError:
        return otherwise
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def as_wire(text: str) -> str:
    """Header text as the Latin-1 reading of its bytes."""
    return text if text.isascii() else text.encode(errors="replace").decode("latin-1")


def ascii_host(host: str) -> str:
    """An international domain name as it is sent, in punycode."""
    return host if host.isascii() else host.encode("idna").decode()


def may_be_empty(method: str, status: int, headers: Headers) -> bool:
    """Whether a response with no body can be complete."""
    return method in ("HEAD", "OPTIONS") or status in (101, 204, 205) or _redirects(status) or _says_empty(headers)


def body_fault(method: str, status: int, headers: Headers, body: bytes) -> Fault | None:
    """For formats in which an empty body and one that was not saved look the same."""
    return None if body or may_be_empty(method, status, headers) else "no body"


def _redirects(status: int) -> bool:
    return 300 <= status < 400 and status != 304


def _says_empty(headers: Headers) -> bool:
    return header(headers, "content-length").strip() == "0"
