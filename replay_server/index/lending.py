"""Whether one visit's response may be served in an episode of another.

Visits begin in the same state only as far as their own requests show. If one of them opened an issue on the live site,
then the next one's pages list that issue, and an episode that has yet to open it must not be shown them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property

from replay_server import facts
from replay_server.index.entries import Entry, Timeline
from replay_server.index.write_history import History
from replay_server.requests import roles
from replay_server.requests.typed_values import values_entered
from storage.records.http import Exchange
from storage.records.recording import Recording

QUOTED_LENGTH = 4  # shorter texts turn up in responses by chance
COMPARED_LIMIT = 8  # pages that two visits share, and that are compared

Shape = tuple[str, str]


@dataclass(frozen=True)
class _Written:
    """Text that a write put on the site."""

    text: bytes
    write: Entry


@dataclass(frozen=True)
class _Difference:
    """How the live site stood for a lender, beside how it stood for the home visit.

    `foreign` has what the lender's pages show and the home visit's same pages do not. The site `may_differ` unless
    no write lies between the two, or a page that such a write changes was the same for both.
    """

    foreign: frozenset[Shape] = frozenset()
    may_differ: bool = False


class Lending:
    def __init__(
        self,
        recording: Recording,
        timelines: Mapping[str, Timeline],
        body: Callable[[Exchange], bytes],
        same_answer: Callable[[Entry, Entry], bool],
    ) -> None:
        self._recording = recording
        self._timelines = timelines
        self._body = body
        self._same_answer = same_answer
        self._difference = cache(self._find_difference)
        self._quoted_by = cache(self._find_quoted)
        self._shows_any = cache(self._has_any_shape)

    def allows(self, entry: Entry, home: str, history: History) -> bool:
        lender = entry.exchange.visit
        if lender == home or entry.stateless or not self._lasting_writes:
            return True
        began = self._timelines[home].visit.conditions.clock
        if any(each.write.at > began and each.write.event not in history.events for each in self._quoted_by(entry)):
            return False
        difference = self._difference(home, lender)
        # A row's pages come from a site that other rows have just written to, so they have to be shown to fit.
        if difference.may_differ and self._timelines[lender].visit.kind == "expansion":
            return False
        if not difference.foreign:
            return True
        # The lender wrote on top of what was there, so all that it saw from then on builds on that.
        own_writes = [each for each in self._timelines[lender].writes if each.at <= entry.at]
        if not all(roles.is_about_session(each.call) for each in own_writes):
            return False
        return not self._shows_any(entry, difference.foreign)

    def _has_any_shape(self, entry: Entry, shapes: frozenset[Shape]) -> bool:
        return any(fact.shape in shapes for fact in self._reading(entry).facts)

    @cached_property
    def _lasting_writes(self) -> list[Entry]:
        """The writes that others may see. Logging in or out changes only one's own session."""
        writes = (write for timeline in self._timelines.values() for write in timeline.writes)
        return [write for write in writes if not roles.is_about_session(write.call)]

    @cached_property
    def _written(self) -> list[_Written]:
        written = []
        for write in self._lasting_writes:
            entries = self._timelines[write.exchange.visit].entries
            typed = values_entered(self._recording.steps.get(write.exchange.visit, ()))
            for text in (each for each in typed if len(each) >= QUOTED_LENGTH):
                if any(text in value for value in write.call.fields.values()):
                    earlier = (each for each in entries if each.at < write.at and each.role == "read")
                    if not any(text.encode() in self._body(each.exchange) for each in earlier):
                        written.append(_Written(text.encode(), write))
        return written

    def _find_quoted(self, entry: Entry) -> list[_Written]:
        """The text of other visits' earlier writes that a response shows without having been asked for it."""
        body = self._body(entry.exchange)
        own = {each.text for each in self._written if each.write.exchange.visit == entry.exchange.visit}
        asked = " ".join(entry.call.fields.values()).encode()
        return [
            each
            for each in self._written
            if each.write.at < entry.at and each.text in body and each.text not in own and each.text not in asked
        ]

    def _find_difference(self, home: str, lender: str) -> _Difference:
        ours, theirs = self._timelines[home], self._timelines[lender]
        earlier, later = sorted((ours, theirs), key=lambda each: each.visit.conditions.clock)
        end = later.entries[-1].at if later.entries else 0
        writes = (each for each in self._lasting_writes if each.exchange.visit != later.visit.id)
        if not any(earlier.visit.conditions.clock <= each.at <= end for each in writes):
            return _Difference()
        own = _reads_by_state(ours)
        shared = [(own[place], entry) for place, entry in _reads_by_state(theirs).items() if place in own]
        foreign: set[facts.Fact] = set()
        for one, other in shared[:COMPARED_LIMIT]:
            if not self._same_answer(one, other):
                foreign.update(facts.change_between(self._reading(one), self._reading(other)).new)
        shown = frozenset(fact.shape for fact in foreign if fact.is_visible)
        is_put_back = not shown and any(self._changes_later(entry) for pair in shared for entry in pair)
        return _Difference(shown, may_differ=not is_put_back)

    def _changes_later(self, read: Entry) -> bool:
        """Whether its visit got another answer to the same read after a lasting write."""
        timeline = self._timelines[read.exchange.visit]
        later = (each for each in timeline.entries if each.key == read.key and each.writes > read.writes)
        return any(
            not self._same_answer(read, each)
            and not any(roles.is_about_session(write.call) for write in timeline.writes[read.writes : each.writes])
            for each in later
        )

    def _reading(self, entry: Entry) -> facts.Reading:
        response = entry.exchange.response
        if response is None:
            return facts.Reading(0, (), entry.at)
        return facts.read(response.status, response.headers, self._body(entry.exchange), entry.exchange.answered)


def _reads_by_state(timeline: Timeline) -> dict[tuple[str, int], Entry]:
    first: dict[tuple[str, int], Entry] = {}
    for entry in timeline.entries:
        if entry.role == "read" and entry.message is None and entry.servable and not entry.stateless:
            first.setdefault((entry.key, timeline.states[entry.writes]), entry)
    return first
