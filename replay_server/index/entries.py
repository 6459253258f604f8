"""A recorded call with its place in a visit, and a visit as a timeline of those."""

from bisect import bisect_left
from dataclasses import dataclass, field

from replay_server.index.write_history import Write
from replay_server.requests import roles
from replay_server.requests.fields import Call
from replay_server.requests.keys import Reduced
from replay_server.requests.roles import Role
from storage.records.http import Exchange
from storage.records.recording import Visit

CAUSE_SECONDS = 1.0


@dataclass(eq=False, slots=True)
class Entry:
    """A recorded call. For a WebSocket message, `exchange` is the socket and `message` its place there.

    `writes` is how many of the visit's writes came before it. `event` is set for a write. A long poll `awaits` the
    event that released it. `follows` is the key of the last request that the user caused before it.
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
    follows: "Entry | None" = None
    long_poll: bool = False
    stateless: bool = False

    @property
    def key(self) -> str:
        return self.reduced.key

    @property
    def is_page(self) -> bool:
        response = self.exchange.response
        return response is not None and response.status == 200 and roles.is_navigation(self.exchange.request)

    @property
    def servable(self) -> bool:
        response = self.exchange.response
        return self.exchange.fault in (None, "open") and (response is None or response.status != 304)


@dataclass
class Timeline:
    """One visit. `states[n]` is the state after its first n writes."""

    visit: Visit
    root: str
    entries: list[Entry]
    writes: list[Entry] = field(default_factory=list)
    made: list[Write] = field(default_factory=list)
    states: list[int] = field(default_factory=list)
    leads: list[Entry] = field(default_factory=list)

    def writes_before(self, moment: float) -> int:
        return bisect_left(self.writes, moment, key=lambda entry: entry.at)

    def causes(self, since: float, moment: float) -> tuple[str, str]:
        """The write's event and the read's key that a message had to wait for, or "" for either."""
        count = self.writes_before(moment)
        event = self.writes[count - 1].event if count and self.writes[count - 1].at > since else ""
        place = bisect_left(self.leads, moment, key=lambda entry: entry.at)
        lead = self.leads[place - 1] if place else None
        return event, lead.key if lead and lead.at > max(since, moment - CAUSE_SECONDS) else ""
