"""Exporting: only tasks that pass verification go into a bundle."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

from storage.bundle.writing import check_destination, write_bundle
from storage.errors import WobrecError
from storage.tasks import Task, Verification
from storage.workspace import Workspace
from task_builder.redaction import Published
from task_builder.splits import Splitter
from task_builder.verification import Progress, verify


@dataclass(frozen=True)
class Exported:
    """`left_out` has each failed task's reason. With no task in `tasks`, nothing was written."""

    tasks: list[Task]
    left_out: dict[str, str]
    replaced: Counter[str]


async def export(
    workspace: Workspace,
    out: Path,
    sites: Sequence[str],
    splitter: Splitter,
    secrets: Sequence[str],
    *,
    as_zip: bool,
    overwrite: bool,
    jobs: int,
    progress: Progress,
) -> Exported:
    check_destination(out, overwrite)
    for site in sites:
        workspace.start_url(site)
    # By id, so that the order in which parallel rows happened to finish leaves no trace.
    added = {task.id: place for place, task in enumerate(workspace.tasks.all()) if not task.parent}
    tasks = [task for task in workspace.tasks.all() if not sites or task.site in sites]
    tasks.sort(key=lambda task: (added.get(task.parent or task.id, len(added)), bool(task.parent), task.id))
    if not tasks:
        raise WobrecError("There are no tasks to export. Add one with: wobrec task add SITE --template ...")
    results = await verify(workspace, tasks, jobs, progress, secrets=secrets)
    left_out = {name: result.failure for name, result in results.items() if result.failure}
    proven: list[tuple[Task, Verification]] = []
    replaced: Counter[str] = Counter()
    published = lru_cache(1)(partial(Published, workspace, named=secrets))
    for site in dict.fromkeys(task.site for task in tasks if task.id not in left_out):
        own = (published(site).task(task) for task in tasks if task.site == site and task.id not in left_out)
        proven += [(replace(task, split=splitter.split_of(task)), results[task.id]) for task in own]
        replaced += published(site).replaced
    if proven:
        write_bundle(published, proven, len(left_out), out, as_zip)
    return Exported([task for task, _ in proven], left_out, replaced)
