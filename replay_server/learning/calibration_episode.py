"""An episode for calibration only: it answers a near miss with the recorded response, and notes the difference."""

import re
from collections.abc import Container
from dataclasses import dataclass, replace

from replay_server.episodes.echoes import Echo, echoes_for
from replay_server.episodes.episode import Episode
from replay_server.index.effects import action_of
from replay_server.index.entries import Entry
from replay_server.index.index import Index
from replay_server.matching.matching import Asked, Hit, match
from replay_server.matching.misses import differing_fields
from replay_server.matching.progress import LASTING_LENGTH
from replay_server.requests.fields import Call
from replay_server.requests.keys import Reduced

CANDIDATE_LIMIT = 2000  # recorded calls that are compared with a near miss
TRIED_LIMIT = 20  # of the closest, those that are tried against the episode's state
NOISE_LENGTH = 6  # a shorter value with no digit is taken for a word


@dataclass(frozen=True)
class Sighting:
    """What the page sent in place of a recorded call, and during which of the demonstration's steps."""

    call: Call
    step: int
    exact: bool


class CalibrationEpisode(Episode):
    """With `loose`, any value may differ, so that a demonstration with a changed input runs on.

    The actions that are `withheld` always miss.
    """

    def __init__(self, index: Index, home: str, loose: bool = False, withheld: Container[str] = ()) -> None:
        super().__init__(index, home, stepped=True)
        self.sightings: dict[Entry, Sighting] = {}
        self.step = 0
        self._loose = loose
        self._withheld = withheld

    def answer(self, asked: Asked) -> tuple[Hit, list[Echo]] | None:
        self.progress.left = None
        if str(action_of(asked.call, asked.reduced)) in self._withheld:
            return None
        if answer := super().answer(asked):
            exact_hit, _ = answer
            self.sightings.setdefault(exact_hit.entry, Sighting(asked.call, self.step, exact=True))
            return answer
        timeline = self.index.timelines[self.visit.id]
        alike = [each for each in timeline.entries if each.message is None and _same_form(each.call, asked.call)]
        alike = [each for each in alike if not each.exchange.witness]
        closest = self._closest(asked, alike[:CANDIDATE_LIMIT])[:TRIED_LIMIT]
        for entry in closest:
            posing = replace(asked, reduced=Reduced(entry.key, entry.reduced.fields, asked.reduced.noise))
            if hit := match(posing, self.index, self.progress):
                self.accept(posing, hit)
                return hit, self._note_sighting(asked, hit.entry)
        # On virtual time a page may autosave more or less often than it did, and so be in no recorded state.
        astray = next((entry for entry in closest if entry.servable), None)
        return (Hit(astray), self._note_sighting(asked, astray)) if astray else None

    def pick_message(self, asked: Asked, expected: list[Entry]) -> tuple[Entry, list[Echo]] | None:
        if picked := super().pick_message(asked, expected):
            return picked
        for entry in self._closest(asked, [each for each in expected if _same_form(each.call, asked.call)]):
            super().pick_message(replace(asked, reduced=entry.reduced), [entry])
            return entry, self._note_sighting(asked, entry)
        return None

    def _closest(self, asked: Asked, alike: list[Entry]) -> list[Entry]:
        """The entries that differ least, in their paths above all. Unseen ones, and this step's, come first."""
        distances: dict[Entry, tuple[int, int]] = {}
        for entry in alike:
            names = differing_fields(asked.reduced, entry.reduced)
            values = (call.fields.get(name, "") for name in names for call in (asked.call, entry.call))
            if self._loose or all(_could_be_noise(value) for value in values):
                in_path = [name for name in names if name.startswith("path.")]
                distances[entry] = (len(in_path), len(names))
        least = min(distances.values(), default=None)
        closest = [entry for entry, distance in distances.items() if distance == least]
        return sorted(closest, key=lambda entry: (entry in self.sightings, entry.step != self.step))

    def _note_sighting(self, asked: Asked, entry: Entry) -> list[Echo]:
        """Keep what was sent in place of an entry, and give the echoes for its response."""
        self.sightings.setdefault(entry, Sighting(asked.call, self.step, exact=asked.reduced.key == entry.key))
        sent = {name: value for name, value in asked.call.fields.items() if entry.call.fields.get(name) != value}
        for name, value in sent.items():
            if len(recorded := entry.call.fields.get(name, "")) >= LASTING_LENGTH:
                self.progress.remember(recorded, value)
        return echoes_for(entry, sent, self.progress.echoes)


def _same_form(one: Call, other: Call) -> bool:
    same_place = (one.method, one.origin, one.operation) == (other.method, other.origin, other.operation)
    return same_place and one.fields.keys() == other.fields.keys()


def _could_be_noise(value: str) -> bool:
    return len(value) >= NOISE_LENGTH or re.search(r"\d", value) is not None
