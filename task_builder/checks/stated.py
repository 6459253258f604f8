"""Making the check for an answer that the author states: with `--expect`, or in a row's "expect" column."""

from collections.abc import Mapping
from dataclasses import replace

from storage.errors import WobrecError
from storage.records.tasks import StoredCheck
from task_builder.checks.answer import AnswerCheck
from task_builder.checks.answering import AnsweringCheck
from task_builder.checks.base import Check
from task_builder.checks.infeasible import InfeasibleCheck
from task_builder.checks.literal import LiteralCheck
from task_builder.text.comparing import fault_in, is_pattern, value_fault
from task_builder.text.refusals import is_not_applicable


def stated_check(expect: str, source: AnswerCheck | None, also: tuple[StoredCheck, ...] = ()) -> Check:
    """The check for this answer. `source` has the elements that it is read or computed from, if any are named."""
    expect = expect.strip()
    if not expect:
        raise WobrecError("The expected answer is empty. Write it out, or leave out --expect.")
    if is_not_applicable(expect):
        return InfeasibleCheck(also=also)
    if is_pattern(expect):
        # Verification needs one answer that fits, and only the page can give it.
        shown = "\n".join(source.texts if source.every else source.texts[:1]) if source else ""
        if fault_in(shown, expect) or source is None:
            raise WobrecError(
                f'The pattern "{expect}" needs an example. Name an element whose whole text fits it with --answer.'
            )
    return LiteralCheck(expect, source and replace(source, also=()), also=also)


def page_part(check: Check) -> Check:
    """The part of a check that expansion derives from each row's visit."""
    if isinstance(check, LiteralCheck) and check.source:
        return replace(check.source, also=check.also)
    return check


def require_row_answer(parent: Check, slots: Mapping[str, str], expect: str) -> None:
    """Raises unless a row with this `expect`, which may be empty, can become a task. `slots` are the parent's."""
    if expect and parent.ending != "answer":
        raise WobrecError('This task takes no answer, but the row has one. Empty its "expect" column.')
    is_computed = isinstance(parent, LiteralCheck) or _is_a_choice(parent, slots)
    if is_computed and not expect:
        raise WobrecError(
            "This task's answer does not follow from a place on the page. "
            'Give the row\'s answer in a column named "expect".'
        )


def check_for_row(derived: Check, expect: str) -> Check:
    """A row's check. `derived` is the `page_part` of its parent's, as found again in the row's visit."""
    if not expect:
        return derived
    source = derived if isinstance(derived, AnswerCheck) else None
    return stated_check(expect, source, derived.also if isinstance(derived, AnsweringCheck) else ())


def _is_a_choice(check: Check, slots: Mapping[str, str]) -> bool:
    """In "Which is cheaper, {a} or {b}?" the answer is one of the slots, so its place differs by row."""
    if not isinstance(check, AnswerCheck) or len(slots) < 2:
        return False
    return any(not value_fault(value, text) for text in check.texts for value in slots.values())
