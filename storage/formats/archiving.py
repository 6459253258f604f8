"""Writing recordings as HAR and WACZ, for tools that know nothing of bundles."""

import base64
import json
from collections.abc import Iterable
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from storage.bundle.exchanges import write_traffic
from storage.files.atomic_export import zip_folder
from storage.files.local import files_in, sha256_of
from storage.formats.cdx import index_lines
from storage.formats.source import BINARY_OPCODE, TEXT_OPCODE
from storage.records.http import PHRASES, Exchange, Headers, Message, Request, Response, header, without
from storage.records.recording import Recording


def write_har(recordings: Iterable[Recording], out: Path) -> None:
    creator = json.dumps({"name": "wobrec", "version": version("wobrec")})
    entries = (_entry(each, recording) for recording in recordings for each in recording.exchanges if each.response)
    with out.open("w", encoding="utf-8", newline="\n") as file:
        file.write(f'{{"log": {{"version": "1.2", "creator": {creator}, "entries": [\n')
        for place, entry in enumerate(entries):
            if place:
                file.write(",\n")
            file.write(json.dumps(entry))
        file.write("\n]}}\n")


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _pairs(pairs: Iterable[tuple[str, str]]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in pairs]


def _content(headers: Headers, body: bytes) -> dict[str, Any]:
    """A body as text if it is ASCII or declared and valid UTF-8, and otherwise in base64."""
    kind = {"mimeType": header(headers, "content-type")}
    if body.isascii() or ("utf-8" in kind["mimeType"].lower() and body.decode(errors="ignore").encode() == body):
        return kind | {"text": body.decode()}
    return kind | {"text": base64.b64encode(body).decode(), "encoding": "base64"}


def _entry(exchange: Exchange, recording: Recording) -> dict[str, Any]:
    response = exchange.response
    assert response
    body = recording.blob(response.body)
    is_whole = exchange.fault in (None, "open") and not exchange.is_socket
    milliseconds = round(1000 * max(0, exchange.answered - exchange.started), 3)
    common = {"httpVersion": exchange.protocol, "cookies": [], "headersSize": -1}
    entry = {
        "startedDateTime": _moment(exchange.started),
        "time": milliseconds,
        "request": common | _request(exchange.request),
        "response": common | _response(response, body if is_whole else None),
        "cache": {},
        "timings": {"send": 0, "wait": milliseconds, "receive": 0},
    }
    if exchange.is_socket:
        entry["_webSocketMessages"] = [_socket_message(message, data) for message, data in exchange.pieces(body)]
    return entry


def _request(request: Request) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "method": request.method,
        "url": request.url,
        "headers": _pairs(request.headers),
        "queryString": _pairs(parse_qsl(urlsplit(request.url).query, keep_blank_values=True)),
        "bodySize": len(request.body),
    }
    if request.body:
        fields["postData"] = _content(request.headers, request.body)
    return fields


def _response(response: Response, body: bytes | None) -> dict[str, Any]:
    """Without a `body`, the sizes are -1, which is how HAR says "unknown"."""
    size = -1 if body is None else len(body)
    content = {"mimeType": ""} if body is None else _content(response.headers, body)
    return {
        "status": response.status,
        "statusText": PHRASES.get(response.status, ""),
        "headers": _pairs(without(response.headers, {"content-length", "transfer-encoding"})),
        "redirectURL": header(response.headers, "location"),
        "bodySize": size,
        "content": {"size": size, **content},
    }


def _socket_message(message: Message, data: bytes) -> dict[str, Any]:
    return {
        "type": "send" if message.from_client else "receive",
        "time": message.at,
        "opcode": BINARY_OPCODE if message.binary else TEXT_OPCODE,
        "data": base64.b64encode(data).decode() if message.binary else data.decode(errors="replace"),
    }


def write_wacz(recordings: Iterable[Recording], out: Path) -> None:
    """Lays the archive out in a folder beside `out`, and zips that."""
    folder = out.with_name("wacz")
    index: list[str] = []
    latest = 0.0
    pages: list[dict[str, str]] = [{"format": "json-pages-1.0", "id": "pages", "title": "Start pages"}]
    for name in ("archive", "indexes", "pages"):
        (folder / name).mkdir(parents=True)
    for recording in recordings:
        path = folder / "archive" / f"{recording.name.lower()}-{len(pages)}.warc.gz"
        clock = recording.visits[0].conditions.clock
        with path.open("wb") as file:
            write_traffic(recording, file)
        index += index_lines(path)
        pages.append({"id": recording.name, "url": recording.url, "ts": _moment(clock), "title": recording.name})
        latest = max(latest, clock)
    (folder / "indexes/index.cdx").write_bytes("".join(sorted(index)).encode())
    (folder / "pages/pages.jsonl").write_bytes("".join(json.dumps(page) + "\n" for page in pages).encode())
    resources = [
        {"name": path.name, "path": name, "hash": _hash(path), "bytes": path.stat().st_size}
        for name, path in files_in(folder)
    ]
    package = {"profile": "data-package", "wacz_version": "1.1.1", "software": f"wobrec {version('wobrec')}"}
    (folder / "datapackage.json").write_text(json.dumps(package | {"created": _moment(latest), "resources": resources}))
    digest = {"path": "datapackage.json", "hash": _hash(folder / "datapackage.json")}
    (folder / "datapackage-digest.json").write_text(json.dumps(digest))
    zip_folder(folder, out)


def _hash(path: Path) -> str:
    return f"sha256:{sha256_of(path)}"
