"""Reading a live site in one state of a session, with no browser, and storing what was read."""

import asyncio
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from urllib.parse import urlsplit

from recorder.browser.devtools import Json
from recorder.proxy.fetching import fetch
from recorder.proxy.flow_recorder import Tap
from recorder.proxy.politeness import Politeness
from replay_server import facts
from replay_server.index.entries import Timeline
from replay_server.requests.cookies import set_cookie_lines
from storage.files.blobs import Blobs
from storage.records.http import Exchange, Request, header, without

AT_ONCE = 4
FILE_ACCEPTS = {"script": "*/*", "style": "text/css,*/*;q=0.1", "image": "image/*,*/*;q=0.8"}
# What says how one particular request came about.
OWN_HEADERS = frozenset({"referer", "origin", "cache-control", "pragma", "content-type", "content-length", "host"})


class Requests:
    """Makes requests as the browser of a visit did after its first `writes` writes."""

    def __init__(self, timeline: Timeline, writes: int) -> None:
        pages = [each for each in timeline.entries if each.opens_page]
        latest_last = sorted(pages, key=lambda each: each.writes <= writes)
        self._models = {each.call.origin: each.exchange.request for each in latest_last}

    def knows(self, url: str) -> bool:
        """Whether the visit opened a page of this URL's origin."""
        return _origin(url) in self._models

    def for_page(self, url: str, referer: str = "") -> Request:
        headers = without(self._models[_origin(url)].headers, OWN_HEADERS)
        came_from = (("Referer", referer.partition("#")[0]),) if _origin(referer) == _origin(url) else ()
        return Request("GET", url.partition("#")[0], headers + came_from)

    def for_file(self, url: str, kind: str, referer: str) -> Request:
        """`kind` is its `Sec-Fetch-Dest`."""
        page = self.for_page(url, referer)
        headers = without(page.headers, {"accept", "sec-fetch-dest", "sec-fetch-mode", "sec-fetch-user"})
        own = (("Accept", FILE_ACCEPTS[kind]), ("Sec-Fetch-Dest", kind), ("Sec-Fetch-Mode", "no-cors"))
        return replace(page, headers=headers + own)


class Reader:
    """Sends requests through its own `tap`, which stores nothing by itself.

    The session's `cookies` stay as they are, so that no page changes what the next one shows.
    """

    def __init__(self, blobs: Blobs, politeness: Politeness, seconds: float) -> None:
        self.cookies: Sequence[Json] = ()
        self.tap = Tap(blobs, self._note, wait_seconds=seconds)
        self._politeness = politeness
        self._answers: dict[tuple[str, str, bytes], Exchange] = {}
        self._turns = asyncio.Semaphore(AT_ONCE)

    def _note(self, exchange: Exchange) -> None:
        self._answers[_identity(exchange.request)] = exchange

    async def read(self, request: Request, cookies: dict[str, str] | None = None) -> Exchange | None:
        """With the session's cookies, unless others are given. None if the site gave no whole answer."""
        sent = self.cookies_for(request.url) if cookies is None else cookies
        jar = "; ".join(f"{name}={value}" for name, value in sent.items())
        headers = without(request.headers, {"cookie"}) + ((("Cookie", jar),) if jar else ())
        async with self._turns:
            await self._politeness.wait_turn(request)
            if await fetch(replace(request, headers=headers), self.tap) is None:
                return None
        if _identity(request) not in self._answers:
            await self.tap.until_stored()
        exchange = self._answers.pop(_identity(request), None)
        return exchange if exchange and exchange.response and not exchange.fault else None

    def cookies_for(self, url: str) -> dict[str, str]:
        parts = urlsplit(url)

        def applies(cookie: Json) -> bool:
            domain, host = cookie["domain"], parts.hostname or ""
            is_for_host = host == domain or (domain.startswith(".") and f".{host}".endswith(domain))
            return is_for_host and f"{parts.path}/".startswith(cookie["path"].rstrip("/") + "/")

        return {cookie["name"]: cookie["value"] for cookie in self.cookies if applies(cookie)}

    def cookies_changed_by(self, exchange: Exchange) -> dict[str, str]:
        held = self.cookies_for(exchange.request.url)
        given = {name: value.strip('"') and value for name, value, _ in set_cookie_lines(exchange)}
        return {name: value for name, value in given.items() if held.get(name, "") != value}

    def body(self, exchange: Exchange) -> bytes:
        return self.tap.blobs.get(exchange.response.body) if exchange.response else b""


def visible_facts(exchange: Exchange, body: Callable[[Exchange], bytes]) -> facts.Reading:
    """What a response shows, or where it redirects to."""
    response = exchange.response
    assert response
    shown = [fact for fact in facts.facts_of(response.headers, body(exchange)) if fact.is_visible]
    location = facts.Fact("location", header(response.headers, "location"))
    return facts.Reading(response.status, (*shown, location), exchange.answered)


def distance(one: facts.Reading, other: facts.Reading) -> int:
    """In how many facts two readings differ. Another status outweighs any number."""
    if one.status != other.status:
        return sys.maxsize
    change = facts.change_between(one, other)
    return len(change.gone) + len(change.new)


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.lower()}"


def _identity(request: Request) -> tuple[str, str, bytes]:
    return request.method, request.url, request.body
