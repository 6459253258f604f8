"""The web platform, recorded live and replayed in a real browser."""

import base64
import gzip
import hashlib
import json
import queue
import socket
import threading

import brotli
import pytest
from flask import Response, request
from websockets.sync.server import serve as serve_sockets

from recorder.conditions import conditions_now
from replay_server.matching import free_fields
from tests.support.origins import app_with, page


def read(page, url):
    page.goto(url)
    return page.locator("output:not(:empty)").inner_text()


def test_replay_opens_no_connection_to_the_live_site(serve, capture, replay, monkeypatch):
    app = app_with("<output>home</output>")
    app.add_url_rule("/<name>", "other", lambda name: "live")
    origin = serve(app)
    capture(origin.url, read)
    before, real_match = origin.connections, free_fields.match
    monkeypatch.setattr(
        free_fields, "match", lambda asked, *rest: 1 / 0 if "boom" in asked.request.url else real_match(asked, *rest)
    )
    with socket.socket(type=socket.SOCK_DGRAM) as stun:
        stun.bind(("127.0.0.1", 0))
        stun.setblocking(False)

        def wander(page, url):
            home = read(page, url)
            statuses = page.evaluate("Promise.all(['/new', '/boom'].map((url) => fetch(url).then((r) => r.status)))")
            page.evaluate("new Promise((done) => (new WebSocket(`ws://${location.host}/ws`).onclose = () => done()))")
            page.evaluate(
                """(port) => new Promise(async (done) => {
                  const peer = new RTCPeerConnection({iceServers: [{urls: `stun:127.0.0.1:${port}`}]});
                  peer.onicecandidate = ({candidate}) => candidate || done();
                  peer.createDataChannel("x");
                  await peer.setLocalDescription();
                })""",
                stun.getsockname()[1],
            )
            page.goto(url.replace("http:", "https:") + "page")
            heading = page.locator("h1").inner_text()
            page.get_by_text("Go back").click()
            return [home, statuses, heading, page.locator("output").inner_text()]

        replayed = replay(wander)
        with pytest.raises(BlockingIOError):
            stun.recv(1)
    assert replayed.result == ["home", [504, 504], "This page was not recorded", "home"]
    assert sorted(miss.reason for _, miss in replayed.episode.misses) == [
        "error",
        "unrecorded",
        "unrecorded",
        "unrecorded",
    ]
    assert origin.connections == before


def test_bytes_and_headers_survive(serve, capture, replay):
    every_byte = bytes(range(256))
    code = b"window.checked = true"
    integrity = base64.b64encode(hashlib.sha256(code).digest()).decode()
    app = app_with(f'<script src="/a.js" integrity="sha256-{integrity}"></script><iframe src="/sjis"></iframe>')
    cookies = [("Set-Cookie", "a=1; Expires=Fri, 01 Jan 2100 00:00:00 GMT"), ("Set-Cookie", "b=2")]
    routes = {
        "a.js": lambda: Response(code, mimetype="text/javascript"),
        "gzip": lambda: Response(gzip.compress(every_byte), headers=[("Content-Encoding", "gzip"), *cookies]),
        "br": lambda: Response(brotli.compress(every_byte), headers={"Content-Encoding": "br"}),
        "chunked": lambda: Response(iter([every_byte[:100], every_byte[100:]])),
        "sjis": lambda: Response("<p>日本語</p><script>document.write('ran')</script>".encode("shift_jis"), headers={"Content-Security-Policy": "script-src 'none'"}, content_type="text/html; charset=Shift_JIS"),
        "file": lambda: Response("saved", headers={"Content-Disposition": "attachment; filename=f.txt"}),
    }  # fmt: skip
    app.add_url_rule("/<name>", "any", lambda name: routes[name]())

    def journey(page, url):
        page.goto(url)
        bodies = page.evaluate(
            "Promise.all(['/gzip', '/br', '/chunked'].map(async (u) => [...await (await fetch(u)).bytes()]))"
        )
        with page.expect_download() as download:
            page.evaluate("location = '/file'")
        text = page.frame_locator("iframe").locator("body").inner_text()
        return [bodies, page.evaluate("[document.cookie, window.checked]"), text, download.value.path().read_text()]

    expected = [[list(every_byte)] * 3, ["a=1; b=2", True], "日本語", "saved"]
    assert capture(serve(app).url, journey) == expected
    assert replay(journey).result == expected


@pytest.fixture
def news():
    messages = queue.Queue()
    yield messages
    messages.put(None)


def notifying(script, news):
    app = app_with(f"<button onclick=\"fetch('/say', {{method: 'POST'}})\">Say</button><ul id=list></ul><script>const add = (text) => list.append(Object.assign(document.createElement('li'), {{textContent: text}}));{script}</script>")  # fmt: skip
    app.add_url_rule("/say", "say", lambda: news.put("said") or "", methods=["POST"])
    return app


def listen(page, url):
    page.goto(url)
    page.get_by_text("hello").wait_for()
    page.evaluate("fetch('/')")
    before = page.locator("li").all_inner_texts()
    page.get_by_role("button").click()
    page.get_by_text("said").wait_for()
    return [before, page.locator("li").all_inner_texts()]


def test_an_event_stream_that_never_ends_is_released_by_what_preceded_it(serve, capture, replay, news):
    app = notifying("new EventSource('/events').onmessage = ({data}) => add(data)", news)
    news.put("hello")
    app.add_url_rule(
        "/events",
        "events",
        lambda: Response((f"data: {each}\n\n" for each in iter(news.get, None)), mimetype="text/event-stream"),
    )
    assert capture(serve(app).url, listen) == replay(listen).result == [["hello"], ["hello", "said"]]


def test_a_long_poll_waits_for_the_write_that_answered_it(serve, capture, replay, news):
    app = notifying("(async () => { for (;;) add(await (await fetch('/poll')).text()) })()", news)
    news.put("hello")
    app.add_url_rule("/poll", "poll", lambda: news.get() or "")
    assert capture(serve(app).url, listen) == replay(listen).result == [["hello"], ["hello", "said"]]


def test_a_websocket_answers_what_was_recorded_and_nothing_else(serve, capture, replay):
    def talk(link):
        link.send("hello")
        for message in link:
            asked = json.loads(message)
            link.send(json.dumps({"id": asked["id"], "text": asked["text"].upper()}))

    def say(word):
        def journey(page, url):
            page.goto(url)
            page.get_by_text("hello").wait_for()
            page.fill("input", word)
            page.click("button")
            return page.locator("output:not(:empty)").inner_text()

        return journey

    with serve_sockets(talk, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = serve(app_with(f"""<p id=greeting></p><input id=q><button id=go>Go</button><output id=out></output><script>
            const link = new WebSocket("ws://127.0.0.1:{server.socket.getsockname()[1]}/"), id = crypto.randomUUID();
            link.onmessage = ({{data}}) => data === "hello" ? (greeting.textContent = data)
              : (out.textContent = JSON.parse(data).id === id ? JSON.parse(data).text : "not mine");
            link.onclose = ({{code}}) => (out.textContent = code);
            go.onclick = () => link.send(JSON.stringify({{id, text: q.value}}))</script>""")).url  # fmt: skip
        assert [capture(url, say(word)) for word in ("tea", "jam")] == ["TEA", "JAM"]
    assert [replay(say(word)).result for word in ("tea", "jam")] == ["TEA", "JAM"]
    unseen = replay(say("egg"))
    assert unseen.result == "4504"
    assert unseen.episode.misses[0][1].differing[0].field == "json.text"


def test_workers_and_preflights(serve, capture, replay):
    api = app_with("")
    cors = {"Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "x-key"}
    api.add_url_rule("/data", "data", lambda: ("far", cors), methods=["GET", "OPTIONS"])
    app = app_with(f"""<output id=out></output><script type=module>
        await navigator.serviceWorker.register("/service.js");
        if (!navigator.serviceWorker.controller) await new Promise((done) => (navigator.serviceWorker.oncontrollerchange = done));
        const worked = await new Promise((done) => (new Worker("/worker.js").onmessage = ({{data}}) => done(data)));
        const far = await fetch("{serve(api).url}data?t=" + Date.now(), {{headers: {{"X-Key": "k"}}}});
        out.textContent = [await (await fetch("/virtual")).text(), worked, await far.text()];</script>""")
    scripts = {
        "service.js": "onactivate = (e) => e.waitUntil(clients.claim()); onfetch = (e) => { if (/virtual/.test(e.request.url)) e.respondWith(fetch('/real')) }",
        "worker.js": "fetch('/real?r=' + Math.random()).then((r) => r.text()).then(postMessage)",
    }  # fmt: skip
    app.add_url_rule(
        "/<name>", "any", lambda name: Response(scripts[name], mimetype="text/javascript") if name in scripts else name
    )
    assert capture(serve(app).url, read) == replay(read, seed=3).result == "real,real,far"


def test_an_episode_starts_with_the_recordings_cookies_and_storage(serve, capture, replay, tmp_path):
    app = app_with("")
    script = "<output id=out></output><script>out.textContent = localStorage.user; localStorage.user = 'used'</script>"
    app.view_functions["home"] = lambda: page(script if request.cookies.get("session") else "<output>guest</output>")
    origin = serve(app)
    cookie = {"name": "session", "value": "1", "domain": "127.0.0.1", "path": "/", "expires": -1}
    stored = {"origin": origin.url.rstrip("/"), "localStorage": [{"name": "user", "value": "ada"}]}
    (tmp_path / "state.json").write_text(json.dumps({"cookies": [cookie], "origins": [stored]}))
    assert capture(origin.url, read, conditions_now(storage_state=tmp_path / "state.json")) == "ada"
    assert replay(lambda page, url: [read(page, url), page.evaluate("document.cookie")]).result == ["ada", "session=1"]


def test_a_write_made_by_the_scripts_own_javascript_is_a_write(serve, capture, replay):
    cart = []
    app = app_with("")
    app.add_url_rule("/cart", "cart", lambda: f"{len(cart)} items")
    app.add_url_rule("/x", "x", lambda: cart.append(1) or "Thank you for your purchase", methods=["POST"])

    def journey(*calls):
        send = "([method, url]) => fetch(url, {method}).then((r) => r.text())"
        return lambda page, url: [page.goto(url).ok, *(page.evaluate(send, call.split()) for call in calls)][-1]

    assert capture(serve(app).url, journey("GET /cart", "POST /x", "GET /cart")) == "1 items"
    assert replay(journey("GET /cart", "GET /cart")).result == "0 items"
    assert replay(journey("POST /x", "GET /cart")).result == "1 items"


def test_playwrights_own_calls_are_not_taken_for_the_scripts(serve, capture, workspace):
    app = app_with("<input onchange=\"fetch('/note', {method: 'POST'})\"><button>Go</button>")
    app.add_url_rule("/note", "note", lambda: "", methods=["POST"])
    capture(
        serve(app).url,
        lambda page, url: [page.goto(url).ok, page.fill("input", "a"), page.click("button"), page.title()],
    )
    assert [each.scripted for each in workspace.recording("site").exchanges if not each.witness] == [False, False]
