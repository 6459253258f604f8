"""QAWoB's second step: performing a query on the live site, and picking its answer if it has one."""

import re
from dataclasses import replace

from crowd_ui.assignments import Assignment, Board, Json
from crowd_ui.campaigns import Campaign
from crowd_ui.kinds.base import Assessment, Kind, Picks, reported
from crowd_ui.kinds.solve import CheckAnswer, Fill
from crowd_ui.votes import AWAITED
from crowd_ui.workers import credit
from replay_server.learning.learning import learn
from storage.errors import WobrecError
from storage.files.full_disk import DiskFull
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
    """The worker answers a proposed question, or does a proposed thing. The visit becomes a task, if that verifies."""

    name = "demonstrate"
    title = "Find an answer"
    browser = "live"
    picks = "required"
    advice = "Use the site until it shows the answer. Then press “Pick the answer”, and click it."

    def title_for(self, assignment: Assignment) -> str:
        return "Do something on a site" if is_to_do(assignment) else self.title

    def advice_for(self, assignment: Assignment) -> str:
        if is_to_do(assignment):
            return "Do this on the site, with exactly these values. When the site has taken it, press “Finish”."
        return self.advice

    def picks_for(self, assignment: Assignment) -> Picks:
        return "never" if is_to_do(assignment) else self.picks

    async def assess(self, board: Board, campaign: Campaign, assignment: Assignment) -> Assessment:
        if problem := reported(assignment):
            return _offer_again(board, assignment, problem, {})
        workspace = board.workspace
        given = assignment.given
        by = credit(workspace, assignment.worker)
        provenance = f"proposed by {credit(workspace, given['proposer'])}; demonstrated by {by}"
        checking_kind = Fill.name if is_to_do(assignment) else CheckAnswer.name
        is_checked = checking_kind in campaign.kinds
        held = AWAITED if is_checked and by.startswith("worker:") else ""
        try:
            draft = draft_of(assignment, given["template"], given["values"])
            task, failure = await verified_task(workspace, given["site"], draft, provenance, campaign.name, held)
        except DiskFull:
            raise
        except WobrecError as error:
            return _offer_again(board, assignment, _without_commands(str(error)), {})
        if failure and task.id in workspace.tasks.failing(task.site):  # after a crash, the export verifies it again
            return _offer_again(board, assignment, _without_commands(failure), {"task": task.id})
        if is_checked:
            to_check = {"task": task.id, "not": [assignment.worker], "demonstration": assignment.id}
            board.offer(campaign.name, [(checking_kind, f"{assignment.id}/check#1", to_check)])
        return Assessment(found={"task": task.id})


def is_to_do(assignment: Assignment) -> bool:
    """Whether its query is a thing to do, and not a question."""
    return assignment.given.get("goal") == "do"


def _offer_again(board: Board, assignment: Assignment, failure: str, found: Json) -> Assessment:
    """Lets one other worker try, in case the fault was this one's."""
    board.offer_again(assignment, most_turns=2)
    return Assessment("unusable", failure, found)


def _without_commands(error: str) -> str:
    """An error without the sentences that advise a flag or a command, which nobody can give for a worker's visit."""
    sentences = re.split(r"(?<=\.) (?=[A-Z])", error)
    return " ".join(each for each in sentences if not re.search(r"\s--[a-z]|\swobrec [a-z]", each)) or error


class Record(Kind):
    """The requester's own visit, which the authoring page makes a task of."""

    name = "record"
    title = "Record a visit"
    browser = "live"
    picks = "optional"
    advice = "Carry out the task. If it is a question, pick its answer before you finish."
