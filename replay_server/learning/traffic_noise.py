"""Finding noise in requests that followed no step, such as imported ones, where there is nothing to run again."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from replay_server.index.entries import Entry, Timeline
from replay_server.index.index import Index
from replay_server.requests.fields import leaf, plain_value
from replay_server.requests.timestamps import SLACK_SECONDS, moment_in
from replay_server.requests.vocabulary import CACHE_BUSTERS, WELL_KNOWN_NOISE
from storage.records.recording import Noise

SHORTEST_NOISE = 10  # the digits of a Unix time
VOTES_NEEDED = 2  # one value may be near its request's time by chance
COMPARED_ANSWERS = 20
TIME_PATTERN = r"=?(\d{10,19}(?:\.\d+)?|\d{4}-\d\d-\d\dT[\d:.]+Z)"


def without_demonstration(index: Index, timeline: Timeline) -> Iterator[Noise]:
    """Well-known cache-busters, and fields that follow their own request's time."""
    timed: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for entry in (each for each in timeline.entries if each.step is None):
        for name, value in entry.call.fields.items():
            if len(value) < SHORTEST_NOISE or name.startswith("path.") or name in entry.reduced.noise:
                continue
            for pattern, evidence in WELL_KNOWN_NOISE.items():
                if re.fullmatch(pattern, value) and (_has_usual_name(name) or value.startswith("jQuery")):
                    yield Noise(entry.call.endpoint, name, "chance", pattern, evidence)
            moment = moment_in(plain_value(value))
            if name == "query._" and value.isdigit():
                yield Noise(entry.call.endpoint, name, "chance", r"(\d+)", "a well-known cache-buster")
            elif moment is not None and abs(moment - entry.at) < SLACK_SECONDS:
                timed[entry.call.endpoint, name].append(entry)
    for (endpoint, name), entries in timed.items():
        # A cache-buster's name is evidence by itself, so with one a single request is enough.
        votes = len(entries) + 1 if _has_usual_name(name) else len(entries)
        if votes >= VOTES_NEEDED and _answers_agree(index, name, entries):
            yield Noise(endpoint, name, "clock", TIME_PATTERN, "is the time of its own request")


def _has_usual_name(field: str) -> bool:
    """Whether a field is where cache-busters go: a bare query, or a parameter such as `ts`."""
    return field == "query" or (field.startswith("query.") and CACHE_BUSTERS.fullmatch(leaf(field)) is not None)


def _answers_agree(index: Index, name: str, entries: Sequence[Entry]) -> bool:
    """A time that pages through content ("messages since") is no noise, and the responses show that."""
    if CACHE_BUSTERS.fullmatch(leaf(name)):
        return True
    compared = entries[1:COMPARED_ANSWERS]
    if name == "query":  # these are mostly cache-busters, so fewer answers are compared
        compared = entries[: COMPARED_ANSWERS // 2]
    return all(index.same_answer(entries[0], entry) for entry in compared)
