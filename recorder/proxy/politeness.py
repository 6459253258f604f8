"""Being a good guest on a live site: a rate limit for each host, and its robots.txt."""

import asyncio
import ipaddress
import time
from collections import defaultdict
from urllib.parse import urljoin, urlsplit
from urllib.robotparser import RobotFileParser

from recorder.proxy.fetching import fetch
from recorder.proxy.flow_recorder import Tap
from storage.records.http import Request, header

AGENT = "wobrec"
PUBLIC_RATE = 2.0
LOOPBACK_RATE = 100.0
STATIC_DESTINATIONS = ("script", "style", "image", "font", "video", "audio")
STATIC_ACCEPTS = ("image/", "text/css")


class Politeness:
    """`rate` is requests a second to one host. Scripts, styles and images come along with their page."""

    def __init__(self, rate: float | None = None, sharers: int = 1) -> None:
        self._sharers = sharers
        self._rate = rate
        self._next: dict[str, float] = defaultdict(float)
        self._delays: dict[str, float] = defaultdict(float)
        self._robots: dict[str, RobotFileParser] = {}

    async def wait_turn(self, request: Request) -> None:
        static = header(request.headers, "sec-fetch-dest") in STATIC_DESTINATIONS
        if static or header(request.headers, "accept").startswith(STATIC_ACCEPTS):
            return
        host, now = urlsplit(request.url).hostname or "", time.monotonic()
        turn = max(now, self._next[host])
        self._next[host] = turn + self._sharers * max(1 / (self._rate or _usual_rate(host)), self._delays[host])
        await asyncio.sleep(turn - now)

    async def read_robots(self, url: str, tap: Tap) -> None:
        origin = urljoin(url, "/")
        if origin not in self._robots:
            robots, address = RobotFileParser(), urljoin(url, "/robots.txt")
            answer = await fetch(Request("GET", address), tap, follow=True)
            robots.parse(answer.body.decode(errors="replace").splitlines() if answer and answer.status == 200 else [])
            self._robots[origin] = robots
            self._delays[urlsplit(url).hostname or ""] = float(robots.crawl_delay(AGENT) or 0)

    def allows(self, url: str) -> bool:
        robots = self._robots.get(urljoin(url, "/"))
        return robots is None or robots.can_fetch(AGENT, url)


def _usual_rate(host: str) -> float:
    try:
        return LOOPBACK_RATE if host == "localhost" or ipaddress.ip_address(host).is_loopback else PUBLIC_RATE
    except ValueError:
        return PUBLIC_RATE
