"""The requester's own attempt at a task, made in order to see its verdict."""

from crowd_ui.assignments import Assignment
from crowd_ui.kinds.base import Kind, Picks
from storage.workspace import Workspace


class Try(Kind):
    """It may be wrong on purpose, so it never becomes a demonstration. `given["ending"]` is that of the check."""

    name = "try"
    title = "Try a task"
    browser = "offline"
    advice = "This is the replay that agents get. Do the task, rightly or wrongly. Nothing reaches the live site."

    def picks_for(self, assignment: Assignment) -> Picks:
        return "optional" if assignment.given["ending"] == "answer" else "never"

    def query(self, workspace: Workspace, assignment: Assignment) -> str:
        return workspace.tasks.get(assignment.given["task"]).query
