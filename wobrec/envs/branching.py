"""Starts an episode in its middle: at a snapshot, or after some of its demonstration's steps."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np

from recorder.browser.devtools import BrowserLost, DevToolsError
from recorder.browser.observe import read_dom
from storage.errors import WobrecError
from storage.records.tasks import Task
from task_builder.running.oracle import Follower, solution
from task_builder.running.task_runner import Outcome, TaskRunner
from wobrec.envs.core import EnvironmentCore, Info, Observation
from wobrec.envs.observations import surroundings
from wobrec.envs.snapshots import Diverged, Snapshot, Turn, digest_of

log = logging.getLogger(__name__)

NOT_REPEATABLE = 'An episode with live="only" cannot be repeated, so it has no snapshots. Use live="fill", or neither.'


class BranchingCore(EnvironmentCore):
    """An environment's episodes, which may begin at any point."""

    async def begin(
        self,
        random: np.random.Generator,
        seed: int | None,
        options: Mapping[str, Any] | None,
        blocked_thread: int | None = None,
    ) -> tuple[Observation, Info]:
        """Gymnasium's `reset`, with the options "task", "step" and "snapshot"."""
        options = options or {}
        if options.get("snapshot") is not None:
            if options.get("task") is not None or options.get("step") is not None:
                raise WobrecError('A snapshot has its own task and steps. Give no "task" or "step" with it.')
            return await self.restore(options["snapshot"], blocked_thread)
        task, episode_seed = self.choose(random, seed, options)
        if options.get("step") is None:
            return await self.reset(task, episode_seed, blocked_thread)
        return await self._reset_to_step(task, episode_seed, options["step"], blocked_thread)

    async def snapshot(self) -> dict[str, Any]:
        if self.episodes.options.live == "only":
            raise WobrecError(NOT_REPEATABLE)
        runner = self._started_runner
        if not self.is_running or runner is None:
            raise WobrecError("No episode is running, so there is nothing to take a snapshot of.")
        digest = await self._digest(runner)
        return Snapshot(1, self._task.id, self._seed, self._steps, self._history, digest).plain()

    async def restore(self, saved: object, blocked_thread: int | None = None) -> tuple[Observation, Info]:
        """Raises `Diverged`, and leaves no episode running, unless the page is as it was."""
        if self.episodes.options.live == "only":
            raise WobrecError(NOT_REPEATABLE)
        snapshot = Snapshot.read(saved)
        task = self.bundle.task(snapshot.task)
        if snapshot.steps >= self._max_steps:
            raise WobrecError(f"The snapshot is at step {snapshot.steps}. Restore it where max_steps is larger.")
        try:
            try:
                outcome = await self._repeat(task, snapshot, blocked_thread, in_full=False)
            except Diverged:
                log.debug("Task %s came out differently without pictures, so it is repeated in full", task.id)
                outcome = await self._repeat(task, snapshot, blocked_thread, in_full=True)
        except BaseException:
            await self._give_up()
            raise
        self._steps = snapshot.steps
        return self._observation(outcome.error), self._info(outcome)

    async def _repeat(self, task: Task, snapshot: Snapshot, blocked_thread: int | None, in_full: bool) -> Outcome:
        """Takes the snapshot's turns again. Most of a step's time goes on its picture, so only the last has one.

        `in_full`, every step is drawn and observed, as when it was first taken.
        """
        history = snapshot.history
        first_seen = 0 if in_full else history.last_drawn
        is_seen = first_seen == 0
        runner = await self._open(task, snapshot.seed, blocked_thread, is_seen, is_seen or history.needs_paint(0))
        outcome = Outcome()
        for moment in range(len(history.turns) + 1):
            is_seen = moment >= first_seen
            if moment:
                runner.driver.pictures = is_seen and self.observing.needs_picture
                for tab in runner.driver.window.tabs:
                    tab.paints = is_seen or history.needs_paint(moment)
                outcome = await self._act(runner, history.turns[moment - 1])
            if outcome.lost:
                raise BrowserLost(f"The snapshot could not be restored: {outcome.lost}")
            if outcome.score.done:
                raise _diverged(snapshot, f"the episode ended after {moment} of its {len(history.turns)} steps")
            await self._keep_time(runner, history.times[moment])
            # An environment that observed only screenshots gave no uids on the way, and a look now would.
            is_looked_at = is_seen and (0 in history.numbered or moment >= history.last_drawn)
            if is_looked_at or moment in history.numbered:
                await self._look(runner, needs_dom=moment in history.numbered)
        if await self._digest(runner) != snapshot.digest:
            raise _diverged(snapshot, "the same actions led to another page")
        return outcome

    async def _keep_time(self, runner: TaskRunner, recorded: float) -> None:
        """Sets the clock to this moment's recorded time. On a busy machine, a load can end a frame sooner or later.

        The time seeds each new page's random numbers, so even that little would change what the agent sees later.
        """
        window = runner.driver.window
        if window.clock is None or window.clock.now == recorded:
            return
        window.clock.now = self._history.times[-1] = recorded
        window.announce_time()
        async with runner.driver.watchdog():
            for tab in window.tabs:
                for frame in tab.live_frames():
                    with suppress(DevToolsError):  # it is behind a dialog, and gets the time with the next step
                        await tab.evaluate(frame.page_world, f"__wobrecClock.state.now = {recorded}")

    async def _digest(self, runner: TaskRunner) -> str:
        """Of all that the agent could observe but the picture, and of whether it has left the recording."""
        driver = runner.driver
        window, dialog = driver.window, driver.window.tab.dialog
        dom = [] if dialog else driver.last_read.dom
        if not dialog and not self.observing.needs_dom:
            first_uid = window.next_uid
            async with driver.watchdog():
                dom = (await read_dom(window)).dom
            self._history.note_look(window.next_uid != first_uid, is_behind_dialog=False)
        has_left = driver.episode.progress.left is not None
        return digest_of(dom, self._query, surroundings(runner), dialog and dialog["message"], has_left)

    async def _reset_to_step(
        self, task: Task, seed: int, step: object, blocked_thread: int | None
    ) -> tuple[Observation, Info]:
        """Takes the oracle's first actions. A negative `step` leaves that many of them untaken."""
        actions = solution(task, self.bundle.demonstration(task.id).steps)
        count = len(actions)
        if not isinstance(step, Integral) or not -count <= int(step) <= count:
            raise WobrecError(f'The demonstration of task {task.id} has {count} steps. Give a "step" within ±{count}.')
        taken = actions[: int(step)]
        observation, info = await self.reset(task, seed, blocked_thread)
        if runner := self._started_runner:
            try:
                outcome = await self._follow(runner, Follower(taken))
            except BaseException:
                await self._give_up()
                raise
            observation, info = self._observation(""), self._info(outcome)
        return observation, info | {"step": len(taken), "demonstration_steps": count}

    async def _follow(self, runner: TaskRunner, follower: Follower) -> Outcome:
        outcome = Outcome()
        while (actions := follower.next(outcome.error)) is not None:
            if not actions and not outcome.error:  # the waits with which an oracle ends
                break
            outcome = await self._act_and_look(runner, Turn.of(actions))
            if outcome.lost:
                raise BrowserLost(f"The demonstration could not be played: {outcome.lost}")
            if outcome.score.done:
                raise WobrecError(f'The episode of task {self._task.id} has ended by then. Give an earlier "step".')
        if follower.failure:
            raise WobrecError(f"The demonstration of task {self._task.id} could not be played: {follower.failure}")
        return outcome

    async def _give_up(self) -> None:
        """An episode that did not get to where it should start must not be played on."""
        self.is_running = False
        await self._close_episode()
        if self._runner:
            await self._runner.abandon()


def _diverged(snapshot: Snapshot, how: str) -> Diverged:
    return Diverged(
        f"The snapshot of task {snapshot.task} has diverged: {how}. Restore it with the bundle, the options, the "
        "Chromium and the fonts that it was taken with. If they are the same, the page is not deterministic."
    )
