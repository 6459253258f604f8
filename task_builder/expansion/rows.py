"""How an expansion's rows are run and named, and the records of how they ended."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from recorder.browser.patience import WAIT_SECONDS
from recorder.trust import Trust
from storage.records.tasks import Task
from storage.workspace import Workspace
from task_builder.authoring.drafts import task_id
from task_builder.value_files.rows import ValueRow

log = logging.getLogger(__name__)


NAMED_LIMIT = 8  # endpoints in one message
OnProgress = Callable[[int, int, str], None]


@dataclass(frozen=True)
class Settings:
    """The options of `task expand`."""

    jobs: int = 4
    rate: float | None = None
    allow_writes: bool = False
    ignore_robots: bool = False
    trust: Trust = field(default_factory=Trust)
    ray: str | None = None
    sharers: int = 1  # processes that divide the rate limit among them
    wait: float = WAIT_SECONDS
    reset: str | None = None  # the shell command that puts the site back


@dataclass(frozen=True)
class Failure:
    """A row that became no task. `wrote` has the endpoints of the writes that it had sent by then."""

    row: ValueRow
    reason: str
    screenshot: str | None
    wrote: tuple[str, ...] = ()


@dataclass
class Expanded:
    """The ids of the verified tasks, and the rows that failed."""

    tasks: list[str] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)


def id_of_row(parent: Task, row: ValueRow) -> str:
    """The id of the row's task. It is the same on every run, which lets an expansion resume."""
    if row.expect:  # so that a corrected answer makes a new task
        return task_id(parent.parent or parent.id, sorted(row.values.items()), row.expect)
    if row.values == parent.slots:
        return parent.id
    return task_id(parent.parent or parent.id, sorted(row.values.items()))


def rows_left(workspace: Workspace, parent: Task, rows: Sequence[ValueRow]) -> list[ValueRow]:
    """The rows that are not tasks yet."""
    known = {task.id for task in workspace.tasks.all(parent.site)}
    return [row for row in rows if id_of_row(parent, row) not in known]


def picture_key(parent: Task, row: ValueRow) -> str:
    """Where the workspace's store has the last page of a row that failed."""
    return f"sites/{parent.site}/failures/{id_of_row(parent, row)}.jpg"


def failure_of(
    workspace: Workspace, parent: Task, row: ValueRow, reason: str, picture: bytes, wrote: Sequence[str]
) -> Failure:
    """Describes a row's failure, and stores the picture of its last page for the user to look at."""
    wrote = tuple(dict.fromkeys(wrote))
    log.debug("The row on line %d failed, after writing to %d endpoints", row.line, len(wrote))
    if wrote:
        reason += f" This row has already written to the site: {', '.join(wrote[:NAMED_LIMIT])}."
    if not picture:
        return Failure(row, reason, None, wrote)
    key = picture_key(parent, row)
    workspace.store.put(key, picture)
    return Failure(row, reason, workspace.store.where(key), wrote)
