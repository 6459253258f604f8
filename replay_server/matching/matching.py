"""Choosing the recorded response for a request. Nothing here changes an episode or touches a socket."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from replay_server.index.by_visit import ALIKE_LENDERS, ByVisit
from replay_server.index.entries import Entry
from replay_server.index.index import Index
from replay_server.index.write_history import Write
from replay_server.matching.negotiation import objections
from replay_server.matching.one_time_messages import is_without_message, may_have_message
from replay_server.matching.other_writes import WRITES_LIMIT, fits_among
from replay_server.matching.progress import Cursor, EpisodeProgress
from replay_server.matching.unaffected_reads import unaffected_read
from replay_server.requests import roles
from replay_server.requests.fields import Call
from replay_server.requests.keys import Reduced
from storage.records.http import Request, header

TELLING_WRITES = 4  # of an episode's latest, by which the visits that made the same writes are found
REPEATS_LIMIT = 64  # recordings of one request that are tried, so that a much-polled one stays quick
REREADINGS_LIMIT = 8  # of a page, among which one without its one-time message is sought


@dataclass(frozen=True, slots=True)
class Asked:
    """A request that has come in, with its fields and its key."""

    request: Request
    call: Call
    reduced: Reduced


@dataclass(frozen=True, slots=True)
class Hit:
    """The entry that answers a request, and its `place` among the request's recordings in that state.

    `write` is to be added to the episode's history. An `exhausted` long poll is never answered. A `body` is served
    in place of the entry's own. A hit that `stands_in` for the last answer does not move on among the recordings.
    """

    entry: Entry
    write: Write | None = None
    place: int = 0
    exhausted: bool = False
    body: bytes | None = None
    stands_in: bool = False


def match(asked: Asked, index: Index, progress: EpisodeProgress) -> Hit | None:
    """The response recorded for this request in the episode's state, or else one that the state cannot affect."""
    recorded = index.by_key[asked.reduced.key]
    if not recorded:
        return None
    if progress.left is None:
        in_this_state = index.reads[asked.reduced.key, progress.history.state]
        hit = (
            _write(asked, index, progress, recorded)
            or _next_read(asked, index, progress, in_this_state)
            or _unaffected_read(asked, index, progress, recorded)
        )
        if hit:
            return hit
    elif progress.unsaved and (hit := _write(asked, index, progress, recorded)):
        return hit if hit.write and hit.write.lane == progress.unsaved else None
    return _stateless(asked, index, progress, recorded)


def _home_first(by_visit: ByVisit, progress: EpisodeProgress) -> Iterator[Sequence[Entry]]:
    if by_visit:
        if at_home := by_visit[progress.home]:
            yield at_home
        yield from (by_visit[visit] for visit in by_visit.lenders() if visit != progress.home)


def _with_same_writes(recorded: ByVisit, index: Index, progress: EpisodeProgress) -> Iterator[Sequence[Entry]]:
    """As `_home_first`, where only a visit that made the episode's writes can answer.

    Every expansion row loads the basket, and one of them added this item. It is found by its write.
    """
    if at_home := recorded[progress.home]:
        yield at_home
    latest = (write for write in progress.history.writes[-TELLING_WRITES:] if not write.overwrites)
    needed = [recorded, *filter(None, (index.by_key[write.key] for write in latest))]

    def has_all(visit: str) -> bool:
        return all(visit in each for each in needed)

    rarest = min(needed, key=lambda each: each.size)
    tried = {progress.home}
    for visit in chain(islice(filter(has_all, rarest), ALIKE_LENDERS), filter(has_all, recorded.lenders())):
        if visit not in tried:
            tried.add(visit)
            yield recorded[visit]


def _suits(asked: Asked, index: Index, progress: EpisodeProgress, entry: Entry) -> bool:
    if not entry.servable or objections(asked.request, entry, index) or progress.confuses(entry, asked.reduced):
        return False
    if any(progress.lanes.of(lane) != standing for lane, standing in entry.needs):
        return False
    return index.lending.allows(entry, progress.home, progress.history)


def _write(asked: Asked, index: Index, progress: EpisodeProgress, recorded: ByVisit) -> Hit | None:
    """The recording of this write that came after the same writes as it now depends on."""
    if asked.reduced.key not in index.written_keys:
        return None
    history = progress.history
    write = index.builder.write_of(asked.call, asked.reduced)
    for entries in _home_first(index.writes[history.event_of(write)], progress):
        for entry in entries:
            if _suits(asked, index, progress, entry) and fits_among(entry, history, index):
                return Hit(entry, write)
    if asked.call.method == "GET" and history.writes[-1:] == [write]:  # reloading a logout does not log out twice
        for entries in _with_same_writes(recorded, index, progress):
            for entry in entries:
                is_logout = roles.is_about_session(entry.call) or roles.ends_session(entry.exchange)
                if is_logout and entry.event in history.events and entry.servable:
                    return Hit(entry)
    return None


def _next_read(asked: Asked, index: Index, progress: EpisodeProgress, recorded: ByVisit) -> Hit | None:
    """The next response to a read. Those that changed with no write between them are served in order."""
    accept = header(asked.request.headers, "accept")
    cursor = progress.cursors.get((asked.reduced.key, progress.history.state, accept))

    def suits(entry: Entry) -> bool:
        return _suits(asked, index, progress, entry)

    for entries in _home_first(recorded, progress):
        last = cursor if cursor and _points_into(cursor, entries) else None
        following = _following_place(entries, last, accept, suits)
        if last and suits(last.entry):
            if following is None and last.entry.long_poll:
                return Hit(last.entry, place=last.place, exhausted=last.page == progress.page)
            if following is None or _awaits_its_cause(entries[following], last, progress):
                return _repeated(asked, index, progress, last)
        elif last and following is None:
            earlier = reversed(range(max(0, last.place - REPEATS_LIMIT), last.place))
            following = next((place for place in earlier if suits(entries[place])), None)
        if following is not None:
            return Hit(entries[following], place=following)
    return None


def _repeated(asked: Asked, index: Index, progress: EpisodeProgress, last: Cursor) -> Hit:
    """The last answer once more, or the same page without a message that the site shows only once."""
    if may_have_message(last.entry, index):
        for other in islice(_readings_in_state(asked, index, progress), REREADINGS_LIMIT):
            if other is not last.entry and is_without_message(last.entry, other, index):
                return Hit(other, stands_in=True)
    return Hit(last.entry, place=last.place)


def _readings_in_state(asked: Asked, index: Index, progress: EpisodeProgress) -> Iterator[Entry]:
    """Those of every visit, with the witnesses. A visit's latest come first."""
    for entries in _with_same_writes(index.by_key[asked.reduced.key], index, progress):
        states = index.timeline_of(entries[0]).states
        for entry in reversed(entries[-REPEATS_LIMIT:]):
            is_in_state = entry.role == "read" and states[entry.writes] == progress.history.state
            if is_in_state and _suits(asked, index, progress, entry):
                yield entry


def _points_into(cursor: Cursor, entries: Sequence[Entry]) -> bool:
    return cursor.place < len(entries) and entries[cursor.place] is cursor.entry


def _following_place(
    entries: Sequence[Entry], last: Cursor | None, accept: str, suits: Callable[[Entry], bool]
) -> int | None:
    """The place of the next suitable entry with the same `Accept`. A first request takes any suitable one."""
    start = last.place + 1 if last else 0
    first_suitable = None
    for place in range(start, min(len(entries), start + REPEATS_LIMIT)):
        if suits(entries[place]):
            if header(entries[place].exchange.request.headers, "accept") == accept:
                return place
            if first_suitable is None:
                first_suitable = place
    return None if last else first_suitable


def _awaits_its_cause(entry: Entry, last: Cursor, progress: EpisodeProgress) -> bool:
    """Whether the recorded user did something between the last response and this one, which the episode has not."""
    cause = entry.follows
    return cause is not None and cause.at > last.entry.at and progress.seen.get(cause.key, 0) <= last.tick


def _unaffected_read(asked: Asked, index: Index, progress: EpisodeProgress, recorded: ByVisit) -> Hit | None:
    """A read recorded in a state that differs only by writes which were seen to leave it unchanged."""
    for entries in _with_same_writes(recorded, index, progress):
        timeline = index.timeline_of(entries[0])
        if timeline.root != progress.history.root or not 0 < len(timeline.writes) <= WRITES_LIMIT:
            continue
        reads = [
            entry for entry in entries[:REPEATS_LIMIT] if entry.role == "read" and _suits(asked, index, progress, entry)
        ]
        if reads and (entry := unaffected_read(reads, index, progress.history)):
            return Hit(entry)
    return None


def _stateless(asked: Asked, index: Index, progress: EpisodeProgress, recorded: ByVisit) -> Hit | None:
    """Assets, plain files, reports and preflights are served in any state, unless the recording shows them changing."""
    for entries in _home_first(recorded, progress):
        usable = [
            entry for entry in entries[:REPEATS_LIMIT] if entry.stateless and _suits(asked, index, progress, entry)
        ]
        whole = [entry for entry in usable if entry.exchange.response and entry.exchange.response.status != 206]
        if usable and (
            usable[0].role in ("beacon", "write") or all(index.same_answer(whole[0], each) for each in whole[1:])
        ):
            return Hit(usable[0])
    return None
