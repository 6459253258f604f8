"""Sending one request to the live site through a visit's port, so that it is recorded like the browser's."""

import asyncio
import ssl
from contextlib import closing
from dataclasses import dataclass, replace
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urljoin, urlsplit

from recorder.proxy.flow_recorder import Tap
from storage.records.compression import decompress
from storage.records.http import FRAMING_HEADERS, Request, header, without

REDIRECT_LIMIT = 5


@dataclass(frozen=True)
class Fetched:
    """A response. `location` is where it redirects to, or "", and `cookies` are its Set-Cookie values."""

    status: int
    location: str
    body: bytes
    cookies: tuple[str, ...]


async def fetch(request: Request, tap: Tap, follow: bool = False, seconds: float | None = None) -> Fetched | None:
    """None if the site did not answer within `seconds`, which by default is the tap's limit."""
    answer = None
    for _ in range(REDIRECT_LIMIT if follow else 1):
        try:
            answer = await asyncio.to_thread(_fetch, request, tap.port, seconds or tap.wait_seconds)
        except (OSError, HTTPException, ValueError):
            return None
        if not answer.location:
            break
        request = replace(request, method="GET", url=answer.location, body=b"")
    return answer


def _fetch(request: Request, port: int, seconds: float) -> Fetched:
    parts = urlsplit(request.url)
    connection = HTTPConnection("127.0.0.1", port, timeout=seconds)
    target = request.url
    if parts.scheme == "https":
        # The other end is our own proxy, which checks the site's certificate itself.
        unchecked = ssl.create_default_context()
        unchecked.check_hostname = False
        unchecked.verify_mode = ssl.CERT_NONE
        connection = HTTPSConnection("127.0.0.1", port, timeout=seconds, context=unchecked)
        connection.set_tunnel(parts.hostname or "", parts.port or 443)
        target = parts._replace(scheme="", netloc="").geturl()
    with closing(connection):
        headers = dict(without(request.headers, FRAMING_HEADERS | {"host", "proxy-connection"}))
        connection.request(request.method, target, request.body or None, {"Host": parts.netloc, **headers})
        response = connection.getresponse()
        sent = tuple(response.getheaders())
        endless = "event-stream" in header(sent, "content-type")
        location = header(sent, "location") if 300 <= response.status < 400 else ""
        _, body = decompress(sent, response.read1() if endless else response.read())
        return Fetched(
            status=response.status,
            location=urljoin(request.url, location) if location else "",
            body=body,
            cookies=tuple(response.headers.get_all("set-cookie", ())),
        )
