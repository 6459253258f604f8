"""Runs each demonstration of some workspaces three times, the last beside busy processes, and compares every frame.

python benchmarks/determinism.py WORKSPACE...
"""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from pages import write_unverified

import wobrec
from storage.records.tasks import Target, Task
from storage.workspace import Workspace
from task_builder.checks.form import FormCheck
from task_builder.running.oracle import Follower, solution

NEVER = FormCheck((Target("POST http://never.invalid/", {}),))


def frames(bundle, env, task):
    observation, _ = env.reset(seed=1, options={"task": task.id})
    follower = Follower(solution(task, bundle.demonstration(task.id).steps))
    seen = []
    while True:
        seen.append((json.dumps(observation["dom"]), hashlib.sha256(observation["screenshot"]).hexdigest()))
        if (action := follower.next(observation["error"])) is None:
            return seen, follower.failure
        observation = env.step(action)[0]


def under_load(work):
    busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(os.cpu_count())]
    try:
        return work()
    finally:
        for process in busy:
            process.kill()
            process.wait()


def compare(bundle, task):
    with bundle.env() as env:
        first, failure = frames(bundle, env, task)
        second, _ = frames(bundle, env, task)
        third, _ = under_load(lambda: frames(bundle, env, task))
    differing = [
        part
        for place, part in enumerate(("DOM", "pixels"))
        if len({tuple(each[place] for each in run) for run in (first, second, third)}) > 1
    ]
    print(
        f"{task.site}: "
        f"{len(first)} frames, {' and '.join(differing) + ' differ' if differing else 'the same'} {failure}",
        flush=True,
    )
    return not differing and not failure


results = []
for folder in sys.argv[1:]:
    with tempfile.TemporaryDirectory() as scratch, Workspace(Path(folder)) as workspace:
        visits = [(site, workspace.visits(site)[0]) for site in workspace.sites()]
        tasks = [Task(visit.id, site, visit.id, "", "", {}, NEVER) for site, visit in visits]
        write_unverified(workspace, tasks, Path(scratch, "bundle"))
        loaded = wobrec.load(Path(scratch, "bundle"))
        results += [compare(loaded, task) for task in loaded.tasks]
print(f"{sum(results)} of {len(results)} demonstrations run through and repeat exactly")
