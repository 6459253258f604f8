"""What every kind of assignment has."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal

from crowd_ui.assignments import Assignment, Board, Json
from crowd_ui.campaigns import Campaign
from storage.errors import WobrecError
from storage.workspace import Workspace

PROBLEMS = {"no answer": "The site has no answer to this", "broken": "The site does not work"}
NOTE_LIMIT = 500


@dataclass(frozen=True)
class Verdict:
    """`found` is added to the assignment's result."""

    state: Literal["accepted", "wrong", "unusable"] = "accepted"
    reason: str = ""
    found: Json = field(default_factory=dict)


class Kind:
    """`browser` says which streamed browser it needs. With `picks`, it ends by picking an element."""

    name: ClassVar[str]
    title: ClassVar[str]
    advice: ClassVar[str]
    page: ClassVar[str] = "browse"
    browser: ClassVar[Literal["live", "offline"] | None] = None
    picks: ClassVar[Literal["never", "optional", "required"]] = "never"
    paired: ClassVar[bool] = False

    def query(self, workspace: Workspace, assignment: Assignment) -> str:
        return str(assignment.given.get("query", ""))

    def submit(self, board: Board, campaign: Campaign, assignment: Assignment, form: Mapping[str, str]) -> None:
        """Validate a posted form, and store it. In a browser, results come over the socket, and only problems so."""
        if form.get("problem") not in PROBLEMS:
            raise WobrecError("Choose what went wrong.")
        board.submit(assignment, {"problem": form["problem"], "note": form.get("note", "")[:NOTE_LIMIT]})

    async def judge(self, board: Board, campaign: Campaign, assignment: Assignment) -> Verdict:
        """Also opens what follows. It may be run again after a crash."""
        return Verdict()

    def review(self, board: Board, campaign: Campaign, assignment: Assignment, rejection: str) -> None:
        """Carry out the requester's decision. An empty `rejection` approves."""
        if task := assignment.result.get("task"):
            hold(board.workspace, task, rejection and f"rejected: {rejection}")
        withdraw(board, assignment)


def hold(workspace: Workspace, task_id: str, reason: str) -> None:
    if workspace.tasks.has(task_id):
        workspace.tasks.put(replace(workspace.tasks.get(task_id), held=reason))


def withdraw(board: Board, assignment: Assignment) -> None:
    """What followed from it and is not yet taken."""
    for each in board.all(["open"], under=f"{assignment.id}/", campaign=assignment.campaign):
        board.mark(each, "withdrawn", only_from=["open"])
