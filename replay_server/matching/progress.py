"""How far one episode has come."""

from collections import Counter
from dataclasses import dataclass, field

from replay_server.index.entries import Entry
from replay_server.index.write_history import BackgroundLanes, History
from replay_server.requests.keys import Reduced

ECHO_LIMIT = 200  # every response is searched for each, so only the latest are kept
LASTING_LENGTH = 8  # shorter values turn up in responses by chance


@dataclass(frozen=True, slots=True)
class Cursor:
    """Which of a request's recorded responses was served last, and when."""

    entry: Entry
    place: int
    tick: int
    page: int


@dataclass(frozen=True, slots=True)
class FirstUse:
    """The recorded id for which one of the page's own first stood, and the entry in which it did."""

    recorded: str
    entry: Entry


@dataclass
class EpisodeProgress:
    """What an episode has done so far, which decides what it is served next.

    `left` names the first write that was never recorded. `tick` counts hits, and `page` page loads. `seen` has the
    tick at which each key was last served. `cursors` are filed by key, state and `Accept`. `echoes` maps recorded
    noise to this episode's, and `first_uses` maps it back. `lanes` has the background writes. If the
    episode has left only by autosaving unfinished text, `unsaved` is that lane, and a recorded save puts it right.
    `sent_by_page` counts the keys that the present page has been served.
    """

    home: str
    history: History
    left: str | None = None
    unsaved: str | None = None
    lanes: BackgroundLanes = field(default_factory=BackgroundLanes)
    tick: int = 0
    page: int = 0
    seen: dict[str, int] = field(default_factory=dict)
    sent_by_page: Counter[str] = field(default_factory=Counter)
    cursors: dict[tuple[str, int, str], Cursor] = field(default_factory=dict)
    echoes: dict[str, str] = field(default_factory=dict)
    first_uses: dict[str, FirstUse] = field(default_factory=dict)

    def restart(self) -> None:
        """Forget every write, as if the site had been put back."""
        self.history, self.lanes = History(self.history.root), BackgroundLanes()
        self.left = self.unsaved = None
        self.cursors.clear()

    def note_served(self, entry: Entry) -> None:
        self.seen[entry.key] = self.tick
        if entry.opens_page:
            self.sent_by_page.clear()
        self.sent_by_page[entry.key] += 1

    def bind(self, entry: Entry, sent: Reduced) -> None:
        """Remember the ids that the page made up, because later responses may quote them."""
        for name, (value, noise) in sent.noise.items():
            recorded = entry.reduced.noise.get(name)
            if recorded and noise.source == "chance" and len(value) >= LASTING_LENGTH:
                self.remember(recorded.value, value)
                self.first_uses.setdefault(value, FirstUse(recorded.value, entry))

    def remember(self, recorded: str, value: str) -> None:
        self.echoes.pop(recorded, None)
        self.echoes[recorded] = value
        if len(self.echoes) > ECHO_LIMIT:
            del self.echoes[next(iter(self.echoes))]

    def confuses(self, entry: Entry, sent: Reduced) -> str | None:
        """The field in which the page names one of its own ids, and the recording another that existed beside it.

        A page makes up ids for two notes and deletes the first. The recorded deletion of the second must not answer.
        """
        for name, (value, _) in sent.noise.items():
            first = self.first_uses.get(value)
            recorded = entry.reduced.noise.get(name)
            if not first or not recorded or first.recorded == recorded.value:
                continue
            if first.entry.exchange.visit != entry.exchange.visit:
                continue
            stands_for_another = self.echoes.get(recorded.value, value) != value
            if first.entry.page == entry.page or (first.entry.role == "write" and stands_for_another):
                return name
        return None
