"""Noticing that exploring has changed the site or ended the session.

A GET should change nothing, but some do. All that was read afterwards would then be filed under the wrong state. So a
page or two are read again after each batch of requests, and the batch is stored only if they stand as they did.
"""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from posixpath import commonpath

from replay_server import facts
from replay_server.live.exploring.reader import Reader, distance, visible_facts
from storage.records.http import Request

log = logging.getLogger(__name__)

REREAD_LIMIT = 3
REGION_DEPTH = 3  # levels that changed facts must share to count as one part of a page, such as html/body/nav
IN_TIME_ELEMENT = re.compile(r"/time(?:[./]|$)")  # "8 minutes ago" changes while nothing happens


class Sentinel:
    """Watches the `pages` of one state.

    Some parts of a page change with mere looking, as a list of recently viewed pages does. They are learned from the
    batches that gave no cause for suspicion.
    """

    def __init__(self, pages: Sequence[Request]) -> None:
        self._pages = pages
        self._last: dict[str, facts.Reading] = {}
        self._first: dict[str, facts.Reading] = {}
        self._restless_places: set[str] = set()
        self._restless_regions: set[str] = set()

    async def begin(self, reader: Reader) -> None:
        self._last = {page.url: reading for page in self._pages if (reading := await _read(reader, page))}
        self._first = self._last

    async def has_changed_for_good(self, reader: Reader) -> bool:
        """Whether a new session finds a page neither as the last session first found it, nor as that left it.

        What a session gathers by looking, such as a trail of recent pages, is gone in the next one.
        """
        for page in (each for each in self._pages if each.url in self._last):
            now = await _read(reader, page)
            known = (self._first[page.url], self._last[page.url])
            if now is None or all(now.status != each.status or self._changed_places(each, now) for each in known):
                return True
        return False

    async def has_changed(self, reader: Reader, is_suspected: bool, harmless: Sequence[Request] = ()) -> bool:
        """Whether a page has changed since the last look. One that no longer answers has.

        Before a suspect is blamed, some `harmless` pages are read again, to see whether that changes the same parts.
        """
        readings = {}
        for page in (each for each in self._pages if each.url in self._last):
            before, now = self._last[page.url], await _read(reader, page)
            if now is None or now.status != before.status:
                log.debug("A watched page had status %d, and now has %s", before.status, now and now.status)
                return True
            if self._changed_places(before, now):
                stranger = await _read(reader, page, cookies={})
                if stranger and distance(now, stranger) < distance(before, stranger) - distance(now, stranger):
                    log.debug("A page now looks as it does to a stranger, so the session has ended")
                    return True
                if is_suspected:
                    await self._learn_from_looking(reader, page, now, harmless)
                if is_suspected and self._changed_places(before, now):
                    log.debug("A watched page has changed, at %s", sorted(self._changed_places(before, now))[:3])
                    return True
                self._learn(self._changed_places(before, now))
            readings[page.url] = now
        self._last = readings
        return False

    async def depends_on(self, reader: Reader, cookies: dict[str, str], may_add: bool) -> bool:
        """Whether a page is shown differently to a session that has these cookies too.

        If they `may_add` to it, only what it loses counts.
        """
        for page in self._pages[:1]:
            without = await _read(reader, page)
            given = await _read(reader, page, reader.cookies_for(page.url) | cookies)
            if without and given and self._changed_places(without, given):
                return not may_add or bool(facts.change_between(without, given).gone)
        return False

    async def _learn_from_looking(
        self, reader: Reader, page: Request, now: facts.Reading, harmless: Sequence[Request]
    ) -> None:
        for request in harmless[:REREAD_LIMIT]:
            await reader.read(request)
        if again := await _read(reader, page):
            self._learn(self._changed_places(now, again))

    def _changed_places(self, before: facts.Reading, after: facts.Reading) -> set[str]:
        change = facts.change_between(before, after)
        places = {fact.place for fact in (*change.gone, *change.new)} - self._restless_places
        return {place for place in places if not place.startswith(tuple(self._restless_regions))}

    def _learn(self, places: set[str]) -> None:
        self._restless_places |= places
        region = commonpath(places) if places else ""
        if len(region.split("/")) >= REGION_DEPTH:
            self._restless_regions.add(region)


async def _read(reader: Reader, page: Request, cookies: dict[str, str] | None = None) -> facts.Reading | None:
    exchange = await reader.read(page, cookies)
    if exchange is None:
        return None
    reading = visible_facts(exchange, reader.body)
    return replace(reading, facts=tuple(fact for fact in reading.facts if not IN_TIME_ELEMENT.search(fact.place)))
