"""What the checks of a question share: a right answer counts only if the conditions beside it hold too."""

from typing import ClassVar

from storage.records.tasks import StoredCheck
from task_builder.checks.base import Check, Ending, Score, as_checks
from task_builder.checks.joined import all_of
from task_builder.checks.view import EpisodeView


class AnsweringCheck(Check):
    """Each kind stores `also`, where a draft puts "nothing else": a question asks for no change to the site."""

    also: tuple[StoredCheck, ...]

    ending: ClassVar[Ending] = "answer"

    def judge(self, view: EpisodeView) -> Score:
        score = self.judge_answer(view)
        if not score.success:
            return score
        others = all_of([part.judge(view) for part in self.parts])
        return score if others.success else others

    def judge_answer(self, view: EpisodeView) -> Score:
        raise NotImplementedError

    def describe(self) -> list[str]:
        return [*self.describe_answer(), *(line for part in self.parts for line in part.describe())]

    def describe_answer(self) -> list[str]:
        raise NotImplementedError

    @property
    def parts(self) -> tuple[Check, ...]:
        return as_checks(self.also)
