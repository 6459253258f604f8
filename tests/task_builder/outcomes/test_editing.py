"""A task as a file that its author changes."""

import shlex
import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from storage.errors import WobrecError
from storage.records.recording import Conditions
from storage.records.tasks import Target, Task
from storage.workspace import Workspace
from task_builder.authoring.editing import as_text, edited
from task_builder.checks.at import AtCheck
from task_builder.checks.form import FormCheck
from task_builder.checks.joined import AllCheck, AnyCheck, NotCheck
from task_builder.checks.literal import LiteralCheck
from task_builder.checks.state import StateCheck, Text
from tests.support.bundles import HOME

TEXTS = st.text(max_size=12) | st.sampled_from(["no", "007", "null", "~", "a: b", "# c", "1e3", " x ", "a\r\nb", "=5"])


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    with Workspace(tmp_path_factory.mktemp("editing")) as workspace:
        visit = workspace.add_visit("site", "script", HOME, Conditions(0))
        yield workspace, Task("t", "site", visit.id, "Do it", "Do it", {}, LiteralCheck("1"))


@given(TEXTS, TEXTS)
def test_any_text_in_a_check_comes_back_as_it_was(stored, one, other):
    workspace, task = stored
    target = Target("POST /x", {"form.a": one, "form.b": other}, containing={"form.b": (one,)}, status=302)
    state = StateCheck(f"{HOME}/", (one,), (Text(other, times=1),), rows=0)
    check = AnyCheck((FormCheck((target,), instead=(state,)), NotCheck((AtCheck(showing=(one,)),))))
    task = replace(task, check=check)
    assert edited(task, as_text(workspace, task)) == task


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("", '"template" and a "check"'),
        ("template: [", "not valid YAML"),
        ("template: Do it\ncheck: {kind: at, shoving: [Tea]}", "showing"),
        ("template: Do it\ncheck: {kind: at}", '"url"'),
        ("template: Do it\ncheck: {kind: at, pattern: '('}", "regular expression"),
        ("template: Do it\ncheck: {kind: guess}", "guess"),
        ("template: Do it\nslots: [\n  a: b\ncheck: c", 'in or after line 2, "slots: '),
        ("template: Do {it}\ncheck: {kind: infeasible}", "it"),
        ("template: Do it\ncheck: {kind: all, of: []}", "at least one"),
        ("template: Do it\ncheck: {kind: form, targets: [{endpoint: basket, pairs: {}}]}", "no endpoint"),
        ("template: Do it\ncheck: {kind: state, url: 'http://a/', rows: many}", "rows"),
    ],
)
def test_a_faulty_file_is_refused_with_its_fault(stored, text, says):
    with pytest.raises(WobrecError, match=says):
        edited(stored[1], text)


def test_a_slot_keeps_its_demonstrated_value_and_a_states_text_may_stand_alone(stored):
    task = replace(stored[1], slots={"it": "Tea"})
    text = "template: Buy {it}\nslots: {it: %s}\ncheck: {kind: state, url: 'http://a/', shows: [Tea]}"
    assert edited(task, text % "Tea").check.shows == (Text("Tea"),)
    with pytest.raises(WobrecError, match="task expand"):
        edited(task, text % "Jam")


def test_conditions_are_joined(play):
    pages = {"/": "<a href=/tea>Tea</a>", "/tea": "Tea costs $5", "/jam": "Jam costs $7"}
    either = AnyCheck((AtCheck(f"{HOME}/tea"), AtCheck(pattern=".*/jam")))
    never = NotCheck((FormCheck((Target("GET /secret", {}),), allow_url=True),))
    env, _ = play(pages, check=AllCheck((LiteralCheck("$5"), either, never)))

    def verdict(*actions):
        env.reset()
        return [env.step(each)[4] for each in actions][-1]

    assert verdict("load('/tea')", "answer(text='5')")["success"]
    assert verdict("load('/jam')", "done('It is $5.')")["success"]
    assert 'Expected "$5"' in verdict("load('/tea')", "answer(text='7')")["explanation"]
    assert "another page" in verdict("answer(text='5')")["explanation"]
    assert "must not hold" in verdict("load('/secret')", "load('/tea')", "answer(text='5')")["explanation"]
    assert "Got no answer" in verdict("load('/tea')", "done()")["explanation"]
    assert not verdict("load('/tea')", "infeasible()")["success"]


def test_an_edit_is_verified_is_kept_if_faulty_and_passes_to_new_rows(
    demonstrate, add, cli, expand, workspace, tmp_path
):
    demonstrate({"city": "Oslo"}, "Find")
    task = add("Find trips to {city}", {"city": "Oslo"})

    def editor(old, new):
        code = (
            f"import sys, pathlib; p = pathlib.Path(sys.argv[1]); p.write_text(p.read_text().replace({old!r}, {new!r}))"
        )
        return {"VISUAL": shlex.join([sys.executable, "-c", code]), "TMPDIR": str(tmp_path)}

    refused = cli("task", "edit", task.id, status=1, **editor("unchanged:", "unchagned:"))
    (kept,) = tmp_path.glob("*.yaml")
    assert (f"--file {kept}" in refused["error"], workspace.tasks.get(task.id)) == (True, task)
    text = kept.read_text().replace("      unchagned:\n        query.seats:\n          - '1'\n", "")
    text = text.replace("      free:\n", "      free:\n        - query.seats\n")
    kept.write_text(text, "utf-16", newline="\r\n")
    assert cli("task", "edit", task.id, "--file", kept)["failure"] is None
    (row,), _ = expand(workspace.tasks.get(task.id), {"city": "Bergen"})
    (target,) = row.check.targets
    assert (target.pairs, "query.seats" in target.free) == ({"query.city": "Bergen"}, True)
