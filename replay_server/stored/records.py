"""The lines of a stored index's lists. What is quick to work out again, such as an entry's call, is left out."""

from dataclasses import dataclass

from replay_server.index.write_history import Write
from replay_server.requests.roles import Role
from storage.records.demonstration import Step
from storage.records.http import Exchange
from storage.records.recording import Effect, Visit

# The names of the sections that are not findings.
OUTLINE = "/outline"
SCREENS = "/screens"
VISITS = "/visits"
ENTRIES = "/entries"
WRITES = "/writes"
BLOBS = "/blobs"


def records_of(catalogue: str) -> str:
    """The name of the list that a catalogue's table points into."""
    return f"/records of {catalogue}"


@dataclass(frozen=True)
class Screens:
    """The width and height of the first visit's screen, and by their ids those of the visits that differ."""

    usual: tuple[int, int]
    others: dict[str, tuple[int, int]]


@dataclass(frozen=True)
class Outline:
    """The visits' ids in order. `starts` has the number of the first entry of each, and then the total.

    `cookies` are the learned ones, which every request needs.
    """

    visits: list[str]
    starts: list[int]
    cookies: tuple[str, ...]


@dataclass(frozen=True)
class StoredVisit:
    """A visit with its steps and its timeline. Its writes are the lines from `first_write` on in `WRITES`."""

    visit: Visit
    steps: tuple[Step, ...]
    root: str
    first_write: int
    writes: list[int]
    leads: list[int]


@dataclass(frozen=True)
class StoredWrite:
    """A write as the history has it, and in hexadecimal the state after it."""

    write: Write
    state: str


@dataclass(frozen=True)
class StoredEntry:
    """As `Entry`. The `source` of a WebSocket message is its socket's number."""

    source: Exchange | int
    at: float
    step: int | None
    message: int | None
    role: Role
    deliberate: bool
    on_load: bool
    page: int
    writes: int
    event: str
    awaits: str
    follows: tuple[str, float] | None
    long_poll: bool
    stateless: bool
    why: str
    effect: Effect | None
    needs: tuple[tuple[str, str], ...]
    waits_for: tuple[str, ...]


# The fields that an `Entry` has just as they are stored.
PLAIN_FIELDS = tuple(name for name in StoredEntry.__annotations__ if name not in ("source", "follows"))
