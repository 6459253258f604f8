"""Deciding what is noise, from rehearsals of a demonstration or from imported traffic alone."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from replay_server.index.entries import Entry, Timeline
from replay_server.index.index import Index
from replay_server.learning.calibration_episode import Sighting
from replay_server.learning.noise_patterns import pattern_of
from replay_server.requests.fields import endpoint_of, leaf, plain_value
from replay_server.requests.timestamps import Periods, moment_in
from replay_server.requests.typed_values import values_entered
from replay_server.requests.vocabulary import CACHE_BUSTERS, WELL_KNOWN_NOISE
from storage.records.demonstration import Step
from storage.records.http import media_type
from storage.records.recording import Noise

PATH_NOISE_LENGTH = 6
DATE = re.compile(r"\d{4}[-/.]\d\d[-/.]\d\d|\d\d?[-/.]\d\d?[-/.]\d{2,4}")


@dataclass(frozen=True)
class CalibrationRun:
    """One rehearsal: what it sent, the random values that its pages drew, and the time that its clock covered."""

    sightings: dict[Entry, Sighting]
    drawn: str
    span: tuple[float, float]


@dataclass(frozen=True)
class Suspect:
    """A field that changed with the clock and the seed. Unless `explained`, it may still carry an input."""

    entry: Entry
    noise: Noise
    explained: bool


def suspects(index: Index, timeline: Timeline, first: CalibrationRun, second: CalibrationRun) -> list[Suspect]:
    steps = index.recording.steps.get(timeline.visit.id, ())
    typed, issued = values_entered(steps), _Issued(index, timeline)
    found = []
    for entry, one in first.sightings.items():
        other = second.sightings.get(entry)
        if other is None or one.exact:
            continue
        shapes = {}
        for name, recorded in entry.call.fields.items():
            samples = [recorded, one.call.fields.get(name, recorded), other.call.fields.get(name, recorded)]
            if samples[1] != samples[2] and name not in entry.reduced.noise:
                pattern = pattern_of(samples)
                parts = [shape.groups() if (shape := re.fullmatch(pattern, sample)) else () for sample in samples]
                if all(parts) and _may_be_noise(name, samples, parts, typed, issued):
                    shapes[name] = (pattern, parts)
        path = tuple(
            "*" if f"path.{n}" in shapes.keys() | entry.reduced.noise else part
            for n, part in enumerate(entry.call.path, 1)
        )
        endpoint = endpoint_of(entry.call.method, entry.call.origin, path, entry.call.operation)
        for name, (pattern, parts) in shapes.items():
            periods = [
                Periods([(timeline.visit.conditions.clock, entry.at)]),
                Periods([first.span]),
                Periods([second.span]),
            ]
            timed = [
                [moment_in(part) in period for part in sample] for sample, period in zip(parts, periods, strict=True)
            ]
            clock = all(map(all, timed))
            drawn = all(
                now or (len(part) >= 4 and part in first.drawn) for part, now in zip(parts[1], timed[1], strict=True)
            )
            evidence = "changed with the clock and the seed while the input did not"
            found.append(
                Suspect(entry, Noise(endpoint, name, "clock" if clock else "chance", pattern, evidence), clock or drawn)
            )
    return found


class _Issued:
    """Whether the server supplied a value. A page that picks one of those by chance is asking for content."""

    def __init__(self, index: Index, timeline: Timeline) -> None:
        responses = (entry.exchange.response for entry in timeline.entries)
        self._index = index
        self._texts = {
            each.body for each in responses if each and re.search("text|json|xml|script", media_type(each.headers))
        }

    def __contains__(self, value: str) -> bool:
        pattern = re.compile(rb"(?<![\w.])" + re.escape(value.encode()) + rb"(?!\w)")
        return any(value.encode() in (body := self._index.blob(blob)) and pattern.search(body) for blob in self._texts)


def _may_be_noise(
    name: str, samples: list[str], parts: list[tuple[str, ...]], typed: set[str], issued: _Issued
) -> bool:
    recorded, varying = plain_value(samples[0]), " ".join(parts[0])
    if recorded in typed or any(len(value) > 3 and value in varying for value in typed) or DATE.fullmatch(recorded):
        return False
    if name.startswith("path.") and len(varying) < PATH_NOISE_LENGTH:
        return False
    return not all(max(sample, key=len) in issued for sample in parts[1:])


def carries_input(suspect: Suspect, usual: Sighting, probed: Sighting, noisy: set[str]) -> bool:
    """With the same clock and seed but another input, did this field change while no ordinary one did?"""
    changed = {name for name, value in usual.call.fields.items() if probed.call.fields.get(name) != value}
    return suspect.noise.field in changed and changed <= noisy


def plainly_carried(step: Step, entry: Entry, noisy: set[str]) -> bool:
    ordinary = {plain_value(value) for name, value in entry.call.fields.items() if name not in noisy}
    return bool(values_entered([step]) & ordinary)


def without_demonstration(index: Index, timeline: Timeline) -> Iterator[Noise]:
    """For requests that followed no step: well-known cache-busters, and fields that follow their request's time."""
    timed: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for entry in (each for each in timeline.entries if each.step is None):
        for name, value in entry.call.fields.items():
            if len(value) < 10 or name.startswith("path.") or name in entry.reduced.noise:
                continue
            usual = name == "query" or (name.startswith("query.") and CACHE_BUSTERS.fullmatch(leaf(name)) is not None)
            for pattern, evidence in WELL_KNOWN_NOISE.items():
                if re.fullmatch(pattern, value) and (usual or value.startswith("jQuery")):
                    yield Noise(entry.call.endpoint, name, "chance", pattern, evidence)
            moment = moment_in(plain_value(value))
            if name == "query._" and value.isdigit():
                yield Noise(entry.call.endpoint, name, "chance", r"(\d+)", "a well-known cache-buster")
            elif moment is not None and abs(moment - entry.at) < 60:
                timed[entry.call.endpoint, name] += [entry] * (1 + usual)
    for (endpoint, name), entries in timed.items():
        if len(entries) > 1 and _answers_agree(index, name, entries):
            pattern = r"=?(\d{10,19}(?:\.\d+)?|\d{4}-\d\d-\d\dT[\d:.]+Z)"
            yield Noise(endpoint, name, "clock", pattern, "is the time of its own request")


def _answers_agree(index: Index, name: str, entries: Sequence[Entry]) -> bool:
    """A time that pages through content ("messages since") is no noise, and the responses show that."""
    if CACHE_BUSTERS.fullmatch(leaf(name)):
        return True
    return all(index.same_answer(entries[0], entry) for entry in entries[1:20])
