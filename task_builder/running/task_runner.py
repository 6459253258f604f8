"""Playing scored episodes in our own browser. The environment, the verifier and the author all run tasks here."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial

from recorder.browser.action_errors import BehindDialog, ErrorText
from recorder.browser.devices import Impossible
from recorder.browser.devtools import BrowserLost, DevToolsError
from recorder.browser.driver import least_ms_of
from recorder.browser.overlay import Action
from recorder.browser.tab import DialogOpened
from replay_server.browser.reusable_window import ReusableWindow, SharedBrowser
from replay_server.browser.session import OfflineDriver
from replay_server.episodes.episode import Episode
from replay_server.index.index import Index
from storage.records.demonstration import ENDING_STEPS, Step, Upload
from storage.records.tasks import Task
from task_builder.checks.base import JudgeFailed, Score, check_of
from task_builder.running.instructor import Instructor, values_in
from task_builder.running.judge import BrowserJudge, Until, checked_until
from task_builder.running.triggers import in_bursts

log = logging.getLogger(__name__)

# Offline, a step runs the timers of up to a second, such as a field's debounce. A real clock has to be waited for.
LIVE_TYPING_MS = 1050


@dataclass(frozen=True)
class Outcome:
    """`error` says why an action was impossible; `lost` why the episode cannot go on.

    With `judge_failed`, `lost` may quote a judging model, and so is not for the agent.
    """

    score: Score = field(default_factory=Score)
    error: str = ""
    lost: str = ""
    judge_failed: bool = False


class TaskRunner:
    """Runs one episode at a time. With `pictures`, each step ends with a screenshot."""

    driver: OfflineDriver
    instructor: Instructor
    judge: BrowserJudge

    def __init__(self, browser: SharedBrowser, pictures: bool = False, until: Until = None) -> None:
        self._until = checked_until(until)
        self._window = ReusableWindow(browser)
        self.pictures = pictures
        self.paints_first_page = True  # a page that nobody will see need only be laid out
        self.new_episode: Callable[[Index, str], Episode] = partial(Episode, stepped=True)

    async def reset(self, task: Task, index: Index, seed: int, episode: Episode | None = None) -> str:
        """Returns the query. Without an `episode`, it plays an offline one.

        Raises BrowserLost if the first page crashes or hangs, and BrowserExited if Chromium ends.
        """
        check = check_of(task)
        try:
            self.driver = await self._window.begin(episode or self.new_episode(index, task.visit), seed)
            tab = self.driver.window.tab
            self.driver.window.files = files_in(index.recording.steps[task.visit])
            if check.is_model_judged:  # finding the model takes a request
                self.judge = await asyncio.to_thread(BrowserJudge, task, self.driver, self._until)
            else:
                self.judge = BrowserJudge(task, self.driver, self._until)
            # A page that makes its own query shows nothing worth a picture until it has been started.
            self.driver.pictures = self.pictures and check.page_protocol is None
            tab.paints = self.paints_first_page and check.page_protocol is None
            await self.driver.open(self.judge.start_url)
            self.instructor = Instructor(self.driver.episode)
            self.driver.pictures = self.pictures
            tab.paints = self.paints_first_page
            async with self.driver.watchdog():
                return await self.judge.begin(seed) or task.query
        except BrowserLost:
            await self._window.discard()
            raise
        except DevToolsError as error:
            await self._window.discard()
            raise BrowserLost(str(error)) from None

    async def step(self, actions: Sequence[Action]) -> Outcome:
        """Perform the actions, and score the episode as it then stands. Answers are judged after the others."""
        picks = [each for each in actions if isinstance(each, Step) and each.kind in ENDING_STEPS]
        others = [each for each in actions if each not in picks]
        try:
            error = ""
            if others or not picks:  # no action at all is a wait
                error = await self._act(others)
            if error:
                others, picks = [], []
            await self._tell_instructor(others)
            return await self._outcome(picks, error)
        except (BrowserLost, JudgeFailed) as lost:
            log.debug("The episode cannot go on: %s", type(lost).__name__)
            await self.abandon()
            return Outcome(lost=str(lost), judge_failed=isinstance(lost, JudgeFailed))

    async def _outcome(self, picks: Sequence[Step], error: str) -> Outcome:
        try:
            score = await self._score(picks)
        except Impossible as impossible:
            return Outcome(error=ErrorText.of(impossible))
        except DialogOpened:
            return Outcome(error=ErrorText.of(BehindDialog("A dialog is open. Close it first.")))
        except DevToolsError as refusal:
            return Outcome(error=str(refusal))
        return Outcome(score if score.done else replace(score, success=False), error)

    async def _act(self, actions: list[Action]) -> str:
        """The page settles after each burst, so that requests sent while typing are known as such."""
        bursts = in_bursts(actions, self.judge.trigger)
        for burst in bursts:
            self.judge.trigger = burst.trigger
            more_follow = burst is not bursts[-1]
            least_ms: float | None = 0 if more_follow else None  # only the last takes an action's usual time
            if burst.trigger == "typing" and self.driver.episode.live == "only":
                least_ms = max(least_ms_of(burst.actions), LIVE_TYPING_MS)
            if error := await self.driver.do(burst.actions, least_ms, more_follow):
                return error
        return ""

    async def _tell_instructor(self, actions: Sequence[Action]) -> None:
        said = [each.value for each in actions if isinstance(each, Step) and each.kind == "say"]
        values = values_in((await self.driver.look()).dom) if self.instructor.awaits_values else frozenset()
        self.instructor.hear(said, acted=len(actions) > len(said), values=values)

    async def _score(self, picks: Sequence[Step]) -> Score:
        if picks:
            return await self.judge.finish(picks)
        async with self.driver.watchdog():
            return await self.judge.score()

    async def abandon(self) -> None:
        await self._window.discard()

    async def aclose(self) -> None:
        await self._window.aclose()


def files_in(steps: Sequence[Step]) -> list[Upload]:
    """The files that a demonstration attached, sorted so that their order says nothing of which goes where."""
    by_name = {upload.name: upload for step in steps for upload in step.uploads}
    return [by_name[name] for name in sorted(by_name)]


@asynccontextmanager
async def task_runners(count: int) -> AsyncIterator[list[TaskRunner]]:
    """Runners that share one browser."""
    browser = SharedBrowser()
    runners = [TaskRunner(browser) for _ in range(count)]
    try:
        yield runners
    finally:
        for runner in runners:
            with suppress(BrowserLost):
                await runner.aclose()
        await browser.aclose()
