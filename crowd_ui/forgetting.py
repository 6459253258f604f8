"""Deleting a worker, with all that they wrote and all that quotes it."""

import logging
import secrets
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from crowd_ui.assignments import Assignment, Board
from crowd_ui.votes import tally_of
from crowd_ui.workers import set_state
from replay_server.requests.fields import parse
from storage.records.demonstration import TYPING_STEPS
from storage.records.http import Miss, Request
from storage.records.recording import Learned, Visit
from storage.upkeep import purge_blobs
from storage.workspace import Workspace
from task_builder.export.withdrawal import Withdrawn, relearned, withdrawn_with

log = logging.getLogger(__name__)

PURGE_PENDING = "purge pending"  # a setting: the bytes of deleted work are not all gone yet
LAST_DELETION = "last deletion"  # a setting that changes with each, which tells servers to drop their exports
SHORTEST_TEXT = 4  # a shorter one, such as "2", says nothing of who typed it


@dataclass(frozen=True)
class Forgotten:
    """How much was deleted: the worker's own `visits`, and `other_visits` and `tasks` that rested on their work.

    If it `is_pending`, some pictures and pages wait until no visit is being recorded.
    """

    visits: int
    other_visits: int
    tasks: int
    is_pending: bool


def forget(board: Board, worker_id: str) -> Forgotten:
    """Deletes a worker and their work, and by the rule of withdrawal all that rests on it.

    Other workers keep their pay for what goes. If it is cut short, it can be run again.
    """
    workspace = board.workspace
    label = f"worker:{worker_id}"
    set_state(board, worker_id, "blocked", "being deleted")
    own = board.all(worker=worker_id)
    for each in own:
        _keep_released(board, each)
    # A dialogue's visit is the navigator's, and only the partner's result may say who instructed.
    own += [each for each in board.mentioning(worker_id) if each.result.get("instructor") == worker_id]
    visits = [visit.id for site in workspace.sites() for visit in workspace.visits(site) if visit.by == label]
    withdrawn, texts = erase(board, own, visits)
    for task in workspace.tasks.all():
        if label in task.provenance:
            workspace.tasks.put(replace(task, provenance=task.provenance.replace(label, "a worker")))
    workspace.misses.forget(label)
    workspace.workers.remove(worker_id, author=label)
    workspace.put_setting(LAST_DELETION, secrets.token_hex(8))
    log.debug("Deleted a worker, with %d visits and %d tasks", len(withdrawn.visits), len(withdrawn.tasks))
    own_visits = withdrawn.visits.keys() & {*visits, *(each.result.get("visit") for each in own)}
    other_visits = len(withdrawn.visits) - len(own_visits)
    return Forgotten(len(own_visits), other_visits, len(withdrawn.tasks), is_pending=not purge_erased(workspace, texts))


def _keep_released(board: Board, check: Assignment) -> None:
    """A task that this check released stays released without it."""
    author = board.get(check.given.get("demonstration", ""))
    tasks = board.workspace.tasks
    if author is None or not tasks.has(check.given["task"]):
        return
    if any(each.id == check.id for each in tally_of(board, tasks.get(check.given["task"])).agreeing):
        board.mark(author, author.state, author.reason, only_from=[author.state], held="")


def purge_erased(workspace: Workspace, texts: Collection[str]) -> bool:
    """Removes the bytes of what was erased. Returns whether all are gone."""
    workspace.put_setting(PURGE_PENDING, "yes")  # in any case, since a browser that is closing may yet store a picture
    workspace.database.compact()
    return purge_blobs(workspace, texts).waiting == 0


def finish_purging(workspace: Workspace) -> None:
    """Deletes the blobs that an earlier deletion had to leave, if it can."""
    if workspace.setting(PURGE_PENDING) and purge_blobs(workspace).waiting == 0:
        workspace.put_setting(PURGE_PENDING, "")


def erase(board: Board, assignments: Sequence[Assignment], visits: Iterable[str] = ()) -> tuple[Withdrawn, set[str]]:
    """Deletes all that goes with these assignments and visits. Returns it, and the texts that only it had typed."""
    workspace = board.workspace
    withdrawn = withdrawn_with(workspace, assignments, visits)
    texts: set[str] = set()
    for site in withdrawn.sites:
        texts |= _erase_from_site(workspace, site, withdrawn)
    for report in withdrawn.reports:
        workspace.reports.remove(report)
    # Assignments go last, and followers before what they follow, since they lead to all the rest.
    names = (*withdrawn.tasks, *withdrawn.reports, *withdrawn.visits)
    about = [each for name in names for each in board.mentioning(name)]
    for each in (*about, *filter(None, map(board.get, reversed(withdrawn.assignments)))):
        board.erase(each)
    return withdrawn, texts


def _erase_from_site(workspace: Workspace, site: str, withdrawn: Withdrawn) -> set[str]:
    visits = workspace.visits(site)
    texts = _typed_only_in(workspace, site, visits, withdrawn)
    # Patching a worker's miss records what they typed.
    patches = {each.id for each in visits if each.kind == "patch" and _sends_any(workspace, site, each, texts)}
    tasks = workspace.tasks.all(site)
    gone = (withdrawn.visits.keys() | patches) - {task.visit for task in tasks if task.id not in withdrawn.tasks}
    kept = [visit for visit in visits if visit.id not in gone]
    if not kept:
        workspace.remove_site(site)
        return texts
    quoting = [key for key, _, miss in workspace.misses.all(site) if miss.home in gone or _quotes_any(miss, texts)]
    workspace.misses.remove(site, quoting)
    for task in tasks:
        if task.id in withdrawn.tasks:
            workspace.tasks.remove(task.id)
    # Another task's proof has the requests of the demonstration that was its wrong attempt.
    verifications = workspace.tasks.verifications(site).items() if gone else ()
    workspace.tasks.put_verifications({task: replace(each, proof="") for task, each in verifications if each.proof})
    if visits[0].id in gone and visits[0].url == workspace.start_url(site):
        workspace.set_start_url(site, kept[0].url)
    for visit in visits:
        if visit.id in gone:
            workspace.discard_visit(visit)
    with workspace.editing(site):
        has_recording = any(visit.counts for visit in kept)
        workspace.put_learned(site, relearned(workspace.recording(site)).learned if has_recording else Learned())
    return texts


def _typed_only_in(workspace: Workspace, site: str, visits: Sequence[Visit], withdrawn: Withdrawn) -> set[str]:
    """What was typed in the withdrawn visits, and is neither typed in another nor asked for by a task that stays."""
    texts = set(_typed(workspace, [visit for visit in visits if visit.id in withdrawn.visits]))
    if not texts:
        return texts
    others = [visit for visit in visits if visit.id not in withdrawn.visits and visit.kind != "patch"]
    queries = (task.query for task in workspace.tasks.all(site) if task.id not in withdrawn.tasks)
    common = "\n".join([*_typed(workspace, others), *queries]).casefold()
    return {text for text in texts if text.casefold() not in common}


def _typed(workspace: Workspace, visits: Iterable[Visit]) -> Iterator[str]:
    for visit in visits:
        for step in workspace.steps(visit.id):
            if step.kind in TYPING_STEPS and len(step.value.strip()) >= SHORTEST_TEXT:
                yield step.value.strip()


def _sends_any(workspace: Workspace, site: str, visit: Visit, texts: Collection[str]) -> bool:
    return bool(texts) and any(_has_any(each.request, texts) for each in workspace.recording(site, visit).exchanges)


def _has_any(request: Request, texts: Collection[str]) -> bool:
    return any(value.strip() in texts for value in parse(request).fields.values())


def _quotes_any(miss: Miss, texts: Collection[str]) -> bool:
    """A miss also quotes the recording that came nearest to it."""
    return _has_any(miss.request, texts) or any((each.recorded or "").strip() in texts for each in miss.differing)
