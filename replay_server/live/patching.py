"""Filling recorded misses from the live site.

A patch is a visit of its own, in a fresh session. Its responses are filed under the writes that it really made,
so they can only ever be served in the state in which they were fetched.
"""

import logging
import time
from collections import defaultdict
from dataclasses import dataclass, field, replace
from http.cookies import SimpleCookie
from typing import NamedTuple
from urllib.parse import quote_plus

from recorder.browser.patience import WAIT_SECONDS, Expected, shape_of
from recorder.capture import CaptureSession, LiveVisit, capture_session
from recorder.proxy.fetching import Fetched, fetch
from recorder.proxy.politeness import Politeness
from recorder.trust import Trust
from replay_server.episodes.episode import Episode
from replay_server.index.entries import Timeline
from replay_server.index.index import Index, gist
from replay_server.learning.learning import learn
from replay_server.live import write_guards
from replay_server.live.consent import Consent, ways_to_consent
from replay_server.live.expecting import TooSlow, expected_from, too_slow
from replay_server.live.repeating import Repeater
from replay_server.requests import roles
from replay_server.requests.fields import leaf, parse
from replay_server.requests.vocabulary import FORGERY_NAMES
from storage.errors import WobrecError
from storage.records.demonstration import Step
from storage.records.http import Exchange, Miss, Request, header, without
from storage.workspace import Workspace

log = logging.getLogger(__name__)

REFUSALS = (401, 403, 407, 419, 429)  # 419 is what some frameworks answer to a stale anti-forgery token
WITNESS_LIMIT = 3  # reads that are repeated to see that the live site is in the right state


class _Trip(NamedTuple):
    """One visit to the live site, which repeats a recorded `visit` up to a number of its `writes`.

    A missed write changes the state, so it gets a trip to itself, marked by its key.
    """

    visit: str
    writes: int
    write_key: str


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
    consent = Consent(index)
    patched = Patched()
    trips: dict[_Trip, list[Miss]] = defaultdict(list)
    for key, _, miss in open_misses(workspace, site, index):
        timeline = _reaching(index, miss)
        reason = _obstacle(miss, timeline)
        if not reason and not allow_writes:
            reason = _unconsented(consent, site, miss, timeline)
        if reason:
            patched.skipped.append((miss, reason))
        elif timeline:
            write_key = key if _is_write(index, miss) else ""
            trips[_Trip(timeline.visit.id, len(miss.writes), write_key)].append(miss)
    log.debug("Patching takes %d visits, and skips %d misses", len(trips), len(patched.skipped))
    if not trips:
        return patched
    reasons: dict[int, str] = {}
    politeness = Politeness(rate)
    async with capture_session(workspace, trust, wait=wait) as recording:
        for trip, misses in trips.items():
            timeline = index.timelines[trip.visit]
            try:
                reasons |= await _fetch_all(recording, index, timeline, trip.writes, misses, politeness, allow_writes)
            except (_Unfit, TooSlow) as unfit:
                reasons |= {id(miss): str(unfit).rstrip(".") for miss in misses}
    await learn(workspace, site)
    index = Index(workspace.recording(site))
    for miss in (miss for misses in trips.values() for miss in misses):
        if _still_missing(index, miss):
            patched.skipped.append((miss, reasons.get(id(miss), "the live site gave no answer that fits its state")))
        else:
            patched.filled.append(miss)
    open_misses(workspace, site, index)
    return patched


class _Unfit(WobrecError):
    """The live site cannot be brought into the state of a miss."""


def _is_write(index: Index, miss: Miss) -> bool:
    return index.role_of(parse(miss.request), miss.request) == "write"


def _reaching(index: Index, miss: Miss) -> Timeline | None:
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


async def _fetch_all(
    recording: CaptureSession,
    index: Index,
    timeline: Timeline,
    writes: int,
    misses: list[Miss],
    politeness: Politeness,
    allow_writes: bool,
) -> dict[int, str]:
    """Repeat a demonstration through its first `writes` writes, and then send the missed requests.

    Returns a reason for each that the site was too slow to answer, by the `id` of its miss.
    """
    visit = timeline.visit
    is_free = write_guards.predates(index, timeline, writes)
    admit = write_guards.anything(politeness) if allow_writes else write_guards.ReadsOnly(politeness, Consent(index))
    site, expected = index.recording.name, expected_from(timeline)
    reasons = {}
    async with recording.visit(site, "patch", visit.url, visit.conditions, admit, expected=expected) as live:
        live.tap.keep = lambda exchange: is_free(exchange) and _is_answer(exchange, expected)
        steps = index.recording.steps.get(visit.id, ())
        last = timeline.writes[writes - 1].step if writes else None
        repeater = Repeater(live, index, visit.id)
        for place, step in enumerate([Step("load", value=visit.url)] if last is None else steps[: last + 1]):
            if error := await repeater.repeat(place, step):
                raise _Unfit(f"the demonstration no longer works on the live site: {error}")
        live.watcher.stop()
        for then, later in write_guards.changed_later(index, timeline, writes)[:WITNESS_LIMIT]:
            now = await _send(live, then.exchange.request)
            if now and gist(now.body) == gist(index.body(later.exchange)):
                raise _Unfit(f"the live site already shows a later write, at {then.exchange.request.url}")
        for miss in misses:
            asked = time.monotonic()
            await _ask(live, miss.request)
            if time.monotonic() - asked >= live.patience.limit:
                reasons[id(miss)] = too_slow(miss.request.url, live.patience.limit).rstrip(".")
    return reasons


def _is_answer(exchange: Exchange, expected: Expected) -> bool:
    """A refusal of our session, or an outage, is not what the site would have served.

    Nor is silence, which a replay would repeat for ever, unless the demonstration met it there too.
    """
    if exchange.response is None:
        return exchange.fault != "open" or shape_of(exchange.request.url) in expected.dispensable
    return exchange.response.status < 500 and exchange.response.status not in REFUSALS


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
