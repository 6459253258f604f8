"""What every kind of assignment has."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from crowd_ui.assignments import Assignment, Board, Json, Worth
from crowd_ui.campaigns import Campaign
from storage.errors import WobrecError
from storage.workspace import Workspace

PROBLEMS = {"no answer": "The site has no answer to this", "broken": "The site does not work"}
NOTE_LIMIT = 500
Picks = Literal["never", "optional", "required"]


@dataclass(frozen=True)
class Assessment:
    """What submitted work is worth. `found` is added to the assignment's result."""

    state: Worth = "accepted"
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
    picks: ClassVar[Picks] = "never"
    paired: ClassVar[bool] = False

    def title_for(self, assignment: Assignment) -> str:
        return self.title

    def advice_for(self, assignment: Assignment) -> str:
        return self.advice

    def picks_for(self, assignment: Assignment) -> Picks:
        return self.picks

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

    def review(self, board: Board, assignment: Assignment) -> None:
        """Follows a decision on the assignment, or its undoing. The caller withdraws visits and tasks itself."""

    def needs_redoing(self, board: Board, rejected: Assignment) -> bool:
        """Whether another worker should be offered the work that was rejected."""
        return not self.paired


def reported(assignment: Assignment) -> str:
    """The problem that its worker reported, as a reason, or "" if they reported none."""
    problem = assignment.result.get("problem")
    return f"Reported: {PROBLEMS[problem]}." if problem else ""
