"""The writes made so far, as one value that is the same for any order of independent writes."""

from collections.abc import Iterable
from dataclasses import dataclass

from replay_server.requests.keys import digest
from storage.records.recording import Conditions


@dataclass(frozen=True, slots=True)
class Write:
    """A change to the site. Writes in one `lane` keep their order, and those in different lanes need not.

    Adding to a cart and rating a book may come in either order. A write that `sweeps`, such as a logout, keeps its
    place among all others. One that `overwrites`, as an autosave does, takes the place of the last in its lane.
    """

    key: str
    lane: str
    sweeps: bool
    overwrites: bool = False


def root_of(conditions: Conditions) -> str:
    """The state in which a visit began.

    Visits that began logged in, on a phone or in another language do not share pages with those that did not.
    """
    cookies = sorted((cookie["name"], cookie.get("value", "")) for cookie in conditions.cookies)
    return digest(cookies, conditions.origins, conditions.mobile, conditions.locale)


class History:
    """A write's event names it together with the writes that it depends on; `state` is the set of events."""

    def __init__(self, root: str, writes: Iterable[Write] = ()) -> None:
        self.root = root
        self.writes: list[Write] = []
        self.events: set[str] = set()
        self.state = int(root, 16)
        self._last_sweep = root
        self._lanes: dict[str, str] = {}
        for write in writes:
            self.add(write)

    def event_of(self, write: Write) -> str:
        if write.sweeps:
            return digest(write.key, self.state)
        if write.overwrites:
            return digest(write.key, self._last_sweep)
        return digest(write.key, self._last_sweep, self._lanes.get(write.lane))

    def add(self, write: Write) -> str:
        event = self.event_of(write)
        if write.sweeps:
            self._last_sweep = event
            self._lanes = {}
        elif write.overwrites and write.lane in self._lanes:
            self.state ^= int(self._lanes[write.lane], 16)
        self._lanes[write.lane] = event
        self.writes.append(write)
        self.events.add(event)
        self.state ^= int(event, 16)  # exclusive or gives the same in any order
        return event


class BackgroundLanes:
    """Where each kind of background write stands. A PUT replaces what was there, and anything else adds to it."""

    def __init__(self) -> None:
        self._lanes: dict[str, str] = {}

    def add(self, endpoint: str, key: str) -> None:
        self._lanes[endpoint] = key if endpoint.startswith("PUT ") else digest(self.of(endpoint), key)

    def of(self, endpoint: str) -> str:
        return self._lanes.get(endpoint, "")
