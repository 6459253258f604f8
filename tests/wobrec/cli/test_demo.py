"""The whole pipeline, through the bundle that `wobrec demo` leaves."""

import json
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import wobrec
from recorder.browser.chromium import find_chromium
from recorder.browser.launch import OFFLINE_FLAGS
from tests.support.bundles import find
from tests.support.flights import search
from wobrec.sample_site import journey


@pytest.fixture(scope="module")
def bundle(demo):
    return wobrec.load(demo["bundle"])


@pytest.fixture(scope="module")
def env(bundle):
    with bundle.env() as opened:
        yield opened


def begin(env, bundle, kind):
    task = next(each for each in bundle.tasks if each.check.kind == kind)
    return task, env.reset(seed=0, options={"task": task.id})[0]


def test_the_oracle_solves_every_task_and_doing_nothing_none(demo, cli):
    assert (demo["tasks"], demo["oracle"]["success_rate"], demo["random"]["success_rate"]) == (4, 1, 0)
    assert cli("eval", demo["bundle"], "--agent", "noop")["mean_reward"] == 0


def test_an_agent_that_takes_another_route_is_judged_right(demo):
    assert (demo["other_route"]["episodes"], demo["other_route"]["success_rate"]) == (4, 1)
    assert "send the form with Enter" in Path(demo["other_route"]["report"]).read_text()


def test_the_demo_edits_a_task_and_audits_its_bundle(demo, bundle):
    assert [len(task.paraphrases) for task in bundle.tasks if task.check.kind == "form"] == [1, 1, 1]
    assert demo["coverage"] > 0.9


def test_a_form_earns_credit_by_pair_even_where_no_response_was_recorded(env, bundle):
    task, observation = begin(env, bundle, "form")
    assert (observation["template"], observation["slots"]) == (task.template, task.slots)
    _, reward, terminated, _, info = search(env, observation, "Lisbon", "Boston", task.slots["day"])
    assert (reward, terminated, info["success"]) == (pytest.approx(1 / 3), True, False)
    assert info["misses"][0]["differing"]
    by_enter = search(env, begin(env, bundle, "form")[1], "Boston", "Lisbon", task.slots["day"], "press('Enter')")
    assert by_enter[1:3] == (1, True)


@pytest.mark.parametrize("typed", ["Boston", "bosTON "])
def test_a_whole_name_brings_its_suggestion(env, bundle, typed):
    _, observation = begin(env, bundle, "form")
    field = find(observation, id="from")["uid"]
    assert find(env.step(f"text_input(uid='{field}', text='{typed}')")[0], text="Boston (BOS)")


def test_only_the_answer_on_the_right_page_succeeds(env, bundle):
    def attempt(answer):
        task, observation = begin(env, bundle, "answer")
        observation = search(env, observation, "Boston", "Lisbon", task.slots["day"])[0]
        _, reward, terminated, _, info = env.step(answer(observation, task.check.texts[0]))
        assert terminated
        assert reward == info["success"]
        return info["success"]

    def picking(choose):
        return lambda observation, fare: f"answer(uid='{choose(observation, fare)}')"

    assert attempt(picking(lambda page, fare: find(page, text=fare)["uid"]))
    assert attempt(lambda _, fare: f"answer(text=' {fare}.00 ')")
    assert not attempt(picking(lambda page, fare: find(page, text=fare)["parent"]))
    assert not attempt(
        picking(lambda page, fare: next(n["uid"] for n in page["dom"] if n["classes"] == "fare" and n["text"] != fare))
    )
    task, _ = begin(env, bundle, "answer")
    assert env.step(f"answer(text='{task.check.texts[0]}')")[1:3] == (0, True)


def test_an_agent_with_its_own_browser_gets_a_proxy_and_a_score(bundle):
    with bundle.host(bundle.tasks[0].id) as episode, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=OFFLINE_FLAGS)
        page = browser.new_context(**episode.context_options).new_page()
        assert episode.begin(page) == bundle.tasks[0].query
        assert not episode.score()["done"]
        journey.run(page, episode.start_url)
        asking = urllib.request.build_opener(urllib.request.ProxyHandler({"http": episode.proxy}))
        assert json.load(asking.open("http://wobrec.invalid/score"))["success"]


def test_the_same_workspace_exports_the_same_bytes_as_folder_or_zip(demo, cli, tmp_path, bundle):
    for name in ("a.zip", "b.zip", "c.wob"):
        assert cli("export", name, "--workspace", demo["workspace"])["tasks"] == 4
    assert (tmp_path / "a.zip").read_bytes() == (tmp_path / "b.zip").read_bytes()
    assert (tmp_path / "c.wob/manifest.json").read_bytes() == (bundle.path / "manifest.json").read_bytes()
    rezipped = shutil.make_archive(tmp_path / "again", "zip", tmp_path, "c.wob")
    assert [cli("eval", name, "--agent", "oracle")["success_rate"] for name in ("a.zip", rezipped)] == [1, 1]


def test_the_bundle_alone_gives_each_step_in_order_with_its_observation(bundle):
    steps = bundle.demonstration(bundle.tasks[0].id).steps
    assert [step.kind for step in steps] == ["load", "text_input", "click", "text_input", *["click"] * 5]
    assert "Lisbon (LIS)" in {
        node["text"] for node in json.loads(bundle.observation_file(bundle.tasks[0].id, steps[4].dom))
    }
    assert bundle.observation_file(bundle.tasks[0].id, steps[4].screenshot).startswith(b"\xff\xd8")


def test_warcio_accepts_the_traffic(bundle):
    checked = subprocess.run(
        [Path(sys.executable).with_name("warcio"), "check", "-v", bundle.path / "sites/flights/traffic.warc.gz"],
        capture_output=True,
        text=True,
    )
    assert (checked.returncode, "digest pass" in checked.stdout) == (0, True)


@pytest.mark.parametrize("name", ["tasks.jsonl", "demonstrations/flights/steps.jsonl"])
def test_a_damaged_file_is_named(bundle, tmp_path, name):
    copy = shutil.copytree(bundle.path, tmp_path / "copy")
    (copy / name).write_bytes((copy / name).read_bytes().replace(b"Bos", b"Bus"))
    with pytest.raises(wobrec.WobrecError, match=f"{name} is damaged"):
        wobrec.load(copy).index("flights")


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format": 99}')
    with pytest.raises(wobrec.WobrecError, match="Upgrade wobrec"):
        wobrec.load(tmp_path)
