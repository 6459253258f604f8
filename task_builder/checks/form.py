"""The form check: the request is enough, whether or not its response was recorded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from replay_server.requests.typed_values import another_value
from storage.records.tasks import Target
from task_builder.checks.base import Check, Demonstrated, Score, WrongAttempt
from task_builder.checks.form_explanation import Comparison, compare, explain_all
from task_builder.checks.submissions import credit_for
from task_builder.checks.view import EpisodeView


@dataclass(frozen=True)
class FormCheck(Check):
    """The `targets` are sent. With `allow_url`, loading a target's address counts as sending it."""

    targets: tuple[Target, ...]
    allow_url: bool = False
    kind: Literal["form"] = "form"

    def judge(self, view: EpisodeView) -> Score:
        credit = credit_for(self.targets, view.sent, self.allow_url, view.left_recording)
        done = credit.is_final
        if done and not credit.is_full and not view.left_recording:
            # A wrong submission ends the episode only if the agent certainly made it.
            done = credit_for(self.targets, [each for each in view.sent if each.certain], self.allow_url).is_final
        comparisons = [compare(target, view.sent, self.allow_url) for target in self.targets]
        undecided = not credit.is_full and self._may_have_been_right(view, comparisons)
        explanation = explain_all(comparisons, credit.is_full)
        return Score(credit.share, credit.is_full, done, explanation=explanation, undecided=undecided)

    def _may_have_been_right(self, view: EpisodeView, comparisons: Sequence[Comparison]) -> bool:
        """Whether the agent went by a way that was never recorded. Sending a target's form wrongly is no such way."""
        if any(each.wrong for each in comparisons):
            return False
        return view.left_recording or view.has_missed

    def wrong_attempts(self, demonstrated: Demonstrated) -> Iterator[WrongAttempt]:
        for place in demonstrated.typing:
            steps = list(demonstrated.steps)
            steps[place] = steps[place].with_typed(another_value(steps[place].typed))
            yield WrongAttempt(f'typing "{steps[place].typed}"', steps)
        method = self.targets[-1].endpoint.split()[0]
        submitting = demonstrated.first_sent.get(method, 1)
        yield WrongAttempt("stopping short of the submission", demonstrated.steps[:submitting])

    @property
    def wanted_requests(self) -> tuple[Target, ...]:
        return self.targets
