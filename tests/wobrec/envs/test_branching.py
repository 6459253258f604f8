"""Snapshots, and episodes that start in the middle of their demonstration."""

import asyncio
import json
import subprocess
import sys

import gymnasium
import numpy as np
import pytest

from recorder.browser import driver
from storage.errors import WobrecError
from storage.records.demonstration import Element, Step, Upload
from storage.records.tasks import Target
from task_builder.checks.form import FormCheck
from tests.support.bundles import HOME, bundle_of, demonstrated, find, text_of
from tests.support.manual import examples_under
from wobrec import KeyEvent, PointerEvent

PAGES = {
    "/": "<a href=/form>Begin</a>",
    "/form": """<form action=/find><input name=to><select id=size><option>S<option>L</select><button>Go</button></form>
        <button id=add onclick="setTimeout(() => this.after(new Option(Math.random() + Date.now())), 300)">Add</button>
        <button id=ask onclick="out.textContent = confirm('Sure?')">Ask</button><p id=out>-</p>
        <div style="height: 2000px; background: linear-gradient(red, blue)"></div>""",
    "/find?to=Oslo": "Found",
}
CHECK = FormCheck((Target(f"GET {HOME}/find", {"query.to": "Oslo"}),))
DEMONSTRATION = [
    Step("click", element=Element("a", "link", "Begin", "Begin")),
    Step("text_input", element=Element("input", "textbox", attributes={"name": "to"}), value="Oslo"),
    Step("press", value="Enter"),
]
PARTS = ("screenshot", "dom", "axtree")


@pytest.fixture
def bundle(tmp_path):
    return demonstrated(tmp_path, bundle_of(tmp_path, PAGES, CHECK), DEMONSTRATION)


def same(result, other):
    """Whether two results of `reset` or `step` are equal, to the last pixel."""
    np.testing.assert_array_equal(result[0]["screenshot"], other[0]["screenshot"])
    assert (result[0] | {"screenshot": 0}, *result[1:]) == (other[0] | {"screenshot": 0}, *other[1:])
    return True


def test_a_restored_episode_goes_on_as_the_first_did_from_any_step(bundle, caplog):
    def click(**wanted):
        return lambda observation: f"click('{find(observation, **wanted)['uid']}')"

    policy = [
        click(text="Begin"),
        click(id="add"),
        lambda _: "fly()",
        click(id="size"),  # its list is open
        click(text="L", visible=True),
        lambda _: [PointerEvent(300, 300, wheel_y=40)],
        click(id="add"),
        click(id="ask"),  # the page is behind a dialog
        lambda _: "answer(text='too soon')",
        click(text="OK"),
        click(tag="input"),
        lambda _: [KeyEvent(letter) for letter in "Oslo"],
        lambda _: "press('Enter')",
    ]
    caplog.set_level("DEBUG", "wobrec.envs.branching")
    with bundle.env(observe=PARTS) as env, bundle.env(observe=PARTS) as other:
        results, snapshots, actions = [env.reset(seed=5)], [], []
        for choose in policy:
            snapshots.append(json.loads(json.dumps(env.snapshot())))
            actions.append(choose(results[-1][0]))
            results.append(env.step(actions[-1]))
        assert (results[-1][1], text_of(results[-2][0])) == (1, "true")
        for place, saved in enumerate(snapshots):
            assert same(other.restore(saved), (results[place][0], results[place][-1]))
            assert json.loads(json.dumps(other.snapshot())) == saved
            assert same(other.step(actions[place]), results[place + 1])
    assert len(json.dumps(snapshots[-1])) < 2000
    assert not caplog.records  # none needed the slow way


def test_a_restore_whose_steps_end_a_frame_late_goes_on_with_the_same_time_and_random_numbers(bundle, monkeypatch):
    with bundle.env(observe=["dom"]) as env:
        env.reset(seed=0)
        env.step("scroll(0, 10)")
        add = find(env.step("click('e2')")[0], id="add")["uid"]
        saved = env.snapshot()
        expected = env.step(f"click('{add}')")
        with monkeypatch.context() as slower:
            slower.setattr(driver, "STEP_MS", driver.STEP_MS + 16)
            env.restore(saved)
        assert env.step(f"click('{add}')") == expected


def test_a_snapshot_is_restored_in_another_process_that_observes_other_parts(bundle):
    program = """import json, sys, wobrec
with wobrec.load(sys.argv[1]).env(observe=["screenshot"]) as env:
    env.restore(json.load(sys.stdin))
    env.step("press('Tab')")
    print(json.dumps(env.snapshot()))"""
    with bundle.env(observe=["html"]) as env:
        env.reset(seed=1, options={"step": 2})
        command = [sys.executable, "-c", program, bundle.path]
        done = subprocess.run(command, input=json.dumps(env.snapshot()), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        expected = env.step("press('Tab')")[0]
        assert env.restore(json.loads(done.stdout))[0] == expected


def test_a_snapshot_of_another_page_fails_loudly_and_leaves_nothing_to_play(bundle, tmp_path):
    changed = bundle_of(tmp_path / "changed", PAGES | {"/form": PAGES["/form"].replace("Ask", "Tell")}, CHECK)
    with bundle.env(max_steps=2) as env, changed.env() as other:
        with pytest.raises(WobrecError, match="No episode is running"):
            env.snapshot()
        env.reset(seed=0)
        env.step("click('e2')")
        saved = env.snapshot()
        with pytest.raises(WobrecError, match="has diverged"):
            other.restore(saved)
        with pytest.raises(WobrecError, match="No episode is running"):
            other.step("noop()")
        for faulty in ({}, "text", saved | {"seed": -1}, saved | {"history": {}}):
            with pytest.raises(WobrecError, match="not a snapshot"):
                env.restore(faulty)
        env.restore(saved)
        assert env.step("noop()")[3]  # the steps before the snapshot count against the limit


def test_an_episode_starts_from_any_step_of_its_demonstration(bundle):
    with gymnasium.make("wobrec/Bundle-v0", bundle=bundle, max_steps=1) as env:
        assert env.reset(options={"step": 1})[0]["url"] == f"{HOME}/form"
        observation, info = env.reset(options={"step": -1})
        assert (find(observation, tag="input")["value"], info["step"], info["demonstration_steps"]) == ("Oslo", 2, 3)
        env.reset(options={"snapshot": env.unwrapped.snapshot()})
        assert env.step("press('Enter')")[1:3] == (1, True)
        for step, complaint in ((3, "has ended by then"), (4, "has 3 steps"), ("1", "has 3 steps")):
            with pytest.raises(WobrecError, match=complaint):
                env.reset(options={"step": step})


def test_a_group_of_environments_branches_from_one_snapshot(bundle):
    with bundle.vector_env(2, observe=["dom"]) as envs:
        envs.reset(seed=0, options={"step": [2, 0]})
        typed, _ = envs.snapshot()
        observations, _ = envs.restore(typed)
        assert observations["dom"][0] == observations["dom"][1]
        assert envs.step(["press('Enter')", "type('!')"])[1].tolist() == [1, 0]
        assert envs.snapshot()[0] is None
        observations, _ = envs.restore([typed, None])
        assert [find({"dom": dom}, tag="input")["value"] for dom in observations["dom"]] == ["Oslo", "Oslo!"]

    async def reward_after():
        async with bundle.async_env(observe=["dom"]) as env:
            await env.restore(typed)
            assert await env.snapshot() == typed
            return (await env.step("press('Enter')"))[1]

    assert asyncio.run(reward_after()) == 1


def test_without_autoreset_an_ended_episode_waits_for_the_rest_of_its_group(bundle):
    with bundle.vector_env(2, observe=["dom"], autoreset=False) as envs:
        envs.reset(seed=0, options={"step": -1})
        assert envs.step(["press('Enter')", "noop()"])[1].tolist() == [1, 0]
        observations, rewards, terminated, *_ = envs.step(["back()", "press('Enter')"])
        assert (rewards.tolist(), terminated.tolist()) == ([0, 1], [True, True])
        assert observations["url"] == (f"{HOME}/find?to=Oslo",) * 2


def test_the_manuals_example_branches(bundle, capsys):
    (code,) = examples_under("docs/environment.md", "Branching")
    exec(code, {"bundle": bundle})
    assert capsys.readouterr().out.strip() == "[1. 0.]"


def test_the_files_to_attach_are_observed_and_the_slots_can_be_hidden(tmp_path):
    attaching = Step("upload", uploads=(Upload("cv.pdf", "application/pdf", ""),))
    with demonstrated(tmp_path, bundle_of(tmp_path, PAGES), [attaching]).env(hide_slots=True) as env:
        observation, _ = env.reset(seed=0)
        assert observation["files"] == ({"name": "cv.pdf", "type": "application/pdf"},)
        assert not observation.keys() & {"template", "slots"}
        assert observation in env.observation_space
