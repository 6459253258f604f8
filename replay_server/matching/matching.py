"""Choosing the recorded response for a request. Nothing here changes an episode or touches a socket."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from replay_server.index.entries import Entry
from replay_server.index.index import ByVisit, Index
from replay_server.index.write_history import History, Write
from replay_server.matching.negotiation import objections
from replay_server.matching.progress import Cursor, EpisodeProgress
from replay_server.matching.unaffected_reads import harmless_writes
from replay_server.requests.fields import Call, plain_value
from replay_server.requests.keys import Reduced
from storage.records.http import Request, header

# Reasoning about single writes is for journeys, not for recordings of many thousands.
WRITES_LIMIT = 200
REPEATS_LIMIT = 64  # recordings of one request that are tried, so that a much-polled one stays quick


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
    in place of the entry's own.
    """

    entry: Entry
    write: Write | None = None
    place: int = 0
    exhausted: bool = False
    body: bytes | None = None


def match(asked: Asked, index: Index, progress: EpisodeProgress) -> Hit | None:
    """The response recorded for this request in the episode's state, or else one that the state cannot affect."""
    recorded = index.by_key.get(asked.reduced.key)
    if not recorded:
        return None
    if progress.left is None:
        in_this_state = index.reads.get((asked.reduced.key, progress.history.state))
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


def _home_first(by_visit: ByVisit | None, progress: EpisodeProgress) -> Iterator[list[Entry]]:
    if by_visit:
        if progress.home in by_visit:
            yield by_visit[progress.home]
        yield from (entries for visit, entries in by_visit.items() if visit != progress.home)


def _suits(asked: Asked, index: Index, progress: EpisodeProgress, entry: Entry) -> bool:
    if not entry.servable or objections(asked.request, entry, index) or progress.confuses(entry, asked.reduced):
        return False
    if any(progress.lanes.of(lane) != standing for lane, standing in entry.needs):
        return False
    return index.lending.allows(entry, progress.home, progress.history)


def _write(asked: Asked, index: Index, progress: EpisodeProgress, recorded: ByVisit) -> Hit | None:
    """The recording of this write that came after the same writes as it now depends on."""
    if not any(entries[0].event or entries[-1].event for entries in recorded.values()):
        return None
    history = progress.history
    write = index.builder.write_of(asked.call, asked.reduced)
    for entries in _home_first(index.writes.get(history.event_of(write)), progress):
        for entry in entries:
            if _suits(asked, index, progress, entry) and not _quotes_other_writes(entry, index, history):
                return Hit(entry, write)
    if asked.call.method == "GET" and history.writes[-1:] == [write]:  # reloading a logout does not log out twice
        for entries in _home_first(recorded, progress):
            for entry in entries:
                if entry.event in history.events and entry.servable:
                    return Hit(entry)
    return None


def _quotes_other_writes(entry: Entry, index: Index, history: History) -> bool:
    """Whether a write that comes early was answered with what the writes that it overtook had put in.

    The recording adds a bag, then rates a book, and that answer lists the bag. It cannot serve a rating made first.
    """
    timeline = index.timeline_of(entry)
    if timeline.states[entry.writes] == history.state:
        return False
    if entry.is_page and index.is_witnessed:  # a whole page may show a count or a total, which quotes nothing
        return True
    body, own = index.body(entry.exchange), set(entry.call.fields.values())
    overtaken = [each for each in timeline.writes[: entry.writes][-WRITES_LIMIT:] if each.event not in history.events]
    values = (
        value for each in overtaken for name, value in each.reduced.fields.items() if not name.startswith("path.")
    )
    return any(
        len(value) > 2 and value not in own and plain_value(value).encode() in body
        for value in values
        if value not in ("=true", "=false", "=null")
    )


def _next_read(asked: Asked, index: Index, progress: EpisodeProgress, recorded: ByVisit | None) -> Hit | None:
    """The next response to a read. Those that changed with no write between them are served in order."""
    accept = header(asked.request.headers, "accept")
    cursor = progress.cursors.get((asked.reduced.key, progress.history.state, accept))

    def suits(entry: Entry) -> bool:
        return _suits(asked, index, progress, entry)

    for entries in _home_first(recorded, progress):
        last = cursor if cursor and _points_into(cursor, entries) else None
        following = _following_place(entries, last, accept, suits)
        if last and suits(last.entry):
            if following is None:
                return Hit(last.entry, place=last.place, exhausted=last.entry.long_poll and last.page == progress.page)
            if _awaits_its_cause(entries[following], last, progress):
                return Hit(last.entry, place=last.place)
        elif last and following is None:
            earlier = reversed(range(max(0, last.place - REPEATS_LIMIT), last.place))
            following = next((place for place in earlier if suits(entries[place])), None)
        if following is not None:
            return Hit(entries[following], place=following)
    return None


def _points_into(cursor: Cursor, entries: list[Entry]) -> bool:
    return cursor.place < len(entries) and entries[cursor.place] is cursor.entry


def _following_place(
    entries: list[Entry], last: Cursor | None, accept: str, suits: Callable[[Entry], bool]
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
    for entries in _home_first(recorded, progress):
        timeline = index.timeline_of(entries[0])
        reads = [
            entry for entry in entries[:REPEATS_LIMIT] if entry.role == "read" and _suits(asked, index, progress, entry)
        ]
        if timeline.root != progress.history.root or len(timeline.made) > WRITES_LIMIT or not reads:
            continue
        if harmless := harmless_writes(reads, timeline, index):
            wanted = _state_without(progress.history.writes, harmless, timeline.root)
            for entry in reads:
                earlier = timeline.made[: entry.writes]
                if not entry.awaits and _state_without(earlier, harmless, timeline.root) == wanted:
                    return Hit(entry)
    return None


def _state_without(writes: list[Write], harmless: set[Write], root: str) -> int:
    return History(root, (write for write in writes if write not in harmless)).state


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
