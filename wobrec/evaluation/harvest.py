"""Taking a run's misses and successes into the workspace that its bundle came from."""

import logging
from dataclasses import replace
from typing import NamedTuple

from storage.records.demonstration import Demonstration, Step
from storage.workspace import Workspace
from wobrec.evaluation.trajectories import RunFolder, Trajectory

log = logging.getLogger(__name__)


class _Attempt(NamedTuple):
    """What tells one attempt in a workspace from another."""

    task: str | None
    by: str | None
    query: str | None
    clock: float


def add_misses(workspace: Workspace, folder: RunFolder, site: str) -> None:
    """Adds the misses that the run met on one site, so that `wobrec patch` can fill them."""
    folder.require_run()
    workspace.misses.add(site, [miss for each in folder if each.played.site == site for miss in each.misses])


def add_successes(workspace: Workspace, folder: RunFolder) -> int:
    """Adds each success as an attempt credited to the agent, unless it is there already. Returns how many were new."""
    label = folder.require_run().label
    known = {
        _Attempt(visit.task, visit.by, visit.query, visit.conditions.clock)
        for site in workspace.tasks.sites()
        for visit in workspace.visits(site)
        if visit.finished
    }
    added = 0
    for trajectory in folder:
        played = trajectory.played
        if not played.success:
            continue
        task = workspace.tasks.get(played.task)
        home = workspace.visit(task.visit)
        assert home
        # A visit has no seed, so the seed is kept as milliseconds on its clock, which tells attempts apart.
        clock = home.conditions.clock + played.seed / 1000
        if _Attempt(task.id, label, played.query, clock) in known:
            log.debug("Skipped task %s with seed %d: the workspace has that attempt", task.id, played.seed)
            continue
        conditions = replace(home.conditions, clock=clock, cookies=(), origins=())
        visit = workspace.add_visit(task.site, "attempt", home.url, conditions, label)
        workspace.add_demonstration(visit, Demonstration(_steps(workspace, trajectory)))
        workspace.finish_visit(replace(visit, task=task.id, query=played.query))
        added += 1
    return added


def _steps(workspace: Workspace, trajectory: Trajectory) -> tuple[Step, ...]:
    """The steps of the actions that worked. Only the first step of an action has an observation."""
    steps: list[Step] = []
    for moment in trajectory.moments:
        if not moment.steps or moment.error:
            continue
        first, *others = moment.steps
        screenshot = workspace.blobs.put(moment.screenshot)
        dom = workspace.blobs.put(moment.dom.encode())
        steps += [replace(first, url=moment.url, screenshot=screenshot, dom=dom), *others]
    return tuple(steps)
