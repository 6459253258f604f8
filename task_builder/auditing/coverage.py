"""How many of the choices along a task's solution are served, and whether the others' misses give it away.

If one link in thirty loads and it is the right one, then "click, and go back on a miss" beats reading the page.
"""

import logging
import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import urldefrag

from replay_server.index.index import Index
from replay_server.requests import roles
from storage.records.demonstration import TYPING_STEPS, Step
from storage.records.tasks import Task
from task_builder.auditing.choices import Choice, choices_on, leads_to_a_page, needed_misses
from task_builder.checks.base import check_of
from task_builder.running.oracle import as_actions
from task_builder.running.task_runner import TaskRunner

log = logging.getLogger(__name__)

CLICKS_A_PAGE = 6
GIVEN_AWAY_CHANCE = 0.5  # of finding the route by avoiding misses
GIVEN_AWAY_GAIN = 2  # times the chance that it would have if nothing missed
TELLING_STEPS = (*TYPING_STEPS, "change", "upload", "load", "say")  # they take a value that only the query gives


@dataclass(frozen=True)
class Coverage:
    """Of a task's `choices`, how many are `served`. That is an estimate if more had to be clicked than were.

    `route_chance` is that of making each of the solution's choices when picking at random among those that are
    served, and `blind_chance` among all. Such an agent `needs_query` if the solution also types.
    """

    choices: int
    served: int
    route_chance: float
    blind_chance: float
    needs_query: bool

    @property
    def share(self) -> float:
        return self.served / self.choices if self.choices else 1.0

    @property
    def is_solved_by_avoiding_misses(self) -> bool:
        is_guided = self.route_chance >= max(GIVEN_AWAY_CHANCE, GIVEN_AWAY_GAIN * self.blind_chance)
        return is_guided and not self.needs_query


@dataclass
class _Fork:
    """The choices before the solution's step at `place`. `unsure` are those that only a click can settle.

    If that step chose among them and asked the site for something, it `decides`.
    """

    place: int
    loading: list[Choice]
    unsure: list[Choice]
    visited: set[str]
    decides: bool = False
    right_url: str = ""
    tried: dict[Choice, str] = field(default_factory=dict)  # "missed", "loaded" or "idle"

    @property
    def choices(self) -> list[Choice]:
        return self.loading + self.unsure

    def estimate(self, outcome: str, among: Sequence[Choice]) -> float:
        """How many of these unsure choices end so. Links and other controls are each taken to be like their sample."""
        total = 0.0
        for is_link in (True, False):
            alike = [each for each in among if bool(each.url) == is_link]
            sample = [result for each, result in self.tried.items() if bool(each.url) == is_link]
            unclicked = sum(each not in self.tried for each in alike)
            total += sum(self.tried.get(each) == outcome for each in alike)
            if sample:
                total += unclicked * sample.count(outcome) / len(sample)
            elif outcome == ("missed" if is_link and self.right_url else "loaded"):
                total += unclicked  # with no click to go by, a link is a plain one if the solution's was
        return total

    def rivals(self) -> tuple[float, float]:
        """How many choices lead on from here, the right one included: those that are served, and all."""
        passed = self.visited | {self.right_url}
        loading = [each for each in self.loading if each.url not in passed]
        unsure = [each for each in self.unsure if not each.url or each.url not in passed]
        right = 1 if self.right_url else 0  # otherwise it is among the unsure
        served = max(1, right + len(loading) + self.estimate("loaded", unsure))
        return served, served + self.estimate("missed", unsure)


async def coverage_of(runner: TaskRunner, index: Index, task: Task, clicks: int = CLICKS_A_PAGE) -> Coverage:
    """Links are looked up in the recording. Of what that does not settle, `clicks` are tried on each page."""
    steps = _steps_of(index, task)
    forks = await _forks_along(runner, index, task, steps)
    draw = random.Random(task.id)
    for fork in forks:
        links, others = ([each for each in fork.unsure if bool(each.url) == is_link] for is_link in (True, False))
        for alike in (links, others):
            quota = math.ceil(clicks / 2) if links and others else clicks
            for choice in draw.sample(alike, min(quota, len(alike))):
                fork.tried[choice] = await _try(runner, index, task, steps[: fork.place], choice)
    rivals = [fork.rivals() for fork in forks if fork.decides]
    choices = sum(len(fork.choices) for fork in forks)
    coverage = Coverage(
        choices=choices,
        served=choices - round(sum(fork.estimate("missed", fork.unsure) for fork in forks)),
        route_chance=math.prod(1 / served for served, _ in rivals),
        blind_chance=math.prod(1 / every for _, every in rivals),
        needs_query=_needs_query(steps),
    )
    log.debug("Task %s: %s", task.id, coverage)
    return coverage


async def miss_avoiding_flags(runner: TaskRunner, index: Index, task: Task) -> list[str]:
    """For verification: a flag if misses give the task away. It costs at most one more play of the demonstration."""
    steps = _steps_of(index, task)
    if _needs_query(steps) or not any(step.kind == "click" for step in steps):
        return []
    if not (await coverage_of(runner, index, task, clicks=0)).is_solved_by_avoiding_misses:
        return []
    is_answered = check_of(task).ending != "action"
    return [f"avoiding misses alone {'leads to its answer' if is_answered else 'would solve it'}"]


def _steps_of(index: Index, task: Task) -> list[Step]:
    actions = as_actions(index.recording.steps.get(task.visit, ()), ending=())
    return [step for action in actions for step in action if isinstance(step, Step)]


def _needs_query(steps: Sequence[Step]) -> bool:
    return any(step.kind in TELLING_STEPS for step in steps)


async def _forks_along(runner: TaskRunner, index: Index, task: Task, steps: Sequence[Step]) -> list[_Fork]:
    """A page that still offers the same choices counts once, as it stood before the last step on it."""
    await runner.reset(task, index, 0)
    driver = runner.driver
    episode = driver.episode
    forks: list[_Fork] = []
    for place in range(len(steps) + 1):
        choices = await choices_on(driver)
        loading = [each for each in choices if each.url and leads_to_a_page(episode, each.url)]
        visited = {each.asked.request.url for each in episode.served if roles.opens_page(each.asked.request)}
        fork = _Fork(place, loading, [each for each in choices if each not in loading], visited)
        if forks and not forks[-1].decides and set(forks[-1].choices) == set(choices):
            forks.pop()
        forks.append(fork)
        if place < len(steps):
            known = len(episode.served)
            await driver.repeat(steps[place])
            caused = [each for each in episode.served[known:] if each.entry and each.entry.role in ("read", "write")]
            fork.decides = bool(caused) and steps[place].kind == "click"
            first = urldefrag(caused[0].asked.request.url).url if fork.decides else ""
            fork.right_url = first if any(each.url == first for each in loading) else ""
    return forks


async def _try(runner: TaskRunner, index: Index, task: Task, before: Sequence[Step], choice: Choice) -> str:
    await runner.reset(task, index, 0)
    driver = runner.driver
    for step in before:
        await driver.repeat(step)
    misses, served = needed_misses(driver.episode), len(driver.episode.served)
    found = next((each for each in await choices_on(driver) if each == choice), None)
    if found is None or await driver.do([found.click]):
        return "missed" if choice.url else "idle"  # it cannot be clicked, so its address is all there is to go by
    if needed_misses(driver.episode) > misses:
        return "missed"
    return "loaded" if len(driver.episode.served) > served else "idle"
