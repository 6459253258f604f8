"""Workers: enrolling, their standing and their figures."""

import logging
import secrets
from collections import defaultdict
from dataclasses import dataclass

from crowd_ui.assignments import HANDED_IN, MISTAKEN, PAID, Assignment, Board
from crowd_ui.campaigns import Campaign
from storage.records.crowd import Worker
from storage.workspace import Workspace

log = logging.getLogger(__name__)

REQUESTER = "requester"
GOLD_MISTAKES = 2  # how many wrong gold tasks block a worker


def enrol(
    workspace: Workspace, campaign: Campaign, recruiter: str, participant: str = "", submission: str = ""
) -> Worker:
    """A participant who comes again is the same worker. The pseudonym is random, so it says nothing of them."""
    newcomer = Worker(
        id=f"w{secrets.token_hex(6)}",
        campaign=campaign.name,
        recruiter=recruiter,
        participant=participant,
        submission=submission,
        code=secrets.token_hex(4).upper(),
    )
    return workspace.workers.enrol(newcomer)


def find_worker(workspace: Workspace, worker_id: str) -> Worker | None:
    return workspace.workers.get(worker_id) if worker_id.isalnum() else None


def pseudonyms(workspace: Workspace, name: str) -> list[str]:
    """The workers whom `name` means. It is a pseudonym, or a participant, who has one in each campaign."""
    return [worker.id for worker in workspace.workers.all(participant=name)] or [name]


def credit(workspace: Workspace, worker_id: str) -> str:
    """How a worker appears in the data."""
    worker = find_worker(workspace, worker_id)
    if worker and worker.recruiter == "model":
        return worker.participant
    return REQUESTER if worker_id == REQUESTER else f"worker:{worker_id}"


def set_state(board: Board, worker_id: str, state: str, note: str = "") -> None:
    """Sets one of: new, retrying (the qualification), qualified, finished and blocked. The last two end any lease."""
    board.workspace.workers.set_state(worker_id, state, note)
    log.debug("Worker %s is now %s (%s)", worker_id, state, note)
    if state in ("blocked", "finished"):
        for held in board.all(["leased"], worker=worker_id):
            board.release(held)


def unblock(board: Board, worker_id: str) -> None:
    """Lets a blocked worker go on. One who has not passed the quiz gets it again."""
    worker = find_worker(board.workspace, worker_id)
    if worker is None or worker.state == "blocked":
        set_state(board, worker_id, "qualified" if worker and worker.passed_quiz else "new")  # raises if unknown


@dataclass(frozen=True)
class Figures:
    """How much a worker has handed in, how well, and what that earned.

    Of their work, `reported` counts the reports of a problem, and `waiting` what has not been assessed yet.
    """

    worker: Worker
    submitted: int
    accuracy: float | None
    minutes: float
    cents: int
    reported: int
    waiting: int

    def row(self) -> dict[str, object]:
        """The worker's line in the requester's table."""
        worker = self.worker
        hourly = self.cents / 100 / self.minutes * 60 if self.minutes else None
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
            "reported": self.reported,
        }


def figures(board: Board, campaign: Campaign) -> list[Figures]:
    work: dict[str, list[Assignment]] = defaultdict(list)
    for each in board.all(HANDED_IN, campaign=campaign.name):
        work[each.worker].append(each)
    return [
        _figures_of(worker, work[worker.id], campaign) for worker in board.workspace.workers.all(campaign=campaign.name)
    ]


def figures_of(board: Board, campaign: Campaign, worker: Worker) -> Figures:
    return _figures_of(worker, board.all(HANDED_IN, worker=worker.id), campaign)


def _figures_of(worker: Worker, work: list[Assignment], campaign: Campaign) -> Figures:
    right = [each for each in work if each.state in ("accepted", "approved")]
    decided = right + [each for each in work if each.state in MISTAKEN]
    paid = [each for each in work if each.state in PAID]
    return Figures(
        worker,
        submitted=len(work),
        accuracy=len(right) / len(decided) if decided else None,
        minutes=sum(each.submitted - each.leased for each in work) / 60,
        cents=0 if worker.recruiter == "model" else campaign.cents * len(paid),
        reported=sum("problem" in each.result for each in work),
        waiting=sum(each.state == "submitted" for each in work),
    )
