"""A site's first reset at 700 and at 70,000 exchanges, and what it does to an environment that is running.

python benchmarks/opening.py [FOLDER]    a folder keeps the generated bundles for the next run
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from statistics import median
from types import SimpleNamespace

import large_sites

import wobrec
import wobrec.environment
import wobrec.indexing
from replay_server.stored.writing import packed_index
from storage.bundle.layout import index_file
from storage.bundle.task_lines import VerifiedTask
from storage.bundle.writing import BundleWriter

SHAPES = {"expanded": large_sites.expanded, "explored": large_sites.explored}
SMALL, LARGE = 700, 70_000
ROUNDS = 5


def write_bundle(shape, size, out):
    """The small site gets a stored index too, although an export would give it none. That is the harder comparison."""
    recording, tasks = SHAPES[shape](size)
    indexing = []

    def timed(*given):
        began = time.perf_counter()
        stored = packed_index(*given)
        indexing.append(time.perf_counter() - began)
        return stored

    writer = BundleWriter(out, timed)
    writer.add(SimpleNamespace(recording=recording, events=lambda _: ()), list(map(VerifiedTask, tasks)))
    writer.finish()
    megabytes = (out / index_file("shop")).stat().st_size / 1e6
    print(f"{shape}, {size:,} exchanges: the index took {indexing[0]:.1f} s, and has {megabytes:.2f} MB", flush=True)


def without_index(bundle, out):
    shutil.copytree(bundle, out, ignore=shutil.ignore_patterns("indexes"))
    manifest = json.loads((out / "manifest.json").read_text())
    del manifest["files"][index_file("shop")]
    (out / "manifest.json").write_text(json.dumps(manifest))
    return out


def first_reset(path):
    """The seconds from a loaded bundle to its first page, with the making of the environment."""
    bundle = wobrec.load(path)
    began = time.perf_counter()
    with bundle.env() as env:
        observation, _ = env.reset(seed=0, options={"task": bundle.tasks[-1].id})
        took = time.perf_counter() - began
        assert any(node["text"] == "Shop" for node in observation["dom"])
    return took


def first_resets(small, large):
    """For each bundle, the median seconds in a browser that is running already, which would hide the rest."""
    with wobrec.load(small).env() as running:
        running.reset(seed=0)
        rounds = [(first_reset(small), first_reset(large)) for _ in range(ROUNDS)]
    return map(median, zip(*rounds, strict=True))


def steps_meanwhile(small, work):
    """The seconds of each step of a running environment for as long as `work` takes, and the seconds that it took."""
    worker = threading.Thread(target=work)
    times = []
    with wobrec.load(small).env(max_steps=10**9) as env:
        env.reset(seed=0)
        env.step([])
        started = time.perf_counter()
        worker.start()
        while worker.is_alive():
            began = time.perf_counter()
            env.step([])
            times.append(time.perf_counter() - began)
        return times, time.perf_counter() - started


def in_new_process(path):
    return float(subprocess.check_output([sys.executable, __file__, "--first", path]))


def main(folder, scratch):
    os.environ["WOBREC_CACHE"] = str(scratch / "cache")
    bundles = {(shape, size): folder / f"{shape}-{size}.wob" for shape in SHAPES for size in (SMALL, LARGE)}
    for (shape, size), path in bundles.items():
        if not path.exists():
            write_bundle(shape, size, path)

    print(f"\n| first reset | {SMALL:,} | {LARGE:,} | ratio |\n|---|---|---|---|")
    for shape in SHAPES:
        small, large = bundles[shape, SMALL], bundles[shape, LARGE]
        cold = map(median, zip(*[(in_new_process(small), in_new_process(large)) for _ in range(3)], strict=True))
        for name, (one, other) in {
            "in a new process": cold,
            "in a running browser": first_resets(small, large),
        }.items():
            print(f"| {shape}, {name} | {one:.3f} s | {other:.3f} s | {other / one:.2f} |", flush=True)

    small, large = bundles["expanded", SMALL], bundles["expanded", LARGE]
    plain_small, plain = without_index(small, scratch / "small.wob"), without_index(large, scratch / "large.wob")
    cases = {
        "nothing": lambda: time.sleep(3),
        f"the first reset at {SMALL:,}": lambda: first_reset(small),
        f"at {SMALL:,} with no stored index": lambda: first_reset(plain_small),
        f"the first reset at {LARGE:,}": lambda: first_reset(large),
        f"at {LARGE:,} with no stored index": lambda: first_reset(plain),
        "that again, from the cache": lambda: first_reset(plain),
    }
    print("\n| meanwhile | takes | another environment's median step | its longest |\n|---|---|---|---|")
    for name, work in cases.items():
        times, took = steps_meanwhile(small, work)
        print(f"| {name} | {took:.1f} s | {median(times) * 1000:.0f} ms | {max(times) * 1000:.0f} ms |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--first"]:
        print(first_reset(sys.argv[2]))
    else:
        with tempfile.TemporaryDirectory() as temporary:
            kept = Path(sys.argv[1] if sys.argv[1:] else temporary)
            kept.mkdir(exist_ok=True)
            main(kept, Path(temporary))
