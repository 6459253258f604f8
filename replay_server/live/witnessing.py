"""Asking the live site what a visit did to it.

A witness is one of the visit's own pages or data requests. It is read again when the visit has ended, in the same
session. Reading in the middle would tell more, but it would use up flash messages and one-time tokens that the
demonstration still needs, and hold each write back for as long as politeness takes.
"""

import logging
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from urllib.parse import urlsplit

from recorder.capture import CaptureSession, LiveVisit
from recorder.proxy.fetching import fetch
from recorder.proxy.flow_recorder import Tap
from recorder.proxy.politeness import Politeness
from replay_server import facts
from replay_server.facts import Reading
from replay_server.index.entries import Entry, Timeline
from replay_server.index.index import Index
from replay_server.learning.learning import with_evidence
from replay_server.learning.sightings import is_certain_write
from replay_server.requests import roles
from replay_server.requests.cookies import cookies_after, cookies_of
from replay_server.requests.rereading import can_be_read_again
from storage.files.blobs import Blobs
from storage.files.stores import store_at
from storage.records.http import Exchange, Request, header, without
from storage.records.recording import Comparison, Witnessing

log = logging.getLogger(__name__)

WITNESS_LIMIT = 40
STRANGER_LIMIT = 6  # pages that are also read in a new session
REPEATS = 2  # further readings of a witness that seems to have changed, to find its noise
FACTS_KEPT = 20
FACT_LENGTH = 120
OUTAGES = (408, 429)


async def witness(session: CaptureSession, site: str, live: LiveVisit, politeness: Politeness) -> None:
    """Read the visit's witnesses again, and store the readings and what they showed with the visit.

    Nothing is sent if the visit made no request that could have changed the site.
    """
    workspace = session.workspace
    await live.watcher.close()
    index = with_evidence(workspace.recording(site, only=live.visit))
    timeline = index.timelines[live.visit.id]
    found = Witnessing()
    if doubtful := [entry for entry in timeline.entries if _may_have_acted(entry)]:
        # Most readings are no part of the recording, so they go through a port of their own.
        with tempfile.TemporaryDirectory() as scratch:
            reader = _Reader(index, timeline, politeness, Blobs(store_at(scratch)), live.tap)
            async with session.proxy.tapped(reader.tap):
                found = await reader.examine(doubtful)
            for exchange in reader.last_state:
                assert exchange.response
                workspace.blobs.put(reader.tap.blobs.get(exchange.response.body))
            workspace.add_exchanges(live.visit, reader.last_state)
        log.debug("Sent %d requests to witnesses, about %d that may have acted", reader.tap.count, len(doubtful))
    workspace.update_visit(replace(timeline.visit, witnessing=found))


def _may_have_acted(entry: Entry) -> bool:
    """An unsafe method, or a GET that the user caused and that was answered with nothing to look at."""
    if entry.role == "write" or not roles.is_safe_by_protocol(entry.call):
        return True
    response = entry.exchange.response
    is_users_own = bool(entry.step) and entry.deliberate and entry.role != "asset"
    if not is_users_own or response is None or roles.only_moves(entry.exchange):
        return False
    return roles.is_redirect(entry.exchange) or response.status == 204 or roles.ends_session(entry.exchange)


def _can_be_read_again(entry: Entry, index: Index) -> bool:
    if entry.role != "read" or entry.long_poll:
        return False
    return can_be_read_again(entry.call, entry.exchange, index.body(entry.exchange), index.rules, entry.deliberate)


class _Acted(Exception):
    """A witness grew with every reading, so reading it changes the site."""


class _Reader:
    """Reads one visit's witnesses, each no more often than it has to. `last_state` has the readings to keep."""

    def __init__(self, index: Index, timeline: Timeline, politeness: Politeness, scratch: Blobs, own: Tap) -> None:
        self.last_state: list[Exchange] = []
        self._answers: list[Exchange] = []
        self.tap = Tap(scratch, store=self._answers.append, address_filter=own.address_filter)
        self._index = index
        self._timeline = timeline
        self._politeness = politeness
        self._live: dict[str, list[Exchange]] = defaultdict(list)

    async def examine(self, doubtful: Sequence[Entry]) -> Witnessing:
        witnesses = self._witnesses(doubtful)
        comparisons: list[Comparison] = []
        try:
            for readings in witnesses:
                comparisons += await self._compare_all(readings, doubtful)
        except _Acted:
            log.debug("Stopped witnessing, because reading a witness changed it")
            self.last_state.clear()
            return Witnessing(was_asked=False)
        return Witnessing(tuple(comparisons), await self._personal(witnesses, doubtful))

    def _witnesses(self, doubtful: Sequence[Entry]) -> list[list[Entry]]:
        """Each witness as the visit's readings of it. If there are too many, pages and the latest are kept."""
        entries = self._timeline.entries
        by_key: dict[str, list[Entry]] = defaultdict(list)
        # A frame from elsewhere is an advertisement. Data from elsewhere may be the site's own API.
        origins = {entry.call.origin for entry in (*doubtful, *entries[:1])}
        # A channel that falls back to polling has one address for its socket and its polls, and each poll works once.
        channels = {(each.call.origin, each.call.path) for each in entries if "header.upgrade" in each.call.fields}
        for entry in (each for each in entries if (each.call.origin, each.call.path) not in channels):
            if (entry.call.origin in origins or not entry.is_page) and _can_be_read_again(entry, self._index):
                by_key[entry.key].append(entry)
        chosen = sorted(by_key.values(), key=lambda readings: (readings[0].is_page, readings[-1].at))
        # In the visit's own order, so that a site which remembers the last page is left as it was.
        return sorted(chosen[-WITNESS_LIMIT:], key=lambda readings: readings[-1].at)

    async def _compare_all(self, readings: Sequence[Entry], doubtful: Sequence[Entry]) -> list[Comparison]:
        """One comparison for each stretch between two readings in which a doubtful request was sent."""
        first = readings[0]
        exchanges = [each.exchange for each in readings]
        # What was read straight after a write may hold a message that is shown only once, so it is read again too.
        may_be_outdated = doubtful[-1].at > readings[-1].at or bool(self._timeline.writes)
        if may_be_outdated and (live := await self._read(first, 1)):
            self.last_state.append(replace(live[0], witness=True))
            exchanges.append(live[0])
        return [
            await self._compare(first, before, after)
            for before, after in pairwise(exchanges)
            if any(before.started < each.at < after.started for each in doubtful)
        ]

    async def _compare(self, witness: Entry, before: Exchange, after: Exchange) -> Comparison:
        earlier, later = self._reading(before), self._reading(after)
        change = facts.change_between(earlier, later)
        noise: list[Reading] = []
        for count in range(2, REPEATS + 2):
            if change:
                noise = [self._reading(each) for each in await self._read(witness, count)]
                change = facts.change_between(earlier, later, noise)
        if len(noise) > REPEATS and all(len(one.facts) < len(other.facts) for one, other in pairwise(noise)):
            raise _Acted
        if len(noise) == REPEATS + 1 and not change:
            log.debug("Witness %s differs by itself", witness.key)
        issued = self._index.issued_cookies
        own_cookies = [
            {name: value for name, value in cookies_of(each.request).items() if name not in issued}
            for each in (before, after)
        ]
        return Comparison(
            url=before.request.url,
            since=before.started,
            until=after.started,
            changed=bool(change),
            new=tuple(fact.text[:FACT_LENGTH] for fact in change.new[:FACTS_KEPT]),
            same_cookies=own_cookies[0] == own_cookies[1],
        )

    async def _personal(self, witnesses: Sequence[Sequence[Entry]], doubtful: Sequence[Entry]) -> tuple[str, ...]:
        """The reads that were first made after a doubtful request, and that a stranger is shown differently.

        They have no reading from before, so this is the only way to see that they show the session's own state.
        """
        certain = next((each.at for each in doubtful if is_certain_write(each, self._index)), float("inf"))
        firsts = sorted((readings[0] for readings in witnesses), key=lambda each: each.at)
        later = [each for each in firsts if doubtful[0].at < each.at < certain][:STRANGER_LIMIT]
        if not later:
            return ()
        jar: dict[str, str] = {}
        # If a page from before differs too, then the site shows each session something else.
        if firsts[0].at < doubtful[0].at and await self._differs_for_stranger(firsts[0], jar):
            return ()
        return tuple([each.exchange.request.url for each in later if await self._differs_for_stranger(each, jar)])

    async def _differs_for_stranger(self, entry: Entry, jar: dict[str, str]) -> bool:
        """`jar` has the cookies that the site has given to the stranger so far."""
        began_with = {each["name"]: each.get("value", "") for each in self._timeline.visit.conditions.cookies}
        sent = cookies_of(entry.exchange.request)
        kept = {name: value for name, value in sent.items() if name not in self._index.issued_cookies}
        kept |= {name: value for name, value in began_with.items() if name in sent}
        # What everybody is shown now, because a later write changed it for all, is not personal either.
        own = [self._reading(each) for each in (entry.exchange, *self._live[entry.key][:1])]
        readings: list[Reading] = []
        for _ in range(REPEATS + 1):
            answer = await self._send(_with_session(entry.exchange.request, kept | jar))
            if answer is None:
                return False
            jar |= cookies_after(answer)
            readings.append(self._reading(answer))
            if not all(facts.change_between(each, readings[0], readings) for each in own):
                return False
        return True

    def _reading(self, exchange: Exchange) -> Reading:
        response = exchange.response
        assert response
        blob = self._index.blob if exchange.visit else self.tap.blobs.get
        return facts.read(response.status, response.headers, blob(response.body), exchange.answered)

    async def _read(self, witness: Entry, count: int) -> list[Exchange]:
        """The first `count` live readings of a witness, or fewer if the site stops answering."""
        readings = self._live[witness.key]
        while len(readings) < count and (answer := await self._send(self._in_last_session(witness.exchange.request))):
            readings.append(answer)
        return readings[:count]

    async def _send(self, request: Request) -> Exchange | None:
        await self._politeness.wait_turn(request)
        self._answers.clear()
        fetched = await fetch(request, self.tap)
        await self.tap.until_stored()
        if not fetched or fetched.status >= 500 or fetched.status in OUTAGES:
            return None
        return next((each for each in self._answers if each.response and not each.fault), None)

    def _in_last_session(self, request: Request) -> Request:
        """With the cookies and the credential that the visit ended with. Its window may be closed by now."""
        host = urlsplit(request.url).hostname
        cookies, credential = cookies_of(request), header(request.headers, "authorization")
        for exchange in (entry.exchange for entry in self._timeline.entries):
            if urlsplit(exchange.request.url).hostname == host:
                cookies |= cookies_of(exchange.request) | cookies_after(exchange)
                credential = credential and (header(exchange.request.headers, "authorization") or credential)
        return _with_session(request, cookies, credential)


def _with_session(request: Request, cookies: dict[str, str], credential: str | None = None) -> Request:
    """A credential of None leaves the request's own."""
    jar = "; ".join(f"{name}={value}" for name, value in cookies.items() if value)
    credential = header(request.headers, "authorization") if credential is None else credential
    session = tuple((name, value) for name, value in (("Cookie", jar), ("Authorization", credential)) if value)
    return replace(request, headers=without(request.headers, {"cookie", "authorization"}) + session)
