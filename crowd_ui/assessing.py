"""Judging what has been submitted, apart from the request that submitted it, so that a crash loses nothing."""

import logging
import time

from crowd_ui.assignments import JUDGED, Assignment, Board
from crowd_ui.campaigns import campaign_named
from crowd_ui.kinds import KINDS
from crowd_ui.kinds.base import Verdict
from crowd_ui.workers import GOLD_MISTAKES, find_worker, set_state
from storage.errors import WobrecError, first_line
from storage.workspace import Workspace

ABANDONED_SECONDS = 6 * 3600
log = logging.getLogger("wobrec.crowd")


async def judge_submitted(board: Board) -> int:
    """Returns how many it judged. Of several server processes, one does this at a time."""
    if not board.all(["submitted"]):
        return 0
    with board.workspace.database.exclusively("judging") as alone:
        # Those that need no browser go first, since workers may be waiting for what they open.
        waiting = sorted(board.all(["submitted"]) if alone else (), key=lambda each: KINDS[each.kind].browser == "live")
        for assignment in waiting:
            await _judge(board, assignment)
        return len(waiting)


async def _judge(board: Board, assignment: Assignment) -> None:
    campaign = campaign_named(board.workspace, assignment.campaign)
    try:
        verdict = await KINDS[assignment.kind].judge(board, campaign, assignment)
    except Exception as error:  # one bad result must not hold up all the others
        log.exception("Could not judge %s", assignment.id)
        verdict = Verdict("unusable", f"It could not be judged: {first_line(error)}")
    board.mark(assignment, verdict.state, verdict.reason, ["submitted"], **verdict.found)
    worker = find_worker(board.workspace, assignment.worker)
    if worker and worker.mistakes >= GOLD_MISTAKES and worker.state == "qualified":
        set_state(board, worker.id, "blocked", f"got {worker.mistakes} gold tasks wrong")


def review(board: Board, assignment_id: str, rejection: str = "") -> None:
    """The requester's last word. An empty `rejection` approves."""
    assignment = board.get(assignment_id)
    if assignment is None or assignment.state not in (*JUDGED, "approved", "rejected"):
        raise WobrecError(f"{assignment_id} is not ready for review. See: wobrec crowd review CAMPAIGN")
    if assignment.state != "late":
        KINDS[assignment.kind].review(
            board, campaign_named(board.workspace, assignment.campaign), assignment, rejection
        )
    board.mark(assignment, "rejected" if rejection else "approved", rejection)


def sweep(board: Board) -> None:
    """Deal with the visits of a server that was killed. What was said in a dialogue is kept."""
    workspace: Workspace = board.workspace
    named = {each.result.get("visit") for each in board.all()}
    for visit in (visit for site in workspace.sites() for visit in workspace.visits(site)):
        if (
            visit.by
            and not visit.finished
            and visit.id not in named
            and time.time() - visit.conditions.clock > ABANDONED_SECONDS
            and visit.kind != "attempt"
        ):
            if visit.utterances:
                workspace.finish_visit(visit)
            else:
                workspace.discard_visit(visit)
