"""The two halves of a dialogue."""

from crowd_ui.assignments import Assignment, Board
from crowd_ui.campaigns import Campaign
from crowd_ui.kinds.base import Kind, Verdict
from crowd_ui.kinds.demonstrate import draft_of, verified_task
from crowd_ui.workers import credit
from storage.errors import WobrecError
from task_builder.text.templates import literal


class Instruct(Kind):
    name, title, browser = "instruct", "Instruct a partner", "live"
    paired = True
    advice = "In the chat, tell your partner what you want from this site, a step at a time. You watch; they click."


class Navigate(Kind):
    name, title, browser, picks = "navigate", "Browse for a partner", "live", "optional"
    paired = True
    advice = "Do what your partner asks, and reply in the chat. If they asked a question, pick its answer. Then finish."

    async def judge(self, board: Board, campaign: Campaign, assignment: Assignment) -> Verdict:
        """The dialogue is kept in any case. One that reached its end also becomes a task."""
        workspace, result = board.workspace, assignment.result
        visit = workspace.visit(result.get("visit", ""))
        opening = next((line.text for line in visit.utterances if line.speaker == "instructor"), "") if visit else ""
        if result.get("partner_left") or not opening:
            return Verdict(reason="It ended early, so it is no task.")
        makers = f"instructed by {credit(workspace, result['instructor'])}"
        makers += f"; navigated by {credit(workspace, assignment.worker)}"
        try:
            draft = draft_of(assignment, literal(opening), {})
            task, failure = await verified_task(
                workspace, assignment.given["site"], draft, campaign=campaign.name, provenance=makers
            )
        except WobrecError as error:
            return Verdict(reason=f"It is no task: {error}")
        return Verdict(reason=failure and f"Its task fails: {failure}", found={"task": task.id})
