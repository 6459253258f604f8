import json
import os
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

import wobrec
from tests.support import library
from tests.support.crowd import Person, audit, browser
from tests.support.models import Endpoint

AGENT = """
import os, pathlib

class Mine:
    observe = ["axtree"]

    def __init__(self):
        self.moves = None

    def act(self, observation):
        assert "Town library" in observation["axtree"]
        if self.moves is None:
            with open("begun", "a") as begun:
                begun.write(".")
            if pathlib.Path("begun").read_text() == ".." and os.environ.get("DIE"):
                os._exit(9)
            title = os.environ.get("TITLE", observation["slots"]["title"])
            self.moves = [f"text_input(text={title!r}, x=200, y=120)", "change(value='South', x=200, y=180)", "click(x=200, y=240)", "answer(x=350, y=175)"]
        return self.moves.pop(0) if self.moves else None
"""


@pytest.fixture
def site(serve, capture, cli, tmp_path):
    origin = serve(library.library())
    capture(origin.url, library.journey)
    cli(
        "task", "add", "site", "--template", "When is <i>{title}</i> from?", "--slot", "title=Emma", "--answer", "#year"
    )
    cli("export", "a.wob")
    (tmp_path / "mine.py").write_text(AGENT)
    return origin


def browsing_model(request):
    """Does what a model should, from the prompt alone."""
    asked = request["messages"][-1]["content"]
    asked = asked if isinstance(asked, str) else asked[0]["text"]
    if request["response_format"]["json_schema"]["name"] == "Proposed":
        return json.dumps(
            {"template": "When is <i>{book}</i> from?", "slots": ["book"], "rows": [["Emma"], ["Ulysses"]]}
        )
    if year := re.search(r'\[(e\d+)\] cell "\d{4}"', asked):
        return json.dumps({"action": f"answer(uid='{year[1]}')"})
    uid = dict(pair[::-1] for pair in re.findall(r"\[(e\d+)\] (\w+)", asked))
    moves = [
        f"text_input(text='{re.search('<i>(.*)</i>', asked)[1]}', uid='{uid['textbox']}')",
        f"change(value='South', uid='{uid['combobox']}')",
        f"click(uid='{uid['button']}')",
    ]
    return json.dumps({"action": next(move for move in moves if move not in asked)})


def test_a_run_resumes_and_its_successes_become_demonstrations(site, cli, tmp_path, workspace):
    words = ("eval", "a.wob", "--agent", "mine:Mine", "--repeats", 3, "--jobs", 1)
    assert (
        subprocess.run(
            [sys.executable, "-m", "wobrec", *map(str, words)], cwd=tmp_path, env=os.environ | {"DIE": "1"}
        ).returncode
        == 9
    )
    run = cli(*words)
    assert (run["episodes"], run["success_rate"], (tmp_path / "begun").read_text()) == (3, 1, "....")
    assert [cli("import", run["run"])["demonstrations"] for _ in range(2)] == [3, 0]
    assert [visit.by for visit in workspace.visits("site")[1:]] == ["model:Mine"] * 3
    cli(*words)
    assert len((tmp_path / "begun").read_text()) == 7, "a finished run is not taken for the new one's results"


def test_misses_are_counted_apart_shown_in_the_report_and_patched(site, cli, tmp_path):
    run = cli("eval", "a.wob", "--agent", "mine.py:Mine", TITLE="Ulysses")
    assert (run["with_misses"], run["without_misses_or_crashes"], run["agent_errors"]) == (1, None, 1)
    with browser() as chromium:
        reader = Person(chromium, (tmp_path / run["report"]).as_uri())
        reader.page.get_by_text("Failed", exact=True).click()
        expect(reader.page.locator("summary")).to_contain_text("<i>Emma</i>")
        first = reader.page.locator("img[src]").get_attribute("src")
        reader.page.get_by_text("Miss: GET").click()
        expect(reader.page.locator("img")).not_to_have_attribute("src", first)
        audit(reader.page, "evaluation")
    assert cli("patch", "site", "--from", run["run"])["patched"] == 1


def test_live_fill_answers_a_miss_and_the_next_run_does_not_ask_again(site, cli):
    site.requests.clear()
    for _ in range(2):
        run = cli("eval", "a.wob", "--agent", "mine.py:Mine", "--live", "fill", TITLE="Ulysses")
        assert (run["with_misses"], run["causes"]["wrong"], run["not_repeatable"]) == (0, 1, 1)
    assert sum("Ulysses" in each for each in site.requests) == 1


@pytest.mark.long
def test_a_language_model_solves_tasks_and_fills_a_campaign(site, serve, cli, monkeypatch, tmp_path):
    endpoint = Endpoint(browsing_model)
    monkeypatch.setenv("WOBREC_MODEL_URL", f"{serve(endpoint.app).url}v1")
    for agent in ("llm", "llm-marks"):
        run = cli("eval", "a.wob", "--agent", agent)
        assert (run["success_rate"], run["tokens"]["prompt"]) == (1, 40)
    assert endpoint.requests[-1]["messages"][-1]["content"][1]["image_url"]["url"].startswith(
        "data:image/jpeg;base64,/9j/"
    )
    cli("crowd", "create", "auto", "--site", "site", "--count", 2)
    filled = cli("crowd", "autofill", "auto")
    assert [each["verdict"] for each in filled["assignments"]] == ["accepted", "accepted", "accepted", "returned"]
    assert cli("export", "auto.wob", "--campaign", "auto")["tasks"] == 2
    assert {task.provenance for task in wobrec.load(tmp_path / "auto.wob").tasks} == {
        "proposed by model:mock; demonstrated by model:mock"
    }
    assert "a model: 2" in (tmp_path / "auto.wob/README.md").read_text()


@pytest.mark.parametrize(
    ("agent", "advice"),
    [("oracel", '"oracle"'), ("nowhere:Mine", "act(observation)"), ("llm", "llama-server"), (".", "not a checkpoint")],
)
def test_a_bad_agent_is_explained(demo, cli, agent, advice):
    assert advice in cli("eval", demo["bundle"], "--agent", agent, status=1)["error"]
