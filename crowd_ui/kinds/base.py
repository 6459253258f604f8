"""What every kind of assignment has."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal

from crowd_ui.assignments import Assignment, Board, Json
from crowd_ui.campaigns import Campaign
from storage.errors import WobrecError
from storage.records.tasks import Task
from storage.workspace import Workspace

PROBLEMS = {"no answer": "The site has no answer to this", "broken": "The site does not work"}
NOTE_LIMIT = 500
REJECTED = "rejected"


@dataclass(frozen=True)
class Assessment:
    """What submitted work is worth. `found` is added to the assignment's result."""

    state: Literal["accepted", "wrong", "unusable"] = "accepted"
    reason: str = ""
    found: Json = field(default_factory=dict)


class Kind:
    """How one kind of assignment is shown, submitted, assessed and reviewed.

    `title` and `advice` are shown to the worker, in the template `page`. `browser` says which streamed browser it
    needs, and `picks` whether it ends by picking an element. A `paired` one shares its browser with a partner's.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    advice: ClassVar[str]
    page: ClassVar[str] = "browse"
    browser: ClassVar[Literal["live", "offline"] | None] = None
    picks: ClassVar[Literal["never", "optional", "required"]] = "never"
    paired: ClassVar[bool] = False

    def query(self, workspace: Workspace, assignment: Assignment) -> str:
        """What the worker is asked to do or find."""
        return str(assignment.given.get("query", ""))

    def submit(self, board: Board, campaign: Campaign, assignment: Assignment, form: Mapping[str, str]) -> None:
        """Validates a posted form, and stores it. With a browser, only a problem is posted: results use the socket."""
        if form.get("problem") not in PROBLEMS:
            raise WobrecError("Choose what went wrong.")
        board.submit(assignment, {"problem": form["problem"], "note": form.get("note", "")[:NOTE_LIMIT]})

    async def assess(self, board: Board, campaign: Campaign, assignment: Assignment) -> Assessment:
        """Decides on the result, and opens the assignments that follow. It may be run again after a crash."""
        return Assessment()

    def review(self, board: Board, campaign: Campaign, assignment: Assignment, rejection: str) -> None:
        """Carry out the requester's decision. An empty `rejection` approves."""
        if task := assignment.result.get("task"):
            hold(board.workspace, task, f"{REJECTED}: {rejection}" if rejection else "")
        withdraw(board, assignment)


def is_rejected(task: Task) -> bool:
    """Whether the requester rejected it. The stored task has no other record of that than its `held` prefix."""
    return task.held.startswith(REJECTED)


def hold(workspace: Workspace, task_id: str, reason: str) -> None:
    """Keeps a task out of exports for this reason. An empty reason releases it."""
    if workspace.tasks.has(task_id):
        workspace.tasks.put(replace(workspace.tasks.get(task_id), held=reason))


def withdraw(board: Board, assignment: Assignment) -> None:
    """Withdraws the assignments that followed from this one and are not yet taken."""
    for each in board.all(["open"], under=f"{assignment.id}/", campaign=assignment.campaign):
        board.mark(each, "withdrawn", only_from=["open"])
