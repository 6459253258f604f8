"""`kill -9` at random moments, and a disk that fills. Linux only.

python benchmarks/faults.py [ROUNDS]

After each fault: what had finished is still there, nothing partial passes for whole, the command succeeds when run
again, and no process or temporary file is left.
"""

import json
import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import httpx
from commands import Worker, start, wobrec_in

from crowd_ui.assignments import HANDED_IN, Board
from storage.workspace import Workspace
from wobrec.cli.demo import FORM
from wobrec.sample_site import journey, running

ROUNDS = int(sys.argv[1]) if sys.argv[1:] else 10
COUNTING = """
def run(page, url):
    page.goto(url)
    for number in range(150):
        page.evaluate("(url) => fetch(url).then((answer) => answer.text())", f"/api/airports?q={number}")
        open("seen", "a").write(f"{number}\\n")
"""
draw = random.Random(0)


def killed(folder, *words):
    """Whether it was still running."""
    process = start(folder, *words, **options)
    with suppress(subprocess.TimeoutExpired):
        process.wait(draw.uniform(0.1, 1) * lasts)
    process.kill()
    return process.wait() == -9


def whole(folder):
    """Every stored record reads, with all that it refers to."""
    with Workspace(folder / "wobrec-data") as workspace:
        recordings = {
            site: workspace.recording(site)
            for site in workspace.sites()
            if any(visit.counts for visit in workspace.visits(site))
        }
        assert all(
            recording.blob(digest) is not None for recording in recordings.values() for digest in recording.digests()
        )
        return recordings


def capture(folder, fault):
    (folder / "counting.py").write_text(COUNTING)
    hit = fault(folder, "capture", url, "--name", "counted", "--script", "counting.py")
    seen = (folder / "seen").read_text().split() if (folder / "seen").exists() else []
    stored = {each.request.url.rpartition("=")[2] for each in getattr(whole(folder).get("counted"), "exchanges", ())}
    assert stored >= set(seen) or fault is disk_full, "an exchange that the page had seen is lost"
    return hit


def importing(folder, fault):
    hit = fault(folder, "import", scratch / "large.har", "--name", "large")
    wobrec_in(folder, **options)("import", scratch / "large.har", "--name", "large")
    recording = whole(folder)["large"]
    assert len(recording.exchanges) == 4000 * len(recording.visits), "part of a file was kept as a visit"
    return hit


def expansion(folder, fault):
    words = ("task", "expand", task, "--values", scratch / "trips.csv")
    hit = fault(folder, *words)
    assert len(wobrec_in(folder, **options)(*words)["tasks"]) == 3
    assert len(whole(folder)["flights"].visits) == 4, "a row was recorded twice"
    return hit


def export(folder, fault):
    run = wobrec_in(folder, **options)
    words = ("export", "out.wob", "--overwrite")
    shutil.copytree(scratch / "base/first.wob", folder / "out.wob")
    run("site", "rule", "flights", "static GET /voids-the-verification")
    hit = fault(folder, *words)
    assert run("bundle", "check", "out.wob")["ok"]
    run(*words)
    return hit


def crowd(folder, _fault):
    wobrec_in(folder, **options)("crowd", "create", "c", "--site", "flights", "--count", 2000, "--per-worker", 2000)
    server = start(folder, "crowd", "serve", "--port", 0, **options)
    saved = 0
    invite = json.loads(server.stdout.readline())["invite_url"]
    browsing = Worker(invite)
    browsing.take("fill")
    browsing.connect()
    threading.Timer(draw.uniform(0.5, 3), server.kill).start()
    with suppress(httpx.TransportError):
        for number in count():
            worker = Worker(invite)
            worker.take("propose")
            saved += "Saved" in worker.propose(url, f"Question {number} on {{x}}", [{"x": "a"}, {"x": "b"}]).text
    server.wait()
    with (
        Workspace(folder / "wobrec-data") as workspace,
        start(folder, "crowd", "serve", "--port", 0, **options) as server,
    ):
        board = Board(workspace)
        server.stdout.readline()
        while board.all(["submitted"]):
            time.sleep(0.1)
        server.terminate()
        kept = len(board.all(HANDED_IN))
        assert saved <= kept <= saved + 1, "submitted work is lost"
        assert len(board.all(kind="demonstrate")) == 2 * kept, "a follow-up is missing or doubled"
    return True


def disk_full(folder, *words):
    """No file of wobrec's own process can grow past a random size."""
    process = start(folder, *words, **options | {"stderr": subprocess.PIPE})
    time.sleep(draw.uniform(0.3, 1) * lasts)
    with suppress(ProcessLookupError):
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (draw.randrange(100, 5000), resource.RLIM_INFINITY))
    output, errors = process.communicate(timeout=200)
    assert "Traceback" not in errors, errors[-1500:]
    return "error" in json.loads(output)


def leftovers(folder):
    def processes():
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                if os.fsencode(temporary) in path.read_bytes():
                    yield path

    for _ in range(100):
        if not (left := [*processes(), *temporary.iterdir()]):
            break
        time.sleep(0.1)
    wobrec_in(folder, **options)("workspace", "gc")
    return left + list(folder.rglob("*.part*"))


with tempfile.TemporaryDirectory() as name, running() as url:
    scratch = Path(name)
    temporary = scratch / "temporary"
    temporary.mkdir()
    (scratch / "base").mkdir()
    options = {"env": os.environ | {"TMPDIR": str(temporary)}, "stderr": subprocess.DEVNULL}
    run = wobrec_in(scratch / "base", **options)
    trip = run("capture", url, "--name", "flights", "--script", journey.__file__)["result"]
    task = run(
        "task",
        "add",
        "flights",
        "--template",
        FORM,
        *(f"--slot={name}={trip[name]}" for name in ("origin", "destination", "day")),
    )["task"]
    run("export", "first.wob")
    (scratch / "trips.csv").write_text(
        "origin,destination,day\n" + "".join(f"Oslo,{city},{trip['day']}\n" for city in ("Lima", "Cairo", "Paris"))
    )
    entries = [
        {
            "request": {"method": "GET", "url": f"http://a.test/{n}"},
            "response": {"status": 200, "content": {"text": f"{n}"}},
        }
        for n in range(4000)
    ]
    (scratch / "large.har").write_text(json.dumps({"log": {"entries": entries}}))
    print("| command | fault | rounds | that it cut short | violations |\n|---|---|---|---|---|")
    # The faults read `lasts`, about how many seconds the command takes, to strike within that time.
    for trial, lasts in ((capture, 7), (importing, 3), (expansion, 9), (export, 3), (crowd, 0)):  # noqa: B007
        for label, fault in {
            "kill -9": killed,
            "full disk": disk_full,
        }.items():
            if trial is crowd and fault is disk_full:  # that trial kills its own server, and takes no other fault
                continue
            hits = violations = 0
            for _ in range(ROUNDS):
                folder = shutil.copytree(scratch / "base", scratch / "trial")
                try:
                    hits += trial(folder, fault)
                    assert not leftovers(folder), leftovers(folder)
                except (AssertionError, ValueError) as violation:
                    violations += 1
                    print(trial.__name__, label, repr(violation), file=sys.stderr)
                shutil.rmtree(folder)
                shutil.rmtree(temporary)
                temporary.mkdir()
            print(f"| {trial.__name__} | {label} | {ROUNDS} | {hits} | {violations} |", flush=True)
