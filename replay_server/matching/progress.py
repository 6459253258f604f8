"""How far one episode has come."""

from dataclasses import dataclass, field

from replay_server.index.entries import Entry
from replay_server.index.write_history import History
from replay_server.requests.keys import Reduced

ECHO_LIMIT = 200
LASTING_LENGTH = 8  # shorter values turn up in responses by chance


@dataclass(frozen=True, slots=True)
class Cursor:
    """Which of a request's recorded responses was served last, and when."""

    entry: Entry
    place: int
    tick: int
    page: int


@dataclass
class EpisodeProgress:
    """`left` names the first write that was never recorded. `echoes` maps recorded noise to this episode's."""

    home: str
    history: History
    left: str | None = None
    tick: int = 0
    page: int = 0
    seen: dict[str, int] = field(default_factory=dict)
    cursors: dict[tuple[str, int, str], Cursor] = field(default_factory=dict)
    echoes: dict[str, str] = field(default_factory=dict)
    origins: dict[str, tuple[str, Entry]] = field(default_factory=dict)

    def bind(self, entry: Entry, sent: Reduced) -> None:
        """Remember the ids that the page made up, because later responses may quote them."""
        for name, (value, noise) in sent.noise.items():
            recorded = entry.reduced.noise.get(name)
            if recorded and noise.source == "chance" and len(value) >= LASTING_LENGTH:
                self.remember(recorded[0], value)
                self.origins.setdefault(value, (recorded[0], entry))

    def remember(self, recorded: str, value: str) -> None:
        self.echoes.pop(recorded, None)
        self.echoes[recorded] = value
        if len(self.echoes) > ECHO_LIMIT:
            del self.echoes[next(iter(self.echoes))]

    def confuses(self, entry: Entry, sent: Reduced) -> str | None:
        """The field in which the page names one of its own ids, and the recording another that existed beside it."""
        for name, (value, _) in sent.noise.items():
            known, recorded = self.origins.get(value), entry.reduced.noise.get(name)
            if known and recorded and known[0] != recorded[0] and known[1].exchange.visit == entry.exchange.visit:
                entity = known[1].role == "write" and recorded[0] in self.echoes and self.echoes[recorded[0]] != value
                if known[1].page == entry.page or entity:
                    return name
        return None
