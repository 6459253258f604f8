"""A failure explains itself, in the result and in the report."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.crowd import Person, audit, browser
from tests.support.models import Endpoint

BUNDLE = Path(__file__).parents[2] / "storage/format-1/bundle.zip"
RELEASED_RUN = Path(__file__).with_name("released-run.zip")  # what the first release stored of `old:Old` on that bundle

AGENT = """
TYPE, SOUTH, SEARCH = "text_input(text='Emma', x=200, y=120)", "change(value='South', x=200, y=180)", "click(x=200, y=240)"
WAIT = "noop()"
PLANS = {
    "Find": [[TYPE, SOUTH, SEARCH], [TYPE, None], [TYPE, WAIT, WAIT, WAIT, WAIT]],
    "When": [[TYPE, SOUTH, SEARCH, "answer(x=550, y=175)"], [TYPE], ["infeasible(reason='No such book')"]],
}

class Fallible:
    def __init__(self):
        self.moves, self.tokens = None, {"prompt": 0, "completion": 0}

    def act(self, observation):
        assert "slots" not in observation
        if self.moves is None:
            self.moves = PLANS[observation["query"][:4]].pop(0)
        self.tokens = {"prompt": self.tokens["prompt"] + 1200, "completion": self.tokens["completion"] + 30}
        self.reasoning = f"The page has a <form> for books. I have {len(self.moves)} moves left, and the query asks: {observation['query']} So I go on with my plan."
        return self.moves.pop(0)
"""


def test_each_failure_has_its_cause_and_the_report_shows_and_compares_them(cli, tmp_path):
    (tmp_path / "mine.py").write_text(AGENT)
    options = ("--repeats", 3, "--max-steps", 5, "--jobs", 1, "--hide-slots", "--out", "new")
    run = cli("eval", BUNDLE, "--agent", "mine:Fallible", *options)
    results = sorted(run["results"], key=lambda each: each["query"])
    assert [each["cause"] for each in results] == [None, "gave_up", "step_limit", "wrong", "agent_error", "gave_up"]
    assert ["South" in each["explanation"] for each in results[1:3]] == [True, True]
    assert (results[0]["prompt_tokens"], results[1]["completion_tokens"]) == (3600, 60)
    zipfile.ZipFile(RELEASED_RUN).extractall(tmp_path / "old")
    compared = cli("run", "compare", "old", "new")
    assert [each["change"] for each in compared["results"]] == ["better", "same"]

    with browser() as chromium:
        reader = Person(chromium, (tmp_path / compared["report"]).as_uri())
        page = reader.page
        audit(page, "comparison")
        page.get_by_role("radio", name="Same").check()
        expect(page.locator("article:visible")).to_have_count(1)
        page.get_by_role("link", name="wrong").click()
        wrong = page.locator("details[open]")
        expect(wrong.locator(".why")).to_contain_text("1815")
        wrong.get_by_text('Answer: cell "474"').click()
        expect(wrong.locator(".now")).to_contain_text("The page has a <form> for books")
        expect(wrong.locator(".now")).to_contain_text("1,200 tokens in, 30 out")
        picture, outline = wrong.locator("img").bounding_box(), wrong.locator(".outline").bounding_box()
        scale = picture["width"] / json.loads(wrong.locator(".now").get_attribute("data-marks"))["width"]
        place = [(outline["x"] - picture["x"]) / scale, (outline["y"] - picture["y"]) / scale, outline["width"] / scale]
        assert place == pytest.approx([500, 151, 200], abs=3)
        audit(page, "report")
        page.get_by_role("radio", name="Gave up").check()
        expect(page.locator("details:visible")).to_have_count(2)
        page.get_by_label("Search", exact=True).fill("when")
        expect(page.locator("details:visible")).to_have_count(1)
        assert not reader.errors


def test_a_run_of_the_first_release_opens_and_resumes(cli, tmp_path):
    zipfile.ZipFile(RELEASED_RUN).extractall(tmp_path / "old")
    opened = cli("run", "report", "old")
    assert (opened["episodes"], opened["causes"]["unrecorded"]) == (2, 2)
    assert "Click: textbox &#34;Title&#34;" in (tmp_path / opened["report"]).read_text()

    interrupted = json.loads((tmp_path / "old/run.json").read_text()) | {"finished": False}
    (tmp_path / "old/run.json").write_text(json.dumps(interrupted))
    (tmp_path / "old.py").write_text("class Old:\n    def act(self, observation): ...")
    shutil.copy(BUNDLE, tmp_path)
    resumed = cli("eval", "bundle.zip", "--agent", "old:Old", "--out", "old")
    assert (resumed["earlier_run"], resumed["causes"]["unrecorded"]) == (None, 2)


def test_a_refused_prompt_or_an_empty_reply_is_reported_and_the_run_goes_on(cli, serve, monkeypatch):
    def reply(request):
        if "Task: Find" in request["messages"][-1]["content"]:
            return {"error": {"code": "context_length_exceeded", "message": "The context is full"}}, 400
        return {"choices": [{"message": {"content": ""}, "finish_reason": "length"}]}

    monkeypatch.setenv("WOBREC_MODEL_URL", f"{serve(Endpoint(reply).app).url}v1")
    run = cli("eval", BUNDLE, "--agent", "llm", "--jobs", 1)
    refused, cut_off = sorted(run["results"], key=lambda each: each["query"])
    assert run["causes"]["agent_error"] == 2
    assert "The context is full" in refused["agent_error"]
    assert "WOBREC_MODEL_MAX_TOKENS" in cut_off["agent_error"]
