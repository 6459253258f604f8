"""A run's folder: `run.json`, and one file for each finished episode."""

import itertools
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import with_config

from storage.errors import WobrecError
from storage.files.blobs import digest_of
from storage.files.local import replace_file, write_whole
from storage.records import codec
from storage.records.demonstration import Box, Step
from storage.records.http import Miss

log = logging.getLogger(__name__)

REPORT = "report.html"
COMPARISONS = "comparisons"
StoppedBy = Literal["verdict", "gave_up", "step_limit", "agent_error", "crash"]


@dataclass(frozen=True)
class Played:
    """One episode. `missed` says that the page needed something unrecorded, and `lost` why it crashed or hung.

    `stopped_by` is None in a run of the first release. `made_by_page` says that the page made the query from the seed,
    and scored it.
    """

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
    stopped_by: StoppedBy | None = None
    undecided: bool = False
    explanation: str = ""
    repeatable: bool = True
    made_by_page: bool = False
    prompt_tokens: int = 0
    completion_tokens: int = 0
    seconds: float = 0


@dataclass(frozen=True)
class ActedOn:
    """An element that an action was aimed at, as in `button "Search"`. `point` is set if it was aimed at a pixel."""

    name: str
    box: Box | None = None
    point: tuple[float, float] | None = None


@with_config(codec.BYTES_AS_BASE64)
@dataclass(frozen=True)
class Moment:
    """What the agent saw (JPEG, and JSON for a success), what it did, and what came of it. The last has no action.

    The tokens and `seconds` are what the agent took to choose.
    """

    url: str
    screenshot: bytes
    dom: str = ""
    action: str = ""
    steps: tuple[Step, ...] = ()
    reward: float = 0
    error: str = ""
    misses: tuple[str, ...] = ()
    acted_on: tuple[ActedOn, ...] = ()
    reasoning: str = ""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    seconds: float = 0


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
    until: str | None = None
    live: str | None = None
    max_steps: int | None = None


@dataclass(frozen=True)
class _Result:
    """An episode's file without its pictures."""

    played: Played


def episode_name(task: str, seed: int) -> str:
    """Names an episode's file, and its place in the report. A task's id may be a stranger's, so it is never a path."""
    return f"{digest_of(task.encode())[:16]}-{seed:06}"


class RunFolder:
    """Reads and writes one run's files. Iterating over it gives the finished episodes."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @property
    def run(self) -> Run | None:
        file = self.path / "run.json"
        return codec.parse(Run, file.read_bytes(), str(file)) if file.is_file() else None

    def require_run(self) -> Run:
        run = self.run
        if run is None:
            raise WobrecError(f"{self.path} is not a run. Give the folder that `wobrec eval` wrote.")
        return run

    def results(self) -> list[Played]:
        """The finished episodes, with those of one site, template and task together. Raises if there are none."""
        self.require_run()
        played = [codec.parse(_Result, file.read_bytes(), str(file)).played for file in self._files()]
        if not played:
            raise WobrecError(f"{self.path} has no finished episode. Run its `wobrec eval` again to resume it.")
        return sorted(played, key=lambda each: (each.site, each.template, each.task, each.seed))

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
        results = [self.path / name for name in (REPORT, COMPARISONS, "episodes") if (self.path / name).exists()]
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
        return (codec.parse(Trajectory, file.read_bytes(), str(file)) for file in self._files())

    def _files(self) -> list[Path]:
        return sorted(self.path.glob("episodes/*.json"))

    def _file(self, task: str, seed: int) -> Path:
        return self.path / "episodes" / f"{episode_name(task, seed)}.json"
