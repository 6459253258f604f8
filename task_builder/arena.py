"""Scored episodes. The environment, the verifier and the author all run tasks through this."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import TypeVar

from recorder.browser.devices import Impossible
from recorder.browser.devtools import BrowserLost, DevToolsError
from recorder.browser.keys import MODIFIERS, key_named
from recorder.browser.overlay import Action
from replay_server.episode import Episode
from replay_server.index import Index
from replay_server.offline import OfflineDriver
from replay_server.stage import SharedBrowser, Stage
from storage.demonstration import KeyEvent, PointerEvent, Step
from storage.tasks import Task, Trigger
from task_builder.checks import judge_for
from task_builder.checks.judge import Judge, Score
from task_builder.dialogues.prompter import Prompter

Item = TypeVar("Item")

STEP_TRIGGERS: dict[str, Trigger] = {
    "text_input": "typing",
    "type": "typing",
    "load": "url",
    "new_tab": "url",
    "reload": "url",
    "back": "url",
    "forward": "url",
}
PASSIVE_STEPS = ("noop", "say", "scroll", "hover", "switch_tab")


@dataclass(frozen=True)
class Outcome:
    """`error` says why an action was impossible; `lost` why the episode cannot go on.

    With `judge_failed`, `lost` may quote a judging model, and so is not for the agent.
    """

    score: Score = field(default_factory=Score)
    error: str = ""
    lost: str = ""
    judge_failed: bool = False


def trigger_of(action: Action, before: Trigger | None) -> Trigger | None:
    """What a request would be put down to after this action. Waiting changes nothing."""
    if isinstance(action, PointerEvent):
        return "submit" if action.buttons else before
    if isinstance(action, KeyEvent) or action.kind == "press":
        key = key_named(action.key if isinstance(action, KeyEvent) else action.value) or ""
        edits = len(key) == 1 or key in ("Backspace", "Delete")
        return before if key in MODIFIERS else "typing" if edits and (key != " " or before == "typing") else "submit"
    if action.kind == "type" and "\n" in action.value:
        return "submit"
    return before if action.kind in PASSIVE_STEPS else STEP_TRIGGERS.get(action.kind, "submit")


class Arena:
    """One episode at a time. With `pictures`, each step ends with a screenshot."""

    driver: OfflineDriver
    prompter: Prompter
    _judge: Judge

    def __init__(self, browser: SharedBrowser, pictures: bool = False) -> None:
        self._stage = Stage(browser)
        self._pictures = pictures

    async def reset(self, task: Task, index: Index, seed: int) -> str:
        """Returns the query. Raises BrowserLost if the first page crashes or hangs."""
        episode = Episode(index, task.visit, stepped=True)
        url = task.check.url if task.check.kind == "page" else episode.start_url
        try:
            self.driver = await self._stage.begin(episode, seed)
            self._judge, self._slow_judge = judge_for(task, self.driver), task.check.kind == "report"
            self.driver.pictures = self._pictures and task.check.kind != "page"
            await self.driver.open(url)
            self.prompter = Prompter(self.driver)
            self.driver.pictures = self._pictures
            async with self.driver.watchdog():
                return await self._judge.begin(seed) or task.query
        except (BrowserLost, DevToolsError) as error:
            await self._stage.discard()
            raise BrowserLost(str(error)) from None

    async def step(self, actions: Sequence[Action]) -> Outcome:
        picks = [each for each in actions if isinstance(each, Step) and each.kind == "answer"]
        others = [each for each in actions if not (isinstance(each, Step) and each.kind == "answer")]
        asks_model = False
        try:
            error = await self._act(others) if others or not picks else ""
            await self.prompter.hear([] if error else others)
            asks_model = bool(picks) and self._slow_judge
            async with nullcontext() if asks_model else self.driver.watchdog():
                try:
                    score = await (self._judge.answer(picks) if picks and not error else self._judge.score())
                except (Impossible, DevToolsError) as impossible:
                    score, error = Score(), str(impossible) or "A dialog is open. Close it first."
            return Outcome(score if score.done else replace(score, success=False), error)
        except BrowserLost as lost:
            await self.abandon()
            return Outcome(lost=str(lost), judge_failed=asks_model)

    async def _act(self, actions: list[Action]) -> str:
        """Runs of actions with one trigger go together, so that requests sent while typing are known as such."""
        trigger, marked = self._judge.trigger, []
        for action in actions:
            marked.append((trigger := trigger_of(action, trigger), action))
        runs = [(cause, [action for _, action in run]) for cause, run in groupby(marked, lambda pair: pair[0])]
        if len(runs) > 1 and all(isinstance(each, PointerEvent) for each in runs[0][1]):  # only the move before a click
            runs[:2] = [(runs[1][0], runs[0][1] + runs[1][1])]
        for place, (cause, run) in enumerate(runs or [(trigger, [])]):
            self._judge.trigger = cause
            if error := await self.driver.do(run, 0 if place < len(runs) - 1 else None):
                return error
        return ""

    async def abandon(self) -> None:
        await self._stage.discard()

    async def aclose(self) -> None:
        await self._stage.aclose()


@asynccontextmanager
async def arenas(count: int) -> AsyncIterator[list[Arena]]:
    browser = SharedBrowser()
    seats = [Arena(browser) for _ in range(count)]
    try:
        yield seats
    finally:
        for seat in seats:
            with suppress(BrowserLost):
                await seat.aclose()
        await browser.aclose()


async def share_out(items: Sequence[Item], workers: Sequence[Callable[[Item], Awaitable[None]]]) -> None:
    """Each worker takes the next item until none is left. The first failure stops them all."""
    remaining = iter(items)

    async def drain(worker: Callable[[Item], Awaitable[None]]) -> None:
        for item in remaining:
            await worker(item)

    try:
        async with asyncio.TaskGroup() as group:
            for worker in workers:
                group.create_task(drain(worker))
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
