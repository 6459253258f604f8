"""QAWoB's second step: performing a query on the live site, and picking its answer."""

from dataclasses import replace

from crowd_ui.assignments import Assignment, Board, Json
from crowd_ui.campaigns import Campaign
from crowd_ui.kinds.base import PROBLEMS, Assessment, Kind
from crowd_ui.workers import credit
from replay_server.learning.learning import learn
from storage.errors import WobrecError
from storage.records import codec
from storage.records.tasks import Task
from storage.workspace import Workspace
from task_builder.authoring.answer_elements import Picked
from task_builder.authoring.drafts import Draft, draft_task
from task_builder.verification.verifier import Verifier


def draft_of(assignment: Assignment, template: str, values: dict[str, str]) -> Draft:
    """The draft of a task, from the visit and the picked answer in an assignment's result."""
    result = assignment.result
    picked = codec.build(Picked, result["picked"]) if result.get("picked") else None
    return Draft(template, values, visit=result["visit"], picked=picked)


async def verified_task(
    workspace: Workspace, site: str, draft: Draft, provenance: str, campaign: str = "", held: str = ""
) -> tuple[Task, str]:
    """Stores the task made from a visit. Returns it, and why it fails verification, or "" if it passes."""
    assert draft.visit
    await learn(workspace, site, [draft.visit])
    drafted = await draft_task(workspace, site, draft)
    task = replace(drafted.task, provenance=provenance, campaign=campaign, held=held)
    workspace.tasks.put(task)
    verifications = await Verifier(workspace, 1).verify([task])
    return task, verifications[task.id].failure or ""


class Demonstrate(Kind):
    """The worker finds the answer to a proposed query. The visit becomes a task, if that passes verification."""

    name = "demonstrate"
    title = "Find an answer"
    browser = "live"
    picks = "required"
    advice = "Use the site until it shows the answer. Then press “Pick the answer”, and click it."

    async def assess(self, board: Board, campaign: Campaign, assignment: Assignment) -> Assessment:
        if problem := assignment.result.get("problem"):
            return self._offer_again(board, assignment, f"Reported: {PROBLEMS[problem]}.", {})
        workspace = board.workspace
        given = assignment.given
        by = credit(workspace, assignment.worker)
        provenance = f"proposed by {credit(workspace, given['proposer'])}; demonstrated by {by}"
        is_checked = "check" in campaign.kinds
        held = "it awaits another worker's check" if is_checked and by.startswith("worker:") else ""
        try:
            draft = draft_of(assignment, given["template"], given["values"])
            task, failure = await verified_task(workspace, given["site"], draft, provenance, campaign.name, held)
        except WobrecError as error:
            return self._offer_again(board, assignment, str(error), {})
        if failure:
            return self._offer_again(board, assignment, failure, {"task": task.id})
        if is_checked:
            to_check = {"task": task.id, "not": [assignment.worker], "demonstration": assignment.id}
            board.offer(campaign.name, [("check", f"{assignment.id}/check#1", to_check)])
        return Assessment(found={"task": task.id})

    def _offer_again(self, board: Board, assignment: Assignment, failure: str, found: Json) -> Assessment:
        """Lets one other worker try, in case the fault was this one's."""
        board.offer(assignment.campaign, [(self.name, assignment.key.replace("#1", "#2"), assignment.given)])
        return Assessment("unusable", failure, found)


class Record(Kind):
    """The requester's own visit, which the authoring page makes a task of."""

    name = "record"
    title = "Record a visit"
    browser = "live"
    picks = "optional"
    advice = "Carry out the task. If it is a question, pick its answer before you finish."
