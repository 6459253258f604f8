"""A hosted episode plays every kind of task, and other packages can add kinds."""

import json
import subprocess
import sys
from dataclasses import replace

import httpx
import pytest

import wobrec
from storage.records.demonstration import Demonstration, Step, Utterance
from storage.workspace import Workspace
from task_builder.checks.report import ReportCheck
from tests.support.bundles import CLOCK, HOME, bundle_of, write_unverified
from tests.support.models import Endpoint


def test_a_hosted_report_is_judged_by_the_model(tmp_path, serve, monkeypatch):
    endpoint = Endpoint(lambda _: json.dumps({"on_topic": True, "errors": []}))
    monkeypatch.setenv("WOBREC_MODEL_URL", serve(endpoint.app).url + "v1")
    bundle = bundle_of(tmp_path, {"/": "Fares"}, ReportCheck('{"city": "Lima", "fare": 412}', "", f"{HOME}/"))
    with bundle.host("task") as episode:
        assert not episode.score()["done"]
        assert episode.score(answer="The fare to the city of Lima is 412.")["success"]
    assert len(endpoint.requests) == 1


def test_a_hosted_dialogue_gives_each_line_in_its_turn(tmp_path):
    task = bundle_of(tmp_path, {"/": "Books"}).tasks[0]
    lines = [("instructor", "Find a book"), ("navigator", "Which?"), ("instructor", "Emma")]
    with Workspace(tmp_path / "pages") as workspace:
        utterances = tuple(Utterance(CLOCK + place, *line) for place, line in enumerate(lines, 1))
        visit = workspace.update_visit(replace(workspace.visit(task.visit), utterances=utterances))
        steps = (Step("load", value=f"{HOME}/", at=CLOCK), Step("click", at=CLOCK + 9))
        workspace.add_demonstration(visit, Demonstration(steps))
        write_unverified(workspace, [task], tmp_path / "talk.wob")
    with wobrec.load(tmp_path / "talk.wob").host("task") as episode:
        assert (episode.listen(), episode.awaits_instructions) == ([], True)
        heard = httpx.get("http://wobrec.invalid/listen?said=Title?", proxy=episode.proxy).json()
        assert (heard["lines"], episode.awaits_instructions) == (["Emma"], False)
        assert [line["text"] for line in episode.chat] == ["Find a book", "Title?", "Emma"]


PLUGIN = """
from dataclasses import dataclass
from typing import Literal
from task_builder.checks.base import Check, Score

@dataclass(frozen=True)
class Riddle(Check):
    word: str
    kind: Literal["riddle"] = "riddle"
    ending = "answer"

    def judge(self, view):
        solved = [each.text for each in view.answers] == [self.word]
        return Score(float(solved), solved, bool(view.answers))
"""
PROGRAM = """
import pathlib, riddles
from tests.support.bundles import bundle_of
with bundle_of(pathlib.Path("."), {"/": "?"}, riddles.Riddle("egg")).host("task") as episode:
    print(episode.score("egg")["success"])
"""


def test_another_package_adds_a_kind_of_check(tmp_path, monkeypatch, pytestconfig):
    (tmp_path / "riddles.py").write_text(PLUGIN)
    (installed := tmp_path / "riddles-1.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: riddles\nVersion: 1\n")
    (installed / "entry_points.txt").write_text("[wobrec.checks]\nriddle = riddles:Riddle\n")
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath))
    assert subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=tmp_path, text=True) == "True\n"
    with pytest.raises(wobrec.WobrecError, match="kind of check that is not installed"):
        wobrec.load(tmp_path / "pages.wob")
