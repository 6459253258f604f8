"""Assessing submitted work, and the requester's review of it.

Assessing runs apart from the request that submitted the work, so that a crash loses nothing.
"""

import logging
import time
from collections.abc import Collection
from dataclasses import replace

from crowd_ui.assignments import SUBMITTABLE, Assignment, Board
from crowd_ui.campaigns import campaign_named
from crowd_ui.forgetting import erase, purge_erased
from crowd_ui.kinds import KINDS
from crowd_ui.kinds.base import Assessment
from crowd_ui.obstacles import is_rejected
from crowd_ui.votes import recount, tally_of
from crowd_ui.workers import GOLD_MISTAKES, find_worker, set_state
from storage.errors import first_line
from storage.files.full_disk import DiskFull
from storage.records.recording import Visit
from task_builder.export.withdrawal import withdrawn_by_review, withdrawn_with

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
    if board.get(assignment.id) != assignment:  # it was deleted while it waited
        return
    campaign = campaign_named(board.workspace, assignment.campaign)
    try:
        assessment = await KINDS[assignment.kind].assess(board, campaign, assignment)
    except DiskFull:  # no fault of the work, which stays submitted until there is room
        raise
    except Exception as error:  # one bad result must not hold up all the others
        log.exception("Could not assess %s", assignment.id)
        assessment = Assessment("unusable", f"It could not be assessed: {first_line(error)}")
    workspace = board.workspace
    found = dict(assessment.found)
    task_id = found.get("task", "")
    if task_id and workspace.tasks.has(task_id) and not is_rejected(task := workspace.tasks.get(task_id)):
        found["held"] = task.held  # to come back to, if the task is held for a rejection that is then undone
    board.mark(assignment, assessment.state, assessment.reason, only_from=["submitted"], **found)
    current = board.get(assignment.id)
    if current is None or current.given.get("erased"):
        log.debug("%s was deleted while it was assessed, so what came of it goes too", assignment.id)
        _, texts = erase(board, [replace(assignment, result=assignment.result | found)])
        purge_erased(workspace, texts)
    elif task_id:
        _update_rejected_holds(board, [task_id])  # its question or its partner may have been rejected meanwhile
    _block_if_mistaken(board, assignment.worker)


def _block_if_mistaken(board: Board, worker_id: str) -> None:
    worker = find_worker(board.workspace, worker_id)
    if worker and worker.mistakes >= GOLD_MISTAKES and worker.state == "qualified":
        set_state(board, worker.id, "blocked", f"got {worker.mistakes} gold tasks wrong")


def review(board: Board, assignment_id: str, rejection: str = "") -> Assignment:
    """Carries out the requester's decision, which overrules the assessment. An empty `rejection` approves."""
    return _follow(board, board.decide(assignment_id, "rejected" if rejection else "approved", rejection))


def undo(board: Board, assignment_id: str) -> Assignment:
    """Takes the requester's decision back, so that the work awaits review again, as it was assessed."""
    return _follow(board, board.decide(assignment_id, "undone"))


def _follow(board: Board, decided: Assignment) -> Assignment:
    """Brings all that depends on an assignment in line with its state. It can be repeated."""
    if decided.given.get("erased"):
        return decided
    workspace = board.workspace
    kind = KINDS[decided.kind]
    was_late = "late" in (decided.state, *(each.earlier_state for each in board.decisions(id=decided.id)))
    dependent = withdrawn_with(workspace, [decided])
    _update_rejected_holds(board, dependent.tasks)
    if workspace.tasks.has(task_id := decided.result.get("task", "")):
        recount(board, task_id)
    if not was_late:  # another worker's took its place
        kind.review(board, decided)
        if decided.state == "rejected" and kind.needs_redoing(board, decided):
            board.offer_again(decided)
    offers = [*filter(None, map(board.get, dependent.assignments)), *board.mentioning(decided.id)]
    board.refresh_offers(offers)
    return board.get(decided.id) or decided


def _update_rejected_holds(board: Board, task_ids: Collection[str]) -> None:
    """Shows on these tasks whether they rest on rejected work, for lists and offers. Exports ask the rule itself."""
    if not task_ids:
        return
    tasks = board.workspace.tasks
    rejected = withdrawn_by_review(board.workspace).tasks
    for task in map(tasks.get, filter(tasks.has, task_ids)):
        if task.id in rejected:
            tasks.put(replace(task, held=rejected[task.id]))
        elif is_rejected(task):
            tasks.put(replace(task, held=tally_of(board, task).held))


def sweep(board: Board) -> None:
    """Discards the visits that a killed server left unfinished. One in which something was said is kept."""
    workspace = board.workspace
    handed_in = {each.result.get("visit") for each in board.all()}
    at_work = {f"worker:{each.worker}" for each in board.all(SUBMITTABLE) if each.expires > time.time()}
    for site in workspace.sites():
        for visit in workspace.visits(site):
            if visit.id in handed_in or not _is_abandoned(visit, at_work):
                continue
            log.debug("Visit %s was abandoned after %d lines of chat", visit.id, len(visit.utterances))
            if visit.utterances:
                workspace.finish_visit(visit)
            else:
                workspace.discard_visit(visit)


def _is_abandoned(visit: Visit, at_work: Collection[str]) -> bool:
    if not visit.by or visit.finished:
        return False
    if visit.kind == "attempt":  # one that failed is left unfinished on purpose, but has its task
        return not visit.task and visit.by.startswith("worker:") and visit.by not in at_work
    return time.time() - visit.conditions.clock > ABANDONED_SECONDS
