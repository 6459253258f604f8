"""Noting all that an episode asks of its recording, and asking the same again of another, with no browser.

A page is driven by what it is served. If a grown recording decides every request of an episode as the old one did,
then the browser would have done the same, and the judge would have seen the same.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Literal

from replay_server.episodes.echoes import Echo
from replay_server.episodes.episode import Episode
from replay_server.episodes.served import Served
from replay_server.index.entries import Entry
from replay_server.index.index import Index
from replay_server.matching.matching import Asked, Hit
from replay_server.requests.fields import Call, Fields
from replay_server.requests.keys import Reduced, digest
from storage.records.http import Miss, Request

Kind = Literal["ask", "answer", "miss", "pick", "peek", "fields", "restart"]


@dataclass(frozen=True)
class Event:
    """A call of one of an `Episode`'s methods, when its page's clock showed `page_time`.

    An answer, a miss or a pick is about the request that was asked last. `call` is given for a WebSocket message, and
    `expected` has the recorded messages that a pick chose among, each by its visit and its place there.
    """

    kind: Kind
    page_time: float
    request: Request | None = None
    call: Call | None = None
    is_going_back: bool = False
    expected: tuple[tuple[str, int], ...] = ()


@dataclass(frozen=True)
class Trace:
    """One episode's events. `outcome` is a digest of its home visit, and of all that was decided about the events."""

    home: str
    events: tuple[Event, ...]
    outcome: str


class Digests:
    """Digests of the parts of an index that can bear on an episode. Reasons and evidence cannot, and are left out."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self.of_entry = cache(self._of_entry)
        self.of_visit = cache(self._of_visit)

    def of_messages(self, key: str) -> list[str]:
        """Of the visits that have a WebSocket message with this key, any of which a socket could turn to."""
        return [self.of_visit(visit) for visit in self._senders.get(key, ())]

    def _of_entry(self, entry: Entry) -> str:
        cause = (entry.step, entry.deliberate, entry.on_load, entry.page, entry.follows)
        role = (entry.role, entry.effect and entry.effect.kind, entry.stateless)
        state = (entry.writes, entry.event, entry.needs, entry.awaits, entry.long_poll, entry.waits_for)
        return digest(entry.exchange, entry.message, _of_reduced(entry.reduced), cause, role, state)

    def _of_visit(self, visit: str) -> str:
        timeline, steps = self.index.timelines[visit], self.index.recording.steps.get(visit, ())
        return digest(timeline.visit, list(steps), [self.of_entry(each) for each in timeline.entries], timeline.made)

    @cached_property
    def _senders(self) -> dict[str, dict[str, None]]:
        senders: dict[str, dict[str, None]] = defaultdict(dict)
        for message in (each for messages in self.index.messages.values() for each in messages):
            senders[message.key][message.exchange.visit] = None
        return senders


def _of_reduced(reduced: Reduced) -> object:
    return reduced.key, [(name, each.noise.source) for name, each in reduced.noise.items()]


class TracedEpisode(Episode):
    """An offline episode that notes each call that depends on the recording, with its outcome."""

    def __init__(self, digests: Digests, home: str) -> None:
        super().__init__(digests.index, home, stepped=True)
        self._digests = digests
        self._noted: list[tuple[Event, str]] = []

    def trace(self) -> Trace | None:
        """None if matching failed with an error, since that request's outcome was not noted."""
        if any(miss.reason == "error" for _, miss in self.misses):
            return None
        noted, home = list(self._noted), self.visit.id
        outcome = digest(self._digests.of_visit(home), [outcome for _, outcome in noted])
        return Trace(home, tuple(event for event, _ in noted), outcome)

    def ask(self, request: Request, call: Call | None = None) -> Asked:
        event = replace(self._event("ask", request), call=call, is_going_back=self.shown.is_going_back)
        asked = super().ask(request, call)
        self._note(event, self._decided(asked))
        return asked

    def answer(self, asked: Asked) -> tuple[Hit, list[Echo]] | None:
        answer = super().answer(asked)
        outcome = None
        if answer:
            hit, echoes = answer
            outcome = (self._serving(hit.entry), hit.write, hit.exhausted, hit.body, echoes)
        self._note(self._event("answer"), outcome)
        return answer

    def missed(self, asked: Asked, candidates: Iterable[Entry] | None = None, not_relayed: str = "") -> Miss:
        miss = super().missed(asked, candidates, not_relayed)
        self._note(self._event("miss"), (miss.needed, self.progress.left, self.progress.unsaved))
        return miss

    def pick_message(self, asked: Asked, expected: list[Entry]) -> tuple[Entry, list[Echo]] | None:
        picked = super().pick_message(asked, expected)
        places = tuple((each.exchange.visit, self._place_of(each)) for each in expected)
        outcome = (self._serving(picked[0]), picked[1]) if picked else self._digests.of_messages(asked.reduced.key)
        self._note(replace(self._event("pick"), expected=places), outcome)
        return picked

    def peek(self, request: Request) -> Served | None:
        served = super().peek(request)
        outcome = served and (self._decided(served.asked), served.status, served.headers, served.body())
        self._note(self._event("peek", request), outcome)
        return served

    def fields_of(self, url: str) -> Fields:
        fields = super().fields_of(url)
        self._note(self._event("fields", Request("GET", url)), fields)
        return fields

    def restart(self) -> None:
        super().restart()
        self._note(self._event("restart"), None)

    def repeat(self, events: Sequence[Event]) -> None:
        """Makes the calls of another episode. Raises LookupError if the recording lacks a message that they name."""
        asked = None
        for event in events:
            self.present.page_time = partial(float, event.page_time)
            match event:
                case Event("ask", request=Request() as request):
                    self.shown.go_back(event.is_going_back)
                    asked = self.ask(request, event.call)
                case Event("answer") if asked:
                    self.answer(asked)
                case Event("miss") if asked:
                    self.missed(asked, candidates=())  # the nearest recording decides nothing
                case Event("pick") if asked:
                    timelines = self.index.timelines
                    self.pick_message(asked, [timelines[visit].entries[place] for visit, place in event.expected])
                case Event("peek", request=Request() as request):
                    self.peek(request)
                case Event("fields", request=Request() as request):
                    self.fields_of(request.url)
                case Event("restart"):
                    self.restart()

    def _event(self, kind: Kind, request: Request | None = None) -> Event:
        return Event(kind, self.present.page_time(), request)

    def _note(self, event: Event, outcome: object) -> None:
        self._noted.append((event, digest(outcome)))

    def _decided(self, asked: Asked) -> object:
        """What a judge can learn of a request from the index."""
        decision = self.index.decide(asked.call, asked.request)
        may_act = self.index.may_act(asked.call, asked.request)
        return _of_reduced(asked.reduced), decision.role, decision.effect and decision.effect.kind, may_act

    def _serving(self, entry: Entry) -> str:
        """A stream or a socket is paced by the rest of its visit."""
        is_paced = entry.exchange.messages or entry.awaits
        return self._digests.of_entry(entry) + (self._digests.of_visit(entry.exchange.visit) if is_paced else "")

    def _place_of(self, entry: Entry) -> int:
        return entry.number - self.index.timeline_of(entry).entries[0].number


def is_unchanged(trace: Trace, digests: Digests) -> bool:
    """Whether this recording decides everything as the traced one did."""
    try:
        episode = TracedEpisode(digests, trace.home)
        episode.repeat(trace.events)
    except LookupError:
        return False
    again = episode.trace()
    return again is not None and again.outcome == trace.outcome
