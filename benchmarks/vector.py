"""A vector environment beside a single one: steps a second, CPU a step, and memory over a long run. Linux only.

python benchmarks/vector.py [--page NAME] [--episodes N] [--folder KEPT]    both, taking turns
python benchmarks/vector.py [--page NAME] --steps 10000 [--repeat N]        the vector's memory

Each plays a page's moves from steps.py over and over. A reset counts as a step, as in any vector environment.
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import fmean

import psutil
from courses import actions_of, prepare, read_course
from memory import megabytes, own_megabytes
from pages import PAGES

import wobrec

COUNT = 8
WARM_UP_EPISODES = 8
PARTS = 10  # of a long run, each with its own figure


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


def serve(file, count, pipe):
    """Plays an episode each time it is told to, and answers with the steps and seconds that it took."""
    player = Player(read_course(file), count)
    while pipe.recv():
        began = time.monotonic()
        pipe.send((player.episode(), time.monotonic() - began))
    player.envs.close()


class PlayerApart:
    """A player with its own process and browsers, so that work which it leaves for later counts as its own."""

    def __init__(self, file, count):
        self._pipe, theirs = multiprocessing.Pipe()
        self._process = multiprocessing.get_context("spawn").Process(target=serve, args=(file, count, theirs))
        self._process.start()
        theirs.close()

    def episode(self):
        self._pipe.send(True)
        return self._pipe.recv()

    def cpu_seconds(self):
        """Of its process and the descendants, with those that have ended."""
        own = psutil.Process(self._process.pid)
        return sum(sum(process.cpu_times()[:4]) for process in (own, *own.children(recursive=True)))

    def close(self):
        self._pipe.send(False)
        self._process.join()


def compare(file, episodes):
    """Every environment plays equally many episodes, because a renderer gets faster as it compiles the scripts."""
    with closing(PlayerApart(file, 1)) as single, closing(PlayerApart(file, COUNT)) as vector:
        players = {1: single, COUNT: vector}
        for player in [*players.values()] * WARM_UP_EPISODES:
            player.episode()
        cpu_before = {count: player.cpu_seconds() for count, player in players.items()}
        played = {count: [] for count in players}
        for count in [*players] * episodes:
            played[count].append(players[count].episode())
        print("| environments | steps a second | CPU ms a step | cores busy |\n|---|---|---|---|")
        for count, player in players.items():
            steps, seconds = map(sum, zip(*played[count], strict=True))
            cpu = player.cpu_seconds() - cpu_before[count]
            busy = cpu / seconds / len(os.sched_getaffinity(0))
            print(f"| {count} | {steps / seconds:.1f} | {1000 * cpu / steps:.0f} | {busy:.0%} |")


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
    parser.add_argument("--episodes", type=int, default=20)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--repeat", type=int, default=1, help="longer episodes, on a page with no navigation")
    parser.add_argument("--folder", type=Path, help="keeps the recordings for another run")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        file = prepare(given.page, given.folder or Path(scratch))
        if given.steps:
            watch_memory(read_course(file), given.steps, given.repeat)
        else:
            compare(file, given.episodes)


if __name__ == "__main__":
    main()
