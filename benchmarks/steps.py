"""Steps and resets beside the peers, all taking turns in one run.

python benchmarks/steps.py [DRIVER...]    needs Debian's chromium, chromium-driver and chromium-headless-shell
"""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections import defaultdict
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

from driver import DRIVERS
from pages import PAGES, lay_out, write_unverified

from storage.workspace import Workspace
from task_builder.miniwob_import import import_pages

HERE = Path(__file__).parent
ROUNDS = 5


class Quiet(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass


def make_bundle(folder):
    lay_out(folder)
    with Workspace(folder / "data") as workspace:
        tasks = import_pages(workspace, None, "miniwob") + import_pages(
            workspace, folder / "large", "large", (1280, 720)
        )
        write_unverified(workspace, tasks, folder / "pages.wob")
    return folder / "pages.wob"


def measure(names, page, base, bundle):
    times = defaultdict(list)
    with ExitStack() as stack:
        processes = {}
        for name in names:
            python = HERE.parent / ".venv/adapters/bin/python" if "BrowserGym" in name else sys.executable
            command = [python, HERE / "driver.py", name, page, base, bundle]
            process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, start_new_session=True
            )
            stack.callback(os.killpg, process.pid, signal.SIGTERM)
            processes[name] = process

        def timed(name, action):
            print(action, file=processes[name].stdin, flush=True)
            return float(processes[name].stdout.readline())

        for name in names:
            timed(name, "reset")  # to warm up
            timed(name, "step")
        for _ in range(ROUNDS):
            for name in names:
                slow = "BrowserGym" in name
                times[name, "reset"] += [timed(name, "reset") for _ in range(1 if slow else 4)]
                times[name, "step"] += [timed(name, "step") for _ in range(1 if slow else 12)]
    return {key: median(values) for key, values in times.items()}


def main():
    names = ["wobrec", *(sys.argv[1:] or list(DRIVERS)[1:])]
    with tempfile.TemporaryDirectory() as scratch:
        bundle = make_bundle(Path(scratch))
        with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=f"{scratch}/all")) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            results = {page: measure(names, page, f"http://127.0.0.1:{server.server_port}/", bundle) for page in PAGES}
    for action in ("step", "reset"):
        print(f"\n| {action}, ms (times wobrec's) | {' | '.join(PAGES)} |\n|---|---|---|---|")
        for name in names:
            cells = (
                f"{each[name, action]:,.0f} ({each[name, action] / each['wobrec', action]:.2f})"
                for each in results.values()
            )
            print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
