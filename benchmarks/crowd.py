"""The streamed browser's delay beside a bare DevTools screencast's, and the server under load.

python benchmarks/crowd.py
"""

import asyncio
import json
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from statistics import median, quantiles

from commands import Worker, start, wobrec_in
from flask import Flask
from werkzeug.serving import make_server

from recorder.browser.launch import launch
from recorder.loop import held_open, run
from wobrec.sample_site import running

PAGE = """<link rel=icon href=data:,><body style="height: 99vh" onkeydown="flip()" onmousedown="flip()"><h1>0</h1>
<script>const flip = () => document.querySelector("h1").textContent++</script>"""
PAUSE = 0.5  # a person's pace
INPUTS = {
    "key": ("Input.dispatchKeyEvent", {"type": "keyDown", "key": "a", "text": "a"}, {"type": "keyUp", "key": "a"}),
    "click": (
        "Input.dispatchMouseEvent",
        *({"type": kind, "x": 99, "y": 99, "button": "left"} for kind in ("mousePressed", "mouseReleased")),
    ),
}


async def bare_page(browser, port):
    """Streams a page with DevTools alone. Returns a function that times one input until the next frame."""
    call = browser.connection.call
    frames = asyncio.Queue()
    context = (await call("Target.createBrowserContext", proxyServer="direct://"))["browserContextId"]
    target = await call(
        "Target.createTarget", url=f"http://127.0.0.1:{port}/", browserContextId=context, width=1280, height=720
    )
    session = (await call("Target.attachToTarget", targetId=target["targetId"], flatten=True))["sessionId"]

    def heard(method, params):
        if method == "Page.screencastFrame":
            call("Page.screencastFrameAck", session, sessionId=params["sessionId"])
            frames.put_nowait(time.perf_counter())

    browser.connection.listeners[session] = heard
    await asyncio.sleep(1)
    await call("Page.startScreencast", session, format="jpeg", quality=70)

    async def delay(name):
        await asyncio.sleep(PAUSE)
        while not frames.empty():
            frames.get_nowait()
        method, *events = INPUTS[name]
        began = time.perf_counter()
        for event in events:
            call(method, session, **event)
        return await frames.get() - began

    return delay


def streamed_delay(worker, name):
    """Seconds from one input to the next frame, through the crowd server."""
    with suppress(TimeoutError):
        worker.until(lambda _: False, PAUSE)
    began = time.perf_counter()
    if name == "click":
        worker.click(99, 99)
    else:
        worker.send("key", text="a")
    worker.until(lambda note: note["type"] == "frame")
    return time.perf_counter() - began


def demonstrator(invite, url, number):
    """A scripted worker who has a streamed browser open."""
    worker = Worker(invite)
    worker.take("propose")
    worker.propose(url, f"Question {number} about {{x}}", [{"x": "a"}, {"x": "b"}])
    while not worker.take("demonstrate"):
        time.sleep(0.5)
    worker.connect()
    return worker


def browse(worker, seconds):
    """Types and reloads for a while. Returns how long each key took to be acknowledged."""
    delays = []
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        worker.send("key", text="Tab")
        for key in ("B", "o", "Backspace", "Backspace"):
            with suppress(TimeoutError):
                worker.until(lambda _: False, 0.3)
            began = time.perf_counter()
            worker.send("key", text=key)
            worker.until(lambda note: note["type"] == "heard" and note["number"] == worker._number)
            delays.append(time.perf_counter() - began)
        worker.send("reload")
        worker.until(lambda note: note["type"] == "frame")
    return delays


def use_pages(invite, url, number):
    """Proposes three questions. Returns the mean time of a request, for each."""
    worker = Worker(invite)
    times = []
    for turn in range(3):
        time.sleep(5)
        began = time.perf_counter()
        assert worker.take("propose")
        assert "Saved" in worker.propose(url, f"Page {number} turn {turn} {{x}}", [{"x": "a"}, {"x": "b"}]).text
        times.append((time.perf_counter() - began) / 4)  # two posts, and the pages that they lead to
    return times


def spread(times):
    return f"median {1000 * median(times):.0f} ms, 95th percentile {1000 * quantiles(times, n=20)[-1]:.0f} ms"


app = Flask(__name__)
app.get("/")(lambda: PAGE)
counter = make_server("127.0.0.1", 0, app, threaded=True)
threading.Thread(target=counter.serve_forever, daemon=True).start()
with tempfile.TemporaryDirectory() as scratch, running() as flights:
    for name, site in (("counter", f"http://127.0.0.1:{counter.port}/"), ("flights", flights)):
        wobrec_in(scratch)("crowd", "create", name, "--site", site, "--count", 700)
    with start(scratch, "crowd", "serve", "--port", 0, "--browsers", 11) as server:
        try:
            invites = json.loads(server.stdout.readline())["invites"]
            worker = demonstrator(invites["counter"], f"http://127.0.0.1:{counter.port}/", 0)
            with held_open(launch("")) as browser:
                bare = run(bare_page(browser, counter.port))
                for name in INPUTS:
                    our_delays, bare_delays = [], []
                    for _ in range(40):  # in turns, so that both meet the same load
                        our_delays.append(streamed_delay(worker, name))
                        bare_delays.append(run(bare(name)))
                    ours, theirs = median(our_delays), median(bare_delays)
                    print(
                        f"{name} to frame: wobrec {1000 * ours:.1f} ms, bare {1000 * theirs:.1f} ms, "
                        f"ratio {ours / theirs:.2f}",
                        flush=True,
                    )
            with ThreadPoolExecutor(210) as threads:
                browsing = list(
                    threads.map(lambda number: demonstrator(invites["flights"], flights, number), range(10))
                )
                browsers = [threads.submit(browse, each, 60) for each in browsing]
                others = [threads.submit(use_pages, invites["flights"], flights, number) for number in range(200)]
                for label, work in (
                    ("10 browsing, key acknowledged", browsers),
                    ("200 on other pages, a request", others),
                ):
                    errors = [each.exception() for each in work if each.exception()]
                    times = [each for done in work if not done.exception() for each in done.result()]
                    print(f"{label}: {len(errors)} errors {errors[:1]}; {spread(times)}")
        finally:
            server.terminate()
