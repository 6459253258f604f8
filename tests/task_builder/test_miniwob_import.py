import re

import pytest

import wobrec
from task_builder.miniwob_import import import_pages
from tests.support.bundles import click_at, find, write_unverified

OWN = """<div id=query></div><button id=b>Go</button><script>
    var WOB_DONE_GLOBAL = false, WOB_REWARD_GLOBAL = 0, WOB_RAW_REWARD_GLOBAL = 0;
    Math.seedrandom = (seed) => (query.textContent = `Press ${seed}`);
    var core = {getUtterance: () => query.textContent, startEpisodeReal() {
      b.onclick = () => { WOB_DONE_GLOBAL = true; WOB_RAW_REWARD_GLOBAL = WOB_REWARD_GLOBAL = 0.2 } }};</script>"""


def test_a_folder_of_own_pages_imports_and_a_small_reward_is_no_success(cli, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/press.html").write_text(OWN)
    assert cli("import", "mine")["tasks"] == ["mine.press"]
    cli("export", "mine.wob")
    with wobrec.load(tmp_path / "mine.wob").env() as env:
        observation, _ = env.reset(seed=7)
        assert observation["query"] == "Press 7"
        _, reward, terminated, _, info = env.step(click_at(find(observation, id="b")))
        assert (reward, terminated, info["success"]) == (0.2, True, False)


def test_imported_files_stay_in_the_browsers_cache_across_resets(workspace, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/press.html").write_text(OWN + "<script src=library.js></script>")
    (tmp_path / "mine/library.js").write_text("b.textContent = 'Loaded'")
    write_unverified(workspace, import_pages(workspace, tmp_path / "mine", "mine"), tmp_path / "mine.wob")
    with wobrec.load(tmp_path / "mine.wob").env() as env:
        asked_for = []
        for _ in range(2):
            assert find(env.reset(seed=0)[0], id="b")["text"] == "Loaded"
            served = env._core._runner.driver.episode.served
            asked_for.append([each.asked.request.url.rpartition("/")[2] for each in served])
    assert asked_for == [["press.html", "library.js"], ["press.html"]]


def test_miniwob_rewards_are_scaled_by_virtual_time(workspace, tmp_path):
    pytest.importorskip("miniwob")
    tasks = import_pages(workspace, None, "miniwob")
    assert {"miniwob.enter-text", "miniwob.flight.Alaska", "miniwob.flight.AA"} <= {task.id for task in tasks}
    write_unverified(workspace, tasks, tmp_path / "m.wob")
    with wobrec.load(tmp_path / "m.wob").env() as env:
        observation, _ = env.reset(seed=1, options={"task": "miniwob.enter-text"})
        assert observation["screenshot"].shape == (210, 160, 3)
        word = re.search('"(.*)"', observation["query"])[1]
        env.step("noop(2)")
        env.step(f"text_input('{word}', '{find(observation, id='tt')['uid']}')")
        _, reward, terminated, _, info = env.step(click_at(find(observation, id="subbtn")))
        assert (reward, terminated, info["success"], info["raw_reward"]) == (pytest.approx(0.79), True, True, 1)
        env.reset(seed=1, options={"task": "miniwob.enter-text"})
        assert env.step("noop(11)")[1:3] == (-1, True)
        observation, _ = env.reset(
            seed=1, options={"task": "miniwob.click-dialog"}
        )  # it takes the focus off the screen
        assert env.step(click_at(find(observation, name="Close")))[-1]["success"]
