"""A loaded bundle, and the environments that it makes."""

import os
import threading
from collections import OrderedDict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from storage.bundle.reading import BundledSite, BundleFiles
from storage.errors import WobrecError, unknown
from storage.files.stores import is_s3
from storage.records.demonstration import Demonstration
from storage.records.tasks import Task

if TYPE_CHECKING:
    from replay_server.index.index import Index
    from wobrec.environment import AsyncEnvironment, Environment
    from wobrec.hosting import HostedEpisode
    from wobrec.vector import VectorEnvironment

OPEN_SITES = 16


class Bundle:
    """Tasks, with the recordings and demonstrations behind them. A site is read when a task first needs it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.files = BundleFiles(os.fspath(path))
        self._sites: OrderedDict[str, BundledSite] = OrderedDict()
        self._indexes: dict[str, Index] = {}
        self._opening = threading.RLock()
        self.path = self.files.location if is_s3(path) else Path(self.files.location)
        self.tasks: list[Task] = self.files.tasks()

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
                f'The bundle has no "{name}" tasks. Its splits are: {", ".join(self.files.manifest.splits)}.'
            )
        return tasks

    def demonstration(self, task_id: str) -> Demonstration:
        """A dialogue's utterances are among its steps, as `say` with the speaker as `label`."""
        task = self.task(task_id)
        site, visit = self._site(task.site), self.files.home(task)
        return Demonstration(tuple(visit.timeline(site.recording.steps[visit.id])), tuple(site.events(visit.id)))

    def observation_file(self, task_id: str, digest: str) -> bytes:
        """The `screenshot` (JPEG) or `dom` (JSON) of a step of this task's demonstration."""
        return self._site(self.task(task_id).site).recording.blob(digest)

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
        from replay_server.index.index import Index

        with self._opening:
            recording = self._site(site).recording
            if site not in self._indexes:
                self._indexes[site] = Index(recording)
            return self._indexes[site]

    def _site(self, name: str) -> BundledSite:
        with self._opening:
            if name not in self._sites:
                self._sites[name] = self.files.site(name)
                if len(self._sites) > OPEN_SITES:
                    self._indexes.pop(self._sites.popitem(last=False)[0], None)
            self._sites.move_to_end(name)
            return self._sites[name]

    def screen(self, task: Task) -> tuple[int, int]:
        """A task's screen, as width and height."""
        conditions = self.files.home(task).conditions
        return conditions.width, conditions.height

    @cached_property
    def _by_id(self) -> dict[str, Task]:
        return {task.id: task for task in self.tasks}


def load(path: str | os.PathLike[str]) -> Bundle:
    """Open a bundle: a folder, a zip file or an `s3://` URL written by `wobrec export`."""
    return Bundle(path)
