"""Why an assignment should not be handed out, although nobody has done it."""

from storage.database.assignments import AssignmentTransaction
from storage.records.crowd import Assignment
from storage.records.tasks import Task
from task_builder.export.withdrawal import REJECTED


def is_rejected(task: Task) -> bool:
    """Whether it rests on rejected work. The stored task has no other record of that than its `held` prefix."""
    return task.held.startswith(REJECTED)


def is_subject_gone(stored: AssignmentTransaction, assignment: Assignment) -> bool:
    """Whether the task or the report that it is about has been removed."""
    given = assignment.given
    if "task" in given:
        return stored.task(given["task"]) is None
    return "report" in given and not stored.has_report(given["report"])


def obstacle_to(stored: AssignmentTransaction, assignment: Assignment) -> str:
    """Why nobody should be given this assignment now, or "" if they may."""
    given = assignment.given
    if given.get("erased"):
        return "The work that it rested on was deleted."
    if assignment.kind == "try":  # the requester may try a task that fails, in order to see why
        return ""
    if "task" in given and (obstacle := task_obstacle(stored, given["task"])):
        return obstacle
    if "report" in given and not stored.has_report(given["report"]):
        return "Its report was removed."
    replaced = stored.get(given["replaces"]) if "replaces" in given else None
    if replaced and replaced.state != REJECTED:
        return "The work that it was to replace is no longer rejected."
    if _follows_rejected_work(stored, assignment):
        return "It follows from work that was rejected."
    return ""


def task_obstacle(stored: AssignmentTransaction, task_id: str) -> str:
    """Why a worker should not be asked to solve this task, or ""."""
    found = stored.task(task_id)
    if found is None:
        return "Its task was removed."
    task, verification = found
    if is_rejected(task):
        return "Its task was rejected."
    fails = verification and verification.failure and not verification.was_interrupted
    return "Its task fails verification." if fails else ""


def _follows_rejected_work(stored: AssignmentTransaction, assignment: Assignment) -> bool:
    """The key of a follower starts with the id of the assignment that it follows from, and a slash."""
    earlier_id, slash, _ = assignment.key.partition("/")
    earlier = stored.get(earlier_id) if slash else None
    return earlier is not None and (earlier.state == REJECTED or _follows_rejected_work(stored, earlier))
