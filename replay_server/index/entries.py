"""A recorded call with its place in a visit, and a visit as a timeline of those."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from replay_server.index.write_history import Write
from replay_server.requests import roles
from replay_server.requests.fields import Call
from replay_server.requests.keys import Reduced
from replay_server.requests.roles import Role
from storage.records.http import Exchange
from storage.records.recording import Effect, Visit

CAUSE_SECONDS = 1.0  # a message that comes this soon after a read was caused by it


class Cause(NamedTuple):
    """A read that the user caused, by its key and its time."""

    key: str
    at: float


@dataclass(eq=False, slots=True)
class Entry:
    """A recorded call. For a WebSocket message, `exchange` is the socket and `message` its place there.

    `deliberate` says that the user caused it, and `on_load` that its page sent it while loading. `page` counts the
    visit's page loads so far, and `writes` its writes before this call. `event` is set for a write. A long poll
    `awaits` the event that released it. `follows` is the last read that the user caused before it. A `stateless`
    entry may be served in any state. `why` is the reason for its role, and `effect` what that rests on. A read that
    background writes affect `needs` each of their lanes to stand as it did. One that `waits_for` the keys of other
    calls is answered once its page has sent those. `number` is its place among all of an index's entries.
    """

    exchange: Exchange
    call: Call
    reduced: Reduced
    at: float
    step: int | None
    message: int | None = None
    role: Role = "read"
    deliberate: bool = True
    on_load: bool = False
    page: int = 0
    writes: int = 0
    event: str = ""
    awaits: str = ""
    follows: Cause | None = None
    long_poll: bool = False
    stateless: bool = False
    why: str = ""
    effect: Effect | None = None
    needs: tuple[tuple[str, str], ...] = ()
    waits_for: tuple[str, ...] = ()
    number: int = 0

    @property
    def key(self) -> str:
        return self.reduced.key

    @property
    def is_page(self) -> bool:
        response = self.exchange.response
        return response is not None and response.status == 200 and roles.is_navigation(self.exchange.request)

    @property
    def opens_page(self) -> bool:
        return self.message is None and not self.exchange.witness and roles.opens_page(self.exchange.request)

    @property
    def in_background(self) -> bool:
        """Whether it is a write that is kept out of the state, because only a few known reads depend on it."""
        return self.effect is not None and self.effect.kind == "background"

    @property
    def servable(self) -> bool:
        """Whether its outcome was saved whole. A 304 has no body to serve."""
        response = self.exchange.response
        return self.exchange.fault in (None, "open") and (response is None or response.status != 304)


@dataclass
class Timeline:
    """One visit's entries, in order.

    `writes` are those that changed the state, and `made` is the same list as the history keeps it. `states[n]` is
    the state after the first n of them. `leads` has the read with which each of the user's steps began.
    """

    visit: Visit
    root: str
    entries: Sequence[Entry]
    writes: Sequence[Entry] = ()
    made: Sequence[Write] = ()
    states: Sequence[int] = ()
    leads: Sequence[Entry] = ()

    def writes_before(self, moment: float) -> int:
        return bisect_left(self.writes, moment, key=lambda entry: entry.at)

    def causes(self, since: float, moment: float) -> tuple[str, str]:
        """The write's event and the read's key that a message at `moment` had to wait for, or "" for either."""
        event = read = ""
        count = self.writes_before(moment)
        if count and self.writes[count - 1].at > since:
            event = self.writes[count - 1].event
        count = bisect_left(self.leads, moment, key=lambda entry: entry.at)
        if count and self.leads[count - 1].at > max(since, moment - CAUSE_SECONDS):
            read = self.leads[count - 1].key
        return event, read
