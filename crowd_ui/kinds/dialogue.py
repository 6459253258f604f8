"""The two halves of a dialogue."""

from collections.abc import Sequence

from crowd_ui.assignments import Assignment, Board, Json
from crowd_ui.campaigns import Campaign
from crowd_ui.kinds.base import Assessment, Kind
from crowd_ui.kinds.demonstrate import draft_of, verified_task
from crowd_ui.workers import credit
from storage.errors import WobrecError
from storage.files.full_disk import DiskFull
from storage.records import codec
from storage.records.demonstration import Step
from task_builder.authoring.answer_elements import Picked
from task_builder.dialogues.queries import names_work, query_of, requests_in, work_of
from task_builder.text.templates import literal

UNSUPPORTED = "no line of the instructor names anything that the navigator did"


def work_in(steps: Sequence[Step], result: Json) -> list[str]:
    """The texts that a navigator entered, acted on or picked."""
    if not result.get("picked"):
        return work_of(steps)
    found = codec.build(Picked, result["picked"]).found
    return work_of(steps, [found.text, found.column, found.label, found.element.context])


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
        if result.get("partner_left") or not visit:
            return Assessment(reason="It ended early, so it is no task.")
        steps = workspace.steps(visit.id)
        work = work_in(steps, result)
        if not (query := query_of(visit.utterances, steps, work)):
            return Assessment(reason="The instructor asked for nothing, so it is no task.")
        is_borne_out = any(names_work(line.text, work) for line in requests_in(visit.utterances, work))
        held = "" if is_borne_out else UNSUPPORTED
        makers = f"instructed by {credit(workspace, result['instructor'])}"
        makers += f"; navigated by {credit(workspace, assignment.worker)}"
        try:
            draft = draft_of(assignment, literal(query), {})
            task, failure = await verified_task(workspace, assignment.given["site"], draft, makers, campaign.name, held)
        except DiskFull:
            raise
        except WobrecError as error:
            return Assessment(reason=f"It is no task: {error}")
        if failure:
            return Assessment(reason=f"Its task fails: {failure}", found={"task": task.id})
        return Assessment(reason=f"Its task is held: {held}." if held else "", found={"task": task.id})
