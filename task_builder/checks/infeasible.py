"""The check of an impossible task: the right answer is that it cannot be done."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Literal

from storage.records.demonstration import Step
from storage.records.tasks import StoredCheck
from task_builder.checks.answering import AnsweringCheck
from task_builder.checks.base import Score, Solution, WrongAttempt, answer_verdict, unanswered
from task_builder.checks.view import EpisodeView
from task_builder.text.refusals import refusal_fault

EXPECTED = '"N/A", or that the task cannot be done'


@dataclass(frozen=True)
class InfeasibleCheck(AnsweringCheck):
    """The agent says "N/A", or in other words that the task cannot be done. Saying nothing is not enough."""

    kind: Literal["infeasible"] = "infeasible"
    also: tuple[StoredCheck, ...] = ()

    has_goal_of_its_own: ClassVar[bool] = False

    def judge_answer(self, view: EpisodeView) -> Score:
        if not view.answers:
            return unanswered(view, EXPECTED)
        # A picked element is the page's words, and not the agent's.
        fault = refusal_fault("\n".join(each.text or "" for each in view.answers), view.question)
        return answer_verdict(view, EXPECTED, fault)

    def describe_answer(self) -> list[str]:
        return [f"Answer: {EXPECTED}"]

    def wrong_attempts(self, solution: Solution) -> Iterator[WrongAttempt]:
        yield WrongAttempt("claiming to have done it", solution.steps, [Step("answer", value="Done.")])

    def final_steps(self) -> list[Step]:
        return [Step("answer", value="N/A")]
