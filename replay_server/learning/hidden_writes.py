"""What a recording shows about itself without being run: hidden writes, and cookies that select a response."""

from collections.abc import Iterator
from itertools import pairwise

from replay_server.index.effects import action_of
from replay_server.index.entries import Entry, Timeline
from replay_server.index.index import Index
from replay_server.requests import roles, vocabulary
from replay_server.requests.cookies import cookies_of, cookies_set, is_preference
from replay_server.requests.fields import plain_value
from replay_server.requests.typed_values import values_entered

REACH = 200  # entries to look ahead

QUOTED_LENGTH = 3  # shorter values turn up in responses by chance


def hidden_writes(index: Index) -> set[str]:
    """The endpoints taken for reads or beacons, after which another read changed.

    If `GET /cart` answers differently after `GET /put?item=7`, with no known write between, then `/put` is a write.
    """
    found: list[Entry] = []
    for timeline in index.timelines.values():
        found += [*_before_a_change(index, timeline), *_before_a_quotation(index, timeline)]
    unknown = (each for each in found if not index.decider.rule_for(each.call) and not _is_cleared(each))
    return {action_of(entry.call, entry.reduced).endpoint for entry in unknown}


def _is_cleared(entry: Entry) -> bool:
    return entry.effect is not None and entry.effect.kind != "write"


def _changes(index: Index, timeline: Timeline) -> Iterator[tuple[Entry, Entry]]:
    """Pairs of the same read, with no write between them, whose answers differ.

    A crawl reads many pages again, and some differ by chance. So where there is a demonstration, only its reads count.
    """
    has_steps = bool(index.recording.steps.get(timeline.visit.id))
    for by_visit in index.by_key.values():
        reads = [each for each in by_visit.get(timeline.visit.id, ())[:REACH] if each.role == "read" and each.servable]
        reads = [each for each in reads if each.step is not None or each.exchange.witness or not has_steps]
        for before, after in pairwise(reads):
            plain = not before.long_poll and not before.exchange.messages and after.exchange.response
            if plain and before.writes == after.writes and not index.same_answer(before, after):
                yield before, after


def _before_a_change(index: Index, timeline: Timeline) -> Iterator[Entry]:
    """The calls between two differing answers to one read that could have made the difference."""
    places = {entry: place for place, entry in enumerate(timeline.entries)}
    for before, after in _changes(index, timeline):
        for entry in timeline.entries[places[before] + 1 : places[after]][-REACH:]:
            is_suspect = entry.role in ("read", "beacon") and entry.key != after.key and not entry.exchange.witness
            if is_suspect and _may_have_changed(index, entry, after):
                yield entry


def _may_have_changed(index: Index, entry: Entry, read: Entry) -> bool:
    """Whether a call has any sign of being what changed the answer to `read`."""
    call, said = entry.call, roles.words(entry.call)
    if roles.graphql_role(call) or call.method in ("HEAD", "OPTIONS"):
        return False
    if entry.role == "beacon" or not entry.deliberate:
        return call.method != "GET" and bool(said & vocabulary.WRITING)
    if entry.message is not None:
        return not roles.looks_like_search(call) and len(call.fields) > len(call.path) + 1
    acknowledged = roles.only_acknowledges(entry.exchange, index.body(entry.exchange))
    if call.method == "GET":
        caused = entry.exchange.scripted or entry in index.timeline_of(entry).leads
        return caused and roles.may_act(entry.exchange, index.body(entry.exchange))
    return acknowledged or (read.call.method == "GET" and read.call.path[-1] in call.path)


def _before_a_quotation(index: Index, timeline: Timeline) -> Iterator[Entry]:
    """An autosave: it alone carried something typed, and a later answer to another question quotes that."""
    entries = [each for each in timeline.entries if not each.exchange.witness]
    for value in values_entered(index.recording.steps.get(timeline.visit.id, ())):
        carriers = [each for each in entries if any(value in plain_value(text) for text in each.call.fields.values())]
        senders = [
            each for each in carriers if each.call.method in ("POST", "SEND") and not roles.looks_like_search(each.call)
        ]
        if len(value) < QUOTED_LENGTH or not senders or any(each.role == "write" for each in carriers):
            continue
        quoting = [
            each
            for each in entries
            if each.role == "read" and each.message is None and value.encode() in index.body(each.exchange)
        ]
        others = [each for each in quoting if each not in carriers and each.exchange is not senders[0].exchange]
        if (
            others
            and others[0].exchange.answered > senders[0].at
            and not any(roles.graphql_role(each.call) for each in senders)
        ):
            yield from senders


def selecting_cookies(index: Index) -> set[str]:
    """The cookies that choose between responses to one request, as a currency or a language does."""
    names: set[str] = set()
    for timeline in index.timelines.values():
        for before, after in _changes(index, timeline):
            if not after.exchange.witness:
                names |= _changed_preferences(before, after) - index.issued_cookies
        chosen = values_entered(index.recording.steps.get(timeline.visit.id, ()))
        for entry in timeline.entries:
            if chosen:
                sent = cookies_of(entry.exchange.request)
                names |= {name for name, value in sent.items() if value in chosen} - index.issued_cookies
            if entry.role == "read":
                names |= _set_from_query(entry)
    return names


def _changed_preferences(before: Entry, after: Entry) -> set[str]:
    """The cookies in which two requests differ, where both values look like preferences."""
    one, other = cookies_of(before.exchange.request), cookies_of(after.exchange.request)
    differing = (name for name in one.keys() | other.keys() if one.get(name) != other.get(name))
    return {name for name in differing if is_preference(one.get(name, "")) and is_preference(other.get(name, ""))}


def _set_from_query(entry: Entry) -> set[str]:
    """The cookies that a response set to a value of its query: `lang=fr` after `GET /?lang=fr`."""
    asked = {value for name, value in entry.call.fields.items() if name.startswith("query.") and len(value) > 1}
    if not asked:
        return set()
    return {name for name, value in cookies_set(entry.exchange).items() if value in asked and is_preference(value)}
