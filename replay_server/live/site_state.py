"""Checking that the live site stands as an episode's recording did, before a fill is taken from it.

A site that was not put back after a capture already shows the demonstration's writes. Its pages would tell an episode
that has yet to make them a lie.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from replay_server.episodes.cookie_jar import with_cookies
from replay_server.episodes.relaying import Relayed
from replay_server.episodes.served import Served
from replay_server.facts import facts_of
from replay_server.index.entries import Entry, Timeline
from replay_server.live.relays import LiveSite
from replay_server.live.shadow_session import ShadowSession
from replay_server.matching.matching import Asked
from storage.records.http import Headers

WITNESS_LIMIT = 3
SAME_PAGE_SHARE = 0.8  # of a page's texts that it must still show to count as the same


class _Witness(NamedTuple):
    """A read that a visit made in the state in question, and its different answers in other states."""

    present: Entry
    others: list[Entry]


async def shows_state(site: LiveSite, shadow: ShadowSession, timeline: Timeline, writes: int) -> bool | None:
    """Whether the site is nearest to how the visit saw it after this many writes. None if no read of it can tell."""
    witnesses = _witnesses(site, timeline, writes, earlier_too=shadow.lender is not None)
    for present, others in witnesses[:WITNESS_LIMIT]:
        now = _shown(await shadow.read(_asked(present), is_kept=False))
        distance, *other_distances = (len(now ^ _shown_by(site, each)) for each in (present, *others))
        if distance > min(other_distances):
            return False
    return True if witnesses else None


async def is_still_served(site: LiveSite, shadow: ShadowSession, served: Sequence[Served]) -> bool:
    """Whether the session is shown what the episode last was. It is not if the site has ended it."""
    reads = [each for each in served if each.entry and _is_plain_read(site, each.entry)]
    for each in reads[-WITNESS_LIMIT:]:
        answer = await shadow.read(each.asked, is_kept=False)
        then = _texts(each.headers, each.body())
        if answer.status != each.status or len(then & _shown(answer)) < SAME_PAGE_SHARE * len(then):
            return False
    return bool(reads)


def _witnesses(site: LiveSite, timeline: Timeline, writes: int, earlier_too: bool) -> list[_Witness]:
    """Those that tell the latest states apart come first, because that is how a capture leaves a site."""
    readings: dict[str, dict[int, Entry]] = defaultdict(dict)
    for entry in timeline.entries:
        if (earlier_too or entry.writes >= writes) and _is_plain_read(site, entry):
            readings[entry.key][entry.writes] = entry
    found = []
    for by_writes in readings.values():
        if present := by_writes.get(writes):
            others = [each for each in by_writes.values() if not site.index.same_answer(present, each)]
            if others:
                found.append(_Witness(present, others))
    return sorted(found, key=lambda witness: -max(each.writes for each in witness.others))


def _is_plain_read(site: LiveSite, entry: Entry) -> bool:
    exchange = entry.exchange
    if entry.role != "read" or entry.stateless or entry.long_poll or exchange.messages or exchange.fault:
        return False
    is_answered = exchange.response is not None and exchange.response.status == 200
    return is_answered and site.is_own(exchange.request.url) and not site.needs_consent(_asked(entry))


def _asked(entry: Entry) -> Asked:
    """Without the visit's own cookies, so that it is asked in the shadow's session."""
    return Asked(with_cookies(entry.exchange.request, {}), entry.call, entry.reduced)


def _texts(headers: Headers, body: bytes) -> set[object]:
    """What a response shows. Places count too, since closing an issue may only change an icon's class."""
    return {fact for fact in facts_of(headers, body) if fact.is_visible or fact.place.endswith("@class")}


def _shown(answer: Relayed) -> set[object]:
    return _texts(answer.headers, answer.body)


def _shown_by(site: LiveSite, entry: Entry) -> set[object]:
    assert entry.exchange.response
    return _texts(entry.exchange.response.headers, site.index.body(entry.exchange))
