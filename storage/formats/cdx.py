"""The CDXJ index of a WARC that we wrote, by which an archive's player finds a response.

A request other than a GET has its method and body in its key, as in the IIPC's guideline "CDX for non-GET requests".
"""

import base64
import email
import email.policy
import json
import re
import string
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote_plus, unquote_to_bytes, urlencode

from warcio.archiveiterator import ArchiveIterator

BODY_QUERY_LIMIT = 4096  # players cut a body's query here before they look it up
UNESCAPED = string.punctuation.replace("#", "").replace("%", "")
URL = re.compile(r"\w+://(?:[^/?#]*@)?(?P<host>[^/?#]*?)(?::(?P<port>\d+))?(?P<path>/[^?]*)?(?:\?(?P<query>.*))?")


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
    field, http = record.rec_headers.get_header, record.http_headers
    mime = "warc/revisit" if record.rec_type == "revisit" else http.get_header("content-type", "").split(";")[0]
    return {
        "url": field("WARC-Target-URI"),
        "mime": mime,
        "status": http.get_statuscode(),
        "digest": field("WARC-Payload-Digest"),
    }


def _line(request: Any, facts: dict[str, str]) -> str:
    url, method = facts["url"], request.http_headers.protocol
    if method != "GET":
        url += f"{'&' if '?' in url else '?'}__wb_method={method}"
        facts = facts | {"method": method}
        body = request.raw_stream.read() if method in ("POST", "PUT") else b""  # players look at no other's body
        if body and (query := body_query(request.http_headers.get_header("content-type", ""), body)):
            facts["requestBody"] = query[:BODY_QUERY_LIMIT]
            url += f"&{facts['requestBody']}"
    stamp = "".join(filter(str.isdigit, request.rec_headers.get_header("WARC-Date")))[:14]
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
    seen, pairs = Counter[str](), []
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
    message = email.message_from_bytes(
        f"Content-Type: {content_type}\r\n\r\n".encode() + body, policy=email.policy.HTTP
    )
    if not message.is_multipart():
        raise ValueError("it has no parts")
    pairs = []
    for part in message.iter_parts():
        name = part.get_param("name", "", "content-disposition")
        pairs.append((str(name), part.get_payload(decode=True)))
    return urlencode(pairs)


def sort_key(url: str) -> str:
    """The URL as web archives index it: "com,example)/path?sorted=query"."""
    # Not urlsplit, which fails on the IPv6 addresses that older recordings hold without brackets.
    parts = URL.fullmatch(url.partition("#")[0].replace("\n", "").replace("\r", "").replace("\t", "").strip())
    if not parts:
        return _escaped_once(url)
    host = ",".join(reversed(re.sub(r"^www\d*\.", "", parts["host"].lower().strip("[]")).split(".")))
    port = f":{parts['port']}" if parts["port"] not in (None, "80", "443") else ""
    path = _escaped_once(parts["path"] or "").rstrip("/") or "/"
    query = "&".join(sorted(_escaped_once(parts["query"] or "").split("&"), key=lambda pair: pair.split("=", 1)))
    return f"{host}{port}){path}?{query}" if query else f"{host}{port}){path}"


def _escaped_once(text: str) -> str:
    """In lower case, with only what must be escaped, however often it was escaped before."""
    data = text.encode(errors="replace")
    while (plainer := unquote_to_bytes(data)) != data:
        data = plainer
    return quote(data, UNESCAPED).lower()
