"""Assessing submitted work. It runs apart from the request that submitted it, so that a crash loses nothing."""

import logging
import time

from crowd_ui.assignments import ASSESSED, Assignment, Board
from crowd_ui.campaigns import campaign_named
from crowd_ui.kinds import KINDS
from crowd_ui.kinds.base import Assessment
from crowd_ui.workers import GOLD_MISTAKES, find_worker, set_state
from storage.errors import WobrecError, first_line
from storage.records.recording import Visit

LOCK = "judging"  # servers of every version must take the same lock
ABANDONED_SECONDS = 6 * 3600
log = logging.getLogger(__name__)


async def assess_submitted(board: Board) -> int:
    """Assesses all that waits, and returns how many. Of several server processes, one does this at a time."""
    if not board.all(["submitted"]):
        return 0
    with board.workspace.database.exclusively(LOCK) as alone:
        if not alone:
            return 0
        # Those that need no browser go first, since workers may be waiting for what they open.
        waiting = sorted(board.all(["submitted"]), key=lambda each: KINDS[each.kind].browser == "live")
        for assignment in waiting:
            await _assess(board, assignment)
        return len(waiting)


async def _assess(board: Board, assignment: Assignment) -> None:
    campaign = campaign_named(board.workspace, assignment.campaign)
    try:
        assessment = await KINDS[assignment.kind].assess(board, campaign, assignment)
    except Exception as error:  # one bad result must not hold up all the others
        log.exception("Could not assess %s", assignment.id)
        assessment = Assessment("unusable", f"It could not be assessed: {first_line(error)}")
    board.mark(assignment, assessment.state, assessment.reason, only_from=["submitted"], **assessment.found)
    worker = find_worker(board.workspace, assignment.worker)
    if worker and worker.mistakes >= GOLD_MISTAKES and worker.state == "qualified":
        set_state(board, worker.id, "blocked", f"got {worker.mistakes} gold tasks wrong")


def review(board: Board, assignment_id: str, rejection: str = "") -> None:
    """Carries out the requester's decision, which overrules the assessment. An empty `rejection` approves."""
    assignment = board.get(assignment_id)
    if assignment is None or assignment.state not in (*ASSESSED, "approved", "rejected"):
        raise WobrecError(f"{assignment_id} is not ready for review. See: wobrec crowd review CAMPAIGN")
    if assignment.state != "late":
        campaign = campaign_named(board.workspace, assignment.campaign)
        KINDS[assignment.kind].review(board, campaign, assignment, rejection)
    board.mark(assignment, "rejected" if rejection else "approved", rejection)


def sweep(board: Board) -> None:
    """Discards the visits that a killed server left unfinished. One in which something was said is kept."""
    workspace = board.workspace
    handed_in = {each.result.get("visit") for each in board.all()}
    for site in workspace.sites():
        for visit in workspace.visits(site):
            if visit.id in handed_in or not _is_abandoned(visit):
                continue
            log.debug("Visit %s was abandoned after %d lines of chat", visit.id, len(visit.utterances))
            if visit.utterances:
                workspace.finish_visit(visit)
            else:
                workspace.discard_visit(visit)


def _is_abandoned(visit: Visit) -> bool:
    # An attempt that failed is left unfinished on purpose.
    if not visit.by or visit.finished or visit.kind == "attempt":
        return False
    return time.time() - visit.conditions.clock > ABANDONED_SECONDS
