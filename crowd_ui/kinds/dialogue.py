"""The two halves of a dialogue."""

from crowd_ui.assignments import Assignment, Board
from crowd_ui.campaigns import Campaign
from crowd_ui.kinds.base import Assessment, Kind
from crowd_ui.kinds.demonstrate import draft_of, verified_task
from crowd_ui.workers import credit
from storage.errors import WobrecError
from task_builder.text.templates import literal


class Instruct(Kind):
    """The worker says in the chat what they want, and watches the browser."""

    name = "instruct"
    title = "Instruct a partner"
    browser = "live"
    paired = True
    advice = "In the chat, tell your partner what you want from this site, a step at a time. You watch; they click."


class Navigate(Kind):
    """The worker drives the browser as their partner asks."""

    name = "navigate"
    title = "Browse for a partner"
    browser = "live"
    picks = "optional"
    paired = True
    advice = "Do what your partner asks, and reply in the chat. If they asked a question, pick its answer. Then finish."

    async def assess(self, board: Board, campaign: Campaign, assignment: Assignment) -> Assessment:
        """The dialogue is kept in any case. One that reached its end also becomes a task."""
        workspace = board.workspace
        result = assignment.result
        visit = workspace.visit(result.get("visit", ""))
        lines = visit.utterances if visit else ()
        opening = next((line.text for line in lines if line.speaker == "instructor"), "")
        if result.get("partner_left") or not opening:
            return Assessment(reason="It ended early, so it is no task.")
        makers = f"instructed by {credit(workspace, result['instructor'])}"
        makers += f"; navigated by {credit(workspace, assignment.worker)}"
        try:
            draft = draft_of(assignment, literal(opening), {})
            task, failure = await verified_task(
                workspace, assignment.given["site"], draft, campaign=campaign.name, provenance=makers
            )
        except WobrecError as error:
            return Assessment(reason=f"It is no task: {error}")
        return Assessment(reason=f"Its task fails: {failure}" if failure else "", found={"task": task.id})
