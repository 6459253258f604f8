"""Which visits are alike as lenders of one request, so that trying a few of them says the same as trying all."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from itertools import groupby

from replay_server.index.entries import Entry, Timeline
from replay_server.requests import roles
from replay_server.requests.cookies import cookies_of, is_preference
from storage.records.http import header

# The request headers by which `matching.negotiation` chooses a response, apart from the referer and the cookies.
NEGOTIATED = ("accept", "accept-language", "user-agent", "origin", "range", "if-range")
COMPARED_ENTRIES = 8


class Likenesses:
    """`selecting_cookies` are those that were seen to choose among responses."""

    def __init__(self, timelines: Mapping[str, Timeline], selecting_cookies: Sequence[str]) -> None:
        self._timelines = timelines
        self._selecting_cookies = selecting_cookies

    def of(self, entries: Sequence[Entry]) -> Hashable:
        """The same for visits that began alike, on the site in a like state, and sent the request in the same way."""
        timeline = self._timelines[entries[0].exchange.visit]
        sendings = tuple(self._sending(entry) for entry in entries[:COMPARED_ENTRIES])
        return timeline.visit.kind, timeline.root, len(timeline.writes), self._runs[timeline.visit.id], sendings

    def _sending(self, entry: Entry) -> Hashable:
        request, response = entry.exchange.request, entry.exchange.response
        varies = header(response.headers, "vary").lower() if response else ""
        headers = [pair for pair in request.headers if pair[0].lower() in NEGOTIATED]
        referer = header(request.headers, "referer") if "referer" in varies else ""
        cookies = [
            (name, value)
            for name, value in cookies_of(request).items()
            if name in self._selecting_cookies or ("cookie" in varies and is_preference(value))
        ]
        outcome = (response and response.status, entry.servable, entry.role, entry.stateless)
        return *outcome, entry.writes, entry.needs, tuple(headers), referer, tuple(cookies)

    @cached_property
    def _runs(self) -> dict[str, int]:
        """A number for each visit, which changes when visits that write follow those that only read, or the reverse.

        Visits that only read saw the same site if no writing visit came between them.
        """
        in_order = sorted(self._timelines.values(), key=lambda timeline: timeline.visit.conditions.clock)
        runs = groupby(in_order, key=_has_lasting_writes)
        return {timeline.visit.id: number for number, (_, run) in enumerate(runs) for timeline in run}


def _has_lasting_writes(timeline: Timeline) -> bool:
    return not all(roles.is_about_session(write.call) for write in timeline.writes)
