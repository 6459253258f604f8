"""Repeating a demonstration on small live sites."""

import json
import subprocess
import sys

import pytest
from flask import redirect

from storage.errors import WobrecError
from tests.support.hotel import STAY, book, hotel
from tests.support.origins import app_with, eventually, page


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


def test_a_computed_answer_comes_from_the_row(serve, capture, add, cli, workspace, tmp_path):
    capture(serve(catalogue()).url, open_tea)
    (tmp_path / "rows.csv").write_text("item,expect\nJam,$6\nEgg,\n")
    for options in ({}, {"answer": "tr:nth-child(2) td"}):
        task = add("What do two of {item} cost?", {"item": "Tea"}, expect="$10", **options)
        expanded = cli("task", "expand", task.id, "--values", str(tmp_path / "rows.csv"))
        assert [workspace.tasks.get(each).check.expect for each in expanded["tasks"]] == ["$6"]
        assert '"expect"' in expanded["failures"][0]["reason"]
