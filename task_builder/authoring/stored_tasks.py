"""What a stored task's demonstration still tells its author: the draft's doubts, its language, and other values."""

from collections.abc import Sequence
from dataclasses import replace

from replay_server.index.index import Index
from storage.errors import WobrecError
from storage.records.tasks import Task
from storage.workspace import Workspace
from task_builder.authoring.demonstrated import Demonstrated
from task_builder.authoring.drafts import slots_of
from task_builder.authoring.forms import drafted_form
from task_builder.authoring.page_language import language_of
from task_builder.authoring.suggested_fields import Suggested
from task_builder.authoring.suggestion import suggest, value_rows
from task_builder.checks.form import FormCheck


def doubts_about(workspace: Workspace, task: Task) -> Sequence[str]:
    """What the draft of its check had to guess. There are none once its author has changed the check."""
    index = _index_of(workspace, task) if isinstance(task.check, FormCheck) and task.check.is_drafted else None
    if index is None:
        return ()
    demonstrated = Demonstrated(index, task.visit, task.query, slots_of(task, index))
    try:
        drafted_form(demonstrated, allow_url=True)
    except WobrecError:  # its wording has been edited since
        return ()
    return list(dict.fromkeys(demonstrated.doubts))


def locales_of(workspace: Workspace, task: Task) -> tuple[str, ...]:
    """Those by which a file of values for it is read."""
    index = _index_of(workspace, task)
    return language_of(index, task.visit).locales if index else ()


def suggested_rows(workspace: Workspace, task: Task) -> list[dict[str, str]]:
    """Rows for its slots, with the other values that the demonstration's pages offered."""
    index = _index_of(workspace, task)
    by_value = {each.value: each for each in suggest(index, task.visit)[1]} if index else {}
    slots = []
    for name, value in task.slots.items():
        slots.append(replace(by_value.get(value, Suggested(name, value, "text", ())), name=name))
    return value_rows(slots)


def _index_of(workspace: Workspace, task: Task) -> Index | None:
    visit = workspace.visit(task.visit)
    return Index(workspace.recording(task.site, only=visit)) if visit else None
