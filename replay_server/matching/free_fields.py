"""Serving a write whose only news is the text of a free field, such as a comment in other words.

A field is free if two visits wrote a probe each into it, and the site answered both alike apart from showing the
probe. Another text is then answered as a probe was, with the text put in. Such an answer is derived.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from replay_server import facts
from replay_server.index.entries import Entry
from replay_server.index.findings import Table
from replay_server.index.index import Index
from replay_server.matching.matching import Asked, Hit, match
from replay_server.matching.probes import OPENING, PROBE, START, is_like_a_probe, with_text_for_probes
from replay_server.matching.progress import EpisodeProgress
from replay_server.requests.keys import digest

log = logging.getLogger(__name__)


Place = tuple[str, int]  # a request's key, and the number of writes before it


@dataclass(frozen=True)
class Probed:
    """A recorded write whose `field` holds a `probe`, between the texts `before` and `after`."""

    write: Entry
    field: str
    before: str
    probe: str
    after: str

    def text_in(self, value: str) -> str:
        """What another value of the field has in the probe's place, or "" if it differs elsewhere too."""
        fits = value.startswith(self.before) and value[len(self.before) :].endswith(self.after)
        return value[len(self.before) : len(value) - len(self.after)] if fits else ""


@dataclass(frozen=True)
class FreeField:
    """`probes` are its evidence, the shortest first. `agreed` has the requests that were answered alike after each.

    `taken` has the texts of other records, in lower case: those that were shown at the same places as a probe.
    """

    probes: tuple[Probed, ...]
    agreed: frozenset[Place]
    taken: frozenset[str]

    def objection_to(self, probed: Probed, text: str) -> str | None:
        """Why one of the probes does not show what the site would do with a text, if it does not."""
        if len(text) > len(probed.probe):
            return f"this text is longer than the {len(probed.probe)} characters that were probed"
        if not is_like_a_probe(text):
            return "this text has a character or a form, such as a line break or an address, that was not probed"
        if text.casefold() in self.taken:
            return "another record has this text already, and the site may refuse a second"
        return None


@dataclass(frozen=True, slots=True)
class DerivedHit(Hit):
    """A hit whose answer was recorded for a probe, and is served for another text."""


class Derivations:
    """One episode's texts that stand in for probes, by the event of the probe's write."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._texts: dict[str, tuple[str, FreeField]] = {}

    def match(self, asked: Asked, progress: EpisodeProgress) -> Hit | None:
        """As `matching.match`, and with free fields."""
        hit = match(asked, self._index, progress)
        if hit is None:
            return self._write_with_other_text(asked, progress) if progress.left is None else None
        for event, (text, free) in self._texts.items():
            if event in progress.history.events and self._comes_after(event, hit.entry):
                return self._derived(hit, text) if (hit.entry.key, hit.entry.writes) in free.agreed else None
        return hit

    def _write_with_other_text(self, asked: Asked, progress: EpisodeProgress) -> Hit | None:
        for free, probed, text in probes_like(asked, self._index):
            if free.objection_to(probed, text):
                continue
            as_probe = Asked(asked.request, probed.write.call, probed.write.reduced)
            hit = match(as_probe, self._index, progress)
            if hit and hit.write and (derived := self._derived(hit, text)):
                log.debug("Answered a write from the probe %s of its free field", probed.write.key)
                self._texts[hit.entry.event] = text, free
                return derived
        return None

    def _comes_after(self, event: str, entry: Entry) -> bool:
        """Whether an answer was recorded after the write of a probe, so that it may depend on the text."""
        earlier = self._index.timeline_of(entry).writes[: entry.writes]
        return not entry.stateless and any(write.event == event for write in earlier)

    def _derived(self, hit: Hit, text: str) -> Hit | None:
        exchange = hit.entry.exchange
        headers = exchange.response.headers if exchange.response else ()
        is_paced = bool(exchange.messages or hit.entry.awaits or hit.entry.long_poll)
        if is_paced or any(START.lower() in value.lower() for _, value in headers):
            return None
        body = with_text_for_probes(self._index.body(exchange), text)
        return None if body is None else DerivedHit(hit.entry, hit.write, hit.place, body=body, stands_in=hit.stands_in)


def probes_like(asked: Asked, index: Index) -> Iterator[tuple[FreeField, Probed, str]]:
    """The probes that a write differs from only in its free field, each with the text that it has in their place."""
    if asked.call.method == "GET":
        return
    for free in _free_fields_at(index, asked.call.endpoint):
        for probed in free.probes:
            recorded = probed.write.reduced.fields
            text = probed.text_in(asked.call.fields.get(probed.field, ""))
            if text and asked.reduced.fields | {probed.field: recorded[probed.field]} == recorded:
                yield free, probed, text


_known: WeakKeyDictionary[Index, dict[str, list[FreeField]]] = WeakKeyDictionary()


def probed_writes_in(index: Index) -> Table[str]:
    """The writes that hold a probe, by endpoint."""

    def file() -> Iterator[tuple[str, Entry]]:
        writes = (write for timeline in index.timelines.values() for write in timeline.writes)
        return ((each.write.call.endpoint, each.write) for each in _probed(writes))

    return index.findings.table("probed writes", file)


def _free_fields_at(index: Index, endpoint: str) -> list[FreeField]:
    """They are worked out on the first need."""
    writes = probed_writes_in(index)[endpoint]
    known = _known.setdefault(index, {})
    if writes and endpoint not in known:
        alike: dict[str, dict[str, Probed]] = defaultdict(dict)
        for probed in _probed(writes):
            write = probed.write
            fields = write.reduced.fields | {probed.field: ""}
            state = index.timeline_of(write).states[write.writes]
            alike[digest(sorted(fields.items()), probed.before, probed.after, state)].setdefault(probed.probe, probed)
        groups = (sorted(by_probe.values(), key=lambda each: len(each.probe)) for by_probe in alike.values())
        known[endpoint] = [free for probes in groups if len(probes) > 1 and (free := _free_field(index, probes))]
    return known.get(endpoint, [])


def _probed(writes: Iterable[Entry]) -> Iterator[Probed]:
    for write in writes:
        holding = [(name, found) for name, value in write.reduced.fields.items() if (found := PROBE.search(value))]
        response = write.exchange.response
        if len(holding) == 1 and write.servable and response and response.status < 400:
            name, found = holding[0]
            yield Probed(write, name, found.string[: found.start()], found[0], found.string[found.end() :])


def _free_field(index: Index, probes: list[Probed]) -> FreeField | None:
    """None unless the writes were answered alike, and a later request was too."""
    first, *others = (_answers_after(index, each.write) for each in probes)
    if not all(_are_alike(index, probes[0].write, each.write) for each in probes[1:]):
        return None
    agreed = {
        key
        for key, entry in first.items()
        if all(key in other and _are_alike(index, entry, other[key]) for other in others)
    }
    log.debug("%d of %d answers were alike after the probes of %s", len(agreed), len(first), probes[0].field)
    return FreeField(tuple(probes), frozenset(agreed), _texts_beside(index, probes[0])) if agreed else None


def _texts_beside(index: Index, probed: Probed) -> frozenset[str]:
    """The texts that its visit was shown, before the write or after it, at a place where the probe stands alone."""
    entries = index.timeline_of(probed.write).entries
    shown = [fact for each in entries if each.servable and not each.stateless for fact in _shown_by(index, each)]
    places = {fact.place for fact in shown if OPENING.match(fact.text)}
    return frozenset(fact.text.casefold() for fact in shown if fact.place in places)


def _answers_after(index: Index, write: Entry) -> dict[Place, Entry]:
    """The first answer to each later request in each state. One click may send several writes."""
    answers: dict[Place, Entry] = {}
    for entry in index.timeline_of(write).entries:
        if entry.writes > write.writes and not entry.stateless and entry.servable and entry.exchange.response:
            answers.setdefault((entry.key, entry.writes), entry)
    return answers


def _are_alike(index: Index, one: Entry, other: Entry) -> bool:
    first, second = _shown_by(index, one), _shown_by(index, other)
    if _positions_of_probes(first) != _positions_of_probes(second):
        return False
    return not facts.change_between(_without_probe(one, first), _without_probe(other, second))


def _shown_by(index: Index, entry: Entry) -> list[facts.Fact]:
    response = entry.exchange.response
    found = facts.facts_of(response.headers, index.body(entry.exchange)) if response else ()
    return [fact for fact in found if fact.is_visible]


def _positions_of_probes(shown: Sequence[facts.Fact]) -> list[int]:
    return [position for position, fact in enumerate(shown) if START in fact.text]


def _without_probe(entry: Entry, shown: Sequence[facts.Fact]) -> facts.Reading:
    """What an answer shows, with each text cut off where a probe begins."""
    assert entry.exchange.response
    cut = (facts.Fact(place, OPENING.split(text)[0]) for place, text in shown)
    return facts.Reading(entry.exchange.response.status, tuple(cut), entry.exchange.answered)
