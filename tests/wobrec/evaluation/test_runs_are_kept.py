"""No evaluation deletes the results of another."""

import json
from pathlib import Path

from tests.support.models import Endpoint

BUNDLE = Path(__file__).parents[2] / "storage/format-1/bundle.zip"


def results(folder):
    files = [folder / "run.json", folder / "report.html", *folder.glob("episodes/*")]
    return {file.name: file.read_bytes() for file in files}


def test_another_model_or_other_settings_get_another_folder(cli, serve, monkeypatch, tmp_path):
    endpoint = Endpoint(lambda _: json.dumps({"action": "noop()"}))
    monkeypatch.setenv("WOBREC_MODEL_URL", f"{serve(endpoint.app).url}v1")
    words = ("eval", BUNDLE, "--agent", "llm", "--max-steps", 1, "--jobs", 1)
    first = cli(*words, "--model", "maker/small")["run"]
    before = results(tmp_path / first)
    others = [cli(*words, WOBREC_MODEL="large")["run"], cli(*words, "--model", "maker/small", "--seed", 1)["run"]]
    assert results(tmp_path / first) == before
    assert [Path(each).name for each in (first, *others)] == [
        "bundle-llm-small",
        "bundle-llm-large",
        "bundle-llm-small-2",
    ]


def test_a_run_at_the_named_folder_is_set_aside_whole(cli, tmp_path):
    words = ("eval", BUNDLE, "--out", "run", "--max-steps", 1, "--jobs", 1)
    cli(*words, "--agent", "noop")
    before = results(tmp_path / "run")
    earlier = cli(*words, "--agent", "random")["earlier_run"]
    assert results(tmp_path / earlier) == before
    assert json.loads((tmp_path / "run/run.json").read_text())["agent"] == "random"
