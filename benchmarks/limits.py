"""Each limit at a usual size, at ten times that, and past the limit, under a cap of 3 GB and 120 seconds.

python benchmarks/limits.py [CASE ...]
"""

import gzip
import json
import logging
import resource
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from pages import LARGE, lay_out, write_unverified
from werkzeug.serving import make_server

import wobrec
from recorder.loop import run
from recorder.proxy.flow_recorder import OpenFlow
from recorder.trust import Trust
from replay_server.index.index import Index
from replay_server.live.explaining import explain_request, request_from
from replay_server.live.site_client import SiteClient
from replay_server.requests.fields import parse
from storage.files.blobs import EMPTY
from storage.records.compression import decompress
from storage.records.http import Exchange, Request, Response
from storage.records.recording import Conditions
from storage.records.tasks import Task
from storage.workspace import Workspace
from task_builder.authoring import editing
from task_builder.checks.base import check_of
from task_builder.checks.literal import LiteralCheck
from task_builder.miniwob_import import import_pages
from task_builder.value_files.rows import read_values

CONDITION = "{kind: literal, expect: a}"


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


def edited(check):
    task = Task("t", "site", "v", "Ask", "Ask", {}, LiteralCheck("a"))
    text = f"template: Ask\ncheck: {check}"
    return lambda: f"{len(list(check_of(editing.edited(task, text)).conditions()))} conditions"


def conditions(number, _):
    return edited(f"{{kind: any, of: [{', '.join([CONDITION] * number)}]}}")


def nested(depth, _):
    return edited("{kind: all, of: [" * depth + CONDITION + "]}" * depth)


def aliased(levels, _):
    """Each level of YAML aliases doubles what the file stands for."""
    check = f"&level0 {CONDITION}"
    for level in range(levels):
        check = f"&level{level + 1} {{kind: any, of: [{check}, *level{level}]}}"
    return edited(check)


def explained(fields, folder):
    with Workspace(folder) as workspace:
        visit = workspace.add_visit("site", "import", "http://a.test/", Conditions(0))
        workspace.add_exchanges(visit, [Exchange(Request("POST", "http://a.test/"), Response(200, (), EMPTY), 0, 0)])
        workspace.finish_visit(visit)
        index = Index(workspace.recording("site"))
    data = "&".join(f"f{each}=a" for each in range(fields))
    return lambda: f"a {explain_request(request_from('POST /', data, index, None), index, None).role}"


def relayed(megabytes, _):
    """What a fill or a live episode holds of an answer, before it passes the rest on as a stream."""

    def site(_environ, start_response):
        start_response("200 OK", [("Content-Length", str(megabytes * 2**20))])
        return (bytes(2**20) for _ in range(megabytes))

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, site)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.port}/"
    client = SiteClient([url], Trust())
    return lambda: f"{len(run(client.send(Request('GET', url))).body) // 2**20} MB held"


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
    "task edit, conditions": (conditions, (10, 100, 1_000_000)),
    "task edit, nesting": (nested, (2, 20, 100_000)),
    "task edit, aliases": (aliased, (1, 4, 30)),
    "site explain, fields": (explained, (1500, 15_000, 1_000_000)),
    "live answer, MB": (relayed, (2, 20, 5000)),
}

if sys.argv[1:2] == ["--one"]:
    with tempfile.TemporaryDirectory() as scratch:
        work = CASES[sys.argv[2]][0](int(sys.argv[3]), Path(scratch))
        resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30, 3 * 2**30))
        began, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        try:
            outcome = work()
        except wobrec.WobrecError as error:
            outcome = str(error).replace(scratch, "")
        grown = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
        print(f"{1000 * (time.perf_counter() - began):,.1f} ms, +{grown:.0f} MB: {outcome}")
else:
    for name in sys.argv[1:] or CASES:
        if name not in CASES:
            sys.exit(f"No case is named {name!r}. Choose from: {'; '.join(CASES)}")
        for size in CASES[name][1]:
            command = [sys.executable, __file__, "--one", name, str(size)]
            print(f"{name}, {size:,}:", subprocess.check_output(command, timeout=120, text=True), end="", flush=True)
