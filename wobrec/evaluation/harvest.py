"""Taking a run's misses and successes into the workspace that its bundle came from."""

from dataclasses import replace

from storage.errors import WobrecError
from storage.records.demonstration import Demonstration, Step
from storage.workspace import Workspace
from wobrec.evaluation.trajectories import Run, RunFolder, Trajectory


def _run_of(folder: RunFolder) -> Run:
    if folder.run is None:
        raise WobrecError(f"{folder.path} is not a run. Give the folder that `wobrec eval` wrote.")
    return folder.run


def add_misses(workspace: Workspace, folder: RunFolder, site: str) -> None:
    _run_of(folder)
    workspace.misses.add(site, [miss for each in folder if each.played.site == site for miss in each.misses])


def add_successes(workspace: Workspace, folder: RunFolder) -> int:
    """As attempts credited to the agent. One that the workspace has already is skipped."""
    label, sites, added = _run_of(folder).label, workspace.tasks.sites(), 0
    known = {
        (v.task, v.by, v.query, v.conditions.clock) for site in sites for v in workspace.visits(site) if v.finished
    }
    for trajectory in (each for each in folder if each.played.success):
        played, task = trajectory.played, workspace.tasks.get(trajectory.played.task)
        home = workspace.visit(task.visit)
        assert home
        # The seed tells attempts apart.
        conditions = replace(home.conditions, clock=home.conditions.clock + played.seed / 1000, cookies=(), origins=())
        if (task.id, label, played.query, conditions.clock) not in known:
            visit = workspace.add_visit(task.site, "attempt", home.url, conditions, label)
            workspace.add_demonstration(visit, Demonstration(_steps(workspace, trajectory)))
            workspace.finish_visit(replace(visit, task=task.id, query=played.query))
            added += 1
    return added


def _steps(workspace: Workspace, trajectory: Trajectory) -> tuple[Step, ...]:
    """Only the first step of an action was observed."""
    steps: list[Step] = []
    for moment in (each for each in trajectory.moments if each.steps and not each.error):
        screenshot, dom = workspace.blobs.put(moment.screenshot), workspace.blobs.put(moment.dom.encode())
        steps += [replace(moment.steps[0], url=moment.url, screenshot=screenshot, dom=dom), *moment.steps[1:]]
    return tuple(steps)
