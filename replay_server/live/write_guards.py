"""Guards for unattended visits to a live site: send no write unasked, and keep nothing that shows a later state."""

import logging
from collections.abc import Callable
from urllib.parse import urlsplit

from recorder.proxy.politeness import Politeness
from replay_server.index.entries import Entry, Timeline
from replay_server.index.index import Index
from replay_server.live.consent import Consent
from replay_server.requests import roles
from replay_server.requests.fields import parse, plain_value
from replay_server.requests.typed_values import values_entered
from storage.records.http import Exchange, Request

DISTINCT_LENGTH = 4  # shorter texts turn up in responses by chance

log = logging.getLogger(__name__)


class ReadsOnly:
    """Admits what needs no consent, and lists the rest in `withheld`. With no `consent`, only the protocol counts."""

    def __init__(self, politeness: Politeness | None, consent: Consent | None) -> None:
        self.withheld: list[Request] = []
        self._politeness = politeness
        self._consent = consent

    async def __call__(self, request: Request) -> bool:
        call = parse(request)
        is_safe = not self._consent.is_needed_for(call, request) if self._consent else roles.is_safe_by_protocol(call)
        if not is_safe:
            log.debug("Withheld a %s to %s, because it needs consent", call.method, urlsplit(request.url).hostname)
            self.withheld.append(request)
            return False
        if self._politeness:
            await self._politeness.wait_turn(request)
        return True


def predates(index: Index, timeline: Timeline, writes: int) -> Callable[[Exchange], bool]:
    """Tells whether a live response is free of the text that the visit's later writes put on the site."""
    consent = Consent(index)
    typed = values_entered(index.recording.steps.get(timeline.visit.id, ()))
    later = [each for each in timeline.writes[writes:] if consent.is_needed_for(each.call, each.exchange.request)]
    written = {
        plain_value(value).encode()
        for each in later
        for value in each.call.fields.values()
        if plain_value(value) in typed
    }
    earlier = [index.body(each.exchange) for each in timeline.entries if each.writes <= writes and each.role == "read"]
    marks = {mark for mark in written if len(mark) >= DISTINCT_LENGTH and not any(mark in body for body in earlier)}

    def is_free(exchange: Exchange) -> bool:
        return (
            not marks
            or roles.is_asset(parse(exchange.request), exchange)
            or not any(mark in index.body(exchange) for mark in marks)
        )

    return is_free


def changed_later(index: Index, timeline: Timeline, writes: int) -> list[tuple[Entry, Entry]]:
    """Reads that the visit saw in this state, each with a different answer that it got after later writes."""
    pairs = []
    for entry in timeline.entries:
        is_plain_read = entry.role == "read" and entry.call.method == "GET" and not entry.exchange.messages
        if not is_plain_read or not entry.servable or entry.writes != writes:
            continue
        for later in index.by_key[entry.key][timeline.visit.id]:
            if later.writes > writes and later.servable and not index.same_answer(entry, later):
                pairs.append((entry, later))
                break
    return pairs
