"""`wobrec eval --until done`, and on the live site."""

import json
import re
import sys
from pathlib import Path

import pytest
from flask import Flask, redirect, request
from markupsafe import escape

from tests.support.models import Endpoint
from tests.support.origins import page

BUNDLE = Path(__file__).parents[2] / "storage/format-1/bundle.zip"


def obedient_model(request):
    """Searches for the book, and then ends with an action only if its prompt offers that action."""
    system, asked = (message["content"] for message in request["messages"])
    if "Task: When" in asked:
        moves = re.findall(r"^infeasible\(.*", system, re.MULTILINE)
    else:
        moves = ["text_input(text='Emma', x=200, y=120)", "change(value='South', x=200, y=180)", "click(x=200, y=240)"]
        moves = [move for move in moves if move not in asked] + re.findall(r"^done\(\)", system, re.MULTILINE)
    return json.dumps({"action": moves[0]})


def test_with_until_done_the_oracle_and_a_model_end_their_own_episodes(cli, serve, monkeypatch):
    assert cli("eval", BUNDLE, "--agent", "oracle", "--until", "done", "--jobs", 1)["success_rate"] == 1
    monkeypatch.setenv("WOBREC_MODEL_URL", f"{serve(Endpoint(obedient_model).app).url}v1")
    run = cli("eval", BUNDLE, "--agent", "llm", "--until", "done", "--jobs", 1)
    found, called_infeasible = sorted(run["results"], key=lambda each: each["query"])
    assert (found["success"], found["steps"], called_infeasible["cause"]) == (True, 4, "gave_up")


def test_a_live_run_writes_only_with_consent_and_resets_the_site(serve, capture, cli, tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("")
    found_before_writes = []
    app = Flask(__name__)

    @app.get("/")
    def home():
        form = "<form method=post><input name=text aria-label=Note><button>Add</button></form>"
        return page(f"{form}<p>{escape(notes.read_text())}</p>")

    @app.post("/")
    def add():
        found_before_writes.append(notes.read_text())
        notes.write_text(notes.read_text() + request.form["text"])
        return redirect("/")

    def journey(page, url):
        page.goto(url)
        page.get_by_label("Note").fill("milk")
        page.get_by_role("button").click()

    capture(serve(app).url, journey)
    cli("task", "add", "site", "--template", "Add the note {text}", "--slot", "text=milk")
    cli("export", "a.wob")
    found_before_writes.clear()
    reset = f'''"{sys.executable}" -c "open('notes.txt', 'w')"'''
    words = ("eval", "a.wob", "--agent", "oracle", "--until", "done", "--live", "only", "--reset", reset)

    assert cli(*words)["with_misses"] == 1
    assert found_before_writes == []
    run = cli(*words, "--allow-writes", "--repeats", 2)
    assert (run["success_rate"], run["not_repeatable"], found_before_writes) == (1, 2, ["", ""])


@pytest.mark.parametrize(
    ("words", "advice"),
    [(["--allow-writes"], "Add --live"), (["--live", "only", "--allow-writes", "--ray", "auto"], "Leave out --ray")],
)
def test_live_options_that_do_not_fit_are_refused_before_a_run_begins(cli, tmp_path, words, advice):
    assert advice in cli("eval", BUNDLE, "--agent", "noop", *words, status=1)["error"]
    assert not (tmp_path / "wobrec-runs").exists()


def test_right_work_that_runs_into_the_step_limit_is_no_success_and_says_why(cli):
    run = cli("eval", BUNDLE, "--agent", "oracle", "--until", "done", "--max-steps", 3, "--jobs", 1)
    found, _ = sorted(run["results"], key=lambda each: each["query"])
    assert (found["cause"], "did not call done()" in found["explanation"]) == ("step_limit", True)
