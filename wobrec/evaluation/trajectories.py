"""A run's folder: `run.json`, and one file for each finished episode."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import with_config

from storage import codec
from storage.blobs import digest_of
from storage.demonstration import Step
from storage.errors import WobrecError
from storage.files import write_whole
from storage.traffic import Miss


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
    played: Played
    moments: tuple[Moment, ...]
    misses: tuple[tuple[str, Miss], ...]


@dataclass(frozen=True)
class Run:
    """`key` covers all that decides the results."""

    key: str
    bundle: str
    agent: str
    label: str
    finished: bool = False


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @property
    def run(self) -> Run | None:
        file = self.path / "run.json"
        return codec.parse(Run, file.read_bytes(), str(file)) if file.is_file() else None

    def begin(self, run: Run) -> None:
        """The same run, if it was interrupted, goes on. Any other that is there is replaced."""
        if self.run is None and self.path.exists() and (self.path.is_file() or any(self.path.iterdir())):
            raise WobrecError(f"{self.path} holds other files than a run. Choose another --out.")
        if self.run != run:
            shutil.rmtree(self.path / "episodes", ignore_errors=True)
            (self.path / "report.html").unlink(missing_ok=True)
        self.note(run)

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
        # A bundle from a stranger names its own tasks.
        return self.path / "episodes" / f"{digest_of(task.encode())[:16]}-{seed:06}.json"
