"""Running long work in processes of its own, so that it holds up no stream and can be stopped as Ctrl-C stops it."""

import _thread
import logging
import multiprocessing
import secrets
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Literal

from filelock import BaseFileLock, FileLock, Timeout

from crowd_ui.forgetting import LAST_DELETION
from storage.errors import WobrecError, first_line
from storage.files.full_disk import in_words
from storage.workspace import Workspace

log = logging.getLogger(__name__)

REPORT_EVERY_SECONDS = 0.5
CLEANUP_SECONDS = 30
MOST_RUNNING = 3
ENDED_KEPT = 20
FOLDER_PREFIX = "wobrec-job-"
IN_USE = ".in-use"  # a file in a job's folder, which its server keeps locked
STOPPED = "It was stopped. What had finished is kept."
WITHDRAWN = "A worker has been deleted since this began. Its files and lists may have held their work, and are gone."
State = Literal["running", "done", "partly done", "failed", "stopped", "withdrawn"]


@dataclass(frozen=True)
class Progress:
    """`total` is 0 while it is not known how much there is to do."""

    text: str = "Starting"
    done: float = 0
    total: float = 0


@dataclass(frozen=True)
class Item:
    """A line of a job's result. It may be about a `task`, and have a `picture`, which is a file in the job's folder."""

    text: str
    task: str = ""
    picture: str = ""


@dataclass(frozen=True)
class Result:
    """How a job ended. `lists` are filed by their headings, and `download` is a file in the job's folder."""

    state: State
    summary: str
    lists: Mapping[str, list[Item]] = field(default_factory=dict)
    download: str = ""


@dataclass
class Desk:
    """What a piece of work is given. It leaves files in `folder`, and may replace `progress`."""

    workspace: Workspace
    folder: Path
    progress: Callable[[], Progress] = Progress

    def count(self, done: int, total: int, label: str = "Verifying") -> None:
        self.progress = lambda: Progress(f"{label}: {done:,} of {total:,}", done, total)


Work = Callable[[Desk], Result]  # it is pickled


@dataclass
class Job:
    """`form` has the fields from which it was started, on the page at `form_path`.

    With a `task`, its result tells of that task alone. `last_deletion` is the workspace's when it started.
    """

    id: str
    title: str
    site: str
    form_path: str
    form: Mapping[str, list[str]]
    folder: Path
    task: str
    last_deletion: str
    in_use: BaseFileLock
    started: float = field(default_factory=time.time)
    progress: Progress = field(default_factory=Progress)
    result: Result | None = None
    stopping: threading.Event = field(default_factory=threading.Event)
    ended: threading.Event = field(default_factory=threading.Event)

    @property
    def state(self) -> State:
        return self.result.state if self.result else "running"

    def remove_files(self) -> None:
        self.in_use.release()
        shutil.rmtree(self.folder, ignore_errors=True)


class Jobs:
    """One server's jobs. The latest are remembered, with their files, until it stops."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._jobs: dict[str, Job] = {}
        self._lock = threading.Lock()
        _remove_abandoned_folders()

    def get(self, job_id: str) -> Job | None:
        return self._jobs.get(job_id)

    def all(self) -> list[Job]:
        """Newest first."""
        with self._lock:
            return list(reversed(self._jobs.values()))

    def start(
        self, work: Work, title: str, site: str, form_path: str, form: Mapping[str, list[str]], task: str = ""
    ) -> Job:
        """`site` is the live site that it uses, if any. Raises if that is in use, or the server is busy enough."""
        last_deletion = self._workspace.setting(LAST_DELETION)
        with self._lock:
            running = [each for each in self._jobs.values() if not each.result]
            for other in running:
                if site and other.site == site:
                    raise WobrecError(f"“{other.title}” is using this site. Wait for it, or stop it under Jobs.")
            if len(running) >= MOST_RUNNING:
                raise WobrecError(f"{MOST_RUNNING} jobs are running. Wait for one, or stop one under Jobs.")
            for old in [each for each in self._jobs.values() if each.result][:-ENDED_KEPT]:
                self._jobs.pop(old.id).remove_files()
            folder = Path(tempfile.mkdtemp(prefix=FOLDER_PREFIX))
            in_use = FileLock(folder / IN_USE, thread_local=False)
            in_use.acquire()
            job = Job(secrets.token_hex(6), title, site, form_path, form, folder, task, last_deletion, in_use)
            self._jobs[job.id] = job
        threading.Thread(target=self._follow, args=(job, work), name=f"job {job.id}", daemon=True).start()
        return job

    def withdraw_outdated(self) -> None:
        """Removes what ended jobs may keep of a worker who has been deleted, by any process, since they started."""
        ended = [job for job in self.all() if job.state not in ("running", "withdrawn")]
        if not ended:
            return
        last_deletion = self._workspace.setting(LAST_DELETION)
        for job in ended:
            if job.last_deletion == last_deletion or (job.task and self._workspace.tasks.has(job.task)):
                continue
            log.debug("Withdrawing job %s, because a worker was deleted after it started", job.id)
            job.result = Result("withdrawn", WITHDRAWN)
            job.remove_files()
            if job.task:
                with self._lock:
                    self._jobs.pop(job.id, None)  # even its title quotes the task

    def _follow(self, job: Job, work: Work) -> None:
        """Starts the job's process, and keeps what it reports."""
        result = Result("failed", "Its process ended unexpectedly. What had finished is kept. Start it again.")
        context = multiprocessing.get_context("spawn")  # a fork would copy the server's threads' locks
        ours, theirs = context.Pipe()
        process = context.Process(target=_carry_out, args=(work, self._workspace.location, job.folder, theirs))
        try:
            with theirs:
                process.start()
            while isinstance(report := ours.recv(), Progress):
                job.progress = report
                ours.send(job.stopping.is_set())
            result = report
        except (EOFError, OSError) as error:
            log.warning("The process of job %s was lost: %s", job.id, first_line(error))
        finally:
            ours.close()
            job.result = result
            job.ended.set()
        if process.pid:
            process.join()

    def close(self) -> None:
        """Stops the jobs, waits for them to put their sites back, and removes their files."""
        for job in self.all():
            job.stopping.set()
        for job in self.all():
            job.ended.wait(CLEANUP_SECONDS)
            job.remove_files()


def _remove_abandoned_folders() -> None:
    """A killed server leaves its jobs' files, which may be whole exports with workers' work in them."""
    for marker in Path(tempfile.gettempdir()).glob(f"{FOLDER_PREFIX}*/{IN_USE}"):
        with suppress(Timeout, OSError):  # its server is running, or is another user's
            with FileLock(marker, timeout=0):
                log.debug("Removing %s, whose server has gone", marker.parent)
            shutil.rmtree(marker.parent)


def _carry_out(work: Work, location: str, folder: Path, pipe: Connection) -> None:
    """Runs in the job's process."""
    signal.signal(signal.SIGINT, _interrupt_once)
    finished = threading.Event()
    reporter = None
    try:
        with Workspace(location) as workspace:
            desk = Desk(workspace, folder)
            reporter = threading.Thread(target=_keep_reporting, args=(desk, pipe, finished), daemon=True)
            reporter.start()
            try:
                result = work(desk)
            finally:
                signal.signal(signal.SIGINT, _ignore)
    except KeyboardInterrupt:
        result = Result("stopped", STOPPED)
    except WobrecError as error:
        result = Result("failed", str(error))
    except OSError as error:
        result = Result("failed", in_words(error))
    except Exception as error:
        log.exception("A job failed")
        result = Result("failed", f"{first_line(error)}. The server's log has more.")
    finished.set()
    if reporter:
        reporter.join()
    with suppress(OSError):  # the server has gone
        pipe.send(result)


def _keep_reporting(desk: Desk, pipe: Connection, finished: threading.Event) -> None:
    """The server answers each report with whether to stop. So does its going away."""
    while not finished.wait(REPORT_EVERY_SECONDS):
        try:
            pipe.send(desk.progress())
            must_stop = pipe.recv()
        except (EOFError, OSError):
            must_stop = True
        if must_stop:
            _thread.interrupt_main()


def _interrupt_once(*_: object) -> None:
    """A second interruption would cut short the cleaning up, which may be a site's reset."""
    signal.signal(signal.SIGINT, _ignore)
    raise KeyboardInterrupt


def _ignore(*_: object) -> None:
    """Unlike SIG_IGN, this is not inherited by a reset command."""
