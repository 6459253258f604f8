"""Verifying one task offline: the demonstration succeeds, and doing nothing or the wrong thing does not."""

import logging
from collections.abc import Sequence

from recorder.browser.devtools import BrowserLost
from recorder.browser.overlay import Action
from replay_server.index.index import Index
from replay_server.requests.keys import digest
from storage.records.tasks import Task, Verification
from task_builder.authoring.binding import bind
from task_builder.authoring.drafts import slots_of
from task_builder.checks.base import Demonstrated, WrongAttempt, check_of
from task_builder.models.client import ModelFailed
from task_builder.running.oracle import as_actions, play, solution
from task_builder.running.task_runner import Outcome, TaskRunner

log = logging.getLogger(__name__)

SEEDS = (0, 1, 2)


def goal(task: Task) -> str:
    """The same for two tasks that one demonstration would solve."""
    return digest(task.check.kind, check_of(task).goal())


async def verify_task(
    runner: TaskRunner, index: Index, task: Task, siblings: list[Task], fingerprint: str
) -> Verification:
    """Plays the attempts at one task. `siblings` are the site's tasks, of which one may be a wrong attempt."""
    attempts = _Attempts(runner, index, task)
    try:
        failure = await attempts.first_failure(siblings)
    except (BrowserLost, ModelFailed) as lost:
        # It may be the machine's fault. With no fingerprint, the task is tried again next time.
        log.debug("Task %s will be verified again: %s", task.id, type(lost).__name__)
        fingerprint = ""
        failure = str(lost)
    return Verification(fingerprint, failure, attempts.rewards, tuple(attempts.flags))


class _Attempts:
    """Plays right and wrong attempts at a task, and keeps their rewards and what is worth flagging."""

    def __init__(self, runner: TaskRunner, index: Index, task: Task) -> None:
        self.rewards: dict[str, float] = {}
        self.flags: list[str] = []
        self._runner = runner
        self._index = index
        self._task = task
        self._check = check_of(task)

    async def first_failure(self, siblings: list[Task]) -> str | None:
        has_demonstration = self._check.page_protocol is None
        if not has_demonstration:
            self.flags.append("no demonstration: shown only to start, and not to reward doing nothing")
        elif failure := await self._demonstration_failure():
            return failure
        await self._runner.reset(self._task, self._index, 0)
        await self._flag_giveaways()
        if (await self._play("nothing", [])).score.success:
            return "doing nothing solves it"
        if has_demonstration and (wrong := self._wrong_attempt(siblings)):
            await self._runner.reset(self._task, self._index, 0)
            if (await self._play("wrong", as_actions(wrong.steps, wrong.ending))).score.success:
                return f"{wrong.name} solves it too"
        return None

    async def _demonstration_failure(self) -> str | None:
        recording, task = self._index.recording, self._task
        steps = recording.visit(task.visit).timeline(recording.steps.get(task.visit, ()))
        for seed in SEEDS:
            await self._runner.reset(task, self._index, seed)
            outcome = await self._play(f"demonstration, seed {seed}", solution(task, steps))
            if not outcome.score.success:
                return f"its demonstration does not solve it with seed {seed}: {self._cause(outcome)}"
        if self._runner.instructor.has_more_to_ask:
            return f'its demonstration never reaches the line "{self._runner.instructor.waiting[0].line[:80]}"'
        if self._check.is_model_judged:
            self.flags.append(f"model-judged, here by {outcome.score.judged_by}")
        return None

    async def _play(self, name: str, actions: Sequence[list[Action]]) -> Outcome:
        outcome = await play(self._runner, actions)
        self.rewards[name] = outcome.score.reward if outcome.score.done else 0.0
        log.debug("Task %s, attempt %r: reward %.2f", self._task.id, name, self.rewards[name])
        if outcome.lost:
            raise BrowserLost(outcome.lost)
        return outcome

    def _cause(self, outcome: Outcome) -> str:
        """Why an attempt failed, with the last request that it needed and that had no recording."""
        ending = f"it scored {outcome.score.reward:.2f}" if outcome.score.done else "the episode never ended"
        if outcome.score.done and self._check.ending == "answer":
            ending += f". {outcome.score.explanation}"
        cause = outcome.error or ending
        miss = next((miss for _, miss in reversed(self._runner.driver.episode.misses) if miss.needed), None)
        if miss is None:
            return cause
        fields = f", differing in {', '.join(each.field for each in miss.differing[:3])}" if miss.differing else ""
        return f"{cause} (missed {miss.request.method} {miss.request.url[:120]}{fields})"

    async def _flag_giveaways(self) -> None:
        if self._check.ending == "answer":
            first_screen = [node["text"] for node in (await self._runner.driver.look()).dom if node["visible"]]
            self.flags += self._check.giveaways(self._task.query, first_screen)

    def _wrong_attempt(self, siblings: list[Task]) -> WrongAttempt | None:
        """A sibling's demonstration if there is one with another goal, or else this one's with a mistake in it."""
        task, steps = self._task, self._index.recording.steps
        place = next((place for place, each in enumerate(siblings) if each.id == task.id), 0)
        for other in (*siblings[place + 1 :], *siblings[:place]):
            if other.template == task.template and other.check.kind == task.check.kind and goal(other) != goal(task):
                name = f'the demonstration of "{other.query}"'
                return WrongAttempt(name, steps[other.visit], check_of(other).final_steps())
        return next(self._check.wrong_attempts(self._demonstrated()), None)

    def _demonstrated(self) -> Demonstrated:
        task = self._task
        steps = self._index.recording.steps[task.visit]
        slots = slots_of(task, self._index)
        typing = [use.step for uses in bind(slots, steps).values() for use in uses if use.way == "typed"]
        first_sent: dict[str, int] = {}
        for entry in self._index.timelines[task.visit].entries:
            if entry.step:
                first_sent.setdefault(entry.call.method, entry.step)
        return Demonstrated(task.query, steps, typing, first_sent)
