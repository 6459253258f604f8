"""Plays one episode after another, and states each in Gymnasium's terms. Every kind of environment is built on this."""

import logging
import os
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from recorder.browser.devices import Impossible
from recorder.browser.devtools import BrowserExited, BrowserLost
from recorder.browser.observe import ELEMENT_LIMIT, Pixels, View, blank
from recorder.loop import submit
from replay_server.episodes.episode import Episode
from storage.errors import WobrecError
from storage.records.demonstration import Step
from storage.records.http import Miss
from storage.records.tasks import Task
from task_builder.checks.base import JUDGE_FAILED, check_of
from task_builder.running.judge import Until, checked_until
from task_builder.running.task_runner import Outcome, TaskRunner
from task_builder.text.templates import Template
from wobrec.contents import BundleContents
from wobrec.envs.actions import as_actions
from wobrec.envs.browsers import release_browser, take_browser
from wobrec.envs.live import EpisodeSource, LiveOptions
from wobrec.envs.observations import USUAL_PARTS, Observation, Observing, surroundings
from wobrec.envs.snapshots import History, Turn

__all__ = ["MAX_STEPS", "USUAL_PARTS", "EnvironmentCore", "Info", "Observation", "Transition"]

log = logging.getLogger(__name__)

Info = dict[str, Any]

MAX_STEPS = 100
NOT_DECLARED = "The outcome was right, but the agent did not call done()."
SEEDS = 2**31


class Transition(NamedTuple):
    """What a Gymnasium `step` returns."""

    observation: Observation
    reward: float
    terminated: bool
    truncated: bool
    info: Info


class EnvironmentCore:
    """One environment's episodes. It takes a browser at its first reset, and lets go of it when it is closed."""

    def __init__(
        self,
        bundle: BundleContents,
        split: str | None = None,
        observe: Sequence[str] = USUAL_PARTS,
        max_steps: int = MAX_STEPS,
        until: Until = None,
        hide_slots: bool = False,
        **live: Any,
    ) -> None:
        self._until = checked_until(until)
        self.episodes = EpisodeSource(bundle, LiveOptions(**live))
        self._episode: Episode | None = None
        self.observing = Observing(observe)
        self.hides_slots = hide_slots
        self.bundle = bundle
        self.tasks = bundle.split(split)
        self._max_steps = max_steps
        self._runner: TaskRunner | None = None
        self.is_running = False
        self._start_failure = ""  # why the episode could not begin; its first step then truncates it

    def check_render_mode(self, render_mode: str | None) -> None:
        if render_mode not in (None, "rgb_array") or (render_mode and "screenshot" not in self.observing.parts):
            raise WobrecError('The only render mode is "rgb_array", and it needs "screenshot" to be observed.')

    def close_when_dropped(self, owner: object) -> None:
        """Frees the browser if `owner` is collected without having been closed."""
        process = os.getpid()

        def close() -> None:
            if os.getpid() == process:  # a forked child must not close its parent's browser
                submit(self.aclose())

        weakref.finalize(owner, close).atexit = False  # Chromium ends with the process anyway

    def choose(
        self, random: np.random.Generator, seed: int | None, options: Mapping[str, Any] | None
    ) -> tuple[Task, int]:
        """The task and the seed for a `reset`. Whichever the caller did not name is drawn."""
        named = (options or {}).get("task")
        if named is None:
            task = self.tasks[random.integers(len(self.tasks))]
        else:
            task = self.bundle.task(getattr(named, "id", named))
        return task, int(random.integers(SEEDS) if seed is None else seed)

    async def reset(self, task: Task, seed: int, blocked_thread: int | None = None) -> tuple[Observation, Info]:
        """A synchronous caller gives its thread's id, so that it never waits for a live site that it has itself."""
        try:
            runner = await self._open(task, seed, blocked_thread)
            await self._look(runner)
        except BrowserLost as lost:
            log.debug("Task %s could not begin: %s", task.id, type(lost).__name__)
            assert self._runner
            await self._runner.abandon()
            self._start_failure = str(lost)
            self.is_running = True
        return self._observation(self._start_failure), self._info(Outcome(lost=self._start_failure))

    async def step(self, action: object) -> Transition:
        if not self.is_running or self._runner is None:
            raise WobrecError("No episode is running: it has ended, or has not begun. Call env.reset() first.")
        self._steps += 1
        try:
            turn = Turn.of(as_actions(action))
        except Impossible as impossible:
            turn = Turn(error=str(impossible))
        outcome = await self._act_and_look(self._runner, turn)
        terminated = outcome.score.done
        truncated = not terminated and (bool(outcome.lost) or self._steps >= self._max_steps)
        if truncated and not outcome.lost:
            outcome = await self._explained(self._runner, outcome)
        self.is_running = not (terminated or truncated)
        reward = 0.0 if self.is_running else float(outcome.score.reward)
        info = self._info(outcome)
        if truncated:
            info["cause"] = outcome.lost or f"It took {self._max_steps} steps."
        if not self.is_running:
            await self._close_episode()
            ending = "truncated" if truncated else "terminated"
            log.debug("Task %s %s after %d steps, with reward %.2f", self._task.id, ending, self._steps, reward)
        return Transition(self._observation(outcome.error or outcome.lost), reward, terminated, truncated, info)

    def misses(self) -> list[tuple[str, Miss]]:
        """The episode's misses in full, with recorded values: for a run's files, and never for the agent."""
        runner = self._started_runner
        return list(runner.driver.episode.misses) if runner else []

    async def aclose(self) -> None:
        runner = self._runner
        self._runner = None
        self.is_running = False
        try:
            await self._close_episode()
        finally:
            self.episodes.close()
            if runner:
                await runner.aclose()
                await release_browser(self._browser)

    async def _close_episode(self) -> None:
        """A live site is given back as soon as the episode ends, since another may be waiting for it."""
        episode, self._episode = self._episode, None
        if episode:
            await episode.aclose()

    @property
    def _started_runner(self) -> TaskRunner | None:
        """The runner, unless the episode could not begin: then it has no page to report on."""
        return None if self._start_failure else self._runner

    async def _open(
        self, task: Task, seed: int, blocked_thread: int | None, is_seen: bool = True, is_painted: bool = True
    ) -> TaskRunner:
        """Loads the first page of a new episode. Unless it `is_seen`, it gets no picture."""
        if self._runner is None:
            self._browser = take_browser(frozen=self.episodes.options.live != "only")
            self._runner = TaskRunner(self._browser, until=self._until)
        runner = self._runner
        runner.pictures = is_seen and self.observing.needs_picture
        runner.paints_first_page = is_painted
        self._blocked_thread = blocked_thread
        log.debug("Starting task %s with seed %d", task.id, seed)
        self._task = _worded_for(seed, task)
        self._query = self._task.query
        self._seed = seed
        self._steps = 0
        self._history = History()
        self._view = View()
        self.is_running = False
        self._start_failure = ""
        try:
            await self._start(runner)
        except BrowserExited:  # it may have died since the last episode, which is no fault of this one
            log.debug("Chromium had exited, so task %s starts again in a new one", self._task.id)
            await runner.abandon()
            await self._start(runner)
        self._history.note_time(runner.driver.window.clock)
        self.is_running = True
        return runner

    async def _start(self, runner: TaskRunner) -> None:
        await self._close_episode()
        self._episode = await self.episodes.open(self._task, stepped=True, blocked_thread=self._blocked_thread)
        self._query = await runner.reset(self._task, self._episode.index, self._seed, self._episode)

    async def _act_and_look(self, runner: TaskRunner, turn: Turn) -> Outcome:
        outcome = await self._act(runner, turn)
        if not outcome.lost:
            try:
                await self._look(runner)
            except BrowserLost as lost:
                await runner.abandon()
                if not outcome.score.done:  # a verdict that was already reached stands
                    outcome = Outcome(lost=str(lost))
        return outcome

    async def _act(self, runner: TaskRunner, turn: Turn) -> Outcome:
        if self._start_failure:
            return Outcome(lost=self._start_failure)
        self._history.turns.append(turn)
        outcome = await self._take(runner, turn)
        self._history.note_time(runner.driver.window.clock)
        return outcome

    async def _take(self, runner: TaskRunner, turn: Turn) -> Outcome:
        if turn.error:
            return Outcome(error=turn.error)
        try:
            outcome = await runner.step(turn.actions)
        except Impossible as impossible:
            return Outcome(error=str(impossible))
        if outcome.judge_failed:
            # The judge was shown the task's facts, and its error may quote them.
            log.warning("Task %s: %s", self._task.id, outcome.lost)
            return Outcome(lost=JUDGE_FAILED)
        return outcome

    async def _explained(self, runner: TaskRunner, cut_short: Outcome) -> Outcome:
        """Adds what the verdict would have said, had the agent stopped here. That never makes it a success."""
        verdict = (await runner.step([Step("done")])).score
        if not verdict.done:
            return cut_short
        score = replace(
            cut_short.score,
            reward=0.0 if verdict.undecided else cut_short.score.reward,
            explanation=NOT_DECLARED if verdict.success else verdict.explanation,
            undecided=verdict.undecided,
        )
        return replace(cut_short, score=score)

    async def _look(self, runner: TaskRunner, needs_dom: bool = False) -> None:
        window, observing = runner.driver.window, self.observing
        first_uid = window.next_uid
        self._view = await runner.driver.look(needs_dom or observing.needs_dom, observing.needs_attributes)
        self._history.note_look(window.next_uid != first_uid, is_behind_dialog=bool(window.tab.dialog))

    def _observation(self, error: str) -> Observation:
        observation: Observation = {"query": self._query}
        if not self.hides_slots:
            # A page that makes up its own query has no template apart from it.
            observation["template"] = self._query if check_of(self._task).page_protocol else self._task.template
            observation["slots"] = dict(self._task.slots)
        observation |= {"url": self._view.url, "error": error}
        return observation | surroundings(self._started_runner) | self.observing.page(self._view, self._pixels)

    def _pixels(self) -> Pixels:
        return blank(*self.bundle.screen(self._task)) if self._view.pixels is None else self._view.pixels

    def _info(self, outcome: Outcome) -> Info:
        info: Info = {"task": self._task.id, "seed": self._seed, "success": outcome.score.success}
        # The explanation is empty until the episode is done, and `undecided` must not tell of a guess before its end.
        info["undecided"] = outcome.score.undecided and not self.is_running
        info["explanation"] = outcome.score.explanation
        info["repeatable"] = self.episodes.options.live is None
        if runner := self._started_runner:
            info |= runner.driver.episode.report_for_agent()
        else:
            info |= {"misses": [], "left_recording": False}
        if outcome.lost:
            info["lost"] = outcome.lost
        if outcome.score.judged_by:
            info["judged_by"] = outcome.score.judged_by
        if len(self._view.dom) >= ELEMENT_LIMIT:
            info["warning"] = f"Only a frame's first {ELEMENT_LIMIT:,} elements are observed."
        if outcome.score.raw is not None:
            info["raw_reward"] = outcome.score.raw
        return info


def _worded_for(seed: int, task: Task) -> Task:
    """The task in the wording that this seed gets: seed 0 has its template, seed 1 its first paraphrase, and so on."""
    wordings = (task.template, *task.paraphrases)
    wording = wordings[seed % len(wordings)]
    if wording == task.template:
        return task
    return replace(task, template=wording, query=Template.parse(wording).fill(task.slots))
