"""The literal check: the answer is one that the author wrote down, because it is computed or is a part of a text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

from storage.errors import WobrecError
from storage.records.demonstration import Element, Step
from storage.records.tasks import StoredCheck, Target
from task_builder.checks.answer import AnswerCheck
from task_builder.checks.answering import AnsweringCheck
from task_builder.checks.base import Score, Solution, WrongAttempt, answer_verdict, quoted, unanswered
from task_builder.checks.view import EpisodeView
from task_builder.text.comparing import fault_in, is_pattern
from task_builder.text.words import shows


@dataclass(frozen=True)
class LiteralCheck(AnsweringCheck):
    """The answer matches `expect`. With a `source`, the agent must also have seen the elements that it comes from."""

    expect: str
    source: AnswerCheck | None = None
    kind: Literal["literal"] = "literal"
    also: tuple[StoredCheck, ...] = ()

    has_goal_of_its_own: ClassVar[bool] = False

    def judge_answer(self, view: EpisodeView) -> Score:
        if not view.answers:
            return unanswered(view, quoted(self.expect))
        fault = fault_in("\n".join(each.words for each in view.answers), self.expect, view.question)
        # What a computed answer rests on is not known, so any miss may have kept it from the agent.
        may_be_unseen = True
        if self.source and (not fault or view.has_missed):
            may_be_unseen = not self.source.was_seen(view, self.expect)
            if may_be_unseen and not fault:
                fault = "the agent was never shown what the answer comes from"
        return answer_verdict(view, quoted(self.expect), fault, undecided=may_be_unseen and view.has_missed)

    def validate(self) -> None:
        if not self.expect.strip():
            raise WobrecError('A "literal" condition needs the answer under "expect".')
        fault_in("", self.expect)  # raises if it is a faulty pattern

    def describe_answer(self) -> list[str]:
        lines = [f"Answer: {self.expect[:200]!r}"]
        if self.source:
            texts = ", ".join(repr(text[:60]) for text in self.source.texts[:5])
            lines.append(f"The agent must have seen {texts}, as on {self.source.url[:100]}")
        return lines

    def goal(self) -> object:
        return self.expect

    def wrong_attempts(self, solution: Solution) -> Iterator[WrongAttempt]:
        if solution.query != self.expect:
            yield WrongAttempt("repeating the query", solution.steps, [Step("answer", value=solution.query)])

    def final_steps(self) -> list[Step]:
        if self.source and is_pattern(self.expect):
            return self.source.final_steps()
        return [Step("answer", value=self.expect)]

    def giveaways(self, query: str, first_screen: Sequence[str]) -> list[str]:
        return ["the answer is in the query"] if shows(query, self.expect) else []

    @property
    def wanted_requests(self) -> tuple[Target, ...]:
        return self.source.wanted_requests if self.source else ()

    def with_wanted_requests(self, targets: tuple[Target, ...]) -> Self:
        return replace(self, source=self.source.with_wanted_requests(targets)) if self.source else self

    @property
    def watched_elements(self) -> tuple[Element, ...]:
        return self.source.watched_elements if self.source else ()
