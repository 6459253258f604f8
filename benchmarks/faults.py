"""`kill -9` at random moments, and a disk that really fills. Linux only.

    python benchmarks/faults.py [ROUNDS] [--only COMMAND ...]

Each command first runs undisturbed, which shows how long it takes. The rounds' faults are spread over that time. After
each: what had finished is still there, nothing partial passes for whole, the command succeeds when run again, and no
process or temporary file is left. An error for a full disk must name a path on it, with no traceback.

The disk is a small tmpfs in a mount namespace of the benchmark's own, so `unshare` must be allowed. It holds the
workspace and the output, and in every second round the temporary folder and the cache too.
"""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
from commands import Worker, start, wobrec_in

from crowd_ui.assignments import HANDED_IN, Board
from storage.workspace import Workspace
from wobrec.cli.demo import FORM
from wobrec.sample_site import journey, running

DISK_SIZE = "96m"
COMMAND_SECONDS = 200
IMPORTED = 4000
COUNTING = """
def run(page, url):
    page.goto(url)
    for number in range(150):
        page.evaluate("(url) => fetch(url).then((answer) => answer.text())", f"/api/airports?q={number}")
        open(%r, "a").write(f"{number}\\n")
"""
# Leaves the recording, so that each episode needs a fill.
WANDERING = """
class Agent:
    loaded = False

    def act(self, observation):
        if self.loaded:
            return "done()"
        self.loaded = True
        return "load(url=%r)"
"""


@dataclass
class Bench:
    """What all rounds share. `base` has a workspace with one task, and its export `first.wob`."""

    scratch: Path
    url: str
    task: str

    @property
    def base(self):
        return self.scratch / "base"

    @property
    def disk(self):
        return self.scratch / "disk"


class Round:
    """A copy of the base on the small disk, and the fault that strikes one command there after `moment` seconds."""

    def __init__(self, bench, fault=None, moment=0, has_one_disk=False):
        self.bench, self.fault, self.moment = bench, fault, moment
        self.folder = shutil.copytree(bench.base, bench.disk / "work")
        self.system = (bench.disk if has_one_disk else bench.scratch) / "system"
        self.temporary = self.system / "temporary"
        self.temporary.mkdir(parents=True)
        self.environment = os.environ | {"TMPDIR": str(self.temporary), "WOBREC_CACHE": str(self.system / "cache")}
        self.run = wobrec_in(self.folder, env=self.environment, stderr=subprocess.DEVNULL)
        self.lasted = 0
        self.was_cut_short = False

    @contextmanager
    def started(self, *words):
        """Runs a command, and afterwards checks what it printed on standard error."""
        with tempfile.TemporaryFile("w+") as errors:
            with start(self.folder, *words, env=self.environment, stderr=errors) as process:
                try:
                    yield process
                finally:
                    process.kill()
            errors.seek(0)
            printed = errors.read()
        assert "Traceback" not in printed, printed[-3000:]

    @contextmanager
    def striking(self, process):
        """The fault comes while this block runs, and the disk has room again after it."""
        filler = self.bench.disk / "filler"
        has_ended = threading.Event()

        def strike():
            if has_ended.wait(self.moment):
                return
            if self.fault == "kill -9":
                process.kill()
            elif self.fault == "full disk":
                with filler.open("wb", buffering=0) as file:
                    while not has_ended.is_set():  # it also takes whatever the command frees
                        try:
                            file.write(bytes(2**20))
                        except OSError:
                            has_ended.wait(0.005)

        striker = threading.Thread(target=strike)
        began = time.monotonic()
        striker.start()
        try:
            yield
        finally:
            self.lasted = time.monotonic() - began
            has_ended.set()
            striker.join()
            filler.unlink(missing_ok=True)

    def struck(self, *words):
        """Runs a command under the fault. Returns its result, or None if the fault cut it short."""
        with self.started(*words) as process, self.striking(process):
            output = process.communicate(timeout=COMMAND_SECONDS)[0]
        if process.returncode == 0:
            return json.loads(output)
        self.was_cut_short = True
        if process.returncode != -9:
            self.check_error(json.loads(output)["error"])
        return None

    def check_error(self, message):
        assert self.fault == "full disk", message
        named = re.search(r"no room on the disk for .*?(\S+)\. Free", message)
        assert named, f"the error does not say that the disk is full: {message}"
        assert (self.folder / named[1]).is_relative_to(self.bench.disk), f"the error names another disk: {message}"

    def whole(self):
        """The sites' recordings. Every stored record must read, with all that it refers to."""
        with Workspace(self.folder / "wobrec-data") as workspace:
            sites = [site for site in workspace.sites() if any(visit.counts for visit in workspace.visits(site))]
            recordings = {site: workspace.recording(site) for site in sites}
            for recording in recordings.values():
                assert all(recording.blob(digest) is not None for digest in recording.digests())
            return recordings

    def processes(self):
        for path in Path("/proc").glob("[0-9]*/environ"):
            with suppress(OSError):
                if os.fsencode(self.temporary) in path.read_bytes():
                    yield path.with_name("cmdline").read_text()[:100]

    def check_leftovers(self):
        for _ in range(100):
            if not (left := [*self.processes(), *self.temporary.iterdir()]):
                break
            time.sleep(0.1)
        if any(self.folder.rglob("*.part*")):
            self.run("workspace", "gc")
        left += self.folder.rglob("*.part*")
        assert not left, f"left behind: {left}"

    def close(self):
        for folder in (self.folder, self.system):
            shutil.rmtree(folder, ignore_errors=True)


def capture(this):
    seen, script = this.bench.scratch / "seen", this.bench.scratch / "counting.py"
    seen.write_text("")
    script.write_text(COUNTING % str(seen))
    this.struck("capture", this.bench.url, "--name", "counted", "--script", script)
    recording = this.whole().get("counted")
    stored = {each.request.url.rpartition("=")[2] for each in recording.exchanges} if recording else set()
    # A capture that could not store an exchange fails, and must be made again.
    if not (this.fault == "full disk" and this.was_cut_short):
        assert stored >= set(seen.read_text().split()), "an exchange that the page had seen is lost"


def importing(this):
    words = ("import", this.bench.scratch / "large.har", "--name", "large")
    this.struck(*words) or this.run(*words)
    recording = this.whole()["large"]
    assert len(recording.exchanges) == IMPORTED * len(recording.visits), "part of a file was kept as a visit"


def expansion(this):
    words = ("task", "expand", this.bench.task, "--values", this.bench.scratch / "trips.csv")
    result = this.struck(*words) or this.run(*words)
    assert len(result["tasks"]) == 2, f"a row failed: {result}"
    assert len(this.whole()["flights"].visits) == 3, "a row was recorded twice"


def export(this):
    words = ("export", "first.wob", "--overwrite")
    this.run("site", "rule", "flights", "static GET /voids-the-verification")
    result = this.struck(*words)
    assert this.run("bundle", "check", "first.wob")["ok"]
    assert (result or this.run(*words))["tasks"] == 1, "the task was left out"


def exploration(this):
    words = ("explore", "flights", "--minutes", 0.1)
    this.struck(*words) or this.run(*words)
    this.whole()
    assert this.run("replay", "flights", "--script", journey.__file__)["result"]["fare"]


def editing(this):
    edited = this.bench.scratch / "edited.yaml"
    words = ("task", "edit", this.bench.task, "--file", edited)
    result = this.struck(*words) or this.run(*words)
    assert not result["failure"], result["failure"]
    with Workspace(this.folder / "wobrec-data") as workspace:
        assert workspace.tasks.get(this.bench.task).template.startswith("Look for"), "the edit is lost"


def audit(this):
    words = ("bundle", "audit", "first.wob")
    result = this.struck(*words)
    assert this.run("bundle", "check", "first.wob")["ok"]
    if not (result and result["card_revised"]):  # with no room for the card, it still prints its figures
        this.was_cut_short = True
        result = this.run(*words)
    assert result["card_revised"] and not result["failures"], result


def filling(this):
    words = ("eval", "first.wob", "--agent", "wandering:Agent", "--live", "fill", "--repeats", 6, "--jobs", 1)
    words += ("--out", "run")
    episodes = (this.struck(*words) or this.run(*words))["results"]
    assert [each["seed"] for each in episodes] == list(range(6)), "an episode is lost or doubled"
    for each in episodes:
        assert not (each["missed"] or each["lost"] or each["agent_error"]), f"the fault is in a result: {each}"
    this.whole()


def explaining(this):
    words = ("site", "explain", "flights", "POST /search")
    assert (this.struck(*words) or this.run(*words))["matches"]
    this.whole()


@contextmanager
def crowd_server(this):
    with this.started("crowd", "serve", "--port", 0) as server:
        yield server, json.loads(server.stdout.readline())
        server.terminate()
        server.wait(COMMAND_SECONDS)


def crowd(this):
    this.run("crowd", "create", "c", "--site", "flights", "--count", 2000, "--per-worker", 2000)
    saved = 0
    with crowd_server(this) as (server, addresses):
        browsing = Worker(addresses["invite_url"])
        browsing.take("fill")
        browsing.connect()
        try:
            with this.striking(server):
                for number in range(30):
                    worker = Worker(addresses["invite_url"])
                    worker.take("propose")
                    page = worker.propose(this.bench.url, f"Question {number} on {{x}}", [{"x": "a"}, {"x": "b"}])
                    saved += "Saved" in page.text
        except httpx.HTTPError:
            this.was_cut_short = True
        browsing.link.close()
    with Workspace(this.folder / "wobrec-data") as workspace, crowd_server(this):
        board = Board(workspace)
        while board.all(["submitted"]):
            time.sleep(0.1)
        kept = len(board.all(HANDED_IN))
        assert saved <= kept <= saved + 1, "submitted work is lost"
        assert len(board.all(kind="demonstrate")) == 2 * kept, "a follow-up is missing or doubled"


def export_in_studio(addresses):
    """How the job ended, as its page says."""
    with httpx.Client(follow_redirects=True, timeout=COMMAND_SECONDS) as http:
        http.get(addresses["requester_url"]).raise_for_status()
        form = f"{addresses['url']}/requester/export"
        csrf = re.search(r'name="csrf" value="(.*?)"', http.get(form).raise_for_status().text)[1]
        job = http.post(form, data={"csrf": csrf, "format": "zip"}).raise_for_status().url
        while (state := http.get(f"{job}/progress").raise_for_status().json()["state"]) == "running":
            time.sleep(0.1)
        return state, re.search(r'id="outcome".*?>(.*?)</p>', http.get(job).text, re.DOTALL)[1]


def studio(this):
    this.run("site", "rule", "flights", "static GET /voids-the-verification")
    with crowd_server(this) as (server, addresses):
        try:
            with this.striking(server):
                state, summary = export_in_studio(addresses)
            this.was_cut_short = state != "done"
            if this.was_cut_short:
                this.check_error(summary)
        except httpx.HTTPError:
            this.was_cut_short = True
    if this.was_cut_short:
        with crowd_server(this) as (_, addresses):
            state, summary = export_in_studio(addresses)
            assert state == "done", summary


TRIALS = {
    "capture": capture,
    "import": importing,
    "task expand": expansion,
    "task edit": editing,
    "explore": exploration,
    "export": export,
    "bundle audit": audit,
    "eval --live fill": filling,
    "site explain": explaining,
    "crowd serve": crowd,
    "studio export": studio,
}


def prepare(scratch, url):
    base = scratch / "base"
    base.mkdir()
    run = wobrec_in(base, stderr=subprocess.DEVNULL)
    trip = run("capture", url, "--name", "flights", "--script", journey.__file__)["result"]
    slots = [f"--slot={name}={trip[name]}" for name in ("origin", "destination", "day")]
    task = run("task", "add", "flights", "--template", FORM, *slots)["task"]
    run("export", "first.wob")
    text = run("task", "edit", task, "--print")["text"]
    (scratch / "edited.yaml").write_text(text.replace("Find flights", "Look for flights"))
    (scratch / "trips.csv").write_text(f"origin,destination,day\nOslo,Lima,{trip['day']}\nOslo,Cairo,{trip['day']}\n")
    (base / "wandering.py").write_text(WANDERING % f"{url}api/airports?q=never-recorded")
    entries = [
        {
            "request": {"method": "GET", "url": f"http://a.test/{number}"},
            "response": {"status": 200, "content": {"text": f"{number}"}},
        }
        for number in range(IMPORTED)
    ]
    (scratch / "large.har").write_text(json.dumps({"log": {"entries": entries}}))
    return Bench(scratch, url, task)


def holds(name, this):
    """Plays one round, and prints any violation."""
    try:
        TRIALS[name](this)
        this.check_leftovers()
    except (AssertionError, ValueError, subprocess.TimeoutExpired) as violation:
        print(f"{name}, {this.fault} after {this.moment:.1f} s: {violation!r}", file=sys.stderr, flush=True)
        return False
    finally:
        this.close()
    return True


def measure(bench, name, rounds, seed):
    undisturbed = Round(bench)
    if not holds(name, undisturbed):
        return f"| `{name}` | fails with no fault | | |"
    draw = random.Random(f"{name} {seed}")
    cells, violations = [], 0
    for fault in ("kill -9", "full disk"):
        cut_short = 0
        for number in range(rounds):
            moment = (number + draw.random()) / rounds * undisturbed.lasted
            this = Round(bench, fault, moment, has_one_disk=(number + seed) % 2 == 1)
            violations += not holds(name, this)
            cut_short += this.was_cut_short
        cells.append(f"{cut_short} of {rounds}")
    return f"| `{name}` | {' | '.join(cells)} | {violations} |"


@contextmanager
def mounted(folder):
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={DISK_SIZE}", "tmpfs", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rounds", nargs="?", type=int, default=10, help="for each command and fault")
    parser.add_argument("--only", nargs="+", choices=TRIALS, default=list(TRIALS), metavar="COMMAND")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--in-namespace", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.in_namespace:
        as_root = ["--map-root-user"] if os.geteuid() else []
        os.execvp(
            "unshare", ["unshare", "--mount", *as_root, sys.executable, __file__, "--in-namespace", *sys.argv[1:]]
        )
    with tempfile.TemporaryDirectory() as scratch, running() as url:
        bench = prepare(Path(scratch), url)
        with mounted(bench.disk):
            print("| command | cut short by `kill -9` | cut short by a full disk | violations |\n|---|---|---|---|")
            for name in options.only:
                print(measure(bench, name, options.rounds, options.seed), flush=True)
