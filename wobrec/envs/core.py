"""What the synchronous, asynchronous and vector environments share: one seat, and its episodes in Gymnasium's terms."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import count
from numbers import Real
from typing import Any, get_args

import numpy as np

from recorder.browser import renderings
from recorder.browser.action_text import parse_steps
from recorder.browser.devices import Impossible
from recorder.browser.devtools import BrowserLost
from recorder.browser.observe import ELEMENT_LIMIT, Pixels, View, blank
from recorder.browser.overlay import Action
from replay_server.browser.reusable_window import SharedBrowser
from storage.errors import WobrecError, unknown
from storage.records.demonstration import KeyEvent, PointerEvent, Step, StepKind
from storage.records.http import Miss
from storage.records.tasks import Task
from task_builder.checks.base import JUDGE_FAILED, check_of
from task_builder.running.task_runner import Outcome, TaskRunner
from task_builder.text.templates import Template
from wobrec.bundle import Bundle

Observation = dict[str, Any]
Info = dict[str, Any]
Transition = tuple[Observation, float, bool, bool, Info]

PARTS = ("screenshot", "dom", "axtree", "html", "marks")
USUAL_PARTS = ("screenshot", "dom")
MAX_STEPS = 100
SEATS_PER_BROWSER = 8  # one Chromium draws one frame at a time

_users: Counter[SharedBrowser] = Counter()


@cache
def _browser_of(_process: int, _number: int) -> SharedBrowser:
    return SharedBrowser()


def _browser_with_room() -> SharedBrowser:
    browsers = (_browser_of(os.getpid(), number) for number in count())
    return next(browser for browser in browsers if _users[browser] < SEATS_PER_BROWSER)


class EnvironmentCore:
    """A process's seats share Chromiums, each of which ends when its last seat is closed."""

    def __init__(
        self, bundle: Bundle, split: str | None = None, observe: Sequence[str] = USUAL_PARTS, max_steps: int = MAX_STEPS
    ):
        self.parts = (observe,) if isinstance(observe, str) else tuple(observe)
        for part in set(self.parts) - set(PARTS):
            raise unknown("part of an observation", part, PARTS, ", ".join(PARTS))
        self.bundle = bundle
        self.tasks = bundle.split(split)
        self._max_steps = max_steps
        self._runner: TaskRunner | None = None
        self._running = False
        self._stillborn = ""

    def choose(
        self, random: np.random.Generator, seed: int | None, options: Mapping[str, Any] | None
    ) -> tuple[Task, int]:
        named = (options or {}).get("task")
        task = (
            self.tasks[random.integers(len(self.tasks))]
            if named is None
            else self.bundle.task(getattr(named, "id", named))
        )
        return task, int(random.integers(2**31) if seed is None else seed)

    async def reset(self, task: Task, seed: int) -> tuple[Observation, Info]:
        if self._runner is None:
            self._browser = _browser_with_room()
            self._runner = TaskRunner(self._browser, pictures=bool({"screenshot", "marks"} & set(self.parts)))
            _users[self._browser] += 1
        wording = (task.template, *task.paraphrases)[seed % (1 + len(task.paraphrases))]
        self._task, self._seed, self._steps, self._view = task, seed, 0, View()
        if wording != task.template:
            self._task = replace(task, template=wording, query=Template.parse(wording).fill(task.slots))
        self._running, self._stillborn, self._query = False, "", self._task.query
        for last_try in (False, True):  # the browser may have died since the last episode
            try:
                self._query = await self._runner.reset(self._task, self.bundle.index(task.site), seed)
                await self._look()
                break
            except BrowserLost as lost:
                await self._runner.abandon()
                if last_try or "exited" not in str(lost):
                    self._stillborn = str(lost)
                    break
        self._running = True
        return self._observation(self._stillborn), self._info(Outcome(lost=self._stillborn))

    async def step(self, action: object) -> Transition:
        if not self._running or self._runner is None:
            raise WobrecError("No episode is running: it has ended, or has not begun. Call env.reset() first.")
        self._steps += 1
        try:
            outcome = Outcome(lost=self._stillborn) if self._stillborn else await self._runner.step(as_actions(action))
        except Impossible as impossible:
            outcome = Outcome(error=str(impossible))
        if outcome.judge_failed:
            # The judge was shown the task's facts, and its error may quote them.
            logging.getLogger(__name__).warning("Task %s: %s", self._task.id, outcome.lost)
            outcome = Outcome(lost=JUDGE_FAILED)
        if not outcome.lost:
            try:
                await self._look()
            except BrowserLost as lost:
                await self._runner.abandon()
                outcome = outcome if outcome.score.done else Outcome(lost=str(lost))
        score = outcome.score
        truncated = not score.done and (bool(outcome.lost) or self._steps >= self._max_steps)
        self._running = not (score.done or truncated)
        reward = float(score.reward) if not self._running else 0.0
        info = self._info(outcome) | (
            {"cause": outcome.lost or f"It took {self._max_steps} steps."} if truncated else {}
        )
        return self._observation(outcome.error or outcome.lost), reward, score.done, truncated, info

    def misses(self) -> list[tuple[str, Miss]]:
        """In full, with recorded values: for a run's files, and never for the agent."""
        return list(self._runner.driver.episode.misses) if self._runner and not self._stillborn else []

    async def aclose(self) -> None:
        runner, self._runner, self._running = self._runner, None, False
        if runner:
            await runner.aclose()
            _users[self._browser] -= 1
            if not _users[self._browser]:
                await self._browser.aclose()

    async def _look(self) -> None:
        assert self._runner
        self._view = await self._runner.driver.look(
            dom=bool(set(self.parts) - {"screenshot"}), with_attributes="html" in self.parts
        )

    def _observation(self, error: str) -> Observation:
        view, task = self._view, self._task
        window = self._runner.driver.window if self._runner and not self._stillborn else None
        tabs = tuple({"url": tab.main.url, "active": tab is window.tab} for tab in window.tabs) if window else ()
        template = self._query if check_of(task).page_protocol else task.template
        observation: Observation = {"query": self._query, "template": template, "slots": dict(task.slots)}
        observation |= {"url": view.url, "tabs": tabs, "error": error}
        observation["chat"] = tuple(map(dict, self._runner.instructor.chat)) if self._runner and window else ()
        makers: dict[str, Callable[[], object]] = {
            "screenshot": self._pixels,
            "dom": lambda: tuple(view.dom),
            "axtree": lambda: renderings.accessibility_tree(view.dom),
            "html": lambda: renderings.pruned_html(view.dom),
            "marks": lambda: renderings.set_of_marks(self._pixels(), view.dom),
        }
        return observation | {part: makers[part]() for part in self.parts}

    def _pixels(self) -> Pixels:
        return blank(*self.bundle.screen(self._task)) if self._view.pixels is None else self._view.pixels

    def _info(self, outcome: Outcome) -> Info:
        info: Info = {"task": self._task.id, "seed": self._seed, "success": outcome.score.success}
        info |= (
            self._runner.driver.episode.report_for_agent()
            if self._runner and not self._stillborn
            else {"misses": [], "left_recording": False}
        )
        info |= {"lost": outcome.lost} if outcome.lost else {}
        info |= {"judged_by": outcome.score.judged_by} if outcome.score.judged_by else {}
        if len(self._view.dom) >= ELEMENT_LIMIT:
            info["warning"] = f"Only a frame's first {ELEMENT_LIMIT:,} elements are observed."
        return info | ({"raw_reward": outcome.score.raw} if outcome.score.raw is not None else {})


def as_actions(action: object) -> list[Action]:
    actions: list[Action] = []
    for each in action if isinstance(action, list | tuple) else [] if action is None else [action]:
        if isinstance(each, str):
            actions += parse_steps(each)
        elif isinstance(each, PointerEvent):
            numbers = (each.x, each.y, each.buttons, each.wheel_x, each.wheel_y)
            if not all(isinstance(number, Real) for number in numbers) or not 0 <= each.buttons < 8:
                raise Impossible(f"{each} needs numbers, and buttons from 0 to 7.")
            actions.append(
                PointerEvent(float(each.x), float(each.y), int(each.buttons), float(each.wheel_x), float(each.wheel_y))
            )
        elif (isinstance(each, KeyEvent) and isinstance(each.key, str)) or (isinstance(each, Step) and _is_sound(each)):
            actions.append(each)
        else:
            raise Impossible(
                f"{each!r:.80} is not an action. Give steps as text, or a list of KeyEvent, PointerEvent and Step."
            )
    return actions


def _is_sound(step: Step) -> bool:
    numbers = (step.x or 0, step.y or 0, step.dx, step.dy, step.count, step.tab)
    texts = (step.uid or "", step.value, step.label, step.button)
    known = step.kind in get_args(StepKind)
    return (
        known
        and all(isinstance(each, int | float) for each in numbers)
        and all(isinstance(each, str) for each in texts)
    )
