"""Files from the Recorder panel of Chrome's DevTools, as scripts."""

import json

import pytest
from flask import redirect, request

from recorder.scripting.script import Script
from replay_server.browser import replaying
from storage.errors import WobrecError
from tests.support.manual import examples_under
from tests.support.origins import app_with, page
from wobrec.sample_site import running

ELSEWHERE = "http://recorded.localhost:1"
HOME = """<a href=/help target=_blank>Help</a><iframe src=/terms></iframe><div id=host></div>
<form method=post action=/order enctype=multipart/form-data onsubmit="return confirm('Order?')">
<label>Item <input name=item value=old onkeyup="keys.value++"></label><input name=keys id=keys type=hidden>
<select name=size><option value=s>Small<option value=l>Large</select><input type=date name=day>
<input type=file name=list hidden><input type=hidden name=seen id=seen><button>Order</button></form>
<script>host.attachShadow({mode: "open"}).innerHTML = `<b ondblclick="seen.value += 'shadow '">Twice</b>`</script>"""
NAVIGATION = [{"type": "navigation", "url": f"{ELSEWHERE}/", "title": ""}]
STEPS = [
    {"type": "setViewport", "width": 900, "height": 600, "deviceScaleFactor": 1, "isMobile": False},
    {"type": "navigate", "url": "chrome://new-tab-page/"},
    {"type": "navigate", "url": f"{ELSEWHERE}/", "assertedEvents": NAVIGATION},
    {"type": "click", "target": "main", "selectors": [["aria/Help"], ["a"]], "offsetX": 900, "offsetY": 5},
    {"type": "click", "target": f"{ELSEWHERE}/help", "selectors": [["#gone"], ["text/Got it"]]},
    {"type": "close", "target": f"{ELSEWHERE}/help"},
    {"type": "click", "frame": [0], "selectors": ['aria/Agree[role="button"]'], "offsetX": 5, "offsetY": 5},
    {"type": "doubleClick", "selectors": [["#host", "pierce/b"]], "offsetX": 5, "offsetY": 5},
    {"type": "click", "selectors": [["select"]], "offsetX": 5, "offsetY": 5},
    {"type": "change", "selectors": [["xpath//html/body/form/select"]], "value": "l"},
    {"type": "change", "selectors": [["input"], ["[name=day]"]], "value": "2031-02-03"},
    {"type": "change", "selectors": [["[name=list]"]], "value": "C:\\fakepath\\list.txt"},
    {"type": "keyDown", "key": "Shift"},
    {"type": "change", "selectors": [["aria/Item"]], "value": "Gr"},
    {"type": "keyUp", "key": "Shift"},
    {"type": "keyUp", "key": "ü"},
    {"type": "change", "selectors": [["aria/Item"]], "value": "Grün"},
    {"type": "waitForElement", "selectors": ["[name=item]"], "properties": {"value": "Grün"}},
    {"type": "waitForElement", "selectors": ["h1"], "visible": False},
    {"type": "customStep", "name": "lighthouse", "parameters": {}},
    {"type": "keyDown", "key": "Enter", "assertedEvents": NAVIGATION},
    {"type": "keyUp", "key": "Enter"},
    {"type": "waitForExpression", "expression": "document.body.innerText.includes('Thanks')"},
]


@pytest.fixture
def shop(serve):
    app = app_with(HOME)
    app.orders = []
    app.add_url_rule("/help", "help", lambda: page("<p onclick=\"fetch('/read')\">Got it</p>"))
    app.add_url_rule(
        "/terms", "terms", lambda: page("<button onclick=\"parent.seen.value += 'frame '\">Agree</button>")
    )
    app.add_url_rule("/<name>", "other", lambda name: page("Thanks"))

    @app.post("/order")
    def order():
        app.orders.append(request.form.to_dict() | {"list": request.files["list"].read().decode()})
        return redirect("/done", 303)

    return serve(app), app.orders


def written(folder, steps):
    path = folder / "journey.json"
    path.write_text(json.dumps({"title": "Order", "steps": steps}))
    return path


def test_a_file_from_chromes_recorder_is_a_demonstration_and_replays_offline(shop, cli, workspace, tmp_path):
    origin, orders = shop
    (tmp_path / "list.txt").write_text("tea")
    captured = cli("capture", origin.url, "--name", "site", "--no-witness", "--script", written(tmp_path, STEPS))
    (order,) = orders
    assert int(order.pop("keys")) >= 3  # the text was typed, and not only put in
    assert order == {"item": "Grün", "size": "l", "day": "2031-02-03", "list": "tea", "seen": "frame shadow "}
    assert "GET /read" in origin.requests
    assert f"recorded at {ELSEWHERE}" in captured["warnings"][0]
    (visit,) = workspace.visits("site")
    assert (visit.conditions.width, visit.conditions.height) == (900, 600)
    steps = [(step.kind, step.value) for step in workspace.steps(visit.id)]
    assert ("change", "l") in steps
    assert [value for kind, value in steps if kind == "text_input"][-1] == "Grün"

    origin.stop()
    assert cli("replay", "site", "--script", "journey.json")["left_recording"] is False


def test_a_step_that_cannot_be_taken_is_named(shop, workspace, capture, replay, tmp_path):
    capture(shop[0].url, lambda page, url: page.goto(url) and None, witness=False)
    script = Script.load(written(tmp_path, [{"type": "hover", "selectors": ["#gone"]}]))
    failure = replaying.replay(workspace, "site", None, script, seed=0, timeout=0.5).failure
    assert "failed at step 1 (hover): No visible element fits '#gone'" in str(failure)


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("a.json", '{"steps": [', "is not JSON: line 1"),
        ("a.json", '{"log": {"entries": []}}', 'has no "steps"'),
        ("a.json", "[]", 'has no "steps"'),
        ("a.txt", '{"steps": [{"type": "close"}, {"type": "swipe"}]}', "faulty step 2: .*swipe"),
        ("a.json", '{"steps": [{"type": "change", "value": "hunter2"}]}', r'step 1 \(change\): "selectors"'),
        ("a.js", "const puppeteer = require('puppeteer');", "choose Export, then JSON"),
    ],
)
def test_a_faulty_file_is_refused_before_anything_is_sent(name, text, complaint, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(WobrecError, match=complaint) as refusal:
        Script.load(tmp_path / name)
    assert "hunter2" not in str(refusal.value)


def test_the_manuals_example_is_captured(cli, workspace, tmp_path):
    journey, commands = examples_under("docs/integrations.md", "Chrome's Recorder")
    (tmp_path / "journey.json").write_text(journey)
    with running() as url:
        for command in commands.replace("http://127.0.0.1:8800/", url).splitlines():
            cli(*command.split()[1:])
    (visit,) = workspace.visits("flights")
    assert [step.kind for step in workspace.steps(visit.id)] == ["load", "text_input", "click"]
