"""Whether reinforcement learning improves the small model on held-out tasks, beyond noise, over three seeds.

python benchmarks/group_rl.py OUT BUNDLE [--episodes N]

BUNDLE is an explored application, exported with `--splits train=0.7,test=0.3`. For each seed it clones the training
tasks, tunes that model by examples/group_rl.py and by actor-critic, and plays all three on the test tasks. It resumes.
"""

import argparse
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from commands import wobrec_in

from wobrec.evaluation.intervals import interval
from wobrec.evaluation.trajectories import RunFolder

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "group_rl.py"
METHODS = ("group", "actor-critic")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("out", type=Path)
parser.add_argument("bundle", type=Path)
parser.add_argument("--seeds", type=int, default=3)
parser.add_argument("--epochs", type=int, default=15)
parser.add_argument("--episodes", type=int, default=4000, help="of training, for each method and seed")
parser.add_argument("--repeats", type=int, default=5, help="of each held-out task")
parser.add_argument("--max-steps", type=int, default=20)
given = parser.parse_args()
given.out.mkdir(parents=True, exist_ok=True)
bundle = given.bundle.resolve()
environment = os.environ | {"OMP_NUM_THREADS": "1"}
wobrec = wobrec_in(given.out, env=environment)


def train(seed):
    wobrec("train", "bc", bundle, "--out", f"cloned-{seed}", "--epochs", given.epochs, "--seed", seed)
    tuning = [bundle, "--from", f"cloned-{seed}", "--episodes", given.episodes, "--max-steps", given.max_steps]
    tuning += ["--seed", seed]
    wobrec("train", "rl", *tuning, "--out", f"actor-critic-{seed}")
    example = [sys.executable, EXAMPLE, *tuning, "--out", f"group-{seed}"]
    subprocess.run(list(map(str, example)), cwd=given.out, env=environment, check=True)


def held_out_run(model):
    """The folder of the model's run on the test tasks."""
    folder = f"runs/{model}"
    run = RunFolder(given.out / folder).run
    if not (run and run.finished):
        options = ["--split", "test", "--repeats", given.repeats, "--max-steps", given.max_steps]
        wobrec("eval", bundle, "--agent", model, "--out", folder, *options)
    return folder


def success_rate(episodes):
    return fmean(each["success"] for each in episodes)


gains_by_task = {method: defaultdict(list) for method in METHODS}
gains_by_seed = {method: [] for method in METHODS}
for seed in range(given.seeds):
    train(seed)
    for method in METHODS:
        compared = wobrec("run", "compare", held_out_run(f"cloned-{seed}"), held_out_run(f"{method}-{seed}"))
        cloned, tuned = compared["first"], compared["second"]
        print(
            f"seed {seed}, {method}: success {cloned['success_rate']:.2f} to {tuned['success_rate']:.2f}, "
            f"undecided {cloned['undecided']} to {tuned['undecided']}, of {tuned['episodes']} episodes",
            flush=True,
        )
        gains_by_seed[method].append(compared["difference"])
        for task in compared["results"]:
            gains_by_task[method][task["task"]].append(success_rate(task["second"]) - success_rate(task["first"]))

for method in METHODS:
    low, high = interval(gains_by_task[method].values(), lowest=-1)
    # The interval is over tasks, and says nothing of the luck of a training. So every seed must gain too.
    verdict = "beyond noise" if low > 0 and min(gains_by_seed[method]) > 0 else "not shown to be a gain"
    print(f"{method}: {fmean(gains_by_seed[method]):+.3f} ({low:+.3f} to {high:+.3f}), {verdict}")
