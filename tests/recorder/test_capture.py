import asyncio
import io
import json
import os
import signal
import socket
import ssl
import subprocess
import sys
import threading
import urllib.request
from types import SimpleNamespace

import pytest
import trustme
from flask import Flask, redirect, request
from hypercorn.asyncio import serve as hypercorn
from hypercorn.config import Config
from PIL import Image

from recorder.capture import complete_url, name_for
from recorder.conditions import conditions_now
from recorder.demonstration.steps import StepReader
from recorder.trust import Trust
from replay_server.episodes.episode import Episode
from replay_server.index.index import Index
from storage.errors import WobrecError
from storage.workspace import check_new_site_name
from tests.support.origins import app_with, eventually, needs, page

FORM = """<form method=post action=/send enctype=multipart/form-data>
  <label>Name <input name=name></label> <label>Size <select name=size><option value=s>Small<option value=l>Large</select></label>
  <label><input type=checkbox name=gift> Gift</label> <input type=file name=file> <input type=date name=day>
  <button>Send</button></form> <a href=/other target=_blank>Help</a>"""


def title(page, url):
    page.goto(url)
    return page.locator("h1").inner_text()


def steps_of(workspace):
    return workspace.steps(workspace.visits("site")[-1].id)


def test_a_demonstration_has_events_steps_and_observations(serve, capture, replay, workspace):
    app = app_with(FORM)
    app.add_url_rule(
        "/send", "send", lambda: redirect(f"/done-{request.files['file'].read().decode()}", 303), methods=["POST"]
    )
    app.add_url_rule("/<name>", "any", lambda name: page(f"<h1>{name}</h1><button>Fine</button>"))

    def journey(page, url):
        page.goto(url)
        with page.expect_popup() as popup:
            page.get_by_text("Help").click()
        popup.value.get_by_text("Fine").click()
        page.get_by_label("Name").press_sequentially("Adx")
        page.keyboard.press("Backspace")
        page.keyboard.type("a")
        page.get_by_label("Size").select_option("Large")
        page.get_by_text("Gift").click()
        page.set_input_files("[type=file]", {"name": "a.txt", "mimeType": "text/plain", "buffer": b"abc"})
        page.fill("[type=date]", "2031-02-03")
        page.get_by_label("Name").press("Enter")
        heading = page.locator("h1").inner_text()
        page.go_back()
        page.reload()
        return heading

    assert capture(serve(app).url, journey) == replay(journey).result == "done-abc"
    visit = workspace.visits("site")[0].id
    steps, events = workspace.steps(visit), workspace.events(visit)
    assert [(step.kind, step.value) for step in steps[1:]] == [
        ("click", ""), ("switch_tab", ""), ("click", ""), ("switch_tab", ""), ("text_input", "Ada"), ("change", "l"),
        ("click", ""), ("upload", ""), ("change", "2031-02-03"), ("submit", ""), ("back", ""), ("reload", ""),
    ]  # fmt: skip
    assert [each.event.key for each in events if getattr(each.event, "down", False)][:4] == [
        *"Adx",
        "Backspace",
    ]
    assert any(getattr(each.event, "buttons", 0) for each in events)
    before_choosing = json.loads(workspace.blobs.get(steps[6].dom))
    assert {node["name"]: node["value"] for node in before_choosing if node["name"] in ("Name", "Size")} == {
        "Name": "Ada",
        "Size": "Small",
    }
    assert workspace.blobs.get(steps[6].screenshot).startswith(b"\xff\xd8")
    assert next(each.step for each in workspace.recording("site").exchanges if each.request.method == "POST") == 10


def test_the_page_is_left_unaltered_and_its_cache_hides_nothing(serve, capture, workspace):
    app = app_with("<script src=/a.js></script>")
    app.add_url_rule(
        "/a.js",
        "a",
        lambda: ("", 304) if request.if_none_match else ("1", {"ETag": '"1"', "Cache-Control": "max-age=999"}),
    )

    def journey(page, url):
        page.goto(url)
        page.goto(url)
        return page.evaluate("[typeof wobrec, typeof wobrecReport, String(Date.now).includes('native')]")

    assert capture(serve(app).url, journey) == ["undefined", "undefined", True]
    assert [each.response.status for each in workspace.recording("site").exchanges if "a.js" in each.request.url] == [
        200,
        200,
    ]


def test_a_script_cannot_go_around_the_proxy(serve, capture):
    origin = serve(app_with(""))
    with pytest.raises(WobrecError, match="goes around the browser"):
        capture(origin.url, lambda page, url: page.request.get(url))
    assert origin.connections == 0


def test_a_dropped_connection_is_marked_incomplete(serve, capture, workspace):
    app = app_with("<h1>Hi</h1>")
    app.add_url_rule("/cut", "cut", lambda: (iter([b"hal"]), {"Content-Length": "100", "Connection": "close"}))
    capture(
        serve(app).url,
        lambda page, url: [title(page, url), page.evaluate("fetch('/cut').then((r) => r.text()).catch(() => 0)")],
    )
    assert {each.fault for each in workspace.recording("site").exchanges if "cut" in each.request.url} == {"incomplete"}


@pytest.fixture
def secure_site(tmp_path):
    """HTTP/2 over TLS, under an authority of its own."""
    authority, config, stop = trustme.CA(), Config(), threading.Event()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(tmp_path / "site.pem")
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    config.bind, config.loglevel = [f"fd://{listener.detach()}"], "CRITICAL"
    config.certfile = config.keyfile = str(tmp_path / "site.pem")
    serving = hypercorn(app_with("<h1>Secure</h1>"), config, shutdown_trigger=lambda: asyncio.to_thread(stop.wait))
    threading.Thread(target=asyncio.run, args=(serving,), daemon=True).start()
    yield f"https://localhost:{port}/"
    stop.set()


def test_upstream_certificates_are_verified(secure_site, capture, replay, workspace, tmp_path):
    with pytest.raises(WobrecError, match="--ca-file"):
        capture(secure_site, title)
    assert not workspace.sites()
    assert capture(secure_site, title, trust=Trust(ca_file=tmp_path / "ca.pem")) == "Secure"
    assert capture(secure_site, title, trust=Trust(insecure=True)) == replay(title).result == "Secure"
    assert workspace.recording("site").exchanges[0].protocol == "HTTP/2.0"


def test_the_environments_proxy_is_honoured(serve, capture, monkeypatch):
    proxy = Flask("proxy")
    proxy.add_url_rule("/", "any", lambda: page(f"<h1>via proxy {request.headers.get('Proxy-Authorization')}</h1>"))
    site = serve(app_with("<h1>direct</h1>"))
    monkeypatch.setenv("http_proxy", serve(proxy).url.replace("//", "//ada:pw@"))
    assert capture(site.url, title) == "via proxy Basic YWRhOnB3"
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert capture(site.url, title) == "direct"


def test_a_device_preset_gives_the_mobile_view(serve, capture, replay):
    def view(page, url):
        page.goto(url)
        return page.evaluate("[innerWidth, /Mobile/.test(navigator.userAgent)]")

    site = serve(app_with('<meta name=viewport content="width=device-width">'))
    assert capture(site.url, view, conditions_now("phone")) == replay(view).result == [375, True]


def started(tmp_path, *words, **environment):
    command = [sys.executable, "-m", "wobrec", *words, "--name", "site", "--json"]
    return subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, env=os.environ | environment)


def test_what_had_finished_survives_kill_9_and_nothing_is_left_running(serve, workspace, replay, tmp_path):
    app = app_with("<h1>Kept</h1>")
    app.add_url_rule("/<name>", "any", lambda name: name)
    origin, scratch = serve(app), tmp_path / "tmp"
    scratch.mkdir()
    (tmp_path / "j.py").write_text(
        "def run(page, url):\n    page.goto(url)\n"
        "    page.evaluate('async () => { for (let n = 0; n < 20; n++) await (await fetch(`/${n}`)).text() }')\n"
        "    page.evaluate('fetch(`/last`)')\n    page.locator('never').click()\n"
    )
    with started(tmp_path, "capture", origin.url, "--script", "j.py", TMPDIR=str(scratch)) as process:
        eventually(lambda: "GET /last" in origin.requests)
        assert list(scratch.glob("wobrec-chromium-*"))
        process.kill()
    eventually(lambda: not list(scratch.glob("wobrec-chromium-*")))  # removed only once Chromium has exited
    assert {f"{origin.url}{n}" for n in range(20)} <= {
        each.request.url for each in workspace.recording("site").exchanges
    }
    assert replay(title).result == "Kept"


def test_proxy_only_records_another_client(serve, workspace, tmp_path, secure_site):
    with started(tmp_path, "capture", secure_site, "--proxy-only", "--ca-file", "ca.pem") as process:
        ready = json.loads(process.stdout.readline())
        trusting = ssl.create_default_context(cafile=ready["certificate"])
        trusting.verify_flags &= ~ssl.VERIFY_X509_STRICT
        handlers = urllib.request.ProxyHandler({"https": ready["proxy"]}), urllib.request.HTTPSHandler(context=trusting)
        assert b"Secure" in urllib.request.build_opener(*handlers).open(secure_site).read()
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
    assert Episode(Index(workspace.recording("site"))).visit.finished


@pytest.fixture
def display():
    with subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-screen", "0", "1400x1000x24"], stdout=subprocess.PIPE
    ) as screen:
        name = f":{int(screen.stdout.readline())}"

        def hand(*words):
            subprocess.run(["xdotool", *words], env=os.environ | {"DISPLAY": name}, check=True)

        yield SimpleNamespace(name=name, hand=hand)
        screen.terminate()


@needs("Xvfb", "xdotool")
def test_a_person_browses_in_a_window_and_closes_it(serve, workspace, tmp_path, display):
    app = app_with('<form action=/find><input name=q style="position: fixed; inset: 0; width: 100%; height: 100%" onfocus="fetch(`/focused`)"></form><img src=/ready>')  # fmt: skip
    app.add_url_rule("/<name>", "any", lambda name: page("<img src=/shown>"))
    origin = serve(app)
    with started(tmp_path, "capture", origin.url, DISPLAY=display.name) as process:
        try:
            eventually(lambda: "GET /ready" in origin.requests)
            eventually(
                lambda: display.hand("mousemove", "400", "400", "click", "1") or "GET /focused" in origin.requests
            )
            display.hand("type", "tea\n")
            eventually(lambda: "GET /shown" in origin.requests)
            display.hand("key", "ctrl+w")
            assert json.loads(process.communicate()[0])["exchanges"] >= 3
        finally:
            process.kill()
    steps = steps_of(workspace)
    assert [(step.kind, step.value) for step in steps if step.kind in ("load", "text_input", "submit")] == [("load", origin.url), ("text_input", "tea"), ("submit", "")]  # fmt: skip
    assert {each.request.url.split("/")[2] for each in workspace.recording("site").exchanges} == {
        f"127.0.0.1:{origin.port}"
    }


@pytest.mark.parametrize(
    ("given", "url"),
    [
        ("example.com", "https://example.com/"),
        ("localhost:8000/a?b", "http://localhost:8000/a?b"),
        ("127.0.0.1:81", "http://127.0.0.1:81/"),
    ],
)
def test_a_url_with_no_scheme_gets_one(given, url):
    assert complete_url(given) == url


def test_a_stored_picture_and_dom_describe_one_moment(serve, capture, workspace):
    banner = "setTimeout(() => document.body.insertAdjacentHTML('afterbegin', '<p style=height:200px>Sale</p>'), 300)"
    app = app_with(
        f"<button id=row style='background: #00f; width: 99px; height: 99px'></button><script>{banner}</script>"
    )

    def journey(page, url):
        page.goto(url)
        page.click("#row")
        page.get_by_text("Sale").wait_for()
        page.click("#row")

    capture(serve(app).url, journey)
    for step in steps_of(workspace)[1:]:
        x, y, *_ = next(node["box"] for node in json.loads(workspace.blobs.get(step.dom)) if node["id"] == "row")
        picture = Image.open(io.BytesIO(workspace.blobs.get(step.screenshot)))
        assert picture.getpixel((x + 50, y + 50)) == pytest.approx((0, 0, 255), abs=9)
    assert y > 200


@needs("Xvfb", "xdotool")
def test_a_person_browses_a_replay_in_a_window(serve, capture, workspace, tmp_path, display):
    capture(
        serve(app_with("<h1>Hi</h1><script>document.title = 'Replayed'</script>")).url,
        title,
    )
    command = [sys.executable, "-m", "wobrec", "replay", "site", "--json"]
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, env=os.environ | {"DISPLAY": display.name}
    ) as process:
        try:
            display.hand("search", "--sync", "--name", "Replayed")
            display.hand("mousemove", "400", "400", "click", "1", "key", "ctrl+w")
            assert json.loads(process.communicate()[0])["left_recording"] is False
        finally:
            process.kill()


def test_a_redirect_whose_body_the_browser_never_read_replays(serve, capture, replay):
    app, finished = app_with('<a href="/go">Go</a>'), threading.Event()

    def endless():
        yield "Moved"
        finished.wait(60)

    app.add_url_rule("/go", "go", lambda: (endless(), 302, {"Location": "/there"}))
    app.add_url_rule("/there", "there", lambda: page("<h1>There</h1>"))

    def journey(tab, url):
        tab.goto(url)
        tab.click("a")
        return tab.inner_text("h1")

    assert capture(serve(app).url, journey) == replay(journey).result == "There"
    finished.set()


@pytest.mark.parametrize(
    ("host", "name"), [("aux.example.com", "site-aux.example.com"), ("www.NUL", "site-NUL"), ("auxin.org", "auxin.org")]
)
def test_a_host_named_like_a_windows_device_gets_a_usable_site_name(host, name):
    assert check_new_site_name(name_for(f"https://{host}/")) == name


def test_a_request_that_outruns_the_report_of_its_step_is_still_tied_to_it(serve, capture, workspace, monkeypatch):
    read_now = StepReader.read
    held = []

    def read_after_the_answer(reader, report):
        """Holds the click's reports back until the page has had its answer and reported a later change."""
        held.append(report)
        if report["type"] == "input":
            while held:
                read_now(reader, held.pop(0))

    monkeypatch.setattr(StepReader, "read", read_after_the_answer)
    home = """<button onclick="fetch('/price').then((r) => r.text()).then((t) => out.append(t))">Ask</button>
        <p id=out></p><input>"""

    def journey(page, url):
        page.goto(url)
        page.click("button")
        page.get_by_text("42").wait_for()
        page.fill("input", "x")

    app = app_with(home)
    app.get("/price")(lambda: "42")
    capture(serve(app).url, journey, witness=False)
    recording = workspace.recording("site")
    (asked,) = (each for each in recording.exchanges if each.request.url.endswith("/price"))
    assert recording.steps[asked.visit][asked.step].kind == "click"
