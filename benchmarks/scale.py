"""Export and loading at a generated size: each site has 100 tasks and 1,000 exchanges, with verification cached.

python benchmarks/scale.py [SITES]    1,000 by default, and a tenth of that beside it
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from commands import measured, start

from storage.files.blobs import digest_of
from storage.records.demonstration import Element, Step
from storage.records.http import Exchange, Request, Response
from storage.records.recording import Conditions, Recording, Visit
from storage.records.tasks import Target, Task, Verification
from storage.workspace import Workspace
from task_builder.checks.form import FormCheck
from task_builder.verification.verifier import fingerprints

CLOCK = 1_700_000_000.0
SENT = (("Accept", "text/html"), ("User-Agent", "Mozilla/5.0 (X11; Linux x86_64)"), ("Accept-Language", "en-US"))
TIMING = """
import json, sys, time
from wobrec.bundle import load
import wobrec.environment
began = time.perf_counter()
if sys.argv[2] == "parse":
    rows = [json.loads(line) for line in open(sys.argv[1] + "/tasks.jsonl", "rb")]
    print(json.dumps([time.perf_counter() - began]))
else:
    bundle, opened = load(sys.argv[1]), time.perf_counter()
    with bundle.env() as env:
        assert env.reset(seed=0)[0]["dom"]
        print(json.dumps([opened - began, time.perf_counter() - opened]))
"""


def add_site(workspace, name):
    """A visit has a page of its own, and nine that all the site's visits share."""
    origin = f"http://{name}.test"
    blobs, steps = {}, {}
    visits, exchanges, tasks = [], [], []
    for number in range(100):
        visit = Visit(f"v{name}x{number}", "expansion", f"{origin}/", Conditions(CLOCK), finished=True)
        visits.append(visit)
        for place, path in enumerate(["/", *(f"/part/{each}" for each in range(8)), f"/find?q=item{number}"]):
            body = (
                f"<link rel=icon href=data:,><form action=/find><input name=q></form>{origin}{path}" + "<p>Text" * 200
            )
            digest = digest_of(body.encode())
            blobs[digest] = body.encode()
            response = Response(200, (("Content-Type", "text/html"),), digest)
            exchanges.append(
                Exchange(Request("GET", origin + path, SENT), response, CLOCK + place, CLOCK + place, visit=visit.id)
            )
        field = Element("input", attributes={"name": "q"})
        steps[visit.id] = (
            Step("load", value=visit.url),
            Step("text_input", element=field, value=f"item{number}"),
            Step("submit", element=field),
        )
        check = FormCheck((Target(f"GET {origin}/find", {"query.q": f"item{number}"}),))
        tasks.append(
            Task(
                f"t{name}x{number}",
                name,
                visit.id,
                f"Find item{number}",
                "Find {item}",
                {"item": f"item{number}"},
                check,
            )
        )
    recording = Recording(name, f"{origin}/", visits, exchanges, blobs.__getitem__, steps)
    workspace.add_site(recording, lambda _: (), tasks)
    workspace.tasks.put_verifications(
        {task: Verification(mark) for task, mark in fingerprints(recording, tasks).items()}
    )


def timing(bundle, what):
    return json.loads(subprocess.check_output([sys.executable, "-c", TIMING, bundle, what]))


largest = int(sys.argv[1]) if sys.argv[1:] else 1000
with tempfile.TemporaryDirectory() as scratch, Workspace(Path(scratch, "wobrec-data")) as workspace:
    for size in (1, largest // 10, largest):
        for number in range(len(workspace.sites()), size):
            add_site(workspace, f"site{number}")
        began = time.monotonic()
        result, megabytes = measured(start(scratch, "export", f"{size}.wob"))
        weight = sum(path.stat().st_size for path in Path(scratch, f"{size}.wob").rglob("*")) / 1e6
        print(
            f"{size} sites, {result['tasks']} tasks: export {time.monotonic() - began:.0f} s, "
            f"{megabytes:.0f} MB of memory, {weight:.0f} MB written",
            flush=True,
        )
    large, small = f"{scratch}/{largest}.wob", f"{scratch}/1.wob"
    rounds = [(*timing(large, "parse"), *timing(large, "open"), timing(small, "open")[1]) for _ in range(7)]
    parse, opening, reset, small_reset = map(median, zip(*rounds, strict=True))
    print(f"open {opening:.2f} s, json.loads of each line {parse:.2f} s, ratio {opening / parse:.2f}")
    print(f"first reset {reset:.2f} s, in a bundle of one site {small_reset:.2f} s, ratio {reset / small_reset:.2f}")
