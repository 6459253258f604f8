"""What earlier explorations of a site have done, as far as its recording does not show that."""

from dataclasses import dataclass, field, replace

from replay_server.live.exploring.browsing import Seen
from storage.records import codec
from storage.workspace import Workspace


@dataclass
class Ledger:
    """`seen` has the browser's notes, by state and errand. `routes` has each one's visit, or "" if it failed.

    `have_acted` has the shapes of the GETs that changed the site. If one did so for good, `outdated` names the
    demonstrations that the site no longer fits.
    """

    seen: dict[str, dict[str, Seen]] = field(default_factory=dict)
    routes: dict[str, str] = field(default_factory=dict)
    have_acted: set[tuple[str, ...]] = field(default_factory=set)
    outdated: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, workspace: Workspace, site: str) -> "Ledger":
        stored = workspace.store.get(_key(site))
        return cls() if stored is None else codec.parse(cls, stored, workspace.store.where(_key(site)))

    def notes_for(self, state: str, can_undo: bool) -> dict[str, Seen]:
        """An errand whose requests were held back is run again once they can be sent."""
        notes = self.seen.get(state, {})
        self.seen[state] = {errand: each for errand, each in notes.items() if not (can_undo and each.lacked_consent)}
        return self.seen[state]

    def save(self, workspace: Workspace, site: str) -> None:
        """An errand that failed is left out, so that the next run tries it again."""
        seen = {
            state: {errand: each for errand, each in notes.items() if not each.has_failed}
            for state, notes in self.seen.items()
        }
        workspace.store.put(_key(site), codec.dump(replace(self, seen=seen)).encode())


def _key(site: str) -> str:
    return f"sites/{site}/explored.json"
