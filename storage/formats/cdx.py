"""The CDXJ index of a WARC that we wrote, by which an archive's player finds a response.

A request other than a GET has its method and body in its key, as in the IIPC's guideline "CDX for non-GET requests".
"""

import base64
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote_plus, urlencode

from warcio.archiveiterator import ArchiveIterator
from werkzeug.http import parse_options_header
from werkzeug.sansio.multipart import Data, Epilogue, Field, File, MultipartDecoder

BODY_QUERY_LIMIT = 4096  # players cut a body's query here before they look it up
# Older recordings hold IPv6 addresses without brackets, as in http://::1:8000/.
BARE_IPV6 = re.compile(r"(?<=://)(?P<host>[0-9a-f.]*:[0-9a-f.]*:[0-9a-f:.]*?)(?=(:\d+)?([/?#]|$))", re.IGNORECASE)


def index_lines(path: Path) -> Iterator[str]:
    """One line for each response. In our files, a request's record follows its response's."""
    with path.open("rb") as file:
        records = ArchiveIterator(file)
        facts: dict[str, str] = {}
        for record in records:
            if record.rec_type in ("response", "revisit"):
                facts = _response_facts(record)
                facts |= {"offset": str(records.get_record_offset()), "length": str(records.get_record_length())}
            elif record.rec_type == "request" and facts:
                yield _line(record, facts | {"filename": path.name})
                facts = {}


def _response_facts(record: Any) -> dict[str, str]:
    field = record.rec_headers.get_header
    http = record.http_headers
    mime = "warc/revisit" if record.rec_type == "revisit" else http.get_header("content-type", "").split(";")[0]
    return {
        "url": field("WARC-Target-URI"),
        "mime": mime,
        "status": http.get_statuscode(),
        "digest": field("WARC-Payload-Digest"),
    }


def _line(request: Any, facts: dict[str, str]) -> str:
    url = facts["url"]
    method = request.http_headers.protocol  # warcio's name for the first word of a request
    if method != "GET":
        url += f"{'&' if '?' in url else '?'}__wb_method={method}"
        facts = facts | {"method": method}
        body = request.raw_stream.read() if method in ("POST", "PUT") else b""  # players look at no other's body
        if body and (query := body_query(request.http_headers.get_header("content-type", ""), body)):
            facts["requestBody"] = query[:BODY_QUERY_LIMIT]
            url += f"&{facts['requestBody']}"
    stamp = "".join(filter(str.isdigit, request.rec_headers.get_header("WARC-Date")))[:14]  # YYYYMMDDhhmmss
    return f"{sort_key(url)} {stamp} {json.dumps(facts)}\n"


def body_query(content_type: str, body: bytes) -> str:
    """A request's body as query parameters. One that is not what its type says is treated as binary."""
    with suppress(ValueError, RecursionError):
        if content_type.startswith("application/x-www-form-urlencoded"):
            return unquote_plus(body.decode())
        if content_type.startswith(("application/json", "text/plain")):
            return _json_query(json.loads(body))
        if content_type.startswith("multipart/"):
            return _multipart_query(content_type, body)
    return f"__wb_post_data={base64.b64encode(body).decode()}"


def _json_query(document: object) -> str:
    """Each value under its nearest name. A name that comes again is numbered: id, id.2_, id.3_."""
    seen: Counter[str] = Counter()
    pairs = []
    for name, value in _leaves("", document):
        seen[name] += 1
        pairs.append((name if seen[name] == 1 else f"{name}.{seen[name]}_", str(value)))
    return urlencode(pairs)


def _leaves(name: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for member, inner in value.items():
            yield from _leaves(member, inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _leaves(name, inner)
    else:
        yield name, value


def _multipart_query(content_type: str, body: bytes) -> str:
    """Each part's bytes under its name. Raises ValueError if the body is not multipart."""
    _, options = parse_options_header(content_type)
    decoder = MultipartDecoder(options.get("boundary", "").encode())
    decoder.receive_data(body)
    decoder.receive_data(None)
    parts: list[tuple[str, bytes]] = []
    name, content = "", b""
    while not isinstance(event := decoder.next_event(), Epilogue):
        if isinstance(event, Field | File):
            name, content = event.name or "", b""
        elif isinstance(event, Data):
            content += event.data
            if not event.more_data:
                parts.append((name, content))
    return urlencode(parts)


def sort_key(url: str) -> str:
    """The URL as web archives index it, and as pywb looks it up: "com,example)/path?sorted=query"."""
    import surt  # only a WACZ needs it, and it is slow to import

    try:
        return str(surt.surt(BARE_IPV6.sub(r"[\g<host>]", url, count=1)))
    except ValueError:  # no player can ask for this URL, but its line must still have one word as its key
        return quote(url, errors="replace")
