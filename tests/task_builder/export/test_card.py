"""The data card, read by the tools that it is for."""

import json
from dataclasses import replace

import pytest

from storage.records.recording import Conditions
from storage.records.tasks import Task
from tests.support.bundles import CLOCK, HOME, NEVER, write_unverified
from tests.support.readers import needs_readers, read_with

CREDIT = ("--license", "https://example.org/terms", "--url", "https://example.org/tasks", "--organization", "Lab")


@pytest.fixture
def bundle(workspace, tmp_path):
    """Only the last task has a paraphrase, and the held-out one has only a date."""
    visit = workspace.add_visit("app", "script", f"{HOME}/", Conditions(CLOCK))
    task = Task("t1", "app", visit.id, "Do it", "Do it", {}, NEVER, split="train")
    tasks = [
        task,
        replace(task, id="t2", split="test", slots={"day": "2027-01-17"}, types={"day": "date"}),
        replace(task, id="t3", split="all", slots={"code": "02134"}),
        replace(task, id="t4", split="../held out", paraphrases=("Do this",)),
        replace(task, id="t5"),
    ]
    write_unverified(workspace, tasks, tmp_path / "a.wob")
    return tmp_path / "a.wob"


@needs_readers
def test_datasets_loads_each_task_in_its_own_split_and_as_it_is(bundle, tmp_path):
    code = """
import datasets
splits = datasets.load_dataset(sys.argv[1])
print(json.dumps([{name: list(rows) for name, rows in splits.items()}, [str(each.features) for each in splits.values()]]))
"""
    loaded, features = read_with(code, bundle, cwd=tmp_path)
    rows = [json.loads(line) for line in (bundle / "tasks.jsonl").read_text().splitlines()]
    assert loaded == {"train": [rows[0], rows[4]], "test": [rows[1]], "all_": [rows[2]], "___held_out": [rows[3]]}
    assert len(set(features)) == 1
    assert "null" not in features[0]


def test_no_licence_url_or_creator_is_invented(bundle):
    assert not {"license", "url", "creator"} & json.loads((bundle / "croissant.json").read_text()).keys()


@needs_readers
def test_croissant_has_the_licence_url_and_creator_that_were_given(bundle, cli, tmp_path):
    cli("bundle", "merge", bundle, "--out", "b.wob", *CREDIT)
    code = """
import mlcroissant
found = mlcroissant.Dataset("b.wob/croissant.json").metadata
print(json.dumps([found.license, found.url, [each.name for each in found.creators]]))
"""
    assert read_with(code, cwd=tmp_path) == [["https://example.org/terms"], "https://example.org/tasks", ["Lab"]]
    assert "https://example.org/terms" in (tmp_path / "b.wob/README.md").read_text()
    assert cli("bundle", "check", "b.wob")["ok"]


def test_credit_that_cannot_be_written_is_refused(cli):
    assert "not a URL" in cli("export", "a.wob", "--url", "example", status=1)["error"]
    assert "no data card" in cli("export", "a.har", *CREDIT, status=2)["error"]
