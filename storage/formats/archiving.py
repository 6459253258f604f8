"""Writing recordings as HAR and WACZ, for tools that know nothing of bundles."""

import base64
import json
from collections.abc import Iterable
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from storage.bundle.exchanges import PHRASES, write_traffic
from storage.files.atomic_export import zip_folder
from storage.files.local import files_in, sha256_of
from storage.formats.cdx import index_lines
from storage.records.http import Exchange, Headers, header, without
from storage.records.recording import Recording


def write_har(recordings: Iterable[Recording], out: Path) -> None:
    creator = json.dumps({"name": "wobrec", "version": version("wobrec")})
    entries = (_entry(each, recording) for recording in recordings for each in recording.exchanges if each.response)
    with out.open("w", encoding="utf-8", newline="\n") as file:
        file.write(f'{{"log": {{"version": "1.2", "creator": {creator}, "entries": [\n')
        for place, entry in enumerate(entries):
            file.write(",\n" * bool(place) + json.dumps(entry))
        file.write("\n]}}\n")


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _pairs(pairs: Iterable[tuple[str, str]]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in pairs]


def _content(headers: Headers, body: bytes) -> dict[str, Any]:
    kind = {"mimeType": header(headers, "content-type")}
    if body.isascii() or ("utf-8" in kind["mimeType"].lower() and body.decode(errors="ignore").encode() == body):
        return kind | {"text": body.decode()}
    return kind | {"text": base64.b64encode(body).decode(), "encoding": "base64"}


def _entry(exchange: Exchange, recording: Recording) -> dict[str, Any]:
    request, response = exchange.request, exchange.response
    assert response
    body, wait = recording.blob(response.body), round(1000 * max(0, exchange.answered - exchange.started), 3)
    common = {"httpVersion": exchange.protocol, "cookies": [], "headersSize": -1}
    asked = common | {"method": request.method, "url": request.url, "headers": _pairs(request.headers)}
    asked |= {"queryString": _pairs(parse_qsl(urlsplit(request.url).query, True)), "bodySize": len(request.body)}
    asked |= {"postData": _content(request.headers, request.body)} if request.body else {}
    whole = exchange.fault in (None, "open") and response.status != 101
    answer = common | {"status": response.status, "statusText": PHRASES.get(response.status, "")}
    answer |= {"headers": _pairs(without(response.headers, {"content-length", "transfer-encoding"}))}
    answer |= {"redirectURL": header(response.headers, "location"), "bodySize": len(body) if whole else -1}
    answer["content"] = (
        {"size": len(body), **_content(response.headers, body)} if whole else {"size": -1, "mimeType": ""}
    )
    entry = {"startedDateTime": _moment(exchange.started), "time": wait, "request": asked, "response": answer}
    entry |= {"cache": {}, "timings": {"send": 0, "wait": wait, "receive": 0}}
    if response.status == 101:
        entry["_webSocketMessages"] = [
            {"type": "send" if each.from_client else "receive", "time": each.at, "opcode": 1 + each.binary}
            | {"data": (base64.b64encode(data) if each.binary else data).decode(errors="replace")}
            for each, data in exchange.pieces(body)
        ]
    return entry


def write_wacz(recordings: Iterable[Recording], out: Path) -> None:
    folder, index, latest = out.with_name("wacz"), list[str](), 0.0
    pages: list[dict[str, str]] = [{"format": "json-pages-1.0", "id": "pages", "title": "Start pages"}]
    for name in ("archive", "indexes", "pages"):
        (folder / name).mkdir(parents=True)
    for recording in recordings:
        path, clock = (
            folder / "archive" / f"{recording.name.lower()}-{len(pages)}.warc.gz",
            recording.visits[0].conditions.clock,
        )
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
