"""A site's traffic as standard WARC, in which every body is stored once."""

import io
import uuid
from datetime import UTC, datetime
from http import HTTPStatus
from typing import IO, Any, BinaryIO
from urllib.parse import urlsplit

from warcio.archiveiterator import ArchiveIterator
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from storage.blobs import EMPTY
from storage.compression import BODY_LIMIT
from storage.recording import Recording
from storage.traffic import FRAMING_HEADERS, Exchange, Headers, Response, header, without

PHRASES = {status.value: status.phrase for status in HTTPStatus}


def write_traffic(recording: Recording, file: BinaryIO) -> dict[str, int]:
    """Returns the offset of the record that holds each body, by its digest.

    A GET that was answered just as the one before it adds nothing that an archive's reader would show, so only the
    index has it.
    """
    writer, latest = _Writer(recording, file), dict[str, object]()
    for number, exchange in enumerate(recording.exchanges):
        if response := exchange.response:
            answer = (
                exchange.request.method,
                response.status,
                response.body,
                header(response.headers, "location"),
                exchange.fault,
            )
            if exchange.request.method != "GET" or latest.get(exchange.request.url) != answer:
                writer.write(number, exchange, response)
            latest[exchange.request.url] = answer
    return writer.offsets


class _Writer:
    def __init__(self, recording: Recording, file: BinaryIO) -> None:
        self.offsets: dict[str, int] = {}
        self._recording = recording
        self._file = file
        self._warc = WARCWriter(file, gzip=True, warc_version="1.1")
        self._originals: dict[str, tuple[Any, int]] = {}

    def write(self, number: int, exchange: Exchange, response: Response) -> None:
        request = exchange.request
        date = datetime.fromtimestamp(exchange.started, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        own, asking = (
            f"<urn:uuid:{uuid.uuid5(uuid.NAMESPACE_URL, f'{exchange.visit}/{number}/{part}')}>" for part in "ab"
        )
        fields = {"WARC-Record-ID": own, "WARC-Date": date}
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
        fields = {"WARC-Record-ID": asking, "WARC-Date": date, "WARC-Concurrent-To": own}
        self._warc.write_record(self._record(request.url, "request", request.body, fields, head))

    def _response(self, exchange: Exchange, response: Response, fields: dict[str, str]) -> Any:
        body = self._recording.blob(response.body)
        self.offsets[response.body] = self._file.tell()
        if response.status == 101:  # a WebSocket's messages, end to end, are not an HTTP body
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


def _status_head(response: Response, size: int) -> Any:
    line = f"{response.status} {PHRASES.get(response.status, 'Recorded')}"
    return StatusAndHeaders(line, list(_framed(response.headers, size)), protocol="HTTP/1.1")


def _framed(headers: Headers, size: int | None) -> Headers:
    """With a length that describes the bytes really stored."""
    return without(headers, FRAMING_HEADERS) + ((("Content-Length", str(size)),) if size is not None else ())


def read_body(file: IO[bytes]) -> bytes:
    return bytes(next(ArchiveIterator(file)).raw_stream.read(BODY_LIMIT))
