"""Each limit at a usual size, at ten times that, and past the limit, under a cap of 3 GB and 120 seconds.

python benchmarks/limits.py
"""

import gzip
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pages import LARGE, lay_out, write_unverified

import wobrec
from recorder.proxy.flow_recorder import OpenFlow
from replay_server.requests.fields import parse
from storage.records.compression import decompress
from storage.records.http import Request
from storage.workspace import Workspace
from task_builder.miniwob_import import import_pages
from task_builder.value_files.rows import read_values


def posted(body):
    request = Request("POST", "http://a.test/", (("Content-Type", "application/json"),), body.encode())
    return lambda: f"{len(parse(request).fields) - 1} fields"


def body(megabytes, _):
    flow = OpenFlow(None)

    def receive():
        for _ in range(megabytes):
            flow.copy(bytes(bytearray(2**20)))  # a new megabyte each time, really in memory
        return f"{len(flow.chunks)} MB kept"

    return receive


def unpacked(megabytes, _):
    packed = gzip.compress(bytes(2**20)) * megabytes
    return lambda: "left packed" if decompress((("Content-Encoding", "gzip"),), packed)[0] else "unpacked"


def rows(number, folder):
    (folder / "a.csv").write_text("city\n" + "".join(f"City {each}\n" for each in range(number)))
    return lambda: f"{len(read_values(folder / 'a.csv', {'city': 'text'}))} rows"


def elements(number, folder):
    lay_out(folder)
    (folder / "large/miniwob/large.html").write_text(LARGE % ("<tr><td>a<td>b<td>c" * (number // 4)))
    with Workspace(folder / "data") as workspace:
        write_unverified(workspace, import_pages(workspace, folder / "large", "large", (1280, 720)), folder / "a.wob")
    env = wobrec.load(folder / "a.wob").env()
    env.reset(seed=0)

    def observe():
        observation, *_, info = env.step("noop()")
        return f"{len(observation['dom'])} elements. {info.get('warning', '')}"

    return observe


CASES = {
    "body, MB": (body, (20, 200, 5000)),
    "unpacked body, MB": (unpacked, (20, 200, 50_000)),
    "JSON depth": (lambda depth, _: posted("[" * depth + "1" + "]" * depth), (6, 60, 1_000_000)),
    "fields": (
        lambda number, _: posted(json.dumps(dict.fromkeys(map(str, range(number)), "a"))),
        (1500, 15_000, 1_000_000),
    ),
    "rows of values": (rows, (10_000, 100_000, 2_000_000)),
    "DOM elements": (elements, (3000, 30_000, 100_000)),
}

if sys.argv[1:]:
    with tempfile.TemporaryDirectory() as scratch:
        work = CASES[sys.argv[1]][0](int(sys.argv[2]), Path(scratch))
        resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30, 3 * 2**30))
        began, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        try:
            outcome = work()
        except wobrec.WobrecError as error:
            outcome = str(error).replace(scratch, "")
        grown = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
        print(f"{1000 * (time.perf_counter() - began):,.1f} ms, +{grown:.0f} MB: {outcome}")
else:
    for name, (_, sizes) in CASES.items():
        for size in sizes:
            print(
                f"{name}, {size:,}:",
                subprocess.check_output([sys.executable, __file__, name, str(size)], timeout=120, text=True),
                end="",
            )
