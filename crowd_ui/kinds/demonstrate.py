"""QAWoB's second step: performing a query on the live site, and picking its answer."""

from dataclasses import replace

from crowd_ui.assignments import Assignment, Board
from crowd_ui.campaigns import Campaign
from crowd_ui.kinds.base import PROBLEMS, Kind, Verdict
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
    picked = assignment.result.get("picked") and codec.build(Picked, assignment.result["picked"])
    return Draft(template, values, visit=assignment.result["visit"], picked=picked or None)


async def verified_task(workspace: Workspace, site: str, draft: Draft, **marks: str) -> tuple[Task, str]:
    """The task made from a visit, and why it fails verification, if it does."""
    assert draft.visit
    await learn(workspace, site, [draft.visit])
    task = replace((await draft_task(workspace, site, draft)).task, **marks)  # type: ignore[arg-type]
    workspace.tasks.put(task)
    return task, (await Verifier(workspace, 1).verify([task]))[task.id].failure or ""


class Demonstrate(Kind):
    name, title, browser, picks = "demonstrate", "Find an answer", "live", "required"
    advice = "Use the site until it shows the answer. Then press “Pick the answer”, and click it."

    async def judge(self, board: Board, campaign: Campaign, assignment: Assignment) -> Verdict:
        workspace, given, found = board.workspace, assignment.given, {}
        if problem := assignment.result.get("problem"):
            failure = f"Reported: {PROBLEMS[problem]}."
        else:
            by, proposer = (credit(workspace, each) for each in (assignment.worker, given["proposer"]))
            checked = "check" in campaign.kinds
            marks = {"campaign": campaign.name, "provenance": f"proposed by {proposer}; demonstrated by {by}"}
            marks["held"] = "it awaits another worker's check" * (checked and by.startswith("worker:"))
            try:
                task, failure = await verified_task(
                    workspace, given["site"], draft_of(assignment, given["template"], given["values"]), **marks
                )
                found = {"task": task.id}
            except WobrecError as error:
                failure = str(error)
            if not failure:
                check = {"task": task.id, "not": [assignment.worker], "demonstration": assignment.id}
                board.offer(campaign.name, [("check", f"{assignment.id}/check#1", check)] * checked)
                return Verdict(found=found)
        # One other worker tries, in case the fault was this one's.
        board.offer(campaign.name, [(self.name, assignment.key.replace("#1", "#2"), given)])
        return Verdict("unusable", failure, found)


class Record(Kind):
    """The requester's own visit, which the authoring page makes a task of."""

    name, title, browser, picks = "record", "Record a visit", "live", "optional"
    advice = "Carry out the task. If it is a question, pick its answer before you finish."
