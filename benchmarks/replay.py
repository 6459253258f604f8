"""Requests a second beside `mitmdump --server-replay`, and the time to match as a recording grows.

python benchmarks/replay.py [throughput] [reads] [writes]    all three by default
"""

import asyncio
import json
import random
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import large_sites
from large_sites import ROW_SIZE, data, page, post, row_requests
from mitmproxy import http, io
from mitmproxy.test import tflow

from replay_server.episodes.episode import Episode
from replay_server.index.index import Index
from storage.files.blobs import EMPTY
from storage.records.http import Exchange, Request, Response
from storage.records.recording import Conditions, Recording, Visit

BIN = Path(sys.executable).parent
HEADERS = (("User-Agent", "Mozilla/5.0"), ("Accept", "*/*"), ("Accept-Language", "en-US"), ("Cookie", "session=1"))
EXCHANGES = 1000
BODY = b"x" * 5000
CONNECTIONS = 8
SECONDS = 2
ROUNDS = 3
SIZES = (10**3, 10**4, 10**5)
EPISODES = 100  # as many as the smallest site has tasks, so that none is played twice and finds its work cached
SHAPES = {
    "a path each": lambda n: Request("GET", f"http://site.test/items/{n}", HEADERS),
    "one path, by query": lambda n: Request("GET", f"http://site.test/find?q={n}&page=1", HEADERS),
    "one path, by JSON": lambda n: Request("POST", "http://site.test/find", HEADERS, json.dumps({"q": n}).encode()),
}


async def load(port):
    """The requests a second that a proxy answers."""

    async def connection():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        lines = "".join(f"{name}: {value}\r\n" for name, value in HEADERS)
        done = 0
        while time.monotonic() < deadline:
            url = SHAPES["one path, by query"](random.randrange(EXCHANGES)).url
            writer.write(f"GET {url} HTTP/1.1\r\nHost: site.test\r\n{lines}\r\n".encode())
            assert (await reader.readuntil(b"\r\n\r\n")).startswith(b"HTTP/1.1 200")
            assert await reader.readexactly(len(BODY)) == BODY
            done += 1
        writer.close()
        return done

    deadline = time.monotonic() + SECONDS
    return sum(await asyncio.gather(*(connection() for _ in range(CONNECTIONS)))) / SECONDS


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def throughput(folder):
    with (folder / "site.mitm").open("wb") as file:
        for number in range(EXCHANGES):
            request = http.Request.make("GET", SHAPES["one path, by query"](number).url, b"", dict(HEADERS))
            io.FlowWriter(file).add(tflow.tflow(req=request, resp=http.Response.make(200, BODY)))
    subprocess.run([BIN / "wobrec", "import", "site.mitm"], cwd=folder, check=True, capture_output=True)
    settings = ("server_replay_reuse=true", "server_replay_extra=404", "connection_strategy=lazy", f"confdir={folder}")
    commands = {
        "wobrec": [BIN / "wobrec", "serve", "site", "--port"],
        "mitmdump": [
            BIN / "mitmdump",
            "-q",
            "-S",
            "site.mitm",
            *(f"--set={each}" for each in settings),
            "--listen-host",
            "127.0.0.1",
            "-p",
        ],
    }
    ports, servers = {}, []
    try:
        for name, command in commands.items():
            with socket.create_server(("127.0.0.1", 0)) as free:
                ports[name] = free.getsockname()[1]
            servers.append(subprocess.Popen([*command, str(ports[name])], cwd=folder, stdout=subprocess.DEVNULL))
            while servers[-1].poll() is None and not listening(ports[name]):
                time.sleep(0.1)
        rounds = [{name: asyncio.run(load(port)) for name, port in ports.items()} for _ in range(ROUNDS)]
    finally:
        for server in servers:
            server.terminate()
            server.wait()
    ours, theirs = (median(each[name] for each in rounds) for name in commands)
    print(f"requests a second: wobrec {ours:,.0f}, mitmdump {theirs:,.0f}, ratio {ours / theirs:.1f}")


def match_microseconds(shape, size):
    """The median time of a hit and of a miss, in a recording of `size` requests of one shape."""
    response, visit = Response(200, (), "found"), Visit("v", "import", "http://site.test/", Conditions(0))
    exchanges = [Exchange(shape(number), response, number, number, visit="v") for number in range(size)]
    blobs = {EMPTY: b"", "found": b"[1, 2, 3]"}
    episode = Episode(Index(Recording("site", visit.url, [visit], exchanges, blobs.__getitem__)))
    times = {True: [], False: []}
    for number in (random.randrange(2 * size) for _ in range(4000)):
        request, began = shape(number), time.perf_counter()
        asked = episode.ask(request)
        hit = episode.answer(asked)
        if not hit:
            episode.missed(asked)
        times[bool(hit)].append(time.perf_counter() - began)
        assert bool(hit) == (number < size)
    return " / ".join(f"{median(each) * 1e6:.0f}" for each in times.values())


def episode_requests(row, other):
    """What an agent sends in the task of one row, each with its kind and whether the recording has an answer."""
    own = [request for request, _ in row_requests(row)]
    others = [request for request, _ in row_requests(other)]
    yield from (("a read", request, True) for request in own[:5])
    yield "a read with noise", data(f"/products/{row}/stock/north?nonce=fresh"), True
    yield "a POST that is known to be a read", own[6], True
    yield "another row's page, not served", others[4], False
    yield "a page of every row, in another state", own[9], False
    yield "an unrecorded read", page(f"/find?q=other{row}"), False
    yield "a write", own[8], True
    yield "a read after it", own[9], True
    yield "an unrecorded write", post(f"/products/{row}/review", text="Other words"), False


def with_writes(shape, sizes):
    """The median microseconds for each kind of request. The sizes take turns, so that load affects all alike."""
    sites = {size: shape(size) for size in sizes}
    indexes = {size: Index(recording) for size, (recording, _) in sites.items()}
    tasks = {size: random.sample(range(len(each)), min(len(each), EPISODES)) for size, (_, each) in sites.items()}
    times = {}
    for number in range(EPISODES):
        for size, index in indexes.items():
            rows = size // ROW_SIZE
            row = tasks[size][number % len(tasks[size])]
            other = next(each for each in random.sample(range(1, rows), 2) if each != row)
            episode = Episode(index, f"v{row}")
            for kind, request, is_recorded in episode_requests(row, other):
                began = time.perf_counter()
                asked = episode.ask(request)
                if not (hit := episode.answer(asked)):
                    episode.missed(asked)
                times.setdefault(kind, {}).setdefault(size, []).append(time.perf_counter() - began)
                assert bool(hit) == is_recorded, (kind, request.url)
    return {kind: [median(each) * 1e6 for each in by_size.values()] for kind, by_size in times.items()}


if __name__ == "__main__":
    parts = sys.argv[1:] or ["throughput", "reads", "writes"]
    columns = " | ".join(f"{size:,}" for size in SIZES)
    if "throughput" in parts:
        with tempfile.TemporaryDirectory() as scratch:
            throughput(Path(scratch))
    if "reads" in parts:
        print(f"\n| microseconds, hit / miss | {columns} |\n|---|---|---|---|")
        for name, shape in SHAPES.items():
            print(f"| {name} | {' | '.join(match_microseconds(shape, size) for size in SIZES)} |")
    for shape in (large_sites.expanded, large_sites.one_long_visit) if "writes" in parts else ():
        print(f"\n| {shape.__name__}, microseconds | {columns} | largest to smallest |\n|---|---|---|---|---|")
        for kind, medians in with_writes(shape, SIZES).items():
            cells = " | ".join(f"{each:,.0f}" for each in medians)
            print(f"| {kind} | {cells} | {medians[-1] / medians[0]:.2f} |", flush=True)
