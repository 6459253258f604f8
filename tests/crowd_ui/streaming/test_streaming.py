"""The streamed browser's manners and limits. Every address that it is refused is a server that the test started."""

import json
import queue
import re
import socket
from contextlib import ExitStack

import pytest
from flask import redirect
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from crowd_ui.assignments import ASSESSED
from recorder.proxy.address_filter import is_public
from task_builder.checks.base import check_of
from tests.support import library
from tests.support.crowd import Person, Server, audit, browser
from tests.support.origins import app_with, eventually, page

PLACED = "<style>body > * { position: absolute; left: 100px; width: 300px; height: 40px; margin: 0 }</style>"


@pytest.fixture
def demonstrating(board, campaign, serve, tmp_path):
    """Starts a server with a site, and returns a function that gives a worker who has it open."""
    with ExitStack() as stack:

        def start(app, *options, **terms):
            given = {"site": "site", "url": serve(app).url, "query": "?", "template": "?", "values": {}, "proposer": ""}
            campaign(
                [("demonstrate", f"d{number}#1", given) for number in range(3)], sites={"site": given["url"]}, **terms
            )
            server, chromium = (
                stack.enter_context(Server(tmp_path, "crowd", "serve", *options)),
                stack.enter_context(browser()),
            )
            return lambda **screen: (
                Person(chromium, server.links["invite_url"], **screen).qualify().take("Find an answer")
            )

        yield start


@pytest.mark.parametrize(
    "address",
    ["127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "224.0.0.1", "255.255.255.255", "::1", "::", "fe80::1%eth0",
     "fd00::1", "ff02::1", "::ffff:127.0.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1", "2002:0a00:0001::", "2001::1", "fec0::1"],
)  # fmt: skip
def test_private_addresses_are_told_from_public_ones(address):
    assert not is_public(address)
    assert all(map(is_public, ("93.184.216.34", "2606:2800::1", "64:ff9b::93.184.216.34")))


def test_the_browser_reaches_no_private_address_by_any_route(demonstrating, serve):
    private, done = serve(app_with("secret")), []
    with socket.socket(type=socket.SOCK_DGRAM) as stun:
        stun.bind(("127.0.0.1", 0))
        stun.setblocking(False)
        app = app_with(f"""{PLACED}<a href="/away" style="top: 100px">Go</a><script>
            const ended = (target) => new Promise((done) => target.onerror = target.onload = done);
            const peer = new RTCPeerConnection({{iceServers: [{{urls: ["stun:127.0.0.1:{stun.getsockname()[1]}", "turn:127.0.0.1:{private.port}?transport=tcp"], username: "a", credential: "b"}}]}});
            peer.createDataChannel(""); peer.setLocalDescription();
            Promise.allSettled([
              fetch("{private.url}"), fetch("http://localhost:{private.port}/"), fetch("https://127.0.0.1:{private.port}/"), fetch("/away"),
              ended(Object.assign(new Image(), {{src: "{private.url}"}})), ended(new WebSocket("ws://127.0.0.1:{private.port}/")),
              new Promise((done) => peer.onicecandidateerror = peer.onicecandidate = done),
            ]).then(() => fetch("/done"));
            open("chrome://version"); open("file:///");</script>""")
        app.add_url_rule("/away", "away", lambda: redirect(private.url))
        app.add_url_rule("/done", "done", lambda: done.append(1) or "")
        worker = demonstrating(app)()
        eventually(lambda: done)
        assert not any(
            text.startswith(("chrome:", "file:")) for text in worker.page.locator("#tabs button").all_inner_texts()
        )
        worker.page.evaluate("document.querySelector('#tabs button').click()")
        expect(worker.page.locator("#address")).to_have_value(re.compile("^http"))
        worker.click(200, 110)
        worker.arrives(private.url)
        worker.pick(100, 20, "cannot open that address")
        assert private.connections == 0
        with pytest.raises(BlockingIOError):
            stun.recv(1)


def test_dialogs_pop_ups_scrolling_cursors_and_going_back(demonstrating):
    app = app_with(f"""{PLACED}<button style="top: 100px" onclick="location.hash = prompt('Name?')">Ask</button>
        <a href="/other" target="_blank" style="top: 200px">Pop</a><p style="top: 3000px">End</p>
        <script>onscroll = () => history.replaceState(null, "", "#scrolled")</script>""")
    app.add_url_rule("/other", "other", lambda: page("Other"))
    worker = demonstrating(app)().ready()
    worker.click(200, 120)
    expect(worker.page.locator("#widget")).to_contain_text("Name?")
    worker.page.keyboard.type("Ada\n")
    worker.arrives("#Ada")
    worker.press("Back")
    expect(worker.page.locator("#address")).to_have_value(re.compile("/$"))
    worker.click(200, 210)
    worker.arrives("/other")
    worker.press("Close this tab")
    expect(worker.page.locator("#tabs")).to_be_hidden()
    worker.click(200, 600), worker.page.locator("canvas").hover(position={"x": 150, "y": 165})
    expect(worker.page.locator("canvas")).to_have_css("cursor", "pointer")
    worker.page.mouse.wheel(0, 500)
    worker.arrives("#scrolled")


def test_the_answer_is_what_the_worker_saw_or_is_refused(demonstrating):
    orders = queue.Queue()
    app = app_with(f"""{PLACED}<p id="a" style="top: 100px">First</p><p id="b" style="top: 140px">Second</p><script>
        (async () => {{ for (;;) eval(await (await fetch("/order")).text()) }})()</script>""")
    app.add_url_rule("/order", "order", lambda: (asked.append(1), orders.get(timeout=200))[1])
    asked = []
    worker = demonstrating(app)().ready()
    worker.press("Pick the answer")
    expect(worker.page.locator("#picking")).to_be_visible()
    orders.put("a.style.top = '140px'; b.style.top = '180px'")
    eventually(lambda: len(asked) == 2)
    worker.click(200, 160)
    expect(worker.page.locator("#chosen")).to_have_text("Answer: Second")
    orders.put("b.textContent = 'Changed'")
    eventually(lambda: len(asked) == 3)
    worker.press("Submit this answer")
    expect(worker.page.get_by_role("alert")).to_contain_text("has changed")
    orders.put("")


def test_workers_queue_and_an_idle_browser_goes_to_the_next(demonstrating):
    join = demonstrating(app_with("Hello"), "--browsers", "1", "--idle-seconds", "15")
    first = join().ready()
    second = join()
    expect(second.page.locator("#status")).to_contain_text("number 1 in the queue")
    expect(first.page.locator("#status")).to_contain_text("nothing happened")
    second.ready()


def test_a_socket_needs_its_owner_and_origin_and_a_slow_one_loses_frames_but_no_input(demonstrating):
    typed = []
    app = app_with(
        """<input autofocus oninput="document.body.style.background = '#' + (100 + value.length)" onkeydown="event.key == 'Enter' && fetch('/typed/' + value)">"""
    )
    app.add_url_rule("/typed/<text>", "typed", lambda text: typed.append(text) or "")
    join = demonstrating(app)
    owner, other = join().ready(), join()
    origin, _, name = owner.page.url.partition("/work/")
    owner.click(50, 18)

    def socket_of(person, origin_sent=origin):
        cookie = "; ".join(f"{each['name']}={each['value']}" for each in person.page.context.cookies())
        return connect(
            f"{origin.replace('http', 'ws')}/stream/{name}",
            origin=origin_sent,
            additional_headers={"Cookie": cookie},
            max_queue=None,
        )

    for refused in ((other,), (owner, "http://elsewhere.test"), (owner, None)):
        with pytest.raises(InvalidStatus, match="403"):
            socket_of(*refused)
    keys, frames = [*"abcdefghij" * 5, "Enter"], 0
    for sent in (keys[:30], keys):  # the second connection sends the first's again, as after a drop
        with socket_of(owner) as link:
            for junk in ("[", '{"type": "pointer", "x": "far"}', b"\0"):
                link.send(junk)
            for number, key in enumerate(sent, 1):
                link.send(json.dumps({"type": "key", "text": key, "page": "p", "number": number}))
            while (got := link.recv(60)) != f'{{"type":"heard","number":{len(sent)}}}':
                frames += isinstance(got, bytes)
    assert eventually(lambda: typed) == ["abcdefghij" * 5]
    assert 0 < frames <= 4


def test_a_worker_cannot_change_the_site_without_the_requesters_consent(demonstrating):
    kept = []
    app = app_with(
        f'{PLACED}<form method=post action=/wish-list/find style="top: 100px"><button style="width: 300px; height: 40px">Find</button></form>'
    )
    app.add_url_rule("/wish-list/find", "find", lambda: kept.append(1) or page("Kept"), methods=["POST"])
    worker = demonstrating(app, allow_writes=False)().ready()
    worker.click(200, 120)
    expect(worker.page.locator("#refusal")).to_contain_text("That form was not sent")
    worker.press("Previous page")
    expect(worker.page.locator("#refusal")).to_be_hidden()
    assert not kept


def test_a_site_that_is_slow_or_down_says_so_until_it_is_back(demonstrating, workspace):
    moods = queue.Queue()

    def site(environ, start_response):
        if (mood := moods.get(timeout=200)) == "dead":
            environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
        start_response("503 Busy" if mood == "busy" else "200 OK", [("Content-Type", "text/html")])
        return [page("Hello").encode()]

    worker = demonstrating(site)()
    notice, pick = worker.page.get_by_role("alert"), worker.page.get_by_role("button", name="Pick the answer")
    expect(notice).to_contain_text("slow to answer")
    expect(pick).to_be_disabled()
    for mood in ("dead", "busy"):
        moods.put(mood)
        expect(notice).to_contain_text("may be down")
        expect(pick).to_be_disabled()
        audit(worker.page, mood)
        worker.press("Try again")
        expect(notice).to_be_hidden()
    moods.put("well")
    expect(pick).to_be_enabled()
    expect(notice).to_be_hidden()
    (visit,) = workspace.visits("site")
    assert [step.kind for step in workspace.steps(visit.id)] == ["load"]


def test_on_a_phone_the_site_is_readable_and_a_file_can_be_attached(demonstrating):
    received = []
    app = app_with(f"""{PLACED}<input type=file style="left: 900px; top: 100px"
        onchange="fetch('/file/' + files[0].name + '/' + files[0].size)">""")
    app.add_url_rule("/file/<name>/<int:size>", "file", lambda name, size: received.append((name, size > 0)) or "")
    worker = demonstrating(app)(viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True).ready()
    canvas, touch = worker.page.locator("canvas"), worker.page.context.new_cdp_session(worker.page)
    assert canvas.bounding_box()["width"] > 1000
    y = canvas.bounding_box()["y"] + 200
    for kind, places in [("touchStart", [350]), ("touchMove", [200]), ("touchMove", [50]), ("touchEnd", [])] * 2:
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y} for x in places]})
    box = eventually(lambda: (box := canvas.bounding_box())["x"] < -500 and box)
    worker.page.touchscreen.tap(box["x"] + 930 * box["width"] / 1280, box["y"] + 110 * box["width"] / 1280)
    expect(worker.page.locator("#widget")).to_contain_text("Choose a file")
    while (zoom_out := worker.page.get_by_label("Zoom out")).is_enabled():
        zoom_out.click()
    assert canvas.bounding_box()["width"] < 390
    box = worker.page.locator("#widget").get_by_text("picture.png").bounding_box()
    worker.page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    assert eventually(lambda: received) == [("picture.png", True)]


def test_a_thing_to_do_is_demonstrated_by_doing_it_and_finishing(board, campaign, serve, tmp_path):
    given = {"site": "site", "url": serve(library.library()).url, "proposer": "", "goal": "do"}
    given |= {"query": "Search for Emma", "template": "Search for {title}", "values": {"title": "Emma"}}
    campaign([("demonstrate", "d#1", given)], sites={"site": given["url"]})
    with Server(tmp_path) as server, browser() as chromium:
        worker = Person(chromium, server.links["invite_url"]).qualify().take("Find an answer").ready()
        worker.press("Finish")
        expect(worker.page.get_by_role("alert")).to_contain_text("not used the site")
        library.search(worker, "Emma")
        worker.page.get_by_role("button", name="Finish").dblclick()
        worker.saved()
        (assessed,) = eventually(lambda: board.all(ASSESSED), 200)
    assert (assessed.state, assessed.reason) == ("accepted", "")
    assert check_of(board.workspace.tasks.get(assessed.result["task"])).ending == "action"
