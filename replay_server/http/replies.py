"""The bytes to answer with: a recorded response fitted to this request, or an explicit miss."""

import html
import json
import re
import string
import time
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from urllib.parse import quote

from replay_server.episodes.echoes import Echo, echoed, echoed_body
from replay_server.episodes.episode import Episode
from replay_server.index.entries import Entry
from replay_server.matching.ranges import ByteRange, asked_range, stored_range, without_void_range
from replay_server.requests.roles import is_navigation
from storage.records.http import FRAMING_HEADERS, Headers, Miss, Request, Response, header, without

MISS_STATUS = 504  # what a cache answers when it may not ask the origin
MISS_HEADER = "X-Wobrec-Miss"
DERIVED_HEADER = "X-Wobrec-Derived"
UNSENT_HEADERS = FRAMING_HEADERS | {"alt-svc", "report-to", "nel", "upgrade", "proxy-connection"}
DAY_SECONDS = 86_400
# The miss page's links use these on whatever host it was shown for.
BACK_PATH = "/.wobrec/back"
RESTART_PATH = "/.wobrec/restart"
MISS_PAGE = f"""<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Not recorded</title><link rel="icon" href="data:,">
<body style="font: 16px/1.5 system-ui, sans-serif; max-width: 36em; margin: 12vh auto; padding: 0 1em">
<h1>This page was not recorded</h1><p>This is an offline copy of the site. It has no response for this request.</p>
<p><a href="javascript:void fetch('{BACK_PATH}').finally(() => history.back())">Go back</a>
or <a href="{RESTART_PATH}">start again</a>.</p>"""


@dataclass(frozen=True, slots=True)
class Reply:
    """The server adds the body's length, unless this is `headers_only`: a HEAD's answer with no body to measure."""

    status: int
    headers: Headers
    body: bytes = b""
    headers_only: bool = False


def recorded_headers(entry: Entry, response: Response, echoes: list[Echo]) -> Headers:
    """A response's headers with this episode's noise, and without those about the recorded connection."""
    headers = []
    for name, value in without(response.headers, UNSENT_HEADERS):
        if echoes and name.lower() != "etag":
            value = echoed(value.encode("latin-1"), echoes).decode("latin-1")
        headers.append((name, _kept_alive(value, entry, response) if name.lower() == "set-cookie" else value))
    return tuple(headers)


def recorded_reply(request: Request, entry: Entry, response: Response, body: bytes, echoes: list[Echo]) -> Reply:
    """A recorded response as this request should get it: whole, in part, as headers alone, or as a 304."""
    headers = recorded_headers(entry, response, echoes)
    fitted = echoed_body(headers, body, echoes)
    if response.status == 200 and fitted == body and _is_cached(request, entry, headers):
        return Reply(304, without(headers, {"content-type", "content-encoding"}))
    recorded = entry.exchange.request
    if request.method == "HEAD" and (recorded.method == "HEAD" or entry.exchange.messages or entry.exchange.fault):
        length = header(response.headers, "content-length")
        stated: Headers = (("Content-Length", length),) if length.isdecimal() else ()
        return Reply(response.status, headers + stated, headers_only=True)
    request = without_void_range(request, recorded, response)
    wants_part = response.status == 200 and header(request.headers, "range")
    if recorded.method == "GET" and (response.status == 206 or wants_part):
        return _ranged(request, response, headers, fitted)
    return Reply(response.status, headers, fitted)


def as_derived(reply: Reply) -> Reply:
    """Marks a reply that was recorded for another text in a free field."""
    return Reply(reply.status, (*reply.headers, (DERIVED_HEADER, "free field")), reply.body, reply.headers_only)


def _is_cached(request: Request, entry: Entry, headers: Headers) -> bool:
    """Whether the request's validators show that the client already has this response."""
    if request.method not in ("GET", "HEAD"):
        return False
    if tags := header(request.headers, "if-none-match"):
        own = header(headers, "etag").removeprefix("W/")
        return bool(own) and own in (tag.strip().removeprefix("W/") for tag in tags.split(","))
    # A date has whole seconds, so it cannot tell apart two states of a page.
    since = header(request.headers, "if-modified-since")
    return bool(since) and entry.role == "asset" and since == header(headers, "last-modified")


def _ranged(request: Request, response: Response, headers: Headers, body: bytes) -> Reply:
    """The bytes that the request asks for, cut from a whole or partial response."""
    stored = stored_range(response)
    if response.status == 206 and not stored:
        return Reply(206, headers, body)
    stored = stored or ByteRange.whole(len(body))
    headers = without(headers, {"content-range"})
    asked = asked_range(request, stored.total)
    if asked is None:
        return Reply(200, headers, body)
    last = min(asked.last, stored.last)
    if asked.first > last:
        return Reply(416, (*headers, ("Content-Range", f"bytes */{stored.total}")))
    part = body[asked.first - stored.first : last - stored.first + 1]
    return Reply(206, (*headers, ("Content-Range", f"bytes {asked.first}-{last}/{stored.total}")), part)


def _kept_alive(cookie: str, entry: Entry, response: Response) -> str:
    """A cookie that has expired since the recording lives as long as it did then. `Max-Age` overrides `Expires`."""
    stated = re.search(r";\s*expires=([^;]+)", cookie, re.IGNORECASE)
    expires = _http_date(stated[1]) if stated and "max-age" not in cookie.lower() else None
    issued = _http_date(header(response.headers, "date")) or entry.exchange.answered
    if expires is None or not issued < expires < time.time() + DAY_SECONDS:
        return cookie
    return f"{cookie}; Max-Age={int(expires - issued) or 1}"


def _http_date(text: str) -> float | None:
    try:
        return parsedate_to_datetime(text.replace("-", " ")).timestamp()
    except (ValueError, OverflowError):
        return None


def cors_headers(request: Request) -> Headers:
    origin = header(request.headers, "origin")
    return (("Access-Control-Allow-Origin", origin), ("Access-Control-Allow-Credentials", "true")) if origin else ()


def preflight_reply(request: Request) -> Reply:
    """Lets the real request through, to be served with its recorded CORS headers or to be a miss."""
    method, names = (header(request.headers, f"access-control-request-{each}") for each in ("method", "headers"))
    allowed = (("Access-Control-Allow-Methods", method), ("Access-Control-Allow-Headers", names))
    return Reply(204, (*cors_headers(request), *allowed, ("Access-Control-Max-Age", "0")))


def miss_reply(miss: Miss) -> Reply:
    """It says nothing of the nearest recording, which would give an agent the task's answer."""
    marks = ((MISS_HEADER, miss.reason), ("Cache-Control", "no-store"), *cors_headers(miss.request))
    if is_navigation(miss.request) or header(miss.request.headers, "accept").startswith("text/html"):
        why = f"<p>The live site gave none either: {html.escape(miss.not_relayed)}.</p>" if miss.not_relayed else ""
        return Reply(MISS_STATUS, (*marks, ("Content-Type", "text/html; charset=utf-8")), (MISS_PAGE + why).encode())
    told = {"error": "wobrec has no recording of this request", "reason": miss.reason}
    body = json.dumps(told | {"not_relayed": miss.not_relayed} if miss.not_relayed else told)
    return Reply(MISS_STATUS, (*marks, ("Content-Type", "application/json")), body.encode())


def way_back(episode: Episode, request: Request) -> Reply | None:
    """The answer to one of the miss page's two links, if the request is one."""
    uncached = ("Cache-Control", "no-store")
    if request.url.endswith(BACK_PATH):
        episode.shown.go_back()
        return Reply(204, (uncached,))
    if request.url.endswith(RESTART_PATH):
        episode.restart()
        return Reply(303, (uncached, ("Location", quote(episode.start_url, safe=string.punctuation))))
    return None
