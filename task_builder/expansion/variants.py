"""Reading what witnesses showed about a row that sent a cleared request with another choice."""

from collections.abc import Sequence
from dataclasses import replace

from replay_server.index.entries import Entry, Timeline
from replay_server.index.index import Index
from replay_server.learning.learning import with_evidence
from replay_server.live.consent import HARMLESS, Consent
from storage.records.http import Request
from storage.records.recording import Recording


def writes_among(variants: Sequence[Request], row: Recording) -> dict[str, str]:
    """The endpoints of the variants that the row's witnesses did not clear, each with the reason."""
    index = with_evidence(row)
    timeline = index.timelines[row.visits[0].id]
    sent = {(each.method, each.url, each.body) for each in variants}
    writes = {}
    for entry in Consent(index).writes_in(timeline):
        request = entry.exchange.request
        if (request.method, request.url, request.body) in sent and not _was_turned_down(entry, timeline):
            writes[entry.call.endpoint] = entry.effect.evidence if entry.effect else entry.why
    return writes


def index_of_row(row: Recording) -> Index:
    """A row's visit, read with what the site has learned, such as which requests are trackers'.

    One visit is too little to learn that from, so the row adds only the requests that its own witnesses cleared.
    """
    if row.visits[0].witnessing is None:
        return Index(row)
    cleared = [each for each in with_evidence(row).recording.learned.effects if each.kind in HARMLESS]
    return Index(replace(row, learned=replace(row.learned, effects=(*row.learned.effects, *cleared))))


def _was_turned_down(entry: Entry, timeline: Timeline) -> bool:
    """Whether the site refused the request, as it may an unknown value, and no witness changed across it."""
    response, witnessing = entry.exchange.response, timeline.visit.witnessing
    comparisons = witnessing.comparisons if witnessing else ()
    changed = any(each.changed and each.since < entry.at < each.until for each in comparisons)
    return (response is None or response.status >= 400) and not changed
