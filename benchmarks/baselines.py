"""The World of Bits baselines, through the public commands. It resumes, and prints the tables of docs/baselines.md.

python benchmarks/baselines.py OUT miniwob|flights [SEED]
"""

import os
import random
import sys
from datetime import date, timedelta
from pathlib import Path

from commands import wobrec_in

from wobrec.cli.demo import FORM
from wobrec.sample_site import journey, running
from wobrec.sample_site.app import AIRPORTS

MINIWOB = ("click-test-2", "click-button", "click-link", "click-tab", "click-option", "enter-text", "login-user")
out = Path(sys.argv[1])
seed = sys.argv[3] if len(sys.argv) > 3 else "0"
out.mkdir(exist_ok=True)


wobrec = wobrec_in(out, env=os.environ | {"OMP_NUM_THREADS": "1"})


def miniwob():
    chosen = [f"--template={name}" for name in MINIWOB]
    if not (out / "miniwob.wob").exists():
        wobrec("import", "miniwob")
        wobrec("export", "pages.wob", *chosen, "--splits", "train=1", "--overwrite")
        script = f"{Path(__file__).with_name('miniwob_solutions.py').resolve()}:Scripted"
        wobrec("import", wobrec("eval", "pages.wob", "--agent", script, "--seed", 1000, "--repeats", 60)["run"])
        wobrec("export", "miniwob.wob", *chosen, "--splits", "train=1")
    cloned, tuned = f"miniwob-bc-{seed}", f"miniwob-rl-{seed}"
    print("cloning", wobrec("train", "bc", "miniwob.wob", "--out", cloned, "--epochs", 15, "--seed", seed))
    print(
        "tuning",
        wobrec("train", "rl", "miniwob.wob", "--from", cloned, "--out", tuned, "--max-steps", 8, "--seed", seed),
    )
    weak, weak_tuned = f"miniwob-weak-{seed}", f"miniwob-weak-rl-{seed}"
    print("cloning", wobrec("train", "bc", "miniwob.wob", "--out", weak, "--epochs", 2, "--seed", seed))
    print(
        "tuning",
        wobrec("train", "rl", "miniwob.wob", "--from", weak, "--out", weak_tuned, "--max-steps", 8, "--seed", seed),
    )
    for agent in ("random", cloned, tuned, weak, weak_tuned):
        run = wobrec("eval", "miniwob.wob", "--agent", agent, "--repeats", 50, "--max-steps", 8)
        rates = {name: each["success_rate"] for name, each in run["by_template"].items()}
        print(agent, rates, run["success_rate"], run["success_interval"], run["mean_reward"], flush=True)


def flights():
    if not (out / "flights.wob").exists():
        draw = random.Random(0)
        cities = sorted(AIRPORTS.values())
        rows = [(*draw.sample(cities, 2), date.today() + timedelta(draw.randint(2, 90))) for _ in range(150)]
        (out / "trips.csv").write_text(
            "origin,destination,day\n" + "".join(f"{a},{b},{day}\n" for a, b, day in rows), "utf-8"
        )
        with running() as url:
            trip = wobrec("capture", url, "--name", "flights", "--device", "phone", "--script", journey.__file__)[
                "result"
            ]
            slots = [f"--slot={name}={trip[name]}" for name in ("origin", "destination", "day")]
            wobrec(
                "task",
                "expand",
                wobrec("task", "add", "flights", "--template", FORM, *slots)["task"],
                "--values",
                "trips.csv",
            )
        wobrec("export", "flights.wob", "--site", "flights", "--splits", "train=0.7,test=0.3")
    models = {"local": [], "global": ["--variant", "global"], "no-text-map": ["--no-text-map"]}
    for name, options in {"random": None, **models}.items():
        agent = name if options is None else f"flights-{name}-{seed}"
        if options is not None:
            print(
                "cloning",
                wobrec("train", "bc", "flights.wob", "--out", agent, "--epochs", 15, "--seed", seed, *options),
            )
        for split in ("train", "test"):
            run = wobrec("eval", "flights.wob", "--agent", agent, "--split", split, "--max-steps", 20)
            print(
                agent,
                split,
                *(run[key] for key in ("episodes", "mean_reward", "reward_interval", "success_rate", "with_misses")),
                flush=True,
            )


{"miniwob": miniwob, "flights": flights}[sys.argv[2]]()
