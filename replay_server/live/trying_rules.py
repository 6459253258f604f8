"""Trying an `ignore` rule on the live site before it is offered.

The rule says that one field does not change the answer. So the request that missed and the recorded one are both sent,
and their answers are compared.
"""

import logging
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from recorder.capture import capture_proxy
from recorder.proxy.fetching import fetch
from recorder.proxy.flow_recorder import Tap
from recorder.proxy.politeness import Politeness
from recorder.trust import Trust
from replay_server import facts
from replay_server.facts import Fact, Reading
from replay_server.index.entries import Entry
from replay_server.index.index import Index
from replay_server.learning.sightings import reading_of
from replay_server.live.consent import Consent
from replay_server.requests.fields import parse
from storage.files.blobs import Blobs
from storage.files.stores import store_at
from storage.records.http import Miss, Request, header, without
from storage.workspace import Workspace

log = logging.getLogger(__name__)

Trial = Literal["holds", "would lie", "untested"]
TRIAL_LIMIT = 20
ECHO_LENGTH = 3  # a shorter value is part of too many texts to be put in another's place


async def try_rules(workspace: Workspace, index: Index, misses: Sequence[Miss], trust: Trust) -> dict[str, Trial]:
    """What the live site says to each rule that the misses offer. Only requests that need no consent are sent."""
    trials: dict[str, Trial] = {miss.rule: "untested" for miss in misses if miss.rule}
    consent = Consent(index)
    pairs = [
        (miss, entry)
        for miss in misses
        if (entry := _recorded_twin(miss, index))
        and not any(consent.is_needed_for(parse(each), each) for each in (miss.request, entry.exchange.request))
    ]
    if not pairs:
        return trials
    with tempfile.TemporaryDirectory() as scratch:
        tap = Tap(Blobs(store_at(scratch)), store=lambda _exchange: None)
        async with capture_proxy(workspace, trust) as proxy, proxy.tapped(tap):
            politeness = Politeness()
            for miss, entry in pairs[:TRIAL_LIMIT]:
                assert miss.rule
                trial = await _try(miss, entry, index, tap, politeness)
                log.debug("The rule for %s: %s", entry.key, trial)
                if trials[miss.rule] != "would lie" and trial != "untested":
                    trials[miss.rule] = trial
                if tap.failures:  # the site is down
                    break
    return trials


def _recorded_twin(miss: Miss, index: Index) -> Entry | None:
    """The recorded request whose answer an `ignore` rule would serve for the miss."""
    if not miss.needed or not miss.rule or not miss.rule.startswith("ignore ") or miss.request.method == "SEND":
        return None
    if any(each.field.startswith("cookie.") for each in miss.differing):  # both would be sent in one session
        return None
    served = (each for each in index.entries() if each.exchange.response and each.message is None)
    return next((each for each in served if f"{each.call.method} {each.exchange.request.url}" == miss.nearest), None)


async def _try(miss: Miss, entry: Entry, index: Index, tap: Tap, politeness: Politeness) -> Trial:
    recorded, response = entry.exchange.request, entry.exchange.response
    assert response
    session = (("Cookie", cookies),) if (cookies := header(recorded.headers, "cookie")) else ()
    missed = replace(miss.request, headers=without(miss.request.headers, {"cookie"}) + session)

    async def read(request: Request) -> Reading | None:
        await politeness.wait_turn(request)
        answer = await fetch(request, tap)
        return facts.read(answer.status, response.headers, answer.body, entry.at) if answer else None

    first = await read(recorded)
    # A login page in place of both answers would make any rule look right.
    if first is None or not _resembles(first, reading_of(entry, index)):
        return "untested"
    other, second = await read(missed), await read(recorded)
    if other is None or second is None:
        return "untested"
    return "would lie" if facts.change_between(_without_echo(other, miss), first, [first, second]) else "holds"


def _resembles(live: Reading, recorded: Reading) -> bool:
    shared = set(live.facts) & set(recorded.facts)
    return live.status == recorded.status and 2 * len(shared) >= len(set(recorded.facts))


def _without_echo(reading: Reading, miss: Miss) -> Reading:
    """A page that only hands the value on, in a link or a hidden field, does not depend on it."""
    sent, recorded = miss.differing[0].sent or "", miss.differing[0].recorded or ""
    if len(sent) < ECHO_LENGTH:
        return reading
    swapped = (
        fact if fact.is_visible else Fact(fact.place, fact.text.replace(sent, recorded)) for fact in reading.facts
    )
    return replace(reading, facts=tuple(swapped))
