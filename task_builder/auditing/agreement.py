"""Playing the same attempts at a task offline and on the live site, and comparing the verdicts."""

import logging
import random
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from recorder.browser.devtools import BrowserLost
from recorder.browser.overlay import Action
from recorder.browser.retrying import Retry
from replay_server.episodes.episode import Episode
from replay_server.index.index import Index
from storage.records.demonstration import Step
from storage.records.tasks import Task
from task_builder.auditing.choices import Choice, choices_on, needed_misses
from task_builder.checks.base import check_of
from task_builder.running.oracle import as_actions
from task_builder.running.task_runner import Outcome, TaskRunner

log = logging.getLogger(__name__)

Verdict = Literal["success", "failure", "undecided"]


@dataclass(frozen=True)
class Compared:
    """One attempt's verdicts. The `live` one is "undecided" if a request was refused or went unanswered there."""

    attempt: str
    offline: Verdict
    live: Verdict


@dataclass
class _Stray:
    """A click on something that the demonstration did not click. It is drawn offline, and the same is sought live."""

    draw: random.Random
    choice: Choice | None = None


Move = list[Action] | _Stray


async def compare_attempts(
    offline: TaskRunner, live: TaskRunner, index: Index, task: Task, open_live: Callable[[], Awaitable[Episode]]
) -> list[Compared]:
    """Both runners must play until done, and the `live` one in a browser that is not frozen."""
    compared = []
    for name, moves in _attempts(index, task):
        await offline.reset(task, index, 0)
        recorded = await _verdict(offline, task, moves)
        episode = await open_live()
        try:
            await live.reset(task, episode.index, 0, episode)
            real = await _verdict(live, task, moves)
            compared.append(Compared(name, recorded, "undecided" if needed_misses(episode) else real))
        finally:
            await live.abandon()  # its page would go on sending requests
            await episode.aclose()
        log.debug("Task %s: %s", task.id, compared[-1])
    return compared


def _attempts(index: Index, task: Task) -> Iterator[tuple[str, list[Move]]]:
    recording = index.recording
    steps: list[Move] = [*as_actions(recording.visit(task.visit).timeline(recording.steps.get(task.visit, ())), ())]
    draw = random.Random(task.id)
    yield "the demonstration", steps
    if steps:
        yield "doing nothing", []
    if len(steps) > 1:
        yield "stopping before the last step", steps[:-1]
    yield "another click in place of the last step", [*steps[:-1], _Stray(draw)]
    yield (
        "a detour before the demonstration",
        [_Stray(draw), [Step("load", value=recording.visit(task.visit).url)], *steps],
    )
    yield "a click after the demonstration", [*steps, _Stray(draw)]


async def _verdict(runner: TaskRunner, task: Task, moves: Sequence[Move]) -> Verdict:
    """After its moves and a wait, an attempt gives the task's answer if it can, and says that it is done."""
    endings: list[Move] = [[], list(check_of(task).final_steps()) or [Step("done")], [Step("done")]]
    outcome = Outcome()
    for move in (*moves, *endings):
        action = await _clicking(runner, move) if isinstance(move, _Stray) else move
        retry = Retry(action)
        error = ""
        while not outcome.score.done and (attempt := retry.next(error)) is not None:
            outcome = await runner.step(attempt)
            error = outcome.error
            if outcome.lost:
                raise BrowserLost(outcome.lost)
    if outcome.score.success:
        return "success"
    return "undecided" if outcome.score.undecided else "failure"


async def _clicking(runner: TaskRunner, stray: _Stray) -> list[Action]:
    """Only what stays on the page's own host is drawn, since the audit has no business with other sites."""
    host = urlsplit(runner.driver.window.tab.main.url).netloc
    choices = [each for each in await choices_on(runner.driver) if urlsplit(each.url).netloc in ("", host)]
    if stray.choice is None and choices:
        stray.choice = stray.draw.choice(choices)
    wanted = stray.choice
    # A live address may have a token of its own, so the same words will do.
    same = [each for each in choices if each == wanted]
    same += [each for each in choices if wanted and (each.role, each.name) == (wanted.role, wanted.name)]
    return [same[0].click] if same else []
