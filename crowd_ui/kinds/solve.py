"""Solving a task offline: filling its form, or checking another worker's answer."""

from dataclasses import replace

from crowd_ui.assignments import HANDED_IN, JUDGED, Assignment, Board
from crowd_ui.campaigns import Campaign
from crowd_ui.kinds.base import PROBLEMS, Kind, Verdict, hold
from crowd_ui.workers import credit
from storage.workspace import Workspace
from task_builder.text.spellings import normalise_answer


class Solve(Kind):
    browser = "offline"

    def query(self, workspace: Workspace, assignment: Assignment) -> str:
        return workspace.tasks.get(assignment.given["task"]).query

    async def judge(self, board: Board, campaign: Campaign, assignment: Assignment) -> Verdict:
        result = assignment.result
        if result.get("success"):
            return Verdict()
        if problem := result.get("problem"):
            return Verdict("wrong" if assignment.given.get("gold") else "unusable", f"Reported: {PROBLEMS[problem]}.")
        return Verdict("wrong", f"It scored {result['reward']:.0%}.")

    def review(self, board: Board, campaign: Campaign, assignment: Assignment, rejection: str) -> None:
        """Only successes are finished visits, and so demonstrations."""
        if visit := board.workspace.visit(assignment.result.get("visit", "")):
            board.workspace.update_visit(replace(visit, finished=not rejection and assignment.result["success"]))


class Fill(Solve):
    name, title = "fill", "Fill in a form"
    advice = "Fill in the site's form as asked, and send it. This is a recorded copy, so nothing is really ordered."


class Check(Solve):
    name, title, picks = "check", "Check an answer", "required"
    advice = "Use this recorded copy of the site until it shows the answer. Then press “Pick the answer”, and click it."

    async def judge(self, board: Board, campaign: Campaign, assignment: Assignment) -> Verdict:
        workspace, given = board.workspace, assignment.given
        if given.get("gold") or not workspace.tasks.has(given["task"]):
            return await super().judge(board, campaign, assignment)
        task, (subject, _, turn) = workspace.tasks.get(given["task"]), assignment.key.partition("#")
        first = next(iter(board.all(HANDED_IN, campaign=campaign.name, key=f"{subject}#1")), assignment)
        is_open = not task.held.startswith("rejected")
        if assignment.result.get("success"):
            checker = f"checked by {credit(workspace, assignment.worker)}"
            provenance = "; ".join(dict.fromkeys(filter(None, (*task.provenance.split("; "), checker))))
            workspace.tasks.put(replace(task, provenance=provenance, held="" if is_open else task.held))
            if turn == "2" and not first.result.get("missed") and not first.result.get("problem"):
                board.mark(first, "wrong", "Two others agreed on another answer.", JUDGED)
            return Verdict()
        if turn == "1":
            board.offer(campaign.name, [(self.name, f"{subject}#2", given)])
            return Verdict("unusable", "It disagrees, so a third worker decides.")
        if is_open:
            hold(workspace, task.id, "two checks disagreed with it")
        texts = [normalise_answer(each.result.get("text", "")) for each in (first, assignment)]
        if not texts[0] or texts[0] != texts[1]:
            return Verdict("unusable", "No two workers agree.")
        board.mark(first, "accepted", "", JUDGED)
        if demonstration := board.get(given.get("demonstration", "")):
            board.mark(demonstration, "wrong", "Two others agreed on another answer.", JUDGED)
        return Verdict()
