"""Memory for each added environment, and over 1,000 episodes. Linux only.

python benchmarks/memory.py
"""

import os
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from statistics import fmean

from pages import PAGES
from steps import make_bundle

import wobrec


def megabytes(process=None):
    """The anonymous and shared PSS of a process and all its descendants."""
    folder = Path(f"/proc/{process or os.getpid()}")
    total = 0
    with suppress(OSError):
        lines = (line.split() for line in (folder / "smaps_rollup").read_text().splitlines())
        total = sum(int(line[1]) for line in lines if line[0] in ("Pss_Anon:", "Pss_Shmem:")) / 1024
        for children in folder.glob("task/*/children"):
            total += sum(megabytes(child) for child in children.read_text().split())
    return total


def episode(env, page, seed):
    env.reset(seed=seed, options={"task": page.task})
    env.step([wobrec.PointerEvent(*page.click, buttons) for buttons in (1, 0)])


with tempfile.TemporaryDirectory() as scratch:
    bundle = wobrec.load(make_bundle(Path(scratch)))
    for name, page in PAGES.items():
        with ExitStack() as envs:
            sizes = []
            for _ in range(8):
                episode(envs.enter_context(bundle.env()), page, 0)
                sizes.append(megabytes())
        print(f"{name}: {sizes[0]:.0f} MB with one environment, {(sizes[-1] - sizes[0]) / 7:.0f} MB for each added one")
    with bundle.env() as env:
        sizes = []
        for seed in range(1000):
            episode(env, PAGES["enter-text"], seed)
            if seed % 10 == 0:
                sizes.append(megabytes())
    print(
        "mean MB in each 200 of 1,000 episodes:",
        *(f"{fmean(sizes[first : first + 20]):.0f}" for first in range(0, 100, 20)),
    )
