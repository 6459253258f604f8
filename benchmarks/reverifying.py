"""How many tasks of the sample site a new visit verifies again, and the time beside verifying them all afresh.

python benchmarks/reverifying.py [ROWS]    10 by default
"""

import random
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

from commands import wobrec_in

from storage.workspace import Workspace
from wobrec.sample_site import journey, running
from wobrec.sample_site.app import AIRPORTS

FORM = "Find flights from {origin} to {destination} on {day:date}"
ROWS = int(sys.argv[1]) if sys.argv[1:] else 10
draw = random.Random(0)


def expand(task, count):
    lines = ["origin,destination,day"]
    for _ in range(count):
        origin, destination = draw.sample(sorted(AIRPORTS.values()), 2)
        lines.append(f"{origin},{destination},{date.today() + timedelta(draw.randint(2, 90))}")
    (folder / "trips.csv").write_text("\n".join(lines), "utf-8")
    return wobrec("task", "expand", task, "--values", "trips.csv")["tasks"]


def verify(tasks, *options):
    """The seconds, how many tasks were played, and their results. A task that is played gets a new proof."""

    def proofs():
        with Workspace(folder / "wobrec-data") as workspace:
            return {task: each.proof for task, each in workspace.tasks.verifications().items()}

    before, began = proofs(), time.monotonic()
    results = wobrec("task", "verify", *tasks, *options)["tasks"]
    took, after = time.monotonic() - began, proofs()
    return took, sum(before.get(task) != after[task] for task in tasks), results


with tempfile.TemporaryDirectory() as scratch, running() as url:
    folder = Path(scratch)
    wobrec = wobrec_in(folder)
    capture = ("capture", url, "--name", "flights", "--script", journey.__file__)
    trip = wobrec(*capture)["result"]
    slots = [f"--slot={name}={trip[name]}" for name in ("origin", "destination", "day")]
    first = wobrec("task", "add", "flights", "--template", FORM, *slots)["task"]
    tasks = [first, *expand(first, ROWS)]
    verify(tasks)
    changes = {"one more row": lambda: expand(first, 1), "the demonstration captured again": lambda: wobrec(*capture)}
    measured = {}
    for name, change in changes.items():
        change()
        measured[name] = verify(tasks)
    afresh, _, results = verify(tasks, "--afresh")
    print(f"| after | of {len(tasks)} tasks, played again | seconds | beside --afresh |\n|---|---|---|---|")
    for name, (took, played, _) in measured.items():
        print(f"| {name} | {played} | {took:.1f} | {took / afresh:.2f} |")
    kept = list(measured.values())[-1][2]
    alike = sum(one == other for one, other in zip(kept, results, strict=True))
    print(f"--afresh takes {afresh:.1f} s, and gives the same result for {alike} of the {len(tasks)}")
