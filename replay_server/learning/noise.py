"""Deciding which fields are noise, from two calibration runs of a demonstration."""

import re
from dataclasses import dataclass

from replay_server.index.entries import Entry, Timeline
from replay_server.index.index import Index
from replay_server.learning.calibration_episode import Sighting
from replay_server.learning.noise_patterns import pattern_of
from replay_server.requests.fields import endpoint_of, plain_value
from replay_server.requests.timestamps import BASE_64_MOMENT, Periods, moment_in
from replay_server.requests.typed_values import values_entered
from storage.records.demonstration import Step
from storage.records.http import media_type
from storage.records.recording import Noise

PATH_NOISE_LENGTH = 6  # a shorter part of a path is more likely an id
DISTINCT_LENGTH = 4  # a shorter text turns up inside others by chance
EVIDENCE = "changed with the clock and the seed while the input did not"
FIXED_START = re.compile(r"(?:\\.|[^(\\])+")  # of a pattern: all that comes before its first group
DATE = re.compile(r"\d{4}[-/.]\d\d[-/.]\d\d|\d\d?[-/.]\d\d?[-/.]\d{2,4}")


@dataclass(frozen=True)
class CalibrationRun:
    """One run: what it sent, the random values that its pages drew, and the time that its clock covered.

    `steps_done` is how far it came, and `last_text` what its last page showed.
    """

    sightings: dict[Entry, Sighting]
    drawn: str
    span: tuple[float, float]
    steps_done: int = 0
    last_text: str = ""


@dataclass(frozen=True)
class Suspect:
    """A field that changed with the clock and the seed. Unless `explained`, it may still carry an input."""

    entry: Entry
    noise: Noise
    explained: bool


@dataclass(frozen=True)
class _Variation:
    """How a field varied. `parts` has the groups of `pattern` for the recording, the first run and the second."""

    pattern: str
    parts: list[tuple[str, ...]]


def suspects(index: Index, timeline: Timeline, first: CalibrationRun, second: CalibrationRun) -> list[Suspect]:
    """The fields that differed between two runs with the same input."""
    typed = values_entered(index.recording.steps.get(timeline.visit.id, ()))
    issued = _Issued(index, timeline)
    found = []
    for entry, one in first.sightings.items():
        other = second.sightings.get(entry)
        if other is None or one.exact:
            continue
        variations = _variations(entry, one, other, typed, issued)
        endpoint = _endpoint_with_stars(entry, variations.keys() | entry.reduced.noise)
        spans = [(timeline.visit.conditions.clock, entry.at), first.span, second.span]
        for name, variation in variations.items():
            is_clock = all(
                _is_within(part, span) for parts, span in zip(variation.parts, spans, strict=True) for part in parts
            )
            _, first_parts, _ = variation.parts
            is_drawn = all(_is_within(part, first.span) or _was_drawn(part, first) for part in first_parts)
            noise = Noise(endpoint, name, "clock" if is_clock else "chance", variation.pattern, EVIDENCE)
            found.append(Suspect(entry, noise, explained=is_clock or is_drawn))
    return found


def _variations(
    entry: Entry, one: Sighting, other: Sighting, typed: set[str], issued: "_Issued"
) -> dict[str, _Variation]:
    """The fields of a call in which two sightings of it differ, and which could be noise."""
    variations = {}
    for name, recorded in entry.call.fields.items():
        in_first, in_second = one.call.fields.get(name, recorded), other.call.fields.get(name, recorded)
        if in_first == in_second or name in entry.reduced.noise:
            continue
        samples = [recorded, in_first, in_second]
        # A clock in base 64 is taken whole: the letters that its samples share will change too.
        is_coded_clock = BASE_64_MOMENT.fullmatch(recorded) and _is_within(recorded, (entry.at, entry.at))
        pattern = f"({BASE_64_MOMENT.pattern})" if is_coded_clock else pattern_of(samples)
        matches = (re.fullmatch(pattern, sample) for sample in samples)
        parts = [found.groups() if found else () for found in matches]
        if all(parts) and _may_be_noise(name, samples, parts, typed, issued):
            variations[name] = _Variation(pattern, parts)
    return variations


def _endpoint_with_stars(entry: Entry, noisy: set[str]) -> str:
    call = entry.call
    path = tuple("*" if f"path.{place}" in noisy else part for place, part in enumerate(call.path, 1))
    return endpoint_of(call.method, call.origin, path, call.operation)


def _is_within(text: str, span: tuple[float, float]) -> bool:
    return moment_in(text) in Periods([span])


def _was_drawn(text: str, run: CalibrationRun) -> bool:
    return len(text) >= DISTINCT_LENGTH and text in run.drawn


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
        bodies = (self._index.blob(blob) for blob in self._texts)
        return any(value.encode() in body and pattern.search(body) for body in bodies)


def _may_be_noise(
    name: str, samples: list[str], parts: list[tuple[str, ...]], typed: set[str], issued: _Issued
) -> bool:
    """False for what the user typed, a date, a short part of a path, and a value that the server supplied."""
    recorded, varying = plain_value(samples[0]), " ".join(parts[0])
    if (
        recorded in typed
        or any(len(value) >= DISTINCT_LENGTH and value in varying for value in typed)
        or DATE.fullmatch(recorded)
    ):
        return False
    if name.startswith("path.") and len(varying) < PATH_NOISE_LENGTH:
        return False
    return not all(max(sample, key=len) in issued for sample in parts[1:])


def carries_input(suspect: Suspect, usual: Sighting, probed: Sighting, noisy: set[str]) -> bool:
    """With the same clock and seed but another input, did this field change while no ordinary one did?"""
    # Another kind of message to the same address starts differently. The pattern would not cover it anyway.
    fixed_start = FIXED_START.match(suspect.noise.pattern)
    if fixed_start and not re.match(fixed_start[0], probed.call.fields.get(suspect.noise.field, "")):
        return False
    changed = {name for name, value in usual.call.fields.items() if probed.call.fields.get(name) != value}
    return suspect.noise.field in changed and changed <= noisy


def plainly_carried(step: Step, entry: Entry, noisy: set[str]) -> bool:
    """Whether a field that is not noisy has the step's input, so that the key has it anyway."""
    ordinary = {plain_value(value) for name, value in entry.call.fields.items() if name not in noisy}
    return bool(values_entered([step]) & ordinary)
