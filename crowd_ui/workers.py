"""Workers: enrolling, their standing, their figures, and forgetting them."""

import secrets
from collections import defaultdict
from dataclasses import dataclass, replace

from sqlmodel import col, delete, select

from crowd_ui.assignments import HANDED_IN, PAID, Assignment, Board
from crowd_ui.campaigns import Campaign
from storage.database.tables import AnnotationRow, AssignmentRow, WorkerRow
from storage.errors import unknown
from storage.workspace import Workspace

REQUESTER = "requester"
GOLD_MISTAKES = 2


def enrol(
    workspace: Workspace, campaign: Campaign, recruiter: str, participant: str = "", submission: str = ""
) -> WorkerRow:
    """A participant who comes again is the same worker. The pseudonym is random, so it says nothing of them."""
    with workspace.database.writing() as session:
        same = select(WorkerRow).filter_by(campaign=campaign.name, recruiter=recruiter, participant=participant)
        worker = session.exec(same).first() if participant else None
        if worker is None:
            worker = WorkerRow(
                id=f"w{secrets.token_hex(6)}", campaign=campaign.name, recruiter=recruiter, participant=participant
            )
            worker.code = secrets.token_hex(4).upper()
            session.add(worker)
        worker.submission = submission
        return worker


def find_worker(workspace: Workspace, worker_id: str) -> WorkerRow | None:
    with workspace.database.reading() as session:
        return session.get(WorkerRow, worker_id) if worker_id.isalnum() else None


def pseudonyms(workspace: Workspace, name: str) -> list[str]:
    """A participant has one in each campaign."""
    with workspace.database.reading() as session:
        return list(session.exec(select(WorkerRow.id).where(WorkerRow.participant == name))) or [name]


def credit(workspace: Workspace, worker_id: str) -> str:
    """How a worker appears in the data."""
    worker = find_worker(workspace, worker_id)
    if worker and worker.recruiter == "model":
        return worker.participant
    return REQUESTER if worker_id == REQUESTER else f"worker:{worker_id}"


def set_state(board: Board, worker_id: str, state: str, note: str = "") -> None:
    """The states are new, retrying (the qualification), qualified, finished and blocked."""
    with board.workspace.database.writing() as session:
        worker = session.get(WorkerRow, worker_id)
        if worker is None:
            raise unknown("worker", worker_id, session.exec(select(WorkerRow.id)), "wobrec crowd workers CAMPAIGN")
        worker.mistakes = 0 if worker.state == "blocked" else worker.mistakes
        worker.state, worker.note = state, note
    for held in board.all(["leased"], worker=worker_id) if state in ("blocked", "finished") else ():
        board.release(held)


@dataclass(frozen=True)
class Figures:
    worker: WorkerRow
    submitted: int
    accuracy: float | None
    minutes: float
    cents: int

    def row(self) -> dict[str, object]:
        worker, hourly = self.worker, self.cents / 100 / self.minutes * 60 if self.minutes else None
        return {
            "worker": worker.id,
            "state": worker.state,
            "submitted": self.submitted,
            "accuracy": self.accuracy and round(self.accuracy, 2),
            "minutes": round(self.minutes, 1),
            "earned": self.cents / 100,
            "hourly": hourly and round(hourly, 2),
            "code": worker.code,
            "note": worker.note or (worker.participant if worker.recruiter == "model" else ""),
        }


def figures(board: Board, campaign: Campaign) -> list[Figures]:
    work: dict[str, list[Assignment]] = defaultdict(list)
    for each in board.all(HANDED_IN, campaign=campaign.name):
        work[each.worker].append(each)
    with board.workspace.database.reading() as session:
        workers = session.exec(
            select(WorkerRow).where(WorkerRow.campaign == campaign.name).order_by(WorkerRow.id)
        ).all()
    found = []
    for worker in workers:
        own = work[worker.id]
        right, wrong = (
            sum(each.state in states for each in own) for states in (("accepted", "approved"), ("wrong", "rejected"))
        )
        minutes = sum(each.submitted - each.leased for each in own) / 60
        cents = campaign.cents * sum(each.state in PAID for each in own) * (worker.recruiter != "model")
        found.append(Figures(worker, len(own), right / (right + wrong) if right + wrong else None, minutes, cents))
    return found


def forget(board: Board, worker_id: str) -> int:
    """Delete a worker's visits, chats, marks and results, and the tasks made of them. Returns how many visits went.

    The payment ledger keeps the pseudonym, which then leads to nobody.
    """
    workspace, label = board.workspace, f"worker:{worker_id}"
    set_state(board, worker_id, "blocked", "being deleted")
    own = board.all(worker=worker_id)
    named = {each.result.get("visit") for each in own}  # an instructor's lines are in the navigator's visit
    removed, gone = 0, set[str]()
    for site in workspace.sites():
        visits = {visit.id: visit for visit in workspace.visits(site) if visit.by == label or visit.id in named}
        for task in workspace.tasks.all(site):
            if task.visit in visits:
                workspace.tasks.remove(task.id)
                gone.add(task.id)
            elif label in task.provenance:
                workspace.tasks.put(replace(task, provenance=task.provenance.replace(label, "a worker")))
        for visit in visits.values():
            workspace.discard_visit(visit)
        removed += len(visits)
    for each in board.all(["open", "leased"]):
        if each.given.get("task") in gone or each.given.get("proposer") == worker_id:
            board.mark(each, "withdrawn", only_from=["open", "leased"])
    with workspace.database.writing() as session:
        session.exec(delete(AnnotationRow).where(col(AnnotationRow.author) == label))
        session.exec(delete(AssignmentRow).where(col(AssignmentRow.worker) == worker_id))
        session.exec(delete(WorkerRow).where(col(WorkerRow.id) == worker_id))
    return removed
