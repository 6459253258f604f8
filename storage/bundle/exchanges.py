"""A site's traffic as standard WARC, in which every body is stored once."""

import io
import uuid
from datetime import UTC, datetime
from typing import IO, Any, BinaryIO
from urllib.parse import urlsplit

import zstandard
from warcio.archiveiterator import ArchiveIterator
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from storage.bundle.layout import Variant
from storage.files.blobs import EMPTY
from storage.records.compression import BODY_LIMIT
from storage.records.http import FRAMING_HEADERS, PHRASES, Exchange, Headers, Response, header, without
from storage.records.recording import Recording


def write_traffic(
    recording: Recording, file: BinaryIO, variants: BinaryIO | None = None
) -> tuple[dict[str, int], dict[str, Variant]]:
    """Writes the WARC. Returns where each body is, by its digest: at an offset there, or among the `variants`.

    A GET that was answered just as the one before it is left out. Expansions load the same pages over and over, each
    time with another token, and WARC cannot store a difference; so with `variants`, those go there.
    """
    writer = _Writer(recording, file)
    latest: dict[str, object] = {}  # the last answer written, by URL
    originals: dict[str, str] = {}  # the digest of the last body written for a GET, by URL
    varied: dict[str, Variant] = {}
    expansions = {visit.id for visit in recording.visits if visit.kind == "expansion"}
    for number, exchange in enumerate(recording.exchanges):
        if not (response := exchange.response):
            continue
        url = exchange.request.url
        is_get = exchange.request.method == "GET"
        answer = (is_get, response.status, response.body, header(response.headers, "location"), exchange.fault)
        if is_get and variants and exchange.visit in expansions and url in originals:
            if response.body not in writer.offsets and response.body not in varied:
                packer = zstandard.ZstdCompressor(level=9, dict_data=_dictionary(recording.blob(originals[url])))
                offset = variants.tell()
                size = variants.write(packer.compress(recording.blob(response.body)))
                varied[response.body] = Variant(offset, size, originals[url])
        elif not is_get or latest.get(url) != answer:
            writer.write(number, exchange, response)
            latest[url] = answer
            if is_get and response.body != EMPTY:
                originals[url] = response.body
    return writer.offsets, varied


def _dictionary(base: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(base, zstandard.DICT_TYPE_RAWCONTENT)


def read_variant(file: IO[bytes], variant: Variant, base: bytes) -> bytes:
    packed = file.read(variant.size)
    if not 0 <= zstandard.frame_content_size(packed) <= BODY_LIMIT:
        raise ValueError("too large")
    return zstandard.ZstdDecompressor(_dictionary(base)).decompress(packed)


class _Writer:
    """Writes each exchange as two records. A body that was written before becomes a "revisit" of that record."""

    def __init__(self, recording: Recording, file: BinaryIO) -> None:
        self.offsets: dict[str, int] = {}
        self._recording = recording
        self._file = file
        self._warc = WARCWriter(file, gzip=True, warc_version="1.1")
        self._originals: dict[str, tuple[Any, int]] = {}  # the WARC headers and size of each body, by digest

    def write(self, number: int, exchange: Exchange, response: Response) -> None:
        request = exchange.request
        date = datetime.fromtimestamp(exchange.started, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        response_id = _record_id(f"{exchange.visit}/{number}/a")
        request_id = _record_id(f"{exchange.visit}/{number}/b")
        fields = {"WARC-Record-ID": response_id, "WARC-Date": date}
        if original := self._originals.get(response.body):
            record = self._revisit(request.url, response, fields, *original)
        else:
            record = self._response(exchange, response, fields)
        self._warc.write_record(record)
        parts = urlsplit(request.url)
        line = f"{request.method} {parts._replace(scheme='', netloc='').geturl() or '/'} HTTP/1.1"
        host: Headers = () if header(request.headers, "host") else (("Host", parts.netloc),)
        head = StatusAndHeaders(
            line, list(_framed(host + request.headers, len(request.body) or None)), is_http_request=True
        )
        fields = {"WARC-Record-ID": request_id, "WARC-Date": date, "WARC-Concurrent-To": response_id}
        self._warc.write_record(self._record(request.url, "request", request.body, fields, head))

    def _response(self, exchange: Exchange, response: Response, fields: dict[str, str]) -> Any:
        body = self._recording.blob(response.body)
        self.offsets[response.body] = self._file.tell()
        if exchange.is_socket:  # a WebSocket's messages, end to end, are not an HTTP body
            return self._record(exchange.request.url, "resource", body, fields, None)
        if exchange.fault:
            fields["WARC-Truncated"] = "unspecified"
        record = self._record(exchange.request.url, "response", body, fields, _status_head(response, len(body)))
        if response.body != EMPTY and not exchange.fault:
            self._originals[response.body] = (record.rec_headers, len(body))
        return record

    def _revisit(self, url: str, response: Response, fields: dict[str, str], original: Any, size: int) -> Any:
        refers = (original.get_header(name) for name in ("WARC-Payload-Digest", "WARC-Target-URI", "WARC-Date"))
        return self._warc.create_revisit_record(
            url, *refers, http_headers=_status_head(response, size), warc_headers_dict=fields
        )

    def _record(self, url: str, kind: str, body: bytes, fields: dict[str, str], head: Any) -> Any:
        media = "application/octet-stream" if head is None else ""
        return self._warc.create_warc_record(url, kind, io.BytesIO(body), len(body), media, fields, http_headers=head)


def _record_id(name: str) -> str:
    """Derived from a name, so that exporting twice gives the same bytes."""
    return f"<urn:uuid:{uuid.uuid5(uuid.NAMESPACE_URL, name)}>"


def _status_head(response: Response, size: int) -> Any:
    line = f"{response.status} {PHRASES.get(response.status, 'Recorded')}"
    return StatusAndHeaders(line, list(_framed(response.headers, size)), protocol="HTTP/1.1")


def _framed(headers: Headers, size: int | None) -> Headers:
    """The headers, with a length that describes the bytes really stored."""
    unframed = without(headers, FRAMING_HEADERS)
    return unframed if size is None else (*unframed, ("Content-Length", str(size)))


def read_body(file: IO[bytes]) -> bytes:
    return bytes(next(ArchiveIterator(file)).raw_stream.read(BODY_LIMIT))
