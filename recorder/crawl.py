"""Recording what lies around a demonstration: linked pages, menus, and suggestions for each prefix typed."""

import logging
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Protocol
from urllib.parse import urldefrag, urlsplit

from recorder.browser.devtools import DevToolsError
from recorder.capture import LiveVisit
from recorder.demonstration.steps import element_of
from recorder.proxy.politeness import Politeness
from storage.records.demonstration import Step
from storage.records.passwords import is_password_input

log = logging.getLogger(__name__)

MENU_LIMIT = 12
PREFIX_LIMIT = 30
DEBOUNCE_MS = 700  # a field may wait this long before it asks for suggestions


class IsRisky(Protocol):
    """Says whether a link may end the session or change something, even with a GET. A menu has no `url`."""

    def __call__(self, url: str, label: str = "", nofollow: bool = False) -> bool: ...


class Crawler:
    """Whatever it clicks, the visit's `admit` has to keep writes from reaching the site."""

    def __init__(self, live: LiveVisit, politeness: Politeness, page_limit: int, is_risky: IsRisky) -> None:
        self.pages = 0
        self._live = live
        self._driver = live.driver
        self._politeness = politeness
        self._page_limit = page_limit
        self._is_risky = is_risky

    async def crawl(self, seeds: Sequence[str], steps: Sequence[Step], depth: int) -> None:
        """Load the seeds and the pages within `depth` links of them, nearest first. Then type the steps' prefixes."""
        hosts = {urlsplit(url).netloc for url in seeds}
        for url in seeds:
            await self._politeness.read_robots(url, self._live.tap)
        queue = deque((url, 0) for url in dict.fromkeys(seeds) if not self._is_risky(url))
        known = set(seeds)
        while queue and self.pages < self._page_limit:
            url, distance = queue.popleft()
            await self._load(url)
            self.pages += 1
            if distance == depth or urlsplit(self._driver.window.tab.main.url).netloc not in hosts:
                continue
            for link, further in await self._links(url):
                reachable = urlsplit(link).netloc in hosts and self._politeness.allows(link)
                if not reachable:
                    log.debug("Not following a link to %s: another host, or robots.txt", urlsplit(link).hostname)
                elif link not in known and distance + further <= depth:
                    known.add(link)
                    queue.append((link, distance + further))
        log.debug("Crawled %d pages, and left %d in the queue", self.pages, len(queue))
        for step in steps:
            if step.kind == "text_input" and step.url in seeds:
                await self._type_prefixes(step)

    async def _load(self, url: str) -> None:
        """Load a page, after closing the dialogs and tabs that the last one left."""
        window = self._driver.window
        while window.tab.dialog or len(window.tabs) > 1:
            await self._driver.do([Step("dialog", value="accept") if window.tab.dialog else Step("close_tab")], 0)
        await self._driver.do([Step("load", value=url)], 0)

    async def _links(self, url: str) -> list[tuple[str, int]]:
        """Each link with its distance: 1, or 2 if a menu had to be clicked before it existed."""
        found = dict.fromkeys(await self._visible_links(), 1)
        with suppress(DevToolsError):
            tab = self._driver.window.tab
            here = tab.main.url
            menus = await tab.ask(tab.main, "menus")
            for described, words in menus[:MENU_LIMIT]:
                if not self._is_risky("", words):
                    close_last = Step("press", value="Escape")
                    open_next = Step("click", element=element_of(described, frames=()))
                    await self._driver.do([close_last, open_next], 0)
                    found = dict.fromkeys(await self._visible_links(), 2) | found
                    if tab.main.url != here or tab.dialog or self._driver.window.tab is not tab:
                        await self._load(url)
        return sorted(found.items(), key=lambda pair: pair[1])

    async def _visible_links(self) -> list[str]:
        tab = self._driver.window.tab
        with suppress(DevToolsError):
            links = await tab.ask(tab.main, "links")
            return [
                urldefrag(url).url
                for url, words, nofollow in links
                if url.startswith("http") and not self._is_risky(url, words, nofollow)
            ]
        return []

    async def _type_prefixes(self, step: Step) -> None:
        """Record a field's suggestions for "Oslo", "Osl", "Os" and "O", for as long as each sends a request."""
        if not step.element or is_password_input(step.element.attributes):
            return
        await self._load(step.url)
        tap = self._live.tap
        for length in range(min(len(step.value), PREFIX_LIMIT), 0, -1):
            before = tap.count
            prefix = replace(step, value=step.value[:length], pasted=True, edit=None)
            failed = await self._driver.do([prefix], DEBOUNCE_MS)
            if failed or tap.count == before:  # it has no suggestions, or none for so few letters
                return
