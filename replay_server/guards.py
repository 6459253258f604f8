"""Guards for unattended visits to a live site: send no write unasked, and keep nothing that shows a later state."""

from collections.abc import Callable

from recorder.flows import Admit
from recorder.politeness import Politeness
from replay_server import roles
from replay_server.entries import Entry, Timeline
from replay_server.fields import Call, parse, plain_value
from replay_server.index import Index
from replay_server.inputs import entered
from storage.traffic import SAFE_METHODS, Exchange, Request


def changes_site(call: Call, role: roles.Role) -> bool:
    """A search sent by POST moves its own session on, but leaves nothing behind for anybody else."""
    return role == "write" and not roles.looks_like_search(call)


def reads_only(politeness: Politeness, index: Index | None = None, searches: bool = False) -> Admit:
    async def admit(request: Request) -> bool:
        call = parse(request)
        role = index.role_of(call, request) if index else roles.unrecorded_role(call, request)
        if role == "beacon" and request.method not in SAFE_METHODS:
            return False
        if changes_site(call, role) or (
            not searches and request.method not in SAFE_METHODS and roles.is_navigation(request)
        ):
            return False
        await politeness.wait_turn(request)
        return True

    return admit


def anything(politeness: Politeness) -> Admit:
    async def admit(request: Request) -> bool:
        await politeness.wait_turn(request)
        return True

    return admit


def predates(index: Index, timeline: Timeline, writes: int) -> Callable[[Exchange], bool]:
    """Tells whether a live response is free of the text that the visit's later writes put on the site."""
    typed = entered(index.recording.steps.get(timeline.visit.id, ()))
    later = [each for each in timeline.writes[writes:] if changes_site(each.call, each.role)]
    written = {
        plain_value(value).encode()
        for each in later
        for value in each.call.fields.values()
        if plain_value(value) in typed
    }
    earlier = [index.body(each.exchange) for each in timeline.entries if each.writes <= writes and each.role == "read"]
    marks = {mark for mark in written if len(mark) > 3 and not any(mark in body for body in earlier)}

    def is_free(exchange: Exchange) -> bool:
        return (
            not marks
            or roles.is_asset(parse(exchange.request), exchange)
            or not any(mark in index.body(exchange) for mark in marks)
        )

    return is_free


def witnesses(index: Index, timeline: Timeline, writes: int) -> list[tuple[Entry, Entry]]:
    """Reads that the visit saw in this state, each with a different answer that it got after later writes."""
    pairs = []
    for entry in timeline.entries:
        if (
            entry.writes == writes
            and entry.role == "read"
            and entry.call.method == "GET"
            and not entry.exchange.messages
        ):
            later = (
                each for each in index.by_key[entry.key][timeline.visit.id] if each.writes > writes and each.servable
            )
            if changed := next((each for each in later if entry.servable and not index.same_answer(entry, each)), None):
                pairs.append((entry, changed))
    return pairs
