"""Making, expanding and verifying tasks on small live sites."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from flask import redirect, request

import wobrec
from recorder.loop import run
from storage.errors import WobrecError
from task_builder.authoring.drafts import Draft, add_task
from task_builder.expansion.expansion import Expansion, Settings
from task_builder.value_files.rows import ValueRow, read_values
from task_builder.verification import verifier
from tests.support.origins import app_with, eventually, page


@pytest.fixture
def add(workspace):
    return lambda template, values, **options: run(add_task(workspace, "site", Draft(template, values, **options))).task


@pytest.fixture
def expand(workspace):
    def start(task, *rows, **settings):
        expansion = Expansion(workspace, task, Settings(jobs=2, **settings), lambda *_: None)
        expanded = run(expansion.run([ValueRow(line, task.slots | values) for line, values in enumerate(rows)]))
        return [workspace.tasks.get(each) for each in expanded.tasks], expanded.failures

    return start


def hotel():
    app = app_with("""<form action=/rooms><label>Arrival <input name=from></label>
        <label>Room <select name=room><option value=1>Single<option value=2>Double<option value=3>Suite</select></label>
        <label><input type=radio name=board value=bb>Breakfast</label><label><input type=radio name=board value=hb>Half board</label>
        <label>Guests <input name=guests value=2></label><input type=hidden name=page value=2><button>Look</button></form>""")
    app.add_url_rule("/rooms", "rooms", lambda: page("<h1>Rooms</h1>"))
    return app


def book(page, url):
    page.goto(url)
    page.get_by_label("Arrival").press_sequentially("03/25/2031")
    page.get_by_label("Room").select_option("Double")
    page.get_by_text("Breakfast").click()
    page.get_by_role("button").click()


STAY = ("A {room} with {board} from {day}", {"room": "Double", "board": "breakfast", "day": "2031-03-25"})


def test_slots_are_bound_through_formats_and_codes(serve, capture, add, expand, cli, tmp_path):
    capture(serve(hotel()).url, book)
    task = add(*STAY)
    assert task.check.targets[0].pairs == {"query.room": "2", "query.board": "bb", "query.from": "03/25/2031"}
    (made,), (failure,) = expand(task, {"room": "Suite", "board": "half board", "day": "2032-01-02"}, {"room": "Attic"})
    assert made.check.targets[0].pairs == {"query.room": "3", "query.board": "hb", "query.from": "01/02/2032"}
    assert 'no option "Attic"' in failure.reason
    assert Path(failure.screenshot).read_bytes().startswith(b"\xff\xd8")
    assert add(*STAY, fields=["guests"]).check.targets[0].pairs == {"query.guests": "2"}
    slots = cli("task", "suggest", "site", "--values-out", "stays.csv")["slots"]
    rows = read_values(tmp_path / "stays.csv", {"room": "choice", "board": "choice"})
    assert (len(rows), rows[-1].values) == (6, {"room": "Suite", "board": "Half board"})
    suggested = {slot["name"]: (slot["value"], slot["values"]) for slot in slots}
    assert suggested == {
        "arrival": ("2031-03-25", []),
        "room": ("Double", ["Single", "Double", "Suite"]),
        "board": ("Breakfast", ["Breakfast", "Half board"]),
    }


def test_a_value_that_does_not_reach_the_site_yields_no_task(serve, capture, add, expand):
    app = app_with("<form><input name=q maxlength=4><button>Go</button></form>")
    capture(serve(app).url, lambda page, url: [page.goto(url).ok, page.type("input", "tea"), page.click("button")])
    made, (failure,) = expand(add("Find {q}", {"q": "tea"}), {"q": "jam"}, {"q": "coffee"})
    assert [task.query for task in made] == ["Find jam"]
    assert "did not reach the site" in failure.reason


def catalogue():
    facts = {
        "Tea": {"Weight": "1 kg", "Price": "$5"},
        "Jam": {"Price": "$3", "Weight": "2 kg"},
        "Egg": {"Weight": "3 kg"},
    }
    app = app_with("".join(f"<li><a href=/item/{number}>{name}</a>" for number, name in enumerate(facts)))
    rows = [
        page("<table>" + "".join(f"<tr><th>{key}<td>{value}" for key, value in each.items())) for each in facts.values()
    ]
    app.add_url_rule("/item/<int:number>", "item", lambda number: rows[number])
    return app


def open_tea(page, url):
    page.goto(url)
    page.get_by_text("Tea").click()


def test_an_answer_is_found_again_by_its_label(serve, capture, add, expand):
    capture(serve(catalogue()).url, open_tea)
    task = add("What does {item} cost?", {"item": "Tea"}, answer="tr:nth-child(2) td")
    (made,), (failure,) = expand(task, {"item": "Jam"}, {"item": "Egg"})
    assert made.check.texts == ("$3",)
    assert "no result" in failure.reason


def test_a_slot_can_choose_the_answers_row(serve, capture, add, expand, workspace):
    url = serve(
        app_with("<table><tr><th>Name<th>Age<th>Town<tr><td>Ada<td>36<td>Oslo<tr><td>Bob<td>41<td>Lima</table>")
    ).url
    capture(url, lambda page, url: page.goto(url).ok)
    task = add("How old is {name}?", {"name": "Ada"}, answer="tr:nth-child(2) td:nth-child(2)")
    (made,), _ = expand(task, {"name": "Bob"})
    assert made.check.texts == ("41",)
    assert workspace.tasks.verifications()[made.id].flags == ("the answer is on the first screen",)


def notes():
    app = app_with("<form method=post action=/review><input name=text><button>Next</button></form>")
    app.add_url_rule(
        "/review",
        "review",
        lambda: page("<form method=post action=/confirm><button>Confirm</button></form>"),
        methods=["POST"],
    )
    app.add_url_rule("/confirm", "confirm", lambda: redirect("/", 303), methods=["POST"])
    return app


def write_note(page, url):
    page.goto(url)
    page.fill("input", "hello")
    page.get_by_text("Next").click()
    page.get_by_text("Confirm").click()


def test_writes_are_repeated_only_with_consent_and_a_confirmation_is_part_of_the_task(serve, capture, add, expand):
    origin = serve(notes())
    capture(origin.url, write_note)
    task = add("Write {text}", {"text": "hello"})
    assert [target.endpoint.rpartition("/")[2] for target in task.check.targets] == ["review", "confirm"]
    with pytest.raises(WobrecError, match="--allow-writes"):
        expand(task, {"text": "bye"})
    assert origin.requests.count("POST /confirm") == 1
    assert len(expand(task, {"text": "bye"}, allow_writes=True)[0]) == 1


def test_robots_txt_is_obeyed(serve, capture, add, expand):
    app = hotel()
    app.add_url_rule("/robots.txt", "robots", lambda: "User-agent: *\nDisallow: /rooms")
    capture(serve(app).url, book)
    with pytest.raises(WobrecError, match=r"robots\.txt"):
        expand(add(*STAY), {"room": "Suite"})


def test_a_killed_expansion_resumes_without_duplicates(serve, capture, add, workspace, cli, tmp_path):
    origin = serve(hotel())
    capture(origin.url, book)
    task = add(*STAY)
    (tmp_path / "v.jsonl").write_text(
        "\n".join(json.dumps(task.slots | {"day": f"2031-04-{day}"}) for day in range(11, 16))
    )
    words = ["task", "expand", task.id, "--values", "v.jsonl", "--jobs", "1"]
    with subprocess.Popen([sys.executable, "-m", "wobrec", *words], cwd=tmp_path) as process:
        eventually(lambda: len(workspace.tasks.all()) > 2)
        process.kill()
    assert len(cli(*words)["tasks"]) == 5
    assert len(workspace.tasks.all()) == len(workspace.visits("site")) == 6
    assert sum("04%2F11" in line for line in origin.requests) == 1


def test_twins_with_fresh_ids_are_found_again_through_frames_and_shadow_roots(serve, capture, add, workspace):
    buy = "<button id=b${Math.random()} onclick=\"fetch('/buy?n=${n}', {method: 'POST'})\">Buy</button>"
    inner = app_with(
        f"<div id=host></div><script>host.attachShadow({{mode: 'open'}}).innerHTML = [1, 2, 3].map((n) => `{buy}`).join('')</script>"
    )
    inner.add_url_rule("/buy", "buy", lambda: request.args["n"], methods=["POST"])
    outer = app_with(f"<button>Buy</button><iframe src={serve(inner).url.replace('127.0.0.1', 'localhost')}></iframe>")
    capture(
        serve(outer).url,
        lambda page, url: [page.goto(url).ok, page.frame_locator("iframe").get_by_text("Buy").nth(1).click()],
    )
    task = add("Buy the second", {}, fields=["n"])
    proof = run(verifier.Verifier(workspace).verify([task]))[task.id]
    assert (proof.failure, proof.rewards["nothing"], proof.rewards["wrong"]) == (None, 0, 0)


def test_export_leaves_out_what_fails_and_proofs_last_until_the_recording_changes(
    serve, capture, add, workspace, cli, tmp_path, monkeypatch
):
    capture(serve(hotel()).url, book)
    good, lax = (
        add(*STAY, paraphrases=["From {day}: {room}, {board}"]),
        add("Look from {day}", {"day": "2031-03-25"}, fields=["page"]),
    )
    exported = cli("export", "out.wob")
    assert (exported["tasks"], exported["left_out"][0]["task"]) == (1, lax.id)
    assert "solves it too" in exported["left_out"][0]["reason"]
    with wobrec.load(tmp_path / "out.wob").env() as env:
        assert [env.reset(seed=seed)[0]["query"] for seed in (0, 1)] == [
            good.query,
            "From 2031-03-25: Double, breakfast",
        ]
    monkeypatch.setattr(verifier, "verify_task", None)
    assert not run(verifier.Verifier(workspace).verify([good]))[good.id].failure
    workspace.add_rule("site", "static GET /")
    with pytest.raises(TypeError):
        run(verifier.Verifier(workspace).verify([good]))


def test_a_long_demonstration_keeps_its_order_and_its_identical_clicks(serve, capture, add, cli, tmp_path):
    app = app_with(
        "<output id=out></output>" + "".join(f"<button onclick='out.append({n})'>{n}</button>" for n in range(10))
    )
    presses = "31415926558"
    capture(
        serve(app).url,
        lambda page, url: [page.goto(url).ok, *(page.get_by_role("button", name=n).click() for n in presses)],
    )
    assert add("Enter the code", {}, answer="output").check.texts == (presses,)
    cli("export", "out.wob")
    bundle = wobrec.load(tmp_path / "out.wob")
    steps = bundle.demonstration(bundle.tasks[0].id).steps[1:]
    assert "".join(step.element.text for step in steps) == presses
    shown = [
        next(
            node["text"]
            for node in json.loads(bundle.observation_file(bundle.tasks[0].id, step.dom))
            if node["id"] == "out"
        )
        for step in steps
    ]
    assert shown == [presses[:count] for count in range(len(presses))]


def test_input_in_a_frame_that_the_page_wrote_is_recorded(serve, capture, workspace):
    script = "<script>f.contentDocument.open(); f.contentDocument.write('<textarea></textarea>'); f.contentDocument.close()</script>"
    capture(
        serve(app_with(f"<iframe id=f></iframe>{script}")).url,
        lambda page, url: [page.goto(url).ok, page.frame_locator("#f").locator("textarea").fill("hi")],
    )
    assert workspace.steps(workspace.visits("site")[0].id)[-1].value == "hi"


def test_a_menu_that_opens_on_hover_and_a_code_editor_are_repeated(serve, capture, add, workspace):
    app = app_with(
        """<style>nav a { display: none } nav:hover a { display: block }</style><nav>Menu<a href=/edit>Edit</a></nav>"""
    )
    editor = "<div id=e contenteditable>old</div><button onclick=\"fetch('/save', {method: 'PUT', body: e.innerText})\">Save</button>"
    app.add_url_rule("/<name>", "any", lambda name: page(editor), methods=["GET", "PUT"])

    def journey(page, url):
        page.goto(url)
        page.hover("nav")
        page.get_by_text("Edit").click()
        page.click("#e")
        page.keyboard.press("Control+A")
        page.keyboard.type("new words")
        page.get_by_text("Save").click()

    capture(serve(app).url, journey)
    task = add("Write {text}", {"text": "new words"})
    assert run(verifier.Verifier(workspace).verify([task]))[task.id].failure is None
