"""What a bundle holds, opened for reading. The environments need no more of a bundle than this."""

import logging
import os
import threading
from collections import OrderedDict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from storage.bundle.reading import BundledSite, BundleFiles
from storage.errors import WobrecError, unknown
from storage.files.stores import is_s3
from storage.records.demonstration import Demonstration
from storage.records.tasks import Task

if TYPE_CHECKING:
    from replay_server.index.index import Index

log = logging.getLogger(__name__)

OPEN_SITES = 16  # kept in memory; the one that was used longest ago makes room for the next


class BundleContents:
    """Tasks, with the recordings and demonstrations behind them. A site is read when a task first needs it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.files = BundleFiles(os.fspath(path))
        self._sites: OrderedDict[str, BundledSite] = OrderedDict()
        self._indexes: dict[str, Index] = {}
        self._opening = threading.RLock()
        self.path = self.files.location if is_s3(path) else Path(self.files.location)
        self.tasks: list[Task] = self.files.tasks()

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
        site = self._site(task.site)
        visit = self.files.home(task)
        steps = visit.timeline(site.recording.steps[visit.id])
        return Demonstration(tuple(steps), tuple(site.events(visit.id)))

    def observation_file(self, task_id: str, digest: str) -> bytes:
        """The `screenshot` (JPEG) or `dom` (JSON) of a step of this task's demonstration."""
        return self._site(self.task(task_id).site).recording.blob(digest)

    def index(self, site: str) -> "Index":
        """Internal: a site's recording, indexed for matching."""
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
                    oldest, _ = self._sites.popitem(last=False)
                    self._indexes.pop(oldest, None)
                    log.debug("Closed site %s to make room for %s", oldest, name)
            self._sites.move_to_end(name)
            return self._sites[name]

    def screen(self, task: Task) -> tuple[int, int]:
        """A task's screen, as width and height."""
        conditions = self.files.home(task).conditions
        return conditions.width, conditions.height

    @cached_property
    def _by_id(self) -> dict[str, Task]:
        return {task.id: task for task in self.tasks}


# An environment hands back the bundle that it was given, as the type that it was given.
AnyBundle = TypeVar("AnyBundle", bound=BundleContents)
