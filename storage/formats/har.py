"""HAR, as browsers and proxies save it, read one entry at a time."""

import base64
import codecs
import re
from collections.abc import Iterator
from typing import Any, BinaryIO
from urllib.parse import unquote_plus, urlencode

import ijson

from storage.compression import decompress
from storage.files import text_encoding
from storage.formats.source import CutOff, Source, as_wire, body_fault, timestamp
from storage.traffic import Exchange, Headers, Message, Request, Response, header, without

Entry = dict[str, Any]
COMPRESSED = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd")
codecs.register_error("as_windows", lambda error: (_windows_text(error), error.end))


def _windows_text(error: Any) -> str:
    return bytes(error.object[error.start : error.end]).decode("cp1252", "replace")


class _Utf8:
    """The file as UTF-8, whatever an editor saved it in."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._decoder = codecs.getincrementaldecoder(text_encoding(file.read(4)))("as_windows")
        file.seek(0)

    def read(self, size: int) -> bytes:
        return self._decoder.decode(self._file.read(size)).encode(errors="replace")


def read_har(file: BinaryIO, source: Source) -> Iterator[Exchange]:
    previous = 0.0
    try:
        for entry in ijson.items(_Utf8(file), "log.entries.item", buf_size=2**20):
            try:
                exchange = _exchange(entry, source, previous)
            except (KeyError, TypeError, ValueError, AttributeError, ArithmeticError):
                source.unreadable += 1
                continue
            previous = exchange.started
            if exchange.request.url.startswith("http"):
                yield exchange
    except ijson.JSONError as error:
        raise CutOff(str(error).splitlines()[0]) from None


def _exchange(entry: Entry, source: Source, previous: float) -> Exchange:
    request, started = _request(entry["request"]), timestamp(entry.get("startedDateTime"), previous)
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
    headers, body = _body(content, headers)
    fault = body_fault(request.method, status, headers, body)
    if (
        content.get("text") == ""
        and content.get("size") == 0
        and not header(headers, "content-length")
        and status != 304
    ):
        fault = None if answer.get("bodySize") == 0 else fault
    if status == 304 and body:  # the browser saved what it had in its cache
        status = 200
    messages: tuple[Message, ...] = ()
    if status == 101:
        (messages, body), fault = _socket_messages(entry.get("_webSocketMessages") or [], started), "open"
    response = Response(status, headers, source.blobs.put(body))
    answered = started + max(0.0, float(entry.get("time") or 0)) / 1000
    return Exchange(request, response, started, answered, messages, fault)


def _headers(message: Entry) -> Headers:
    pairs = ((str(pair["name"]), str(pair.get("value") or "")) for pair in message.get("headers") or ())
    # Some tools join repeated headers with line breaks; names with a colon are HTTP/2's own.
    lines = ((name, line) for name, value in pairs if not name.startswith(":") for line in value.splitlines() or [""])
    return tuple((as_wire(name), as_wire(line)) for name, line in lines)


def _request(request: Entry) -> Request:
    headers, posted = _headers(request), request.get("postData") or {}
    kind = header(headers, "content-type") or posted.get("mimeType") or ""
    body = (posted.get("text") or "").encode(errors="replace")
    if posted.get("encoding") == "base64":
        body = base64.b64decode(body)
    if not body and posted.get("params"):
        pairs = [(unquote_plus(each["name"]), unquote_plus(each.get("value") or "")) for each in posted["params"]]
        body, kind = urlencode(pairs).encode(), "application/x-www-form-urlencoded"
    if kind:
        headers = (*without(headers, {"content-type"}), ("Content-Type", as_wire(kind)))
    url = re.sub(r"^ws", "http", request["url"].strip()).partition("#")[0]
    return Request(request["method"].strip().upper(), as_wire(url), headers, body)


def _body(content: Entry, headers: Headers) -> tuple[Headers, bytes]:
    """HAR holds bodies decoded, whatever the headers beside them say."""
    text, plain = content.get("text") or "", without(headers, {"content-encoding"})
    if str(content.get("encoding")).lower() == "base64":
        body = base64.b64decode(text + "==")
        return decompress(headers, body) if body.startswith(COMPRESSED) else (plain, body)
    declared = re.search(r"charset=[\"']?([\w-]+)", f"{header(headers, 'content-type')} {text[:1024]}", re.IGNORECASE)
    try:
        return plain, text.encode(declared[1] if declared else "utf-8")
    except (LookupError, UnicodeError):
        kind = header(headers, "content-type").partition(";")[0]
        relabelled = (*without(plain, {"content-type"}), ("Content-Type", f"{kind}; charset=utf-8"))
        return relabelled, text.encode(errors="replace")


def _socket_messages(entries: list[Entry], started: float) -> tuple[tuple[Message, ...], bytes]:
    messages, body = [], bytearray()
    for entry in entries:
        binary = int(entry.get("opcode", 1)) == 2
        data = base64.b64decode(entry["data"]) if binary else entry["data"].encode(errors="replace")
        messages.append(Message(float(entry.get("time") or started), len(data), entry["type"] == "send", binary))
        body += data
    return tuple(messages), bytes(body)
