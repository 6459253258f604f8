"""Conditions that are made of others: all of them, any of them, and the opposite of one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

from storage.errors import WobrecError
from storage.records.demonstration import Element
from storage.records.tasks import StoredCheck
from task_builder.checks.base import Check, Score, Solution, WrongAttempt, as_checks, indented
from task_builder.checks.view import EpisodeView


def all_of(scores: Sequence[Score]) -> Score:
    """One certain failure settles it. There is no partial credit, since a part of an outcome may be a wrong one."""
    failed = sorted((each for each in scores if not each.success), key=lambda each: each.undecided)
    if not failed:
        return Score(1.0, True, all(each.done for each in scores), explanation=_joined(scores))
    # A condition that holds for now, as "nothing else" does from the start, ends nothing by itself.
    done = all(each.done for each in scores)
    return Score(done=done, explanation=failed[0].explanation, undecided=failed[0].undecided)


def _joined(scores: Sequence[Score]) -> str:
    return " ".join(each.explanation for each in scores if each.explanation)


@dataclass(frozen=True)
class _Joined(Check):
    of: tuple[StoredCheck, ...]

    heading: ClassVar[str]

    def validate(self) -> None:
        if not self.of:
            raise WobrecError(f'"{self.kind}" needs at least one condition under "of".')
        if any(part.page_protocol or part.is_model_judged for part in self.parts):
            raise WobrecError(f'A page or report check stands alone. Take it out of "{self.kind}".')

    @property
    def parts(self) -> tuple[Check, ...]:
        return as_checks(self.of)

    def scores(self, view: EpisodeView) -> list[Score]:
        """Each part sees, of the elements that were looked for, only its own."""
        scores = []
        start = 0
        for part in self.parts:
            end = start + len(part.watched_elements)
            answers = [replace(each, sighted=each.sighted and each.sighted[start:end]) for each in view.answers]
            scores.append(part.judge(self._view_for(part, replace(view, answers=answers))))
            start = end
        return scores

    def _view_for(self, part: Check, view: EpisodeView) -> EpisodeView:
        return view

    def describe(self) -> list[str]:
        return [self.heading, *indented([line for part in self.parts for line in part.describe()])]

    def goal(self) -> object:
        return [part.goal() for part in self.parts]

    def wrong_attempts(self, solution: Solution) -> Iterator[WrongAttempt]:
        for part in self.parts:
            yield from part.wrong_attempts(solution)

    @property
    def watched_elements(self) -> tuple[Element, ...]:
        return tuple(element for part in self.parts for element in part.watched_elements)


@dataclass(frozen=True)
class AllCheck(_Joined):
    """Every one `of` the conditions holds."""

    kind: Literal["all"] = "all"

    heading: ClassVar[str] = "All of these must hold:"

    def judge(self, view: EpisodeView) -> Score:
        return all_of(self.scores(view))

    def _view_for(self, part: Check, view: EpisodeView) -> EpisodeView:
        """A write that one part asks for is not "something else" to another."""
        others = [each for each in self.parts if each is not part]
        sent = (each for each in view.sent if part.cares_about(each) or not any(o.cares_about(each) for o in others))
        return replace(view, sent=list(sent))


@dataclass(frozen=True)
class AnyCheck(_Joined):
    """At least one `of` the conditions holds."""

    kind: Literal["any"] = "any"

    heading: ClassVar[str] = "One of these must hold:"

    def judge(self, view: EpisodeView) -> Score:
        scores = self.scores(view)
        if passed := next((each for each in scores if each.success), None):
            return passed
        done = all(each.done for each in scores)
        return Score(done=done, explanation=_joined(scores), undecided=any(each.undecided for each in scores))


@dataclass(frozen=True)
class NotCheck(_Joined):
    """None `of` the conditions holds."""

    kind: Literal["not"] = "not"

    heading: ClassVar[str] = "None of these may hold:"

    def judge(self, view: EpisodeView) -> Score:
        scores = self.scores(view)
        for part, score in zip(self.parts, scores, strict=True):
            if score.success:
                return Score(
                    done=True, explanation=f"Failed: this must not hold, and does. {' '.join(part.describe())}"
                )
        return Score(1.0, True, True)

    def wrong_attempts(self, solution: Solution) -> Iterator[WrongAttempt]:
        return iter(())
