"""Holes: requests that a page made and that got no whole answer, most often because the visit moved on first.

A replay answers at once, so its page would use what the live one never received. A hole is fetched again where that is
safe and gives the same answer as it would have. The others are reported.
"""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace

from recorder.browser.patience import DATA_TYPES, PICTURE_TYPES
from recorder.capture import CaptureSession, LiveVisit
from recorder.proxy.fetching import fetch
from recorder.proxy.flow_recorder import Tap
from recorder.proxy.politeness import Politeness
from replay_server.index.entries import Entry, Timeline
from replay_server.index.index import Index
from replay_server.live.consent import Consent
from replay_server.requests import roles
from replay_server.requests.sites import is_same_site
from replay_server.requests.vocabulary import WRITING
from storage.records.http import Exchange, header

log = logging.getLogger(__name__)

FILE_TYPES = ("Script", "Stylesheet", *PICTURE_TYPES)
DECORATION = ("image", "font", "video", "audio")
REPAIR_LIMIT = 300
AT_ONCE = 12


class HoleRepair:
    """Keeps back a visit's unanswered GETs, so that each is stored only once: repaired, or as it was.

    It is a context manager around the visit's steps, which end with a call of `repair`.
    """

    def __init__(self, session: CaptureSession, site: str, live: LiveVisit) -> None:
        self._session = session
        self._site = site
        self._live = live
        self._store = live.tap.store
        self._holes: list[Exchange] = []

    def __enter__(self) -> "HoleRepair":
        self._live.tap.store = self._store_or_keep
        return self

    def __exit__(self, *_: object) -> None:
        self._live.tap.store = self._store
        while self._holes:
            self._store(self._holes.pop())

    def _store_or_keep(self, exchange: Exchange) -> None:
        is_cut_off = exchange.request.method == "GET" and exchange.fault is not None and not exchange.messages
        if is_cut_off and self._live.patience.types.get(exchange.request.url) in (*FILE_TYPES, *DATA_TYPES):
            self._holes.append(exchange)
        else:
            self._store(exchange)

    async def repair(self, politeness: Politeness) -> None:
        """Fetch the holes again. An answer takes its hole's place in the visit."""
        if not self._holes:
            return
        visit = self._live.visit
        self._live.tap.store = self._store
        self._holes = [replace(each, visit=visit.id) for each in self._holes]
        recording = self._session.workspace.recording(self._site, only=visit)
        index = Index(replace(recording, exchanges=[*recording.exchanges, *self._holes]))
        timeline = index.timelines[visit.id]
        kept = {id(each) for each in self._holes}
        safe = (each for each in _holes_of(timeline) if id(each.exchange) in kept and self._can_refetch(each, index))
        wanted = list({each.key: each for each in safe}.values())[:REPAIR_LIMIT]
        answers = await self._fetch_all(wanted, politeness)
        for entry in wanted:
            answer = answers.get(entry.exchange.request.url)
            if answer and (roles.is_asset(entry.call, answer) or _is_in_last_state(entry, timeline)):
                self._holes.remove(entry.exchange)
                self._store(replace(entry.exchange, response=answer.response, fault=None, answered=entry.at))
        log.debug("Asked again for %d holes of visit %s; %d are left", len(wanted), visit.id, len(self._holes))

    def _can_refetch(self, entry: Entry, index: Index) -> bool:
        """Not what may act, what the site has failed or hung on, or data that a later write may have changed."""
        request, patience = entry.exchange.request, self._live.patience
        if patience.is_background(request.url) or any(each.url == request.url for each in self._live.tap.failures):
            return False
        if Consent(index).is_needed_for(entry.call, request):
            return False
        if patience.types.get(request.url) in FILE_TYPES:
            return True
        return not roles.words(entry.call) & WRITING and _is_in_last_state(entry, index.timeline_of(entry))

    async def _fetch_all(self, holes: Sequence[Entry], politeness: Politeness) -> dict[str, Exchange]:
        """The whole answers, by URL. An error is left out, since it may be only the repetition's."""
        own, answers = self._live.tap, list[Exchange]()
        tap = Tap(own.blobs, answers.append, address_filter=own.address_filter)
        turns = asyncio.Semaphore(AT_ONCE)

        async def ask(entry: Entry) -> None:
            async with turns:
                await politeness.wait_turn(entry.exchange.request)
                await fetch(entry.exchange.request, tap, seconds=self._live.patience.limit)

        async with self._session.proxy.tapped(tap):
            await asyncio.gather(*map(ask, holes))
            await tap.until_stored()
        whole = (each for each in answers if not each.fault and not each.messages)
        return {each.request.url: each for each in whole if each.response and each.response.status < 300}


def holes_in(timeline: Timeline) -> list[str]:
    """The endpoints of the holes that a page is likely to need."""
    answered = [each for each in timeline.entries if each.exchange.response and not each.exchange.witness]
    origins = {each.call.origin for each in answered}
    # A page drops a request that a later one has made pointless, as it does with suggestions for half a word.
    last_answered = {(each.page, each.call.endpoint): each.at for each in answered}
    endpoints = []
    for entry in (each for each in _holes_of(timeline) if each.step is not None):
        request = entry.exchange.request
        is_own = is_same_site(entry.call.origin, timeline.visit.url)
        is_relevant = is_own or (entry.call.origin in origins and not roles.is_navigation(request))
        is_replaced = last_answered.get((entry.page, entry.call.endpoint), 0) > entry.at
        is_decoration = header(request.headers, "sec-fetch-dest") in DECORATION
        is_decoration |= header(request.headers, "accept").startswith("image/")
        if is_relevant and not is_replaced and not is_decoration:
            endpoints.append(entry.call.endpoint)
    return list(dict.fromkeys(endpoints))


def _holes_of(timeline: Timeline) -> list[Entry]:
    """The requests with no whole answer anywhere in the visit, apart from long polls, streams and reports."""
    answered = {each.key for each in timeline.entries if not each.exchange.fault}
    holes = []
    for entry in (each for each in timeline.entries if each.key not in answered):
        is_endless = entry.long_poll or (entry.exchange.fault == "open" and entry.exchange.response is not None)
        is_unprompted_post = not entry.deliberate and not roles.is_safe_by_protocol(entry.call)
        if not (is_endless or is_unprompted_post or entry.role == "beacon" or entry.in_background):
            holes.append(entry)
    return holes


def _is_in_last_state(entry: Entry, timeline: Timeline) -> bool:
    """Whether nothing that could change its answer was sent after it."""
    later = (each for each in timeline.entries if each.at > entry.at and each.role != "beacon")
    return all(roles.is_safe_by_protocol(each.call) and each.role != "write" for each in later)
