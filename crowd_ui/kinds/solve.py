"""Solving a task offline: filling its form, or checking another worker's answer."""

from dataclasses import replace

from crowd_ui.assignments import ASSESSED, HANDED_IN, Assignment, Board
from crowd_ui.campaigns import Campaign
from crowd_ui.kinds.base import PROBLEMS, Assessment, Kind, hold, is_rejected
from crowd_ui.workers import credit
from storage.records.tasks import Task
from storage.workspace import Workspace
from task_builder.text.answers import normalise_answer

OUTVOTED = "Two others agreed on another answer."


class Solve(Kind):
    """The worker attempts a task in its replay, and the score decides."""

    browser = "offline"

    def query(self, workspace: Workspace, assignment: Assignment) -> str:
        return workspace.tasks.get(assignment.given["task"]).query

    async def assess(self, board: Board, campaign: Campaign, assignment: Assignment) -> Assessment:
        result = assignment.result
        if result.get("success"):
            return Assessment()
        if problem := result.get("problem"):
            return Assessment(
                "wrong" if assignment.given.get("gold") else "unusable", f"Reported: {PROBLEMS[problem]}."
            )
        return Assessment("wrong", f"It scored {result['reward']:.0%}.")

    def review(self, board: Board, campaign: Campaign, assignment: Assignment, rejection: str) -> None:
        """Only successes are finished visits, and so demonstrations."""
        if visit := board.workspace.visit(assignment.result.get("visit", "")):
            board.workspace.update_visit(replace(visit, finished=not rejection and assignment.result["success"]))


class Fill(Solve):
    """The worker sends a task's form, which adds a demonstration."""

    name = "fill"
    title = "Fill in a form"
    advice = "Fill in the site's form as asked, and send it. This is a recorded copy, so nothing is really ordered."


class CheckAnswer(Solve):
    """The worker answers another's question, without seeing their answer.

    If the first checker agrees with the author, the task is released. If not, a second checker decides: whoever
    is outvoted by the two others is marked wrong, and the task is released only if that is the first checker.
    """

    name = "check"
    title = "Check an answer"
    picks = "required"
    advice = "Use this recorded copy of the site until it shows the answer. Then press “Pick the answer”, and click it."

    async def assess(self, board: Board, campaign: Campaign, assignment: Assignment) -> Assessment:
        workspace = board.workspace
        given = assignment.given
        if given.get("gold") or not workspace.tasks.has(given["task"]):
            return await super().assess(board, campaign, assignment)
        task = workspace.tasks.get(given["task"])
        subject, _, turn = assignment.key.partition("#")
        first_checks = board.all(HANDED_IN, campaign=campaign.name, key=f"{subject}#1")
        first = first_checks[0] if first_checks else assignment
        if assignment.result.get("success"):
            _release(workspace, task, assignment.worker)
            first_has_excuse = first.result.get("missed") or first.result.get("problem")
            if turn == "2" and not first_has_excuse:
                board.mark(first, "wrong", OUTVOTED, only_from=ASSESSED)
            return Assessment()
        if turn == "1":
            board.offer(campaign.name, [(self.name, f"{subject}#2", given)])
            return Assessment("unusable", "It disagrees, so a third worker decides.")
        if not is_rejected(task):
            hold(workspace, task.id, "two checks disagreed with it")
        if not _same_answer(first, assignment):
            return Assessment("unusable", "No two workers agree.")
        board.mark(first, "accepted", only_from=ASSESSED)
        if demonstration := board.get(given.get("demonstration", "")):
            board.mark(demonstration, "wrong", OUTVOTED, only_from=ASSESSED)
        return Assessment()


def _release(workspace: Workspace, task: Task, checker: str) -> None:
    """Credits the checker, once, and ends the task's hold unless the requester rejected it."""
    makers = [*task.provenance.split("; "), f"checked by {credit(workspace, checker)}"]
    provenance = "; ".join(maker for maker in dict.fromkeys(makers) if maker)
    workspace.tasks.put(replace(task, provenance=provenance, held=task.held if is_rejected(task) else ""))


def _same_answer(one: Assignment, other: Assignment) -> bool:
    answer = normalise_answer(one.result.get("text", ""))
    return bool(answer) and answer == normalise_answer(other.result.get("text", ""))
