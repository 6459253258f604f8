"""The report check: a model marks the errors in a free-text answer. Unlike the other checks, it can be wrong."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING, ClassVar, Literal

from storage.records.demonstration import Step
from storage.records.reports import Report
from storage.records.tasks import Target
from task_builder.checks.base import Check, Ending, JudgeFailed, Score, Solution, WrongAttempt, explain, quoted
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

        def verdict(fault: str, reward: float = 0.0, undecided: bool = False) -> Score:
            explanation = explain(f"a faithful account of the data on {self.url}", quoted(text), fault)
            return Score(reward, not fault, True, judged_by=model.label, explanation=explanation, undecided=undecided)

        if not is_led_to(view, self.url, self.targets):
            return verdict("the page is not one that the query leads to", undecided=view.has_missed)
        if not tells_of(report):
            return verdict("it tells nothing of the data")
        try:
            marks, on_topic = mark_errors(model, report)
        except (ModelFailed, Unreadable) as error:
            raise JudgeFailed(f"The judge failed. {error}") from None
        if not on_topic:
            return verdict("the model found it off the topic")
        clean = 1 - fmean(marked_words(report.text, marks.spans)) - UNLOCATED_COST * len(marks.unlocated)
        errors = len(marks.spans) + len(marks.unlocated)
        marked = "".join(f", {quoted(span.text)}" for span in marks.spans)
        return verdict(f"the model marked errors, {errors} in all{marked}" if errors else "", max(0.0, clean))

    def describe(self) -> list[str]:
        return [f"Check: a few sentences, model-judged against the data on {self.url[:100]}"]

    def goal(self) -> object:
        return super().goal(), self.data

    def wrong_attempts(self, solution: Solution) -> Iterator[WrongAttempt]:
        yield WrongAttempt("repeating the query", solution.steps, [Step("answer", value=solution.query)])

    def final_steps(self) -> list[Step]:
        return [Step("answer", value=self.reference)]

    @property
    def wanted_requests(self) -> tuple[Target, ...]:
        return self.targets
