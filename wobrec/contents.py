"""What a bundle holds, opened for reading. The environments need no more of a bundle than this."""

import asyncio
import logging
import os
import threading
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from storage.bundle.reading import BundledDemonstrations, BundledSite, BundleFiles
from storage.errors import WobrecError, unknown
from storage.files.stores import is_s3
from storage.records.demonstration import Demonstration
from storage.records.tasks import Task

if TYPE_CHECKING:
    from replay_server.index.index import Index
    from replay_server.stored.reading import PackedSite
    from replay_server.stored.records import Screens

log = logging.getLogger(__name__)

OPEN_SITES = 16  # kept in memory; the one that was used longest ago makes room for the next
Opened = TypeVar("Opened")


class BundleContents:
    """Tasks, with the recordings and demonstrations behind them. A site is read when a task first needs it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.files = BundleFiles(os.fspath(path))
        self._sites: OrderedDict[str, BundledSite] = OrderedDict()
        self._demonstrations: OrderedDict[str, BundledDemonstrations] = OrderedDict()
        self._indexes: OrderedDict[str, Future[Index]] = OrderedDict()
        self._screens: dict[str, Screens | None] = {}
        self._just_read: dict[str, PackedSite | None] = {}  # for its screens; the first reset need not read it again
        self._reading = threading.Lock()
        self._opening = threading.Lock()  # which is never held while a file is read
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
        shown = self._opened(self._demonstrations, task.site, self.files.demonstrations)
        visit = self.files.home(task)
        steps = visit.timeline(shown.steps.get(visit.id, ()))
        return Demonstration(tuple(steps), tuple(shown.events(visit.id)))

    def observation_file(self, task_id: str, digest: str) -> bytes:
        """The `screenshot` (JPEG) or `dom` (JSON) of a step of this task's demonstration."""
        return self._opened(self._sites, self.task(task_id).site, self.files.site).recording.blob(digest)

    def index(self, site: str) -> "Index":
        """Internal: a site's recording, indexed for matching."""
        return self._indexing(site).result()

    async def index_when_ready(self, site: str) -> "Index":
        """Internal: the same for the event loop, which goes on serving other episodes meanwhile."""
        indexing = self._indexing(site)
        if indexing.done():
            return indexing.result()
        return await asyncio.wrap_future(indexing)

    def screen(self, task: Task) -> tuple[int, int]:
        """A task's screen, as width and height."""
        if task.site not in self._screens:
            from wobrec.indexing import stored_site

            stored = stored_site(self.files, task.site)
            self._screens[task.site] = stored.screens() if stored else None
            self._just_read = {task.site: stored}
        if screens := self._screens[task.site]:
            return screens.others.get(task.visit, screens.usual)
        conditions = self.files.home(task).conditions
        return conditions.width, conditions.height

    def _indexing(self, site: str) -> "Future[Index]":
        """Each site is opened by a thread of its own, so that a small one never waits for a large one."""
        from wobrec.indexing import index_of

        with self._opening:
            known = self._indexes.get(site)
            if known is None or (known.done() and known.exception()):
                self._indexes[site] = _in_a_thread(partial(index_of, self.files, site, self._just_read.pop(site, None)))
            return _used(self._indexes, site)

    def _opened(self, sites: OrderedDict[str, Opened], name: str, read: Callable[[str], Opened]) -> Opened:
        with self._reading:
            if name not in sites:
                sites[name] = read(name)
            return _used(sites, name)

    @cached_property
    def _by_id(self) -> dict[str, Task]:
        return {task.id: task for task in self.tasks}


def _in_a_thread(work: Callable[[], Opened]) -> Future[Opened]:
    """Unlike an executor's, this thread does not keep a program from ending, and cannot be cancelled by one waiter."""
    future: Future[Opened] = Future()
    future.set_running_or_notify_cancel()

    def finish() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=finish, name="wobrec-index", daemon=True).start()
    return future


def _used(sites: OrderedDict[str, Opened], name: str) -> Opened:
    """What is open of a site, which becomes the last to be closed."""
    sites.move_to_end(name)
    if len(sites) > OPEN_SITES:
        oldest, _ = sites.popitem(last=False)
        log.debug("Closed site %s to make room for %s", oldest, name)
    return sites[name]


# An environment hands back the bundle that it was given, as the type that it was given.
AnyBundle = TypeVar("AnyBundle", bound=BundleContents)
