"""Steps and resets beside the peers, all taking turns in one run. Linux only.

python benchmarks/steps.py [--page NAME]... [--peer NAME]... [--episodes N] [--folder KEPT]

It needs Chromium's headless shell, and for the `miniwob` peer Debian's chromium and chromium-driver.
"""

import argparse
import subprocess
import sys
import tempfile
import threading
from collections import defaultdict
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import fmean, median

from courses import prepare, read_course
from driver import DRIVERS
from pages import PAGES

HERE = Path(__file__).parent
USUAL_PEERS = ("limit", "limit, careful", "limit, new context", "BrowserGym, no delays")
SLOW_PEERS_SHARE = 7  # BrowserGym plays one episode for this many of the others'


class Quiet(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass


def start(name, file, base):
    python = HERE.parent / ".venv/adapters/bin/python" if "BrowserGym" in name else sys.executable
    command = [python, HERE / "driver.py", name, file, base]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def play(process, actions):
    """The milliseconds of each action."""
    times = []
    for action in actions:
        print(action, file=process.stdin, flush=True)
        if not (answer := process.stdout.readline()):
            sys.exit(f'The driver "{process.args[2]}" failed at action {action}. Choose the others with --peer.')
        times.append(float(answer))
    return times


def measure(names, file, base, episodes):
    """For each kind of action and each driver: the mean, over the actions of that kind, of each one's median."""
    moves = read_course(file).page.moves
    kinds = ["reset", *(move.kind for move in moves)]
    # A new context changes only what a reset costs.
    actions = {name: ["reset"] if "new context" in name else ["reset", *range(len(moves))] for name in names}
    played = defaultdict(list)
    with ExitStack() as stack:
        processes = {name: stack.enter_context(start(name, file, base)) for name in names}
        for name, process in processes.items():  # to warm up; BrowserGym starts a new browser at each reset
            play(process, ["reset"] if "BrowserGym" in name else actions[name])
        for number in range(episodes):
            for name, process in processes.items():
                if "BrowserGym" not in name or number % SLOW_PEERS_SHARE == 0:
                    played[name].append(play(process, actions[name]))
    medians = defaultdict(lambda: defaultdict(list))
    for name in names:
        for kind, times in zip(kinds, zip(*played[name], strict=True), strict=False):
            medians[kind][name].append(median(times))
    return {kind: {name: fmean(each) for name, each in by_name.items()} for kind, by_name in medians.items()}


def cell(name, times):
    """The limit is shown with wobrec's time as a multiple of it, and a peer with its own as a multiple of wobrec's."""
    if name not in times:
        return ""
    ratio = times["wobrec"] / times[name] if "limit" in name else times[name] / times["wobrec"]
    return f"{times[name]:,.1f} ({ratio:.2f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--page", action="append", choices=PAGES)
    parser.add_argument("--peer", action="append", choices=list(DRIVERS)[1:])
    parser.add_argument("--episodes", type=int, default=7)
    parser.add_argument("--folder", type=Path, help="keeps the recordings for another run")
    given = parser.parse_args()
    peers = given.peer or USUAL_PEERS
    with ExitStack() as stack:
        folder = given.folder or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder / "all")))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        print(f"| page | action | wobrec, ms | {' | '.join(peers)} |\n{'|---' * (3 + len(peers))}|")
        for page in given.page or PAGES:
            names = ["wobrec", *(name for name in peers if name != "miniwob" or PAGES[page].path)]
            results = measure(names, prepare(page, folder), f"http://127.0.0.1:{server.server_port}/", given.episodes)
            for kind, times in results.items():
                cells = " | ".join(cell(name, times) for name in peers)
                print(f"| {page} | {kind} | {times['wobrec']:,.1f} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
