"""Limiting what is asked of a live site: a rate for each host, and the rules of its robots.txt."""

import asyncio
import ipaddress
import logging
import time
from collections import defaultdict
from urllib.parse import urljoin, urlsplit

from protego import Protego

from recorder.proxy.fetching import fetch
from recorder.proxy.flow_recorder import Tap
from storage.records.http import Request, header

log = logging.getLogger(__name__)

AGENT = "wobrec"
PUBLIC_RATE = 2.0
LOOPBACK_RATE = 100.0
STATIC_DESTINATIONS = ("script", "style", "image", "font", "video", "audio")
STATIC_ACCEPTS = ("image/", "text/css")


class Politeness:
    """`rate` is requests a second to one host. Scripts, styles and images come along with their page.

    `sharers` is the number of such limiters that divide the rate between them.
    """

    def __init__(self, rate: float | None = None, sharers: int = 1) -> None:
        self._sharers = sharers
        self._rate = rate
        self._next: dict[str, float] = defaultdict(float)
        self._delays: dict[str, float] = defaultdict(float)
        self._robots: dict[str, Protego] = {}

    async def wait_turn(self, request: Request) -> None:
        static = header(request.headers, "sec-fetch-dest") in STATIC_DESTINATIONS
        if static or header(request.headers, "accept").startswith(STATIC_ACCEPTS):
            return
        host = urlsplit(request.url).hostname or ""
        interval = max(1 / (self._rate or _usual_rate(host)), self._delays[host])
        now = time.monotonic()
        turn = max(now, self._next[host])
        self._next[host] = turn + self._sharers * interval
        await asyncio.sleep(turn - now)

    async def read_robots(self, url: str, tap: Tap) -> None:
        """Fetch the robots.txt of this URL's origin, once. A site that has none allows everything."""
        origin = urljoin(url, "/")
        if origin in self._robots:
            return
        answer = await fetch(Request("GET", urljoin(url, "/robots.txt")), tap, follow=True)
        text = answer.body.decode("utf-8-sig", errors="replace") if answer and answer.status == 200 else ""
        robots = Protego.parse(text)
        host = urlsplit(url).hostname or ""
        self._robots[origin] = robots
        self._delays[host] = float(robots.crawl_delay(AGENT) or 0)
        log.debug("%s has %d characters of robots.txt, and a crawl delay of %g s", host, len(text), self._delays[host])

    def allows(self, url: str) -> bool:
        robots = self._robots.get(urljoin(url, "/"))
        return robots is None or robots.can_fetch(url, AGENT)


def _usual_rate(host: str) -> float:
    try:
        return LOOPBACK_RATE if host == "localhost" or ipaddress.ip_address(host).is_loopback else PUBLIC_RATE
    except ValueError:
        return PUBLIC_RATE
