"""Solving a task from its demonstration, one action at a time."""

from collections import deque
from collections.abc import Sequence

from recorder.browser.driver import OPTIONAL_STEPS, PATIENCE_STEPS, remedy
from recorder.browser.overlay import Action
from storage.records.demonstration import Step
from storage.records.tasks import Task
from task_builder.checks.base import check_of
from task_builder.running.task_runner import Outcome, TaskRunner

FINAL_WAITS = 3


def solution(task: Task, steps: Sequence[Step]) -> list[list[Action]]:
    """The demonstration after its first page, and then the answer, if the task has one."""
    return as_actions(steps, check_of(task).final_steps())


def as_actions(steps: Sequence[Step], ending: Sequence[Step]) -> list[list[Action]]:
    """One action for each step that an agent would take, and one for the `ending`. Episodes begin on the first page."""
    own = [step for step in steps if not step.is_instruction]
    if own and own[0].kind == "load":
        del own[0]
    actions: list[list[Action]] = [[step] for step in own]
    return [*actions, list(ending)] if ending else actions


class Follower:
    """Follows a list of actions. When one fails it waits and tries again, as `Driver.repeat` does."""

    def __init__(self, actions: Sequence[list[Action]]) -> None:
        self.failure = ""
        self._left = deque([*actions, *[[]] * FINAL_WAITS])
        self._trying: list[Action] | None = None
        self._attempts = 0

    def next(self, error: str) -> list[Action] | None:
        """`error` is what the last action met. None when there is nothing more to try."""
        tried, self._trying = self._trying, None
        if tried is not None and error:
            self._attempts += 1
            if self._attempts < PATIENCE_STEPS:
                self._left.appendleft(tried)
                return remedy(error, self._attempts - 1)
            if not all(isinstance(each, Step) and each.kind in OPTIONAL_STEPS for each in tried):
                self.failure = f'"{tried[0]}" failed: {error}'
                self._left.clear()
        if tried is not None:
            self._attempts = 0
        self._trying = self._left.popleft() if self._left else None
        return self._trying


async def play(runner: TaskRunner, actions: Sequence[list[Action]]) -> Outcome:
    """Follow the actions in a runner that has been reset. The outcome's `error` says what stopped them."""
    follower, outcome = Follower(actions), Outcome()
    while not outcome.score.done and not outcome.lost and (action := follower.next(outcome.error)) is not None:
        outcome = await runner.step(action)
    return Outcome(outcome.score, follower.failure, outcome.lost)
