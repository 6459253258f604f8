"""A program written against the release keeps working, and what the release stored opens whole."""

import json
import pkgutil
import subprocess

import pytest

from . import program
from .clients import WOBREC, Shell, Visitor
from .shapes import lost_keys, only_as_in, parameters_of, printed_keys

PROMISES = json.loads((program.HERE / "promises.json").read_text())


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path)


def lost_in(part, printed):
    found = printed_keys(printed)
    lost = {name: lost_keys(keys, found[name]) for name, keys in PROMISES[f"keys of {part}"].items()}
    return {name: keys for name, keys in lost.items() if keys}


@pytest.mark.parametrize("command", PROMISES["commands"])
def test_a_command_takes_its_flags_and_choices(command):
    promised = PROMISES["commands"][command]
    words = [word for flag, values in promised["flags"].items() for word in (flag, *["1"] * values)]
    # An unknown flag is refused before the help is shown, and the values are not looked at.
    done = subprocess.run([*WOBREC, *command.split(), *words, "--help"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert [choice for choice in promised["choices"] if choice not in done.stdout] == []


@pytest.mark.parametrize(("name", "promised"), PROMISES["signatures"].items(), ids=list(PROMISES["signatures"]))
def test_a_python_name_takes_its_arguments(name, promised):
    thing = pkgutil.resolve_name(name)
    if promised is None:
        assert thing is not None
        return
    found = parameters_of(thing)
    positional = [each for each in promised if each[1].startswith("POSITIONAL")]
    assert [each[:2] for each in found[: len(positional)]] == [each[:2] for each in positional]
    defaults = {parameter: default for parameter, _, default in found}
    for parameter, kind, default in promised:
        if kind.startswith("VAR_"):
            assert kind in [each[1] for each in found] or len(found) >= len(promised)
        else:
            assert default in ("required", defaults[parameter])
    required = {each[0] for each in found if each[2] == "required" and not each[1].startswith("VAR_")}
    assert required <= {each[0] for each in promised}


@pytest.mark.timeout(600)
@pytest.mark.parametrize("part", program.PARTS)
def test_the_program_runs_and_finds_its_json_keys(part, shell):
    program.PARTS[part](shell)
    assert lost_in(part, shell.printed) == {}


def test_the_demo_prints_its_json_keys(demo):
    assert lost_in("demo", {"demo": [demo]}) == {}


def test_the_stored_workspace_and_bundle_hold_what_they_held(shell):
    program.unpack_workspace(shell)
    assert only_as_in(PROMISES["stored"], program.describe_stored(shell)) == PROMISES["stored"]


def test_the_links_that_were_handed_out_still_open(shell):
    program.unpack_workspace(shell)
    with shell.serving("crowd serve") as served:
        assert {Visitor(served["url"]).get(link).status_code for link in PROMISES["links"].values()} == {200}


def test_a_key_that_is_gone_or_of_another_type_counts_as_lost():
    promised = printed_keys({"a": [{"kept": 1, "gone": None, "rows": [{"id": "x"}], "count": 2}]})["a"]
    found = printed_keys({"a": [{"kept": 1.5, "added": 1, "rows": [{"name": "x"}], "count": "2"}]})["a"]
    assert lost_keys(promised, found) == [".count number", ".gone null", ".rows[].id string"]
