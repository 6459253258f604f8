"""Listing tasks with the result of their last verification, without running any."""

from storage.records.tasks import Task, Verification
from storage.workspace import Workspace
from task_builder.checks.base import check_of


def task_rows(workspace: Workspace, site: str | None) -> list[dict[str, str]]:
    """A row for each task of the site, or of every site."""
    if site:
        workspace.start_url(site)  # raises if there is no such site
    verifications = workspace.tasks.verifications(site)
    return [
        {
            "id": task.id,
            "site": task.site,
            "check": check_of(task).title,
            "verification": _status(task, verifications.get(task.id)),
            "query": task.query,
        }
        for task in workspace.tasks.all(site)
    ]


def _status(task: Task, verification: Verification | None) -> str:
    if task.held:
        return "held"
    if verification is None or verification.was_interrupted:
        return "not run"
    return "failed" if verification.failure else "passed"
