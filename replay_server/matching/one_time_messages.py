"""Evidence that a page showed something only once, as "The bill has been deleted" is shown after a deletion."""

import re
from weakref import WeakKeyDictionary

from replay_server import facts
from replay_server.index.entries import Entry
from replay_server.index.index import Index
from storage.records.http import media_type

# In an element's id or class. With one of these, the rest of the page may differ too, as a link back to a search does.
MESSAGE_NAMES = re.compile(r"alert|flash|toast|snackbar|notice", re.IGNORECASE)
# By the numbers of the two entries, since each answer takes parsing two pages.
_known: WeakKeyDictionary[Index, dict[tuple[int, int], bool]] = WeakKeyDictionary()


def may_have_message(entry: Entry, index: Index) -> bool:
    """Whether it is a page, or a part of one, that came in the same step as a write."""
    response = entry.exchange.response
    if not entry.writes or response is None or "html" not in media_type(response.headers):
        return False
    return index.timeline_of(entry).writes[entry.writes - 1].step == entry.step


def is_without_message(first: Entry, other: Entry, index: Index) -> bool:
    """Of two readings of a page in one state: whether `other` is what the site shows once it has shown `first`."""
    known, numbers = _known.setdefault(index, {}), (first.number, other.number)
    if numbers not in known:
        known[numbers] = _has_lost_message(first, other, index)
    return known[numbers]


def _has_lost_message(first: Entry, other: Entry, index: Index) -> bool:
    is_same_visit = other.exchange.visit == first.exchange.visit
    if is_same_visit and other.at <= first.at:
        return False
    before, after = _reading(first, index), _reading(other, index)
    if before is None or after is None or before.status != after.status:
        return False
    change = facts.change_between(before, after)
    gone = [fact for fact in change.gone if fact.is_visible]
    is_same_page = is_same_visit and other.page == first.page
    if is_same_page and (other.follows is None or other.follows.at <= first.at):
        return bool(gone)  # the user did nothing in between, so this is just what a reload got
    # Something else may have changed the page, such as a filter that the session remembers. That removes some of a
    # list's rows or adds a text, while a message goes together with the element that held it.
    places = {fact.place for fact in after.facts}
    has_new_text = any(fact.is_visible for fact in change.new)
    is_only_cause = not has_new_text or all(MESSAGE_NAMES.search(fact.place) for fact in gone)
    return bool(gone) and is_only_cause and not any(fact.place in places for fact in gone)


def _reading(entry: Entry, index: Index) -> facts.Reading | None:
    exchange, response = entry.exchange, entry.exchange.response
    if response is None:
        return None
    return facts.read(response.status, response.headers, index.body(exchange), exchange.answered)
