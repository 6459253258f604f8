"""Filling recorded misses from the live site, each on a trip to the state in which it was met."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from http.cookies import SimpleCookie
from typing import NamedTuple
from urllib.parse import quote_plus

from recorder.browser.patience import WAIT_SECONDS
from recorder.capture import LiveVisit, capture_session
from recorder.proxy.fetching import Fetched, fetch
from recorder.proxy.politeness import Politeness
from recorder.trust import Trust
from replay_server.episodes.episode import Episode
from replay_server.index.entries import Timeline
from replay_server.index.index import Index
from replay_server.learning.learning import learn
from replay_server.live.consent import Consent, ways_to_consent
from replay_server.live.expecting import TooSlow, too_slow
from replay_server.live.exploring.account import Account
from replay_server.live.exploring.trips import State, Trips, Unfit
from replay_server.requests import roles
from replay_server.requests.fields import leaf, parse
from replay_server.requests.vocabulary import FORGERY_NAMES
from storage.records.demonstration import Step
from storage.records.http import Miss, Request, header, without
from storage.workspace import Workspace

log = logging.getLogger(__name__)


class _Trip(NamedTuple):
    """One visit to the live site, which repeats a recorded `visit` up to a number of its `writes`.

    A missed write changes the state, so it gets a trip to itself, marked by its place among the misses.
    """

    visit: str
    writes: int
    alone: int | None


@dataclass
class Patched:
    """The misses that a patch filled, and those that it skipped, each with the reason."""

    filled: list[Miss] = field(default_factory=list)
    skipped: list[tuple[Miss, str]] = field(default_factory=list)


def open_misses(workspace: Workspace, site: str, index: Index) -> list[tuple[str, int, Miss]]:
    """The stored misses that still miss. Those that a rule or a later visit has settled are forgotten."""
    stored = workspace.misses.all(site)
    settled = {key for key, _, miss in stored if not _still_missing(index, miss)}
    workspace.misses.remove(site, settled)
    log.debug("Forgot %d misses of %s that no longer miss", len(settled), site)
    return [(key, count, miss) for key, count, miss in stored if key not in settled]


def _still_missing(index: Index, miss: Miss) -> bool:
    """Whether the request misses again in its state. One that cannot be tried again is taken to."""
    if miss.home not in index.timelines or miss.request.method == "SEND":
        return True
    if miss.reason in ("left the recording", "error"):
        return True
    episode = Episode(index, miss.home)
    known = {write.key: write for each in index.timelines.values() for write in each.made}
    if not set(miss.writes) <= known.keys():
        return False  # the rules have changed what its state means; it will be listed again if it recurs
    for key in miss.writes:
        episode.progress.history.add(known[key])
    episode.present.page_time = lambda: episode.present.began
    return episode.answer(episode.ask(miss.request)) is None


async def patch(
    workspace: Workspace, site: str, trust: Trust, allow_writes: bool, rate: float | None, wait: float = WAIT_SECONDS
) -> Patched:
    """Fetch what the site's open misses asked for, wherever a demonstration leads to their state."""
    index = Index(workspace.recording(site))
    patching = Patching(index, [miss for _, _, miss in open_misses(workspace, site, index)], allow_writes)
    if patching.has_work:
        async with capture_session(workspace, trust, wait=wait) as session:
            await patching.run(Trips(session, index, Politeness(rate), Account(), allow_writes))
        await learn(workspace, site)
        index = Index(workspace.recording(site))
        open_misses(workspace, site, index)
    return patching.outcome(index)


class Patching:
    """Sorts misses into trips, and makes those. Only if it `may_write` does it repeat or send a write."""

    def __init__(self, index: Index, misses: Sequence[Miss], may_write: bool) -> None:
        self._index = index
        self._may_write = may_write
        self._skipped: list[tuple[Miss, str]] = []
        self._trips: dict[_Trip, list[Miss]] = defaultdict(list)
        self._reasons: dict[int, str] = {}  # why a miss that was tried is left, by its `id`
        consent = Consent(index)
        for place, miss in enumerate(misses):
            timeline = reaching(index, miss)
            reason = _obstacle(miss, timeline)
            if not reason and not may_write:
                reason = _unconsented(consent, index.recording.name, miss, timeline)
            if reason:
                self._skipped.append((miss, reason))
            elif timeline:
                alone = place if _is_write(index, miss) else None
                self._trips[_Trip(timeline.visit.id, len(miss.writes), alone)].append(miss)
        log.debug("Patching takes %d visits, and skips %d misses", len(self._trips), len(self._skipped))

    @property
    def has_work(self) -> bool:
        return bool(self._trips)

    async def run(self, trips: Trips, deadline: float = math.inf) -> None:
        """No trip begins after `deadline`, on the monotonic clock."""
        for planned, misses in self._trips.items():
            try:
                if time.monotonic() > deadline:
                    raise Unfit("the time ran out")
                await self._fetch_all(trips, State(self._index.timelines[planned.visit], planned.writes), misses)
            except (Unfit, TooSlow) as unfit:
                self._reasons |= {id(miss): str(unfit).rstrip(".") for miss in misses}

    def outcome(self, index: Index) -> Patched:
        """`index` is of the recording as it is afterwards."""
        patched = Patched(skipped=list(self._skipped))
        for miss in (miss for misses in self._trips.values() for miss in misses):
            if _still_missing(index, miss):
                reason = self._reasons.get(id(miss), "the live site gave no answer that fits its state")
                patched.skipped.append((miss, reason))
            else:
                patched.filled.append(miss)
        return patched

    async def _fetch_all(self, trips: Trips, state: State, misses: Sequence[Miss]) -> None:
        async with trips.repeating(state, "patch", self._may_write) as trip:
            await trips.require_fit(trip, state)
            limit = trip.live.patience.limit
            for miss in misses:
                asked = time.monotonic()
                await _ask(trip.live, miss.request)
                if time.monotonic() - asked >= limit:
                    self._reasons[id(miss)] = too_slow(miss.request.url, limit).rstrip(".")


def _is_write(index: Index, miss: Miss) -> bool:
    return index.role_of(parse(miss.request), miss.request) == "write"


def reaching(index: Index, miss: Miss) -> Timeline | None:
    """A visit whose demonstration leads to the state of the miss."""
    if (home := index.timelines.get(miss.home)) is None:
        return None
    for timeline in (home, *index.timelines.values()):
        first_writes = tuple(write.key for write in timeline.made[: len(miss.writes)])
        same = timeline.root == home.root and first_writes == miss.writes
        if same and all(entry.step is not None for entry in timeline.writes[: len(miss.writes)]):
            return timeline
    return None


def _obstacle(miss: Miss, timeline: Timeline | None) -> str | None:
    """Why the miss cannot be filled even with consent, if it cannot."""
    if not miss.needed:
        return "the page does not need it"
    if miss.request.method == "SEND" or header(miss.request.headers, "upgrade"):
        return "a WebSocket can only be recorded by a capture"
    if miss.reason == "left the recording" or timeline is None:
        return "no demonstration leads to its state"
    return None


def _unconsented(consent: Consent, site: str, miss: Miss, timeline: Timeline | None) -> str | None:
    """Why the miss cannot be filled without --allow-writes, if it cannot."""
    call = parse(miss.request)
    if consent.is_needed_for(call, miss.request):
        return f"it may change the live site. {ways_to_consent([call], site)}"
    earlier = timeline.writes[: len(miss.writes)] if timeline else []
    if writes := [each.call for each in earlier if consent.is_needed_for(each.call, each.exchange.request)]:
        return f"its state is reached by repeating {writes[0].endpoint}. {ways_to_consent(writes, site)}"
    return None


async def _ask(live: LiveVisit, request: Request) -> None:
    """Send a missed request as its page would have, and follow its redirect."""
    navigation = roles.is_navigation(request)
    if navigation and request.method == "GET":
        await live.driver.do([Step("load", value=request.url)], 0)
        return
    answer = await _send(live, await _with_fresh_tokens(live, request))
    if answer and answer.location:
        onward = replace(request, method="GET", url=answer.location, body=b"")
        if navigation:
            await _ask(live, onward)
        else:
            await _send(live, onward)


async def _send(live: LiveVisit, request: Request) -> Fetched | None:
    """With this session's cookies: the recorded ones belong to a session that has since moved on."""
    cookies = (await live.driver.window.tab.call("Network.getCookies", urls=[request.url]))["cookies"]
    jar = (("Cookie", "; ".join(f"{each['name']}={each['value']}" for each in cookies)),) if cookies else ()
    answer = await fetch(
        replace(request, headers=without(request.headers, {"cookie"}) + jar), live.tap, seconds=live.patience.limit
    )
    if answer is None:
        return None
    for line in answer.cookies:
        for name, cookie in SimpleCookie(line).items():
            place = {key: cookie[key] for key in ("path", "domain") if cookie[key]}
            await live.driver.window.tab.call(
                "Network.setCookie", name=name, value=cookie.coded_value, url=request.url, **place
            )
    return answer


async def _with_fresh_tokens(live: LiveVisit, request: Request) -> Request:
    """The request with the anti-forgery tokens that its page has in this session."""
    stale = {name: value for name, value in parse(request).fields.items() if FORGERY_NAMES.search(leaf(name)) and value}
    if stale and (page := header(request.headers, "referer")):
        await live.driver.do([Step("load", value=page)], 0)
    tab = live.driver.window.tab
    for name, old in stale.items():
        if new := await tab.ask(tab.main, "freshToken", leaf(name)):
            body = request.body.replace(quote_plus(old).encode(), quote_plus(new).encode())
            body = body.replace(old.encode(), new.encode())
            headers = tuple((key, new if value == old else value) for key, value in request.headers)
            request = replace(request, body=body, headers=headers)
    return request
