"""WARC, plain or gzipped, and WACZ, which is a zip of them."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import IO, Any, BinaryIO

from warcio.archiveiterator import ArchiveIterator
from warcio.bufferedreaders import ChunkedDataReader
from warcio.exceptions import ArchiveLoadFailed
from warcio.statusandheaders import StatusAndHeadersParserException

from storage.files.blobs import EMPTY
from storage.formats.source import CutOff, Source, as_wire, may_be_empty, timestamp
from storage.records.compression import BODY_LIMIT, decompress
from storage.records.http import Exchange, Fault, Headers, Request, Response, header, without

PAIRING_WINDOW = 200  # a request's record comes just before or after its response's


@dataclass
class _Half:
    """One record: a request or a response. `names` are its own id and those that it says it belongs with.

    A revisit has no body of its own, and `original` has the names by which to find the response that has it.
    """

    url: str
    names: frozenset[str]
    request: Request | None = None
    exchange: Exchange | None = None
    original: tuple[str, ...] = ()


def read_wacz(archive: zipfile.ZipFile, source: Source) -> Iterator[Exchange]:
    with suppress(KeyError, ValueError, AttributeError), archive.open("pages/pages.jsonl") as pages:
        source.start_url = next((url for line in pages if (url := json.loads(line).get("url"))), None)
    names = sorted(name for name in archive.namelist() if name.endswith((".warc", ".warc.gz")))
    return _exchanges((archive.open(name) for name in names), source)


def read_warc(file: BinaryIO, source: Source) -> Iterator[Exchange]:
    return _exchanges(iter([file]), source)


def _exchanges(files: Iterator[IO[bytes]], source: Source) -> Iterator[Exchange]:
    """Pairs requests with responses. Revisits come last, since their originals may be anywhere in the files."""
    originals: dict[str, Response] = {}
    waiting: list[_Half] = []
    revisits: list[_Half] = []

    def release(half: _Half) -> Iterator[Exchange]:
        if half.exchange:
            half.exchange = replace(half.exchange, request=half.request or half.exchange.request)
            if half.original:
                revisits.append(half)
            else:
                yield half.exchange

    fault = None
    try:
        for half in (half for file in files for half in _halves(file, source, originals)):
            if partner := _partner(half, waiting):
                waiting.remove(partner)
                answer = half if half.exchange else partner
                answer.request = half.request or partner.request
                yield from release(answer)
            else:
                waiting.append(half)
                if len(waiting) > PAIRING_WINDOW:
                    yield from release(waiting.pop(0))
    except CutOff as error:
        fault = error
    for half in waiting:
        yield from release(half)
    yield from (_resolved(half.exchange, half.original, originals) for half in revisits if half.exchange)
    if fault:
        raise fault


def _partner(half: _Half, waiting: list[_Half]) -> _Half | None:
    """The latest opposite half for this URL that shares a name with it, or else where neither names another."""
    others = [other for other in waiting if other.url == half.url and bool(other.exchange) != bool(half.exchange)]
    linked = [other for other in others if other.names & half.names]
    unlinked = [other for other in others if len(other.names) == len(half.names) == 1]
    return next(reversed(linked or unlinked), None)


def _halves(file: IO[bytes], source: Source, originals: dict[str, Response]) -> Iterator[_Half]:
    try:
        for record in ArchiveIterator(file):
            field = record.rec_headers.get_header
            url = as_wire((field("WARC-Target-URI") or "").strip("<>"))
            if record.rec_type not in ("request", "response", "revisit") or not url.startswith("http"):
                continue
            half = _Half(url, frozenset(filter(None, (field("WARC-Record-ID"), field("WARC-Concurrent-To")))))
            headers, body = _content(record)
            if record.rec_type == "request":
                if record.http_headers:
                    half.request = Request(record.http_headers.protocol.upper(), url, headers, body)
            else:
                _answer(half, record, headers, body, source, originals)
            yield half
    except (ArchiveLoadFailed, StatusAndHeadersParserException, EOFError, zlib.error, AttributeError) as error:
        raise CutOff(str(error).strip().splitlines()[0] if str(error).strip() else "it ends early") from None


def _content(record: Any) -> tuple[Headers, bytes]:
    """A record's HTTP headers and body. The rest of the record is read too, to find out whether it is cut off."""
    pairs = record.http_headers.headers if record.http_headers else ()
    headers = tuple((as_wire(name), as_wire(value)) for name, value in pairs)
    raw = record.raw_stream
    chunked = "chunked" in header(headers, "transfer-encoding").lower()
    body = (ChunkedDataReader(raw) if chunked else raw).read(BODY_LIMIT + 1)
    while raw.read(2**20):
        pass
    if getattr(raw, "limit", 0) > 0 or record.length is None:
        raise CutOff("its last record ends early")
    return headers, body


def _answer(
    half: _Half, record: Any, sent: Headers, raw: bytes, source: Source, originals: dict[str, Response]
) -> None:
    """Fills in the half of a response or a revisit, and notes a whole response among the `originals`."""
    field = record.rec_headers.get_header
    code = record.http_headers.get_statuscode() if record.http_headers else ""
    status = int(code) if code and code.isdigit() else 0
    headers, body = decompress(sent, raw)
    response = Response(status, headers, source.blobs.put(body))
    fault: Fault | None = "incomplete" if field("WARC-Truncated") or len(raw) > BODY_LIMIT else None
    if record.rec_type == "revisit":
        half.original = (field("WARC-Payload-Digest") or "", field("WARC-Refers-To") or "")
        if "not-modified" in (field("WARC-Profile") or ""):
            half.original += (field("WARC-Refers-To-Target-URI") or half.url,)
    elif not status or (not body and header(sent, "content-length") and not may_be_empty("GET", status, sent)):
        fault = "no body"
    elif not fault and status != 304:
        for name in (field("WARC-Payload-Digest"), *half.names, half.url):
            if name:
                originals[name] = response
    at = timestamp(field("WARC-Date"), 0)
    half.exchange = Exchange(Request("GET", half.url), response, at, at, fault=fault)


def _resolved(exchange: Exchange, names: tuple[str, ...], originals: dict[str, Response]) -> Exchange:
    """A revisit with the body of its original."""
    own = exchange.response
    original = next((originals[name] for name in names if name in originals), None)
    if own is None or original is None:
        empty = own is not None and may_be_empty(exchange.request.method, own.status, own.headers)
        return replace(exchange, fault=None if empty else "no body")
    if own.status in (0, 304):
        return replace(exchange, response=original)
    coding = tuple(pair for pair in original.headers if pair[0].lower() == "content-encoding")
    body = original.body if exchange.request.method != "HEAD" else EMPTY
    return replace(exchange, response=Response(own.status, without(own.headers, {"content-encoding"}) + coding, body))
