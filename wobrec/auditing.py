"""Auditing a bundle: its coverage, its agreement with the live site, and what its data card says of both."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import partial

from recorder.browser.devtools import BrowserLost
from replay_server.browser.reusable_window import SharedBrowser
from replay_server.browser.session import offline_browser
from storage.bundle.card import AGREEMENT, COVERAGE
from storage.errors import WobrecError
from storage.records.tasks import Task
from task_builder.auditing.agreement import Compared, compare_attempts
from task_builder.auditing.coverage import Coverage, coverage_of
from task_builder.models.errors import ModelFailed
from task_builder.parallel import share_out
from task_builder.running.task_runner import TaskRunner
from wobrec.contents import BundleContents
from wobrec.envs.live import EpisodeSource, LiveOptions


@dataclass
class Audit:
    """Each result is filed by its task's id. `failures` says why a task could not be measured."""

    coverage: dict[str, Coverage] = field(default_factory=dict)
    compared: dict[str, list[Compared]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    @property
    def share(self) -> float:
        """The mean of the tasks' shares of choices that are served."""
        return sum(each.share for each in self.coverage.values()) / len(self.coverage)

    @property
    def given_away(self) -> list[str]:
        return [task for task, each in self.coverage.items() if each.is_solved_by_avoiding_misses]

    @property
    def agreement(self) -> dict[str, int]:
        """An attempt that could not be played on the live site says nothing of the recording, so it is apart."""
        counts = Counter(dict.fromkeys(("attempts", "same", "undecided_offline", "opposite", "not_played"), 0))
        for each in (attempt for attempts in self.compared.values() for attempt in attempts):
            if each.live == "undecided":
                counts["not_played"] += 1
            elif each.offline == each.live:
                counts.update(["attempts", "same"])
            else:
                counts.update(["attempts", "undecided_offline" if each.offline == "undecided" else "opposite"])
        return dict(counts)

    def sections(self, total: int) -> dict[str, str]:
        """What was measured, in words, by the title of its section in the data card. The bundle has `total` tasks."""
        sections = {}
        if self.coverage:
            lowest = min(each.share for each in self.coverage.values())
            audited = len(self.coverage)
            sections[COVERAGE] = (
                f"Along a task's solution, {self.share:.0%} of the links and buttons are served on average, and "
                f"{lowest:.0%} at the least. Tasks that avoiding misses alone would solve: "
                f"{len(self.given_away)} of {audited}."
            )
            if audited < total:
                sections[COVERAGE] += f" The bundle has {total} tasks, and the others were not audited."
        counts = self.agreement
        if counts["attempts"]:
            sections[AGREEMENT] = (
                f"Of {counts['attempts']} scripted attempts that were played both offline and on the live site, "
                f"{counts['same']} got the same verdict ({counts['same'] / counts['attempts']:.0%}), "
                f"{counts['undecided_offline']} were undecided offline, and {counts['opposite']} got the opposite one."
            )
            if counts["not_played"]:
                sections[AGREEMENT] += f" {counts['not_played']} more could not be played on the live site."
        return sections


async def audit(
    bundle: BundleContents, tasks: Sequence[Task], options: LiveOptions, jobs: int, progress: Callable[[int, int], None]
) -> Audit:
    """Coverage is measured by `jobs` at once. If the options are live, attempts follow, one at a time."""
    found = Audit()
    total = len(tasks) * (2 if options.live else 1)
    done = 0

    async def measure(runner: TaskRunner, task: Task) -> None:
        nonlocal done
        try:
            found.coverage[task.id] = await coverage_of(runner, bundle.index(task.site), task)
        except (BrowserLost, ModelFailed) as failure:
            found.failures[task.id] = str(failure)
            await runner.abandon()
        done += 1
        progress(done, total)

    async with AsyncExitStack() as resources:
        frozen = SharedBrowser()
        resources.push_async_callback(frozen.aclose)
        runners = [_runner(frozen, resources) for _ in range(min(jobs, len(tasks)))]
        await share_out(tasks, [partial(measure, runner) for runner in runners])
        if options.live:
            running = SharedBrowser(partial(offline_browser, frozen=False))
            resources.push_async_callback(running.aclose)
            live, episodes = _runner(running, resources), EpisodeSource(bundle, options)
            resources.callback(episodes.close)
            for task in tasks:
                opening = partial(episodes.open, task, stepped=True)
                try:
                    found.compared[task.id] = await compare_attempts(
                        runners[0], live, bundle.index(task.site), task, opening
                    )
                except (BrowserLost, ModelFailed) as failure:
                    found.failures[task.id] = str(failure)
                done += 1
                progress(done, total)
    if not found.coverage:
        raise WobrecError(f"No task could be audited. {next(iter(found.failures.values()), '')}")
    return found


def _runner(browser: SharedBrowser, resources: AsyncExitStack) -> TaskRunner:
    runner = TaskRunner(browser, until="done")
    resources.push_async_callback(runner.aclose)
    return runner
