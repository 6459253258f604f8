"""A task's check in plain sentences, for its author."""

from dataclasses import replace

from replay_server.requests.charsets import readable
from replay_server.requests.password_fields import PasswordFields
from storage.records.tasks import Target, Task
from storage.workspace import Workspace
from task_builder.checks.base import check_of


def describe_check(workspace: Workspace, task: Task) -> list[str]:
    """Passwords are left out, and a value that a page sent in another charset is shown as it was typed."""
    check, passwords = check_of(task), PasswordFields(workspace.recording(task.site))
    entered = [*task.slots.values(), *(step.typed for step in workspace.steps(task.visit))]

    def shown(target: Target) -> Target:
        pairs = {
            name: "(password)" if passwords.is_named(name) else readable(value, entered, target.pairs.values())
            for name, value in target.pairs.items()
        }
        return replace(target, pairs=pairs)

    return check.with_wanted_requests(tuple(map(shown, check.wanted_requests))).describe()
