"""Whether one visit's response may be served in an episode of another.

Visits begin in the same state only as far as their own requests show. If one of them opened an issue on the live site,
then the next one's pages list that issue, and an episode that has yet to open it must not be shown them.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import takewhile

from ahocorasick_rs import BytesAhoCorasick

from replay_server import facts
from replay_server.index.by_visit import VisitTable
from replay_server.index.entries import Entry, Timeline
from replay_server.index.findings import Findings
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
    """Text that a write put on the site, with the write's visit, time and event."""

    text: str
    visit: str
    at: float
    event: str


@dataclass(frozen=True)
class _Difference:
    """How the live site stood for a lender, beside how it stood for the home visit.

    `foreign` has what the lender's pages show and the home visit's same pages do not. The site `may_differ` unless
    no write lies between the two, or a page that such a write changes was the same for both.
    """

    foreign: frozenset[Shape] = frozenset()
    may_differ: bool = False


class _WrittenSearch:
    """Finds all written texts in one pass over a body, however many there are."""

    def __init__(self, written: Iterable[_Written]) -> None:
        self._by_text: dict[str, list[_Written]] = defaultdict(list)
        for each in written:
            self._by_text[each.text].append(each)
        self._texts = list(self._by_text)
        self._automaton = BytesAhoCorasick([text.encode() for text in self._texts])

    def found_in(self, body: bytes) -> dict[str, list[_Written]]:
        matches = self._automaton.find_matches_as_indexes(body, overlapping=True)
        return {self._texts[place]: self._by_text[self._texts[place]] for place, _, _ in matches}


class Lending:
    def __init__(
        self,
        recording: Recording,
        timelines: Mapping[str, Timeline],
        by_key: VisitTable[str],
        findings: Findings,
        body: Callable[[Exchange], bytes],
        same_answer: Callable[[Entry, Entry], bool],
    ) -> None:
        self._recording = recording
        self._timelines = timelines
        self._by_key = by_key
        self._body = body
        self._same_answer = same_answer
        self._lasting = findings.table("lasting writes", self._file_lasting_writes)
        self._written = findings.value("written texts", list[_Written], self._find_written)
        self._difference = cache(self._find_difference)
        self._quoted_by = cache(self._find_quoted)
        self._shows_any = cache(self._has_any_shape)

    def allows(self, entry: Entry, home: str, history: History) -> bool:
        lender = entry.exchange.visit
        if lender == home or entry.stateless or not self._lasting_writes:
            return True
        began = self._timelines[home].visit.conditions.clock
        if any(each.at > began and each.event not in history.events for each in self._quoted_by(entry)):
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
    def _lasting_writes(self) -> Sequence[Entry]:
        """The writes that others may see, in the order of time. Logging in or out changes only one's own session."""
        return self._lasting[()]

    def _file_lasting_writes(self) -> Iterator[tuple[tuple[()], Entry]]:
        writes = (write for timeline in self._timelines.values() for write in timeline.writes)
        lasting = (write for write in writes if not roles.is_about_session(write.call))
        return (((), write) for write in sorted(lasting, key=lambda write: write.at))

    def _find_written(self) -> list[_Written]:
        typed_in = cache(lambda visit: sorted(values_entered(self._recording.steps.get(visit, ()))))
        written = []
        for write in self._lasting_writes:
            visit = write.exchange.visit
            for text in (each for each in typed_in(visit) if len(each) >= QUOTED_LENGTH):
                if any(text in value for value in write.call.fields.values()) and self._is_new(text, write):
                    written.append(_Written(text, visit, write.at, write.event))
        return written

    def _is_new(self, text: str, write: Entry) -> bool:
        """Whether nothing that the visit had read before the write showed the text."""
        earlier = takewhile(lambda each: each.at < write.at, self._timelines[write.exchange.visit].entries)
        return not any(text.encode() in self._body(each.exchange) for each in earlier if each.role == "read")

    @cached_property
    def _search(self) -> _WrittenSearch:
        return _WrittenSearch(self._written())

    def _find_quoted(self, entry: Entry) -> list[_Written]:
        """The text of other visits' earlier writes that a response shows without having been asked for it."""
        asked = " ".join(entry.call.fields.values())
        quoted = []
        for text, writes in self._search.found_in(self._body(entry.exchange)).items():
            if text not in asked and all(each.visit != entry.exchange.visit for each in writes):
                quoted += [each for each in writes if each.at < entry.at]
        return quoted

    def _was_written_between(self, earlier: Timeline, later: Timeline) -> bool:
        """Whether any visit but the later one wrote, from the start of the earlier to the end of the later."""
        writes, end = self._lasting_writes, later.entries[-1].at if later.entries else 0
        first = bisect_left(writes, earlier.visit.conditions.clock, key=lambda write: write.at)
        between = takewhile(lambda write: write.at <= end, (writes[place] for place in range(first, len(writes))))
        return any(write.exchange.visit != later.visit.id for write in between)

    def _shared_reads(self, ours: Timeline, theirs: Timeline) -> list[tuple[Entry, Entry]]:
        """The first answer that each got to the same read in the same state, in the order of theirs."""
        # An explored visit may have tens of thousands of entries, so only the shorter of the two is gone through.
        shorter, longer = sorted((ours, theirs), key=lambda each: len(each.entries))
        shared = []
        for (key, state), entry in _reads_by_state(shorter).items():
            twins = filter(_depends_on_state, self._by_key[key][longer.visit.id])
            if twin := next((each for each in twins if longer.states[each.writes] == state), None):
                shared.append((entry, twin) if shorter is ours else (twin, entry))
        return sorted(shared, key=lambda pair: pair[1].number)

    def _find_difference(self, home: str, lender: str) -> _Difference:
        ours, theirs = self._timelines[home], self._timelines[lender]
        earlier, later = sorted((ours, theirs), key=lambda each: each.visit.conditions.clock)
        if not self._was_written_between(earlier, later):
            return _Difference()
        shared = self._shared_reads(ours, theirs)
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
        later = (each for each in self._by_key[read.key][timeline.visit.id] if each.writes > read.writes)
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
    for entry in filter(_depends_on_state, timeline.entries):
        first.setdefault((entry.key, timeline.states[entry.writes]), entry)
    return first


def _depends_on_state(entry: Entry) -> bool:
    return entry.role == "read" and entry.message is None and entry.servable and not entry.stateless
