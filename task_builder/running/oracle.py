"""Solving a task from its demonstration, one action at a time."""

import logging
from collections import deque
from collections.abc import Sequence

from recorder.browser.driver import OPTIONAL_STEPS
from recorder.browser.overlay import Action
from recorder.browser.retrying import Retry
from storage.records.demonstration import Step
from storage.records.tasks import Task
from task_builder.checks.base import check_of
from task_builder.running.task_runner import Outcome, TaskRunner

log = logging.getLogger(__name__)

FINAL_WAITS = 3  # after the last step, for a request that the page sends late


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
    """Gives a list of actions one at a time, retrying those that fail. `failure` says why it stopped early."""

    def __init__(self, actions: Sequence[list[Action]]) -> None:
        self.failure = ""
        self._has_begun = False
        self._left = deque(Retry(action) for action in actions)
        self._left.extend(Retry([]) for _ in range(FINAL_WAITS))

    @property
    def steps_left(self) -> list[Step]:
        """Those that have not been begun."""
        waiting = list(self._left)[1:] if self._has_begun else self._left
        return [each for retry in waiting for each in retry.actions if isinstance(each, Step)]

    def next(self, error: str) -> list[Action] | None:
        """`error` is what the last action met. None when there is nothing more to try."""
        self._has_begun = True
        while self._left:
            retry = self._left[0]
            action = retry.next(error)
            if action is not None:
                return action
            self._left.popleft()
            if retry.error and not _is_optional(retry.actions):
                log.debug("The oracle stops, because a step that it needs keeps failing")
                self.failure = f'"{retry.actions[0]}" failed: {retry.error}'
                self._left.clear()
        return None


def _is_optional(actions: Sequence[Action]) -> bool:
    return all(isinstance(each, Step) and each.kind in OPTIONAL_STEPS for each in actions)


async def play(runner: TaskRunner, actions: Sequence[list[Action]]) -> Outcome:
    """Follow the actions in a runner that has been reset. The outcome's `error` says what stopped them."""
    return await follow(runner, Follower(actions))


async def follow(runner: TaskRunner, follower: Follower) -> Outcome:
    outcome = Outcome()
    while not outcome.score.done and not outcome.lost:
        action = follower.next(outcome.error)
        if action is None:
            break
        outcome = await runner.step(action)
    return Outcome(outcome.score, error=follower.failure, lost=outcome.lost)
