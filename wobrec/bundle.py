"""A loaded bundle, and the environments that it makes."""

import os
from collections import OrderedDict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from storage.bundle.reading import BundleFiles
from storage.demonstration import Demonstration
from storage.errors import WobrecError, unknown
from storage.tasks import Task

if TYPE_CHECKING:
    from replay_server.index import Index
    from wobrec.environment import AsyncEnvironment, Environment
    from wobrec.hosting import HostedEpisode
    from wobrec.vector import VectorEnvironment

OPEN_SITES = 16


class Bundle:
    """Tasks, with the recordings and demonstrations behind them. A site is read when a task first needs it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if "://" in str(path):
            raise WobrecError(f"{path} is a URL, and bundles load from folders and zip files. Download it first.")
        self._files = BundleFiles(Path(path).expanduser())
        self._indexes: OrderedDict[str, Index] = OrderedDict()
        self.path = self._files.path
        self.tasks: list[Task] = self._files.tasks()

    def __repr__(self) -> str:
        return f"<Bundle {self.path}: {len(self.tasks)} tasks>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Bundle, (self.path,)

    def task(self, task_id: str) -> Task:
        if task_id not in self._by_id:
            raise unknown("task", str(task_id), self._by_id, "bundle.tasks")
        return self._by_id[task_id]

    def split(self, name: str | None) -> list[Task]:
        """The tasks of one split, or with None all of them."""
        tasks = [task for task in self.tasks if name in (None, task.split)]
        if not tasks:
            raise WobrecError(
                f'The bundle has no "{name}" tasks. Its splits are: {", ".join(self._files.manifest.splits)}.'
            )
        return tasks

    def demonstration(self, task_id: str) -> Demonstration:
        return self._files.demonstration(self.task(task_id).visit)

    def observation_file(self, digest: str) -> bytes:
        """A demonstration step's `screenshot` (JPEG) or `dom` (JSON)."""
        names = [f"demonstrations/observations/{digest}.{suffix}" for suffix in ("jpg", "json")]
        return self._files.read(names[names[0] not in self._files.manifest.files])

    def env(self, **options: Any) -> "Environment":
        """A Gymnasium environment. The options are `split`, `observe`, `max_steps` and `render_mode`."""
        from wobrec.environment import Environment

        return Environment(self, **options)

    def async_env(self, **options: Any) -> "AsyncEnvironment":
        """The same with `await env.reset()` and `await env.step()`."""
        from wobrec.environment import AsyncEnvironment

        return AsyncEnvironment(self, **options)

    def vector_env(self, count: int, **options: Any) -> "VectorEnvironment":
        """Several environments that step at once, in one browser."""
        from wobrec.vector import VectorEnvironment

        return VectorEnvironment(self, count, **options)

    def host(self, task_id: str, seed: int = 0, port: int = 0) -> "HostedEpisode":
        """An episode for an agent that brings its own browser: a proxy address, and a score on request."""
        from wobrec.hosting import HostedEpisode

        return HostedEpisode(self, self.task(task_id), seed, port)

    def index(self, site: str) -> "Index":
        """Internal: a site's recording, filed for matching."""
        from replay_server.index import Index

        if site not in self._indexes:
            self._indexes[site] = Index(self._files.recording(site))
            if len(self._indexes) > OPEN_SITES:
                self._indexes.popitem(last=False)
        self._indexes.move_to_end(site)
        return self._indexes[site]

    def screen(self, task: Task) -> tuple[int, int]:
        """A task's screen, as width and height."""
        conditions = self._files.visits(task.site)[task.visit].conditions
        return conditions.width, conditions.height

    @cached_property
    def _by_id(self) -> dict[str, Task]:
        return {task.id: task for task in self.tasks}


def load(path: str | os.PathLike[str]) -> Bundle:
    """Open a bundle: a folder or a zip file written by `wobrec export`."""
    return Bundle(path)
