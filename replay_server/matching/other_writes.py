"""Whether a write's recorded answer still holds in an episode that has made other writes than its visit had."""

import re
from collections.abc import Iterator

from replay_server import facts
from replay_server.index.entries import Entry
from replay_server.index.index import Index
from replay_server.index.write_history import History
from replay_server.requests import roles
from replay_server.requests.fields import Call, plain_value
from storage.records.http import header

# Reasoning about single writes is for journeys, not for recordings of many thousands.
WRITES_LIMIT = 200
VERSION = re.compile(r"v?\d+\.\d+|v\d+")  # of an API, in a path


def fits_among(entry: Entry, history: History, index: Index) -> bool:
    if index.timeline_of(entry).states[entry.writes] == history.state:
        return True
    if _quotes_other_writes(entry, index, history):
        return False
    return not any(_interfere(entry, other, index) for other in _never_made_with(entry, history, index))


def _quotes_other_writes(entry: Entry, index: Index, history: History) -> bool:
    """Whether a write that comes early was answered with what the writes that it overtook had put in.

    The recording adds a bag, then rates a book, and that answer lists the bag. It cannot serve a rating made first.
    """
    timeline = index.timeline_of(entry)
    if entry.is_page and index.is_witnessed:  # a whole page may show a count or a total, which quotes nothing
        return True
    body, own = index.body(entry.exchange), set(entry.call.fields.values())
    earlier = timeline.writes[max(0, entry.writes - WRITES_LIMIT) : entry.writes]
    overtaken = [each for each in earlier if each.event not in history.events]
    values = (
        value for each in overtaken for name, value in each.reduced.fields.items() if not name.startswith("path.")
    )
    return any(
        len(value) > 2 and value not in own and plain_value(value).encode() in body
        for value in values
        if value not in ("=true", "=false", "=null")
    )


def _never_made_with(entry: Entry, history: History, index: Index) -> Iterator[Entry]:
    """A recording of each of the episode's writes that the entry's visit did not make, before it or after."""
    made = {write.event for write in index.timeline_of(entry).writes}
    for event in history.events - made:
        if recorded := index.writes[event]:
            other = recorded[next(iter(recorded))][0]
            if not index.builder.write_of(other.call, other.reduced).overwrites:  # an autosave is only a draft
                yield other


def _interfere(one: Entry, other: Entry, index: Index) -> bool:
    """Whether two writes, each recorded without the other, are about one record or were given one number.

    A note cannot be saved on a record that has been moved. Two new records cannot both get the next id.
    """
    is_one_record = bool(_records_named(one.call) & _records_named(other.call))
    return is_one_record or bool(_numbers_given(one, index) & _numbers_given(other, index))


def _records_named(call: Call) -> set[tuple[str, ...]]:
    """The path as far as its last id: `/boards/2/cards/7` for `/boards/2/cards/7/move`."""
    with_digits = [place for place in roles.record_places(call) if re.search(r"\d", call.path[place])]
    ids = [place for place in with_digits if not VERSION.fullmatch(call.path[place])]
    return {(call.origin, *call.path[: place + 1]) for place in ids[-1:]}


def _numbers_given(write: Entry, index: Index) -> set[str]:
    """The ids and counts in its answer, or in the address that it led to, which the request did not have."""
    response = write.exchange.response
    if response is None:
        return set()
    texts = re.split(r"[/?&=#]", header(response.headers, "location"))
    texts += [fact.text for fact in facts.facts_of(response.headers, index.body(write.exchange)) if fact.is_visible]
    sent = set(map(plain_value, write.call.fields.values()))
    return {text for text in texts if text.isdigit()} - sent - {"0", str(response.status)}
