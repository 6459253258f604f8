"""Solving a task offline: filling its form, or checking another worker's answer."""

from crowd_ui.assignments import Assignment, Board
from crowd_ui.campaigns import Campaign
from crowd_ui.kinds.base import Assessment, Kind, reported
from crowd_ui.votes import assessment_of_dissent, expected_answers, is_check, recount, tally_of, vote_of
from storage.records.tasks import Task
from storage.workspace import Workspace
from task_builder.checks.base import check_of
from task_builder.text.words import shows

MOST_TURNS = 5  # a task that so many workers could not decide needs the requester
UNDECIDED = "The recording cannot tell whether it is right."


def solved_by(task: Task) -> str:
    """The kind of assignment in which a worker solves the task, or "" if none does."""
    check = check_of(task)
    if check.page_protocol or check.ending == "report":
        return ""
    if check.ending == "action":
        return Fill.name
    # A worker answers by picking, so an answer that no element shows is beyond them.
    for step in check.final_steps():
        if step.element or any(shows(element.text, step.value) for element in check.watched_elements):
            return CheckAnswer.name
    return ""


class Solve(Kind):
    """The worker attempts a task in its replay. An attempt that decides nothing is paid, and offered again.

    The verdict judges the worker, unless the attempt is a check. Then the workers' votes judge the task and each other.
    """

    browser = "offline"

    def query(self, workspace: Workspace, assignment: Assignment) -> str:
        return workspace.tasks.get(assignment.given["task"]).query

    async def assess(self, board: Board, campaign: Campaign, assignment: Assignment) -> Assessment:
        tasks = board.workspace.tasks
        result = assignment.result
        if not tasks.has(assignment.given["task"]):
            return Assessment() if result.get("success") else Assessment("unusable", "Its task was removed.")
        if is_check(assignment):
            return self._assess_check(board, assignment)
        vote = vote_of(assignment, expected_answers(tasks.get(assignment.given["task"])))
        if vote:
            return Assessment()
        if vote is None or result.get("missed"):
            board.offer_again(assignment, MOST_TURNS)
            return Assessment("unusable", reported(assignment) or UNDECIDED)
        return Assessment("wrong", f"It scored {result['reward']:.0%}.")

    def _assess_check(self, board: Board, assignment: Assignment) -> Assessment:
        tally = recount(board, assignment.given["task"], assignment)
        if tally.is_open:
            board.offer_again(assignment, MOST_TURNS)
        if any(each.id == assignment.id for each in tally.agreeing):
            return Assessment()
        if any(each.id == assignment.id for each in tally.disagreeing):
            return Assessment(*assessment_of_dissent(tally, assignment))
        return Assessment("unusable", reported(assignment) or UNDECIDED)

    def review(self, board: Board, assignment: Assignment) -> None:
        workspace = board.workspace
        task_id = assignment.given["task"]
        if is_check(assignment) and workspace.tasks.has(task_id):
            recount(board, task_id)
        # Rejecting once left the visit unfinished. Only finished ones are demonstrations.
        visit = workspace.visit(assignment.result.get("visit", ""))
        if visit and assignment.result.get("success") and not assignment.given.get("gold"):
            workspace.finish_visit(visit)

    def needs_redoing(self, board: Board, rejected: Assignment) -> bool:
        tasks = board.workspace.tasks
        task_id = rejected.given["task"]
        return tasks.has(task_id) and (not is_check(rejected) or tally_of(board, tasks.get(task_id)).is_open)


class Fill(Solve):
    """The worker sends a task's form, which adds a demonstration."""

    name = "fill"
    title = "Fill in a form"
    advice = "Fill in the site's form as asked, and send it. This is a recorded copy, so nothing is really ordered."


class CheckAnswer(Solve):
    """The worker answers another's question, without seeing their answer."""

    name = "check"
    title = "Check an answer"
    picks = "required"
    advice = "Use this recorded copy of the site until it shows the answer. Then press “Pick the answer”, and click it."
