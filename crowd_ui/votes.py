"""What workers' attempts at a task say about it, and whether it is held back from exports."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations

from crowd_ui.assignments import PAID, Assignment, Board, Worth
from crowd_ui.obstacles import is_rejected
from crowd_ui.workers import credit
from storage.records.tasks import Task
from task_builder.checks.base import check_of
from task_builder.text.answers import normalise_answer
from task_builder.text.comparing import value_fault

log = logging.getLogger(__name__)

AWAITED = "it awaits another worker's check"
DISPUTED = "two checks disagreed with it"
OUTVOTED = "Two others agreed on another answer."
CHECKED_BY = "checked by "
# What a vote may change. The requester's decisions stand, and late work is not used.
UNREVIEWED = ("accepted", "wrong", "unusable")


def vote_of(attempt: Assignment, answers: Sequence[str]) -> bool | None:
    """Whether an attempt bears a task out, or None if it says nothing. `answers` are the texts that the task expects.

    A report of a problem and an undecided attempt say nothing. The expected text counts from any element, and a pick
    that holds it, or is a part of it, may be the same answer.
    """
    result = attempt.result
    if result.get("success"):
        return True
    if "problem" in result or "success" not in result:
        return None
    if text := result.get("text", ""):
        if any(normalise_answer(text) == normalise_answer(answer) for answer in answers):
            return True
        if any(not value_fault(text, answer) or not value_fault(answer, text) for answer in answers):
            return None
    # A form that was filled without what its page asked for, such as suggestions, proves nothing.
    is_undecided = result.get("undecided") or (result.get("missed") and not text)
    return None if is_undecided else False


def expected_answers(task: Task) -> list[str]:
    """The text that a worker must pick, if one pick answers the task."""
    steps = check_of(task).final_steps()
    if len(steps) != 1 or steps[0].kind != "answer":
        return []
    text = steps[0].value or (steps[0].element.text if steps[0].element else "")
    return [text] if text.strip() else []


@dataclass(frozen=True)
class Tally:
    """The checks of a task that count. `author` is the assignment that made it, if a worker's did."""

    task: Task
    author: Assignment | None
    was_offered: bool
    agreeing: list[Assignment]
    disagreeing: list[Assignment]

    @property
    def is_disputed(self) -> bool:
        return not self.agreeing and len(self.disagreeing) >= 2

    @property
    def is_open(self) -> bool:
        """Whether another worker is needed."""
        return not self.agreeing and not self.is_disputed

    @property
    def held(self) -> str:
        """Why the task is kept out of exports, apart from any rejection."""
        if self.agreeing or (self.author and self.author.state == "approved"):
            return ""
        if self.is_disputed:
            return DISPUTED
        if self.author is None:
            return ""
        # Results have not always said how their task was held.
        return str(self.author.result.get("held", AWAITED if self.was_offered else ""))

    def outvoting(self) -> list[Assignment]:
        """Those who, with nobody for the task, agree with each other on another answer."""
        if not self.is_disputed:
            return []
        pairs = permutations(self.disagreeing, 2)
        return [one for one, other in pairs if _answer_of(one) and _answer_of(one) == _answer_of(other)]


def is_check(assignment: Assignment) -> bool:
    """Whether its worker decides on the task. A fill does that only for a task that another worker demonstrated."""
    given = assignment.given
    return "task" in given and not given.get("gold") and (assignment.kind == "check" or "demonstration" in given)


def tally_of(board: Board, task: Task, assessing: Assignment | None = None) -> Tally:
    """Counts the checks that have been assessed, and the one that the caller is `assessing`."""
    related = board.mentioning(task.id)
    author = next((each for each in related if each.result.get("task") == task.id), None)
    answers = expected_answers(task)
    if author and author.result.get("text"):
        answers.append(author.result["text"])
    checks = [
        each
        for each in related
        if is_check(each) and ((each.state in PAID and each.state != "late") or (assessing and each.id == assessing.id))
    ]
    votes = [(each, vote_of(each, answers)) for each in checks]
    return Tally(
        task,
        author,
        was_offered=any(map(is_check, related)),
        agreeing=[each for each, vote in votes if vote],
        disagreeing=[each for each, vote in votes if vote is False],
    )


def recount(board: Board, task_id: str, assessing: Assignment | None = None) -> Tally:
    """Brings a task's hold and credit, and its workers' assessments, in line with its checks. It can be repeated."""
    workspace = board.workspace
    tally = tally_of(board, workspace.tasks.get(task_id), assessing)
    task = tally.task
    log.debug("Task %s has %d checks for it and %d against", task.id, len(tally.agreeing), len(tally.disagreeing))
    makers = [maker for maker in task.provenance.split("; ") if maker and not maker.startswith(CHECKED_BY)]
    makers += [CHECKED_BY + credit(workspace, each.worker) for each in tally.agreeing]
    held = task.held if is_rejected(task) else tally.held
    workspace.tasks.put(replace(task, provenance="; ".join(makers), held=held))
    for each in tally.disagreeing:
        if not assessing or each.id != assessing.id:
            board.mark(each, *assessment_of_dissent(tally, each), only_from=UNREVIEWED)
    if tally.author and tally.outvoting():
        board.mark(tally.author, "wrong", OUTVOTED, only_from=["accepted"])
    elif tally.author and tally.author.kind == "demonstrate":
        board.mark(tally.author, "accepted", only_from=["wrong"])
    return tally


def assessment_of_dissent(tally: Tally, check: Assignment) -> tuple[Worth, str]:
    """The state and the reason of a check that disagrees with its task."""
    if tally.agreeing and check.result.get("missed"):
        return "unusable", "It disagrees, but met a gap in the recording."
    if tally.agreeing:
        return "wrong", OUTVOTED
    if any(each.id == check.id for each in tally.outvoting()):
        return "accepted", ""
    if tally.is_disputed:
        return "unusable", "No two workers agree."
    return "unusable", "It disagrees, so a third worker decides."


def _answer_of(check: Assignment) -> str:
    return normalise_answer(check.result.get("text", ""))
