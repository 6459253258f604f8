"""A run's folder: `run.json`, and one file for each finished episode."""

import itertools
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import with_config

from storage.errors import WobrecError
from storage.files.blobs import digest_of
from storage.files.local import replace_file, write_whole
from storage.records import codec
from storage.records.demonstration import Step
from storage.records.http import Miss

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Played:
    """One episode. `missed` says that the page needed something unrecorded, and `lost` why it crashed or hung."""

    task: str
    site: str
    template: str
    query: str
    seed: int
    reward: float
    success: bool
    steps: int
    missed: bool
    lost: str | None = None
    agent_error: str | None = None
    judged_by: str | None = None


@with_config(codec.BYTES_AS_BASE64)
@dataclass(frozen=True)
class Moment:
    """What the agent saw (JPEG, and JSON for a success), what it did, and what came of it. The last has no action."""

    url: str
    screenshot: bytes
    dom: str = ""
    action: str = ""
    steps: tuple[Step, ...] = ()
    reward: float = 0
    error: str = ""
    misses: tuple[str, ...] = ()


@dataclass(frozen=True)
class Trajectory:
    """One episode's file: its result, what was seen and done at each step, and its misses in full."""

    played: Played
    moments: tuple[Moment, ...]
    misses: tuple[tuple[str, Miss], ...]


@dataclass(frozen=True)
class Run:
    """What run.json holds. `key` is a digest of all that decides the results, so only the same run resumes."""

    key: str
    bundle: str
    agent: str
    label: str
    finished: bool = False


class RunFolder:
    """Reads and writes one run's files. Iterating over it gives the finished episodes."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @property
    def run(self) -> Run | None:
        file = self.path / "run.json"
        return codec.parse(Run, file.read_bytes(), str(file)) if file.is_file() else None

    def is_free_for(self, run: Run) -> bool:
        """Whether the folder is unused, or holds a run with the same settings."""
        if present := self.run:
            return present.key == run.key
        return not self.path.exists() or (self.path.is_dir() and not any(self.path.iterdir()))

    def begin(self, run: Run) -> Path | None:
        """Resumes the same run if it was interrupted. Moves any other into `earlier/`, and returns its new place."""
        present = self.run
        moved_to = None
        if present is None and not self.is_free_for(run):
            raise WobrecError(f"{self.path} holds other files than a run. Choose another --out.")
        if present and (present.finished or present.key != run.key):
            log.debug("Setting aside the run in %s: it is finished, or has other settings", self.path)
            moved_to = self._set_aside(present)
        self.note(run)
        return moved_to

    def _set_aside(self, run: Run) -> Path | None:
        results = [self.path / name for name in ("report.html", "episodes") if (self.path / name).exists()]
        if not results:
            return None
        numbered = (self.path / "earlier" / str(number) for number in itertools.count(1))
        place = next(each for each in numbered if not each.exists())
        RunFolder(place).note(run)
        for each in results:
            replace_file(each, place / each.name)
        return place

    def note(self, run: Run) -> None:
        write_whole(self.path / "run.json", codec.dump(run, indent=1).encode())

    def put(self, trajectory: Trajectory) -> None:
        write_whole(self._file(trajectory.played.task, trajectory.played.seed), codec.dump(trajectory).encode())

    def get(self, task: str, seed: int) -> Trajectory | None:
        file = self._file(task, seed)
        return codec.parse(Trajectory, file.read_bytes(), str(file)) if file.exists() else None

    def __iter__(self) -> Iterator[Trajectory]:
        return (
            codec.parse(Trajectory, file.read_bytes(), str(file)) for file in sorted(self.path.glob("episodes/*.json"))
        )

    def _file(self, task: str, seed: int) -> Path:
        # A task's id comes from the bundle, which may be a stranger's, so it is never used as a path.
        return self.path / "episodes" / f"{digest_of(task.encode())[:16]}-{seed:06}.json"
