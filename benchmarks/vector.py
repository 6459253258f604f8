"""A vector environment beside a single one: steps a second, CPU a step, and memory over a long run. Linux only.

python benchmarks/vector.py [--page NAME] [--seconds S] [--folder KEPT]     both, taking turns
python benchmarks/vector.py [--page NAME] --steps 10000 [--repeat N]        the vector's memory

Each plays a page's moves from steps.py over and over. A reset counts as a step, as in any vector environment.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path
from statistics import fmean

import psutil
from courses import actions_of, prepare, read_course
from memory import megabytes, own_megabytes
from pages import PAGES

import wobrec

COUNT = 8
TURNS = 2
WARM_UP_EPISODES = 8  # until a renderer has compiled the scripts; the vector plays too few timed ones to hide that
PARTS = 10  # of a long run, each with its own figure


def cpu_seconds():
    """Of this process and its descendants, with those that have ended."""
    own = psutil.Process()
    return sum(sum(process.cpu_times()[:4]) for process in (own, *own.children(recursive=True)))


class Player:
    """Plays whole episodes in `count` environments, in which the moves are made `repeat` times."""

    def __init__(self, course, count, repeat=1):
        self.actions = [actions_of(aimed.move, aimed.point) for aimed in course.moves] * repeat
        self.envs = wobrec.load(course.bundle).vector_env(count, max_steps=len(self.actions))
        self.envs.reset(seed=1, options={"task": course.page.task})

    def episode(self):
        """Returns the number of steps taken."""
        for action in [*self.actions, []]:  # the step after an episode's last is its reset
            observations, _, _, _, info = self.envs.step([action] * self.envs.num_envs)
            assert not any(observations["error"]) and "lost" not in info, info
        return (len(self.actions) + 1) * self.envs.num_envs


def compare(course, seconds):
    players = {count: Player(course, count) for count in (1, COUNT)}
    totals = {count: {"steps": 0, "seconds": 0, "cpu": 0} for count in players}
    for player in players.values():
        for _ in range(WARM_UP_EPISODES):
            player.episode()
    for count in [*players] * TURNS:
        total, began, cpu_before = totals[count], time.monotonic(), cpu_seconds()
        while time.monotonic() - began < seconds / (TURNS * len(players)):
            total["steps"] += players[count].episode()
        total["seconds"] += time.monotonic() - began
        total["cpu"] += cpu_seconds() - cpu_before
    print("| environments | steps a second | CPU ms a step | cores busy |\n|---|---|---|---|")
    for count, total in totals.items():
        busy = total["cpu"] / total["seconds"] / len(os.sched_getaffinity(0))
        rate, cost = total["steps"] / total["seconds"], 1000 * total["cpu"] / total["steps"]
        print(f"| {count} | {rate:.1f} | {cost:.0f} | {busy:.0%} |")
        players[count].envs.close()


def watch_memory(course, steps, repeat):
    player = Player(course, COUNT, repeat)
    print("| steps | Python, MB | with Chromium, MB |\n|---|---|---|")
    taken = 0
    for part in range(1, PARTS + 1):
        sizes = []
        while not sizes or taken < steps * part / PARTS:
            taken += player.episode()
            sizes.append((own_megabytes(os.getpid()), megabytes()))
        python, everything = (fmean(column) for column in zip(*sizes, strict=True))
        print(f"| {taken:,} | {python:.0f} | {everything:.0f} |", flush=True)
    player.envs.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--page", choices=PAGES, default="Django admin")
    parser.add_argument("--seconds", type=float, default=40)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--repeat", type=int, default=1, help="longer episodes, on a page with no navigation")
    parser.add_argument("--folder", type=Path, help="keeps the recordings for another run")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        course = read_course(prepare(given.page, given.folder or Path(scratch)))
        if given.steps:
            watch_memory(course, given.steps, given.repeat)
        else:
            compare(course, given.seconds)


if __name__ == "__main__":
    main()
