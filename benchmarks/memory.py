"""Memory for one environment, and for each added one. Linux only.

python benchmarks/memory.py [KEPT]     KEPT is a folder that keeps the recordings for another run
"""

import os
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from courses import actions_of, prepare, read_course
from pages import PAGES

import wobrec

COUNT = 4


def own_megabytes(process):
    """The anonymous and shared PSS of one process."""
    lines = (line.split() for line in Path(f"/proc/{process}/smaps_rollup").read_text().splitlines())
    return sum(int(line[1]) for line in lines if line[0] in ("Pss_Anon:", "Pss_Shmem:")) / 1024


def megabytes(process=None):
    """The same with all its descendants."""
    process = process or os.getpid()
    total = 0
    with suppress(OSError):
        total = own_megabytes(process)
        for children in Path(f"/proc/{process}").glob("task/*/children"):
            total += sum(megabytes(child) for child in children.read_text().split())
    return total


def measure(course):
    """The megabytes after each further environment has made its first move."""
    bundle, first = wobrec.load(course.bundle), course.moves[0]
    sizes = []
    with ExitStack() as envs:
        for _ in range(COUNT):
            env = envs.enter_context(bundle.env())
            env.reset(seed=1, options={"task": course.page.task})
            env.step(actions_of(first.move, first.point))
            sizes.append(megabytes())
    return sizes


if __name__ == "__main__":
    print("| page | one environment, MB | each added one |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in PAGES:
            sizes = measure(read_course(prepare(name, Path(sys.argv[1] if sys.argv[1:] else scratch))))
            print(f"| {name} | {sizes[0]:.0f} | {(sizes[-1] - sizes[0]) / (COUNT - 1):.0f} |", flush=True)
