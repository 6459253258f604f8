"""The form check: the request is enough, whether or not its response was recorded."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from replay_server.requests.typed_values import another_value
from storage.records.tasks import Target
from task_builder.checks.base import Check, Demonstrated, Score, WrongAttempt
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
        if credit.is_full or view.left_recording or not credit.is_final:
            return Score(credit.share, credit.is_full, credit.is_final)
        # A wrong submission ends the episode only if the agent certainly made it.
        certain = [each for each in view.sent if each.certain]
        return Score(credit.share, False, credit_for(self.targets, certain, self.allow_url).is_final)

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
