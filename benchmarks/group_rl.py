"""Whether group-based reinforcement learning improves the small model on held-out tasks of a real application.

    python benchmarks/group_rl.py OUT

It captures one search on the Datasette of benchmarks/applications, on a phone's screen, expands it to other plants, and
explores the site. Then, for each of three seeds, it clones the training tasks briefly, tunes that model with
examples/group_rl.py, and plays both models on the test tasks. Run it again to resume.
"""

import argparse
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from applications import running
from commands import wobrec_in

from wobrec.evaluation.intervals import interval
from wobrec.evaluation.trajectories import RunFolder

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "group_rl.py"
BUNDLE = "plants.wob"
DEMONSTRATED = "Silver Fern"  # what the journey searches for
PORT = 8841  # a task's pages are known by their addresses, so a resumed run needs the same one

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("out", type=Path)
parser.add_argument("--tasks", type=int, default=40, help="training and test together")
parser.add_argument("--seeds", type=int, nargs="*", default=[0, 1, 2])
parser.add_argument("--epochs", type=int, default=1, help="of cloning")
parser.add_argument("--episodes", type=int, default=160, help="of tuning, for each seed")
parser.add_argument("--repeats", type=int, default=2, help="of each test task")
parser.add_argument("--max-steps", type=int, default=3, help="the demonstrations take 3")
given = parser.parse_args()
given.out.mkdir(parents=True, exist_ok=True)
environment = os.environ | {"OMP_NUM_THREADS": "1"}
wobrec = wobrec_in(given.out, env=environment)


def build_bundle():
    with running("datasette", PORT) as site:
        others = site.rows("select name from plants where name != ? order by id limit ?", DEMONSTRATED, given.tasks - 1)
        (given.out / "plants.csv").write_text("plant\n" + "".join(f"{name}\n" for (name,) in others))
        wobrec("capture", site.url, "--name", "plants", "--device", "phone", "--script", site.journey("search"))
        wording = ["--template", "Search the plants for {plant}", "--slot", f"plant={DEMONSTRATED}"]
        task = wobrec("task", "add", "plants", *wording)["task"]
        print("explored:", wobrec("explore", "plants", "--minutes", 0.5)["pages"], "pages", flush=True)
        wobrec("task", "expand", task, "--values", "plants.csv")
    wobrec("export", BUNDLE, "--splits", "train=0.6,test=0.4")


def train(seed):
    wobrec("train", "bc", BUNDLE, "--out", f"cloned-{seed}", "--epochs", given.epochs, "--seed", seed)
    tuning = [sys.executable, EXAMPLE, BUNDLE, "--from", f"cloned-{seed}", "--out", f"tuned-{seed}", "--seed", seed]
    tuning += ["--episodes", given.episodes, "--max-steps", given.max_steps]
    subprocess.run(list(map(str, tuning)), cwd=given.out, env=environment, check=True)


def held_out_run(model):
    """The folder of the model's run on the test tasks."""
    folder = f"runs/{model}"
    run = RunFolder(given.out / folder).run
    if not (run and run.finished):
        options = ["--split", "test", "--repeats", given.repeats, "--max-steps", given.max_steps]
        wobrec("eval", BUNDLE, "--agent", model, "--out", folder, *options)
    return folder


def success_rate(episodes):
    return fmean(each["success"] for each in episodes)


if not (given.out / BUNDLE).exists():
    build_bundle()
gains_by_task = defaultdict(list)
gains_by_seed = []
for seed in given.seeds:
    train(seed)
    compared = wobrec("run", "compare", held_out_run(f"cloned-{seed}"), held_out_run(f"tuned-{seed}"))
    cloned, tuned = compared["first"], compared["second"]
    print(
        f"seed {seed}: success {cloned['success_rate']:.2f} to {tuned['success_rate']:.2f}, "
        f"undecided {cloned['undecided']} to {tuned['undecided']}, of {tuned['episodes']} episodes",
        flush=True,
    )
    gains_by_seed.append(compared["difference"])
    for task in compared["results"]:
        gains_by_task[task["task"]].append(success_rate(task["second"]) - success_rate(task["first"]))

if gains_by_seed:
    low, high = interval(gains_by_task.values(), lowest=-1)
    # The interval is over tasks, and says nothing of the luck of a training. So every seed must gain too.
    verdict = "beyond noise" if low > 0 and min(gains_by_seed) > 0 else "not shown to be a gain"
    print(f"gain: {fmean(gains_by_seed):+.2f} ({low:+.2f} to {high:+.2f}), {verdict}")
