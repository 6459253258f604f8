"""What witnessing adds to a capture: the same journey with and without `--no-witness`, each on a fresh site.

    python benchmarks/witnessing.py SITE/journey.py ...

Beside each journey is a script `serve`, which starts the site when run as `serve run PORT`.
"""

import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx


@contextmanager
def fresh_site(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([folder / "serve", "run", str(port)], start_new_session=True, **quiet) as process:
        try:
            url = f"http://127.0.0.1:{port}/"
            while process.poll() is None and not answers(url):
                time.sleep(0.2)
            yield url
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).status_code < 500
    return False


def capture(journey, *options):
    """The seconds that the whole command took, its exchanges, and the requests that went to witnesses."""
    with fresh_site(journey.parent) as url, tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "wobrec", "capture", url, "--script", journey, "--verbose", *options]
        began = time.monotonic()
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
        seconds = time.monotonic() - began
    said = done.stdout + done.stderr
    asked = re.search(r"Sent (\d+) requests to witnesses", said)
    return seconds, int(re.search(r"Saved visit.*: (\d+) exchange", said)[1]), int(asked[1]) if asked else 0


if __name__ == "__main__":
    for journey in (Path(each).resolve() for each in sys.argv[1:]):
        plain, exchanges, _ = capture(journey, "--no-witness")
        witnessed, _, asked = capture(journey)
        name = f"{journey.parent.name}/{journey.stem}"
        times = f"{plain:.1f} s, {witnessed:.1f} s with them ({witnessed / plain:.2f})"
        print(f"{name}: {exchanges} requests, {asked} more to witnesses; {times}", flush=True)
