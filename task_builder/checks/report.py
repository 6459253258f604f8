"""The report check: a model marks the errors in a free-text answer. Unlike the other checks, it can be wrong."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING, ClassVar, Literal

from storage.records.demonstration import Step
from storage.records.reports import Report
from storage.records.tasks import Target
from task_builder.checks.base import Check, Demonstrated, Ending, JudgeFailed, Score, WrongAttempt
from task_builder.checks.submissions import is_led_to
from task_builder.checks.view import EpisodeView

if TYPE_CHECKING:
    from task_builder.models.client import Model

UNLOCATED_COST = 0.25  # of an error that the model named and could not point to


@dataclass(frozen=True)
class ReportCheck(Check):
    """A model judges a free-text answer against `data` (JSON), on the page at `url`. `reference` is one that passed."""

    data: str
    reference: str
    url: str
    targets: tuple[Target, ...] = ()
    kind: Literal["report"] = "report"

    ending: ClassVar[Ending] = "report"
    is_model_judged: ClassVar[bool] = True

    def start_judging(self) -> Callable[[EpisodeView], Score]:
        # Opening any bundle imports this file, and the model's client is slow to import.
        from task_builder.models.client import Model

        return partial(self._judge_with, Model())

    def _judge_with(self, model: "Model", view: EpisodeView) -> Score:
        from task_builder.models.client import ModelFailed, Unreadable
        from task_builder.models.error_marking import mark_errors, marked_words, tells_of

        if not view.answers:
            return Score()
        text = " ".join(answer.text or "" for answer in view.answers)
        report = Report("", "", view.query, self.data, text, "")
        if not tells_of(report) or not is_led_to(view, self.url, self.targets):
            return Score(done=True, judged_by=model.label)
        try:
            marks, on_topic = mark_errors(model, report)
        except (ModelFailed, Unreadable) as error:
            raise JudgeFailed(f"The judge failed. {error}") from None
        if not on_topic:
            return Score(done=True, judged_by=model.label)
        clean = 1 - fmean(marked_words(report.text, marks.spans)) - UNLOCATED_COST * len(marks.unlocated)
        success = not marks.spans and not marks.unlocated
        return Score(max(0.0, clean), success, True, judged_by=model.label)

    def describe(self) -> list[str]:
        return [f"Check: a few sentences, model-judged against the data on {self.url[:100]}"]

    def goal(self) -> object:
        return super().goal(), self.data

    def wrong_attempts(self, demonstrated: Demonstrated) -> Iterator[WrongAttempt]:
        yield WrongAttempt("repeating the query", demonstrated.steps, [Step("answer", value=demonstrated.query)])

    def final_steps(self) -> list[Step]:
        return [Step("answer", value=self.reference)]

    @property
    def wanted_requests(self) -> tuple[Target, ...]:
        return self.targets
