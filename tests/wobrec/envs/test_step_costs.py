"""What a step or a reset leaves out in order to be fast must change nothing that an agent sees."""

import gc
import random

import pytest

import wobrec
from recorder.browser.devtools import Connection
from recorder.browser.observe import read_dom
from recorder.browser.tab import Walk
from recorder.heap import collector_paused
from recorder.loop import run
from tests.support.bundles import click_at, find

# Each click on the button makes a few changes of every kind that an observation shows.
CHANGING = """<button id=b style="position: fixed; right: 0">Change</button><div id=list></div><iframe src="/frame"></iframe>
    <script>
    const pick = (items) => items[Math.floor(Math.random() * items.length)];
    const add = () => list.insertAdjacentHTML("beforeend", pick(["<p>Some <b>bold</b> text</p>", "<input>", "<input type=checkbox>", "<a href=#>Link</a>"]));
    for (let count = 0; count < 12; count++) add();
    const changes = [
      add, (each) => each.remove(), (each) => list.prepend(each), (each) => each.append("!"), (each) => each.focus(),
      (each) => (each.value += "v"), (each) => (each.checked = !each.checked), (each) => each.classList.toggle("c"),
      (each) => (each.hidden = !each.hidden), (each) => (each.title += "t"), () => frames[0].document.body.append("more"),
    ];
    b.onclick = () => [1, 2].forEach(() => pick(changes)(pick(list.querySelectorAll("*"))));
    </script>"""


@pytest.fixture
def calls(monkeypatch):
    """Every message that is sent to Chromium."""
    sent, send = [], Connection.send
    monkeypatch.setattr(Connection, "send", lambda self, message: (sent.append(message), send(self, message)))
    return sent


def read_afresh(window):
    for frame in window.tab.frames.values():
        frame.last_walk = Walk(0, {})
    return run(read_dom(window)).dom


@pytest.mark.parametrize("seed", range(3))
def test_a_page_that_is_read_by_its_changes_is_the_page_read_afresh(play, seed):
    env, _ = play({"/": CHANGING, "/frame": "<p>Framed</p>"}, observe=("dom",))
    seen, _ = env.reset(seed=seed)
    window, chance = env._core._runner.driver.window, random.Random(seed)
    for _ in range(30):
        click = click_at(find(seen, id="b"))
        for node in seen["dom"]:  # what an agent does to one observation must not reach the next
            node["text"] = "scribbled"
            node.get("flow", []).clear()
        seen = env.step(click)[0]
        if chance.random() < 0.5:  # not always, so that changes also build on changes
            assert list(seen["dom"]) == read_afresh(window)
        if chance.random() < 0.3:  # the page answers a walk, but the answer is lost, as when a dialog opens
            known = window.tab.main.last_walk
            env.step(click)
            window.tab.main.last_walk = known


def test_keys_that_settle_twice_take_one_picture(play, calls):
    env, first = play("<input id=field onkeyup=\"if (event.key === 'Enter') document.body.bgColor = 'black'\">")
    env.step(click_at(find(first, id="field")))
    calls.clear()
    seen = env.step([wobrec.KeyEvent("a"), wobrec.KeyEvent("Enter")])[0]
    assert seen["screenshot"][300, 300].max() < 9
    assert sum("screenshot" in call["params"] for call in calls) == 1


def test_a_step_that_fails_halfway_shows_what_it_had_done(play):
    env, first = play("<input id=field oninput=\"document.body.bgColor = 'black'\">")
    env.step(click_at(find(first, id="field")))
    seen = env.step([wobrec.KeyEvent("a"), wobrec.Step("text_input", uid="e999", value="b"), wobrec.KeyEvent("Enter")])[
        0
    ]
    assert seen["error"] and seen["screenshot"][300, 300].max() < 9


@pytest.mark.parametrize("was_collecting", [True, False])
def test_the_collector_is_left_as_the_user_had_it(was_collecting):
    try:
        if not was_collecting:
            gc.disable()
        with pytest.raises(KeyError), collector_paused():
            assert not gc.isenabled()
            raise KeyError
        assert gc.isenabled() is was_collecting
    finally:
        gc.enable()
