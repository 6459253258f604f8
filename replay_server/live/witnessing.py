"""Asking the live site what a visit's requests did to it.

A witness is one of the visit's own pages or data requests. It is read again at the end of the visit, in the same
session, and compared with what it said before each request whose method is not safe.
"""

import logging
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import unquote, urlsplit

from recorder.capture import CaptureSession, LiveVisit
from recorder.crawl import RISKY
from recorder.proxy.fetching import fetch
from recorder.proxy.flow_recorder import Tap
from recorder.proxy.politeness import Politeness
from replay_server import facts
from replay_server.facts import Reading
from replay_server.index.entries import Entry, Timeline
from replay_server.index.index import Index
from replay_server.live.consent import may_be_cleared
from replay_server.requests import roles
from replay_server.requests.cookies import cookies_of, cookies_set
from replay_server.requests.fields import leaf
from replay_server.requests.vocabulary import FORGERY_NAMES, WRITING
from storage.files.blobs import Blobs
from storage.files.stores import store_at
from storage.records.http import Request, header, media_type, without
from storage.records.recording import Effect

log = logging.getLogger(__name__)

WITNESS_LIMIT = 40  # each costs the live site a request or more
REPEATS = 2  # further readings of a witness that seems to have changed, to find its noise


async def witness(capture_session: CaptureSession, site: str, live: LiveVisit, politeness: Politeness) -> None:
    """Store the effects of the visit's requests with the visit. Nothing is sent if no request is in doubt."""
    workspace = capture_session.workspace
    await live.watcher.close()
    index = Index(workspace.recording(site, only=live.visit))
    timeline = index.timelines[live.visit.id]
    doubtful = [entry for entry in timeline.entries if may_be_cleared(entry, index)]
    if not doubtful:
        return
    witnesses = _witnesses(index, timeline, doubtful)
    log.debug("Asking %d witnesses about %d requests that may be writes", len(witnesses), len(doubtful))
    # The readings are no part of the recording, so they go through a port of their own that keeps nothing.
    with tempfile.TemporaryDirectory() as scratch:
        tap = Tap(Blobs(store_at(scratch)), store=lambda _exchange: None, gate=live.tap.gate)
        async with capture_session.proxy.tapped(tap):
            reader = _Reader(index, timeline, tap, politeness)
            effects = [await reader.effect_of(entry, witnesses) for entry in doubtful]
    workspace.update_visit(replace(timeline.visit, effects=tuple(effects)))


def _witnesses(index: Index, timeline: Timeline, doubtful: Sequence[Entry]) -> list[list[Entry]]:
    """Each witness as the visit's readings of it, in order. Pages come first, in case there are too many."""
    origins = {entry.call.origin for entry in (*doubtful, *(each for each in timeline.entries if each.is_page))}
    by_key: dict[str, list[Entry]] = defaultdict(list)
    for entry in timeline.entries:
        if entry.call.origin in origins and _can_be_read_again(entry, index):
            by_key[entry.key].append(entry)
    in_time = [readings for readings in by_key.values() if readings[0].exchange.answered <= doubtful[-1].at]
    return sorted(in_time, key=lambda readings: not readings[0].is_page)[:WITNESS_LIMIT]


def _can_be_read_again(entry: Entry, index: Index) -> bool:
    """A GET that acts, or that works only once, must not be repeated. Any sign of that is enough."""
    exchange, call = entry.exchange, entry.call
    if call.method != "GET" or entry.role != "read" or exchange.fault or exchange.messages or entry.long_poll:
        return False
    if not exchange.response or exchange.response.status != 200 or roles.is_plain_file(exchange):
        return False
    kind = media_type(exchange.response.headers)
    is_text = any(word in kind for word in ("text", "json", "xml"))
    downloaded = header(exchange.response.headers, "content-disposition").startswith("attachment")
    signed = any(name.startswith("query.") and FORGERY_NAMES.search(leaf(name)) for name in call.fields)
    sounds_active = roles.words(call) & WRITING or RISKY.search(unquote(exchange.request.url))
    acknowledged = roles.only_acknowledges(exchange, index.body(exchange))
    return is_text and not (downloaded or signed or sounds_active or acknowledged)


class _Reader:
    """Reads witnesses from the live site, each no more often than it has to."""

    def __init__(self, index: Index, timeline: Timeline, tap: Tap, politeness: Politeness) -> None:
        self._index = index
        self._timeline = timeline
        self._tap = tap
        self._politeness = politeness
        self._live: dict[str, list[Reading]] = defaultdict(list)
        self._verdicts: dict[tuple[Entry, Entry | None], bool] = {}

    async def effect_of(self, request: Entry, witnesses: Sequence[Sequence[Entry]]) -> Effect:
        """Which of the witnesses that were read before a request said something else after it."""
        changed: list[str] = []
        unchanged: list[str] = []
        for readings in witnesses:
            before = next((each for each in reversed(readings) if each.exchange.answered <= request.at), None)
            if before is None:
                continue
            answered = request.exchange.answered if request.message is None else request.at
            after = next((each for each in readings if each.at >= answered), None)
            if (before, after) not in self._verdicts:
                self._verdicts[before, after] = await self._has_changed(before, after)
            if self._verdicts[before, after]:
                changed.append(before.exchange.request.url)
            else:
                unchanged.append(before.exchange.request.url)
        return Effect(request.at, request.call.endpoint, tuple(changed), tuple(unchanged))

    async def _has_changed(self, before: Entry, after: Entry | None) -> bool:
        """`after` is the visit's own next reading, if it has one. A witness that gives no answer has changed."""
        earlier = self._recorded(before)
        if after and not facts.change_between(earlier, self._recorded(after)):
            return False
        for count in range(1, REPEATS + 2):
            live = await self._read(before, count)
            if len(live) < count:
                return True
            if after:
                change = facts.change_between(earlier, self._recorded(after), noise=live)
            else:
                change = facts.change_between(earlier, live[0], noise=live)
            if not change:
                return False
        return True

    def _recorded(self, entry: Entry) -> Reading:
        exchange, response = entry.exchange, entry.exchange.response
        assert response
        return facts.read(response.status, response.headers, self._index.body(exchange), exchange.answered)

    async def _read(self, witness: Entry, count: int) -> list[Reading]:
        """The first `count` live readings of a witness, fetching one more if need be."""
        readings = self._live[witness.key]
        if len(readings) < count:
            request = self._in_last_session(witness.exchange.request)
            await self._politeness.wait_turn(request)
            if answer := await fetch(request, self._tap):
                assert witness.exchange.response
                readings.append(facts.read(answer.status, witness.exchange.response.headers, answer.body, time.time()))
        return readings[:count]

    def _in_last_session(self, request: Request) -> Request:
        """With the cookies and the credential that the visit ended with. Its window may be closed by now."""
        host = urlsplit(request.url).hostname
        cookies = cookies_of(request)
        credential = header(request.headers, "authorization")
        for exchange in (entry.exchange for entry in self._timeline.entries):
            if urlsplit(exchange.request.url).hostname == host:
                cookies |= cookies_of(exchange.request) | cookies_set(exchange)
                if credential:
                    credential = header(exchange.request.headers, "authorization") or credential
        jar = "; ".join(f"{name}={value}" for name, value in cookies.items() if value)
        session = tuple((name, value) for name, value in (("Cookie", jar), ("Authorization", credential)) if value)
        return replace(request, headers=without(request.headers, {"cookie", "authorization"}) + session)
