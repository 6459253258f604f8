"""HAR, as browsers and proxies save it, read one entry at a time."""

import base64
import codecs
import json
import logging
import re
import zipfile
from collections.abc import Iterator
from typing import IO, Any
from urllib.parse import unquote_plus, urlencode, urlsplit

import ijson
from werkzeug.http import parse_options_header

from storage.files.text import encoding_of, not_in_encoding
from storage.formats.attachments import Attachments, attached_beside, attached_in
from storage.formats.source import (
    BINARY_OPCODE,
    TEXT_OPCODE,
    CutOff,
    Source,
    as_wire,
    ascii_host,
    body_fault,
    head_of,
    timestamp,
)
from storage.records.compression import decompress
from storage.records.http import SOCKET_STATUS, Exchange, Headers, Message, Request, Response, header, without

log = logging.getLogger(__name__)

Entry = dict[str, Any]
COMPRESSED = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd")  # how gzip and Zstandard data start
CHARSET_IN_TEXT = re.compile(r"charset=[\"']?([\w-]+)", re.IGNORECASE)
ENCODING_SAMPLE = 16 * 2**20  # a HAR may be larger than memory
LATEST_SECONDS = 1e11  # a larger time is in milliseconds


class _Utf8:
    """The file as UTF-8, which is all that ijson reads."""

    def __init__(self, file: IO[bytes], name: object, encoding: str) -> None:
        self._file = file
        self._name = name
        self._encoding = encoding
        self._decoder = codecs.getincrementaldecoder(encoding)()
        self._mark = "\ufeff"

    def read(self, size: int) -> bytes:
        try:
            while data := self._file.read(size):
                if text := self._decoder.decode(data).removeprefix(self._mark):  # a piece may be half a character
                    self._mark = ""
                    return text.encode()
        except UnicodeError:
            raise not_in_encoding(self._name, self._encoding) from None
        return b""


def read_zipped_har(archive: zipfile.ZipFile, name: str, source: Source) -> Iterator[Exchange]:
    with archive.open(name) as file:
        yield from _entries(file, source, attached_in(archive, name))


def read_har(file: IO[bytes], source: Source) -> Iterator[Exchange]:
    return _entries(file, source, attached_beside(source.path))


def _entries(file: IO[bytes], source: Source, attachments: Attachments) -> Iterator[Exchange]:
    source.encoding = encoding_of(head_of(file, ENCODING_SAMPLE), source.path, source.encoding)
    previous = 0.0
    try:
        for entry in ijson.items(_Utf8(file, source.path, source.encoding), "log.entries.item", buf_size=2**20):
            try:
                exchange = _exchange(entry, source, attachments, previous)
            except (KeyError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
                log.debug("Skipped a malformed entry of %s (%s)", source.path.name, type(error).__name__)
                source.unreadable += 1
                continue
            previous = exchange.started
            if exchange.request.url.startswith("http"):
                yield exchange
    except ijson.JSONError as error:
        raise CutOff(str(error).splitlines()[0]) from None
    finally:
        if attachments.missing:
            source.warnings.append(
                f"{source.path.name} keeps bodies in other files, and {len(attachments.missing)} of them cannot be "
                f"read, such as {attachments.missing[0]}. Keep them in the HAR's folder."
            )


def _exchange(entry: Entry, source: Source, attachments: Attachments, previous: float) -> Exchange:
    """One entry. If it has no time, it gets that of the `previous` one."""
    request = _request(entry["request"], attachments)
    started = timestamp(entry.get("startedDateTime"), previous)
    answer = entry.get("response") or {}
    status = int(answer.get("status") or 0)
    if status <= 0:
        return Exchange(request, None, started, started, fault="no response")
    content = answer.get("content") or {}
    headers = _headers(answer)
    if not header(headers, "content-type") and "/" in (content.get("mimeType") or "").replace("x-unknown", ""):
        headers += (("Content-Type", as_wire(content["mimeType"])),)
    if answer.get("redirectURL") and not header(headers, "location"):
        headers += (("Location", as_wire(answer["redirectURL"])),)
    attached = attachments.read(content["_file"]) if content.get("_file") else None
    headers, body = _body(content, headers) if attached is None else _attached_body(attached, headers)
    fault = body_fault(request.method, status, headers, body) if attached is None else None
    saved_as_empty = content.get("text") == "" and content.get("size") == 0 and answer.get("bodySize") == 0
    if saved_as_empty and not header(headers, "content-length") and status != 304:
        fault = None
    if status == 304 and body:  # the browser saved what it had in its cache
        status = 200
    messages: tuple[Message, ...] = ()
    if status == SOCKET_STATUS:
        sent = entry.get("_webSocketMessages") or [json.loads(line) for line in (attached or b"").splitlines()]
        messages, body = _socket_messages(sent, started)
        fault = "open"
    response = Response(status, headers, source.blobs.put(body))
    answered = started + max(0.0, float(entry.get("time") or 0)) / 1000
    return Exchange(request, response, started, answered, messages, fault)


def _headers(message: Entry) -> Headers:
    pairs = ((str(pair["name"]).strip(), str(pair.get("value") or "")) for pair in message.get("headers") or ())
    # Some tools join repeated headers with line breaks; names with a colon are HTTP/2's own.
    lines = ((name, line) for name, value in pairs if not name.startswith(":") for line in value.splitlines() or [""])
    return tuple((as_wire(name), as_wire(line)) for name, line in lines)


def _request(request: Entry, attachments: Attachments) -> Request:
    headers = _headers(request)
    posted = request.get("postData") or {}
    kind = header(headers, "content-type") or posted.get("mimeType") or ""
    body = (posted.get("text") or "").encode(errors="replace")
    if posted.get("encoding") == "base64":
        body = base64.b64decode(body)
    if posted.get("_file"):
        body = attachments.read(posted["_file"]) or b""
        if not body and not posted.get("params"):  # without its body, it would answer another request
            raise KeyError(posted["_file"])
    if not body and posted.get("params"):
        pairs = [(unquote_plus(each["name"]), unquote_plus(each.get("value") or "")) for each in posted["params"]]
        body, kind = urlencode(pairs).encode(), "application/x-www-form-urlencoded"
    if kind:
        headers = (*without(headers, {"content-type"}), ("Content-Type", as_wire(kind)))
    url = re.sub(r"^ws", "http", request["url"].strip()).partition("#")[0]
    if not url.isascii() and (host := urlsplit(url).hostname):  # mitmproxy's HAR has international names decoded
        url = url.replace(host, ascii_host(host), 1)
    return Request(request["method"].strip().upper(), as_wire(url), headers, body)


def _body(content: Entry, headers: Headers) -> tuple[Headers, bytes]:
    """HAR holds bodies decoded, whatever the headers beside them say."""
    text = content.get("text") or ""
    plain = without(headers, {"content-encoding"})
    if str(content.get("encoding")).lower() == "base64":
        body = base64.b64decode(text + "==")  # some tools leave the padding out
        return decompress(headers, body) if body.startswith(COMPRESSED) else (plain, body)
    return _text_body(text, headers)


def _attached_body(body: bytes, headers: Headers) -> tuple[Headers, bytes]:
    """Chromium hands Playwright a text body already decoded, so its file is UTF-8 whatever the page declares."""
    plain = without(headers, {"content-encoding"})
    if not re.search("text/|json|xml|javascript", header(headers, "content-type")):
        return plain, body
    try:
        return _text_body(body.decode(), headers)
    except UnicodeDecodeError:
        return plain, body


def _text_body(text: str, headers: Headers) -> tuple[Headers, bytes]:
    """The text in the charset that its response declares."""
    plain = without(headers, {"content-encoding"})
    kind, options = parse_options_header(header(headers, "content-type"))
    in_text = CHARSET_IN_TEXT.search(text[:1024])  # as in a page's <meta>
    try:
        return plain, text.encode(options.get("charset") or (in_text[1] if in_text else "utf-8"))
    except (LookupError, ValueError):
        relabelled = (*without(plain, {"content-type"}), ("Content-Type", f"{kind}; charset=utf-8"))
        return relabelled, text.encode(errors="replace")


def _socket_messages(entries: list[Entry], started: float) -> tuple[tuple[Message, ...], bytes]:
    messages = []
    body = bytearray()
    for entry in entries:
        binary = int(entry.get("opcode", TEXT_OPCODE)) == BINARY_OPCODE
        data = base64.b64decode(entry["data"]) if binary else entry["data"].encode(errors="replace")
        at = float(entry.get("time") or 0)
        at = at / 1000 if at > LATEST_SECONDS else at  # Chrome counts seconds, and Playwright milliseconds
        messages.append(Message(at if at > 0 else started, len(data), entry["type"] == "send", binary))
        body += data
    return tuple(messages), bytes(body)
