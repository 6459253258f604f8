"""Evidence that a write leaves a read unchanged, so that the read can be served on either side of it."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from weakref import WeakKeyDictionary

from replay_server.index.entries import Entry, Timeline
from replay_server.index.index import Index
from replay_server.index.write_history import History, Write
from replay_server.requests import roles
from replay_server.requests.cookies import cookies_of, cookies_set
from replay_server.requests.fields import plain_value
from replay_server.requests.vocabulary import GENERIC_WORDS, SESSION_WORDS

QUOTED_LENGTH = 4  # shorter values turn up in responses by chance

REACH = 500  # entries on either side of a write


@dataclass(frozen=True)
class _Reach:
    """The writes that leave a read unchanged, and the place of its first recording in each state without those."""

    harmless: set[Write]
    places: dict[int, int]


# By the numbers of a read's recordings. Working one out takes longer the more writes their visit has.
_known: WeakKeyDictionary[Index, dict[tuple[int, ...], _Reach]] = WeakKeyDictionary()


def unaffected_read(reads: list[Entry], index: Index, history: History) -> Entry | None:
    """Of one read's recordings in a visit, the first whose state differs from the history's by harmless writes."""
    known, numbers = _known.setdefault(index, {}), tuple(read.number for read in reads)
    if numbers not in known:
        known[numbers] = _reach_of(reads, index)
    reach = known[numbers]
    if not reach.harmless:
        return None
    place = reach.places.get(_state_without(history.writes, reach.harmless, history.root))
    return None if place is None else reads[place]


def _reach_of(reads: list[Entry], index: Index) -> _Reach:
    timeline = index.timeline_of(reads[0])
    reach = _Reach(_harmless_writes(reads, timeline, index), {})
    for place, read in enumerate(reads):
        if reach.harmless and not read.awaits:
            reach.places.setdefault(_state_without(timeline.made[: read.writes], reach.harmless, timeline.root), place)
    return reach


def _state_without(writes: Sequence[Write], harmless: set[Write], root: str) -> int:
    return History(root, (write for write in writes if write not in harmless)).state


def _harmless_writes(reads: list[Entry], timeline: Timeline, index: Index) -> set[Write]:
    """The writes of a visit that leave one read unchanged. `reads` are its recordings there, in order."""
    harmless: set[Write] = set()
    harmful: set[Write] = set()
    for before, after in pairwise(reads):
        between = timeline.made[before.writes : after.writes]
        if not index.same_answer(before, after):
            harmful.update(between)
        elif _cannot_undo_each_other(timeline.writes[before.writes : after.writes], between, index):
            harmless.update(between)
    if not index.recording.steps.get(timeline.visit.id):
        harmless |= _unrelated_earlier(reads[0], timeline, index)
    last = next((each for each in reversed(reads) if not each.exchange.witness), reads[-1])
    for place in range(last.writes, len(timeline.writes)):
        if _left_alone(last, timeline.writes[place], timeline, index):
            harmless.add(timeline.made[place])
        elif last is reads[-1]:
            harmful.add(timeline.made[place])
    return harmless - harmful | set(_elsewhere(reads[0], timeline, index))


def _cannot_undo_each_other(writes: Sequence[Entry], made: Sequence[Write], index: Index) -> bool:
    """A cart is empty before "add" and after "pay", though each of the two changed it."""
    if len(writes) <= 1:
        return True
    if not index.is_witnessed:  # with no witnesses, writes to different endpoints are taken to be unrelated
        return len({write.lane for write in made if not write.sweeps}) == len(made)
    first = writes[0]
    is_one_action = first.step is not None and all(each.step == first.step for each in writes)
    is_one_text = all(write.overwrites and write.lane == made[0].lane for write in made)
    of_other_records = len({write.lane for write in made}) == len(made) and all(
        roles.record_place(first.call, each.call) is not None for each in writes[1:]
    )
    return is_one_action or is_one_text or of_other_records


def _elsewhere(read: Entry, timeline: Timeline, index: Index) -> Iterator[Write]:
    """The writes that cannot bear on a read, because of when or where they were made."""
    for write, made in zip(timeline.writes, timeline.made, strict=True):
        # A WebSocket that is opened beside other requests wins or loses the race with them by chance.
        is_race = read.exchange.is_socket and write.step == read.step and write.at > read.at
        if is_race or _is_for_another_record(write, read, timeline, index):
            yield made


def _is_for_another_record(write: Entry, read: Entry, timeline: Timeline, index: Index) -> bool:
    """Whether the read is of one record's data, and the write was seen to keep to another.

    The visit sent `POST /files/a/marks` and `POST /files/b/marks`. `GET /files/a` was the same after the first, so
    `GET /files/b` does not depend on it either, and nor does `GET /files/b/marks`.
    """
    if read.is_page or read.call.origin != write.call.origin or timeline.visit.witnessing is None:
        return False
    for sibling in timeline.writes:
        place = roles.record_place(write.call, sibling.call)
        if place is None or read.call.path[: place + 1] != sibling.call.path[: place + 1]:
            continue
        own_path = (*write.call.path[: place + 1], *read.call.path[place + 1 :])
        twins = index.witnessed_gets[timeline.visit.id, own_path]
        around = [pair for pair in pairwise(twins) if pair[0].at < write.at < pair[1].at]
        return bool(around) and (own_path == write.call.path or index.same_answer(*around[0]))
    return False


def _unrelated_earlier(read: Entry, timeline: Timeline, index: Index) -> set[Write]:
    """All the writes before a read, if nothing links any of them to it.

    This is for visits with no steps, in which a user's write cannot be told from what a page sends by itself.
    """
    made = timeline.made[: read.writes]
    if any(write.sweeps for write in made):
        return set()
    body = index.body(read.exchange)
    subject = roles.words(replace(read.call, path=read.call.path[-1:])) - GENERIC_WORDS
    for write in timeline.writes[: read.writes]:
        sent = (value for name, value in write.call.fields.items() if name.startswith(("form", "json")))
        values = (plain_value(value).encode() for value in sent)
        quoted = any(len(value) >= QUOTED_LENGTH and value in body for value in values)
        named = subject & roles.words(write.call) and write.call.origin == read.call.origin
        shares_cookie = cookies_set(write.exchange).keys() & cookies_of(read.exchange.request)
        if quoted or named or shares_cookie or roles.is_redirect(write.exchange):
            return set()
    return set(made)


def _left_alone(read: Entry, write: Entry, timeline: Timeline, index: Index) -> bool:
    """Whether the page's own behaviour shows that a write did not change a read.

    The page made the write by script, fetched again what that had changed, and did not fetch this read again. After
    `GET /menu`, `GET /cart`, `POST /add` and a `GET /cart` with a new answer, the menu still holds. The page must
    have fetched the changed thing by itself before, or it may have come embedded in this response.
    """
    if (
        write.page != read.page
        or roles.is_navigation(write.exchange.request)
        or roles.words(write.call) & SESSION_WORDS
    ):
        return False
    if (roles.words(read.call) & roles.words(write.call)) - GENERIC_WORDS and not read.is_page:
        return False
    middle = bisect_left(timeline.entries, write.at, key=lambda each: each.at)
    near = timeline.entries[max(0, middle - REACH) : middle + REACH]
    near = [each for each in near if not each.exchange.witness]
    on_page = [each for each in near if each.page == read.page and each.role == "read" and each.servable]
    earlier = {each.key: each for each in on_page if each.writes <= write.writes}
    outdated: set[bytes] = set()
    refreshed = False
    for after in (each for each in on_page if each.writes == write.writes + 1):
        before = earlier.get(after.key)
        if before and not index.same_answer(before, after):
            refreshed = True
            if before.writes == read.writes:
                outdated |= _words(index.body(before.exchange)) - _words(index.body(after.exchange))
    return refreshed and not outdated & _words(index.body(read.exchange))


def _words(body: bytes) -> set[bytes]:
    return set(re.findall(rb"[A-Za-z\x80-\xff]{4,}|\d{2,}", body)) - {b"true", b"false", b"null"}
