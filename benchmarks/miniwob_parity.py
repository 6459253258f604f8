"""The same seeds and the same clicks and keys, in wobrec and in the `miniwob` package; then every task, once.

python benchmarks/miniwob_parity.py    needs Debian's chromium and chromium-driver
"""

import os
import re
import shutil
import tempfile
from pathlib import Path

import gymnasium
import miniwob
import numpy as np
from miniwob import selenium_instance
from miniwob.action import ActionTypes
from steps import make_bundle

import wobrec

SEEDS = (0, 1, 2)
ORDINALS = {"1st": 0, "2nd": 1, "3rd": 2}


def find(page, place=0, **wanted):
    area = (node for node in page["dom"] if node["id"] != "query" and node["visible"] and node["box"][1] >= 48)
    return [node for node in area if all(node[key] == value for key, value in wanted.items())][place]


def quoted(page):
    return re.findall('"(.*?)"', page["query"])


def submit(page):
    return find(page, id="subbtn")


def click_by_id(*ids):
    return lambda look: (find(look(), id=each) for each in ids)


def type_and_submit(*ids, text=lambda page, place: quoted(page)[place]):
    def solve(look):
        for place, field in enumerate(ids):
            yield find(look(), id=field)
            yield text(look(), place)
        yield submit(look())

    return solve


def tick(look):
    for word in re.split(r", ", re.search(r"Select (.*) and click", look()["query"])[1]):
        if word != "nothing":
            yield find(look(), tag="input", name=word)
    yield submit(look())


def collapsible(look):
    yield find(look(), tag="h3")
    yield submit(look())


def solved_sum(page, _):
    left, sign, right = find(page, id="math-problem")["text"].split()[:3]
    return str({"+": int(left) + int(right), "-": int(left) - int(right), "x": int(left) * int(right)}[sign])


# A solution yields elements to click and text to type, looking at wobrec's observation as it goes.
SOLUTIONS = {
    "click-test": click_by_id("subbtn"),
    "click-test-2": click_by_id("subbtn"),
    "click-test-transfer": click_by_id("subbtn"),
    "click-button-sequence": click_by_id("subbtn", "subbtn2"),
    "focus-text": click_by_id("tt"),
    "focus-text-2": lambda look: [find(look(), ORDINALS[re.search(r"\d\w\w", look()["query"])[0]], tag="input")],
    "click-button": lambda look: [find(look(), tag="button", text=quoted(look())[0])],
    "click-link": lambda look: [find(look(), classes="alink", text=quoted(look())[0])],
    "click-dialog": lambda look: [next(node for node in look()["dom"] if "titlebar-close" in node["classes"])],
    "click-tab": lambda look: [find(look(), tag="a", text=re.search(r"Tab #\d", look()["query"])[0])],
    "click-checkboxes": tick,
    "click-checkboxes-transfer": tick,
    "click-option": tick,
    "click-collapsible": collapsible,
    "enter-text": type_and_submit("tt"),
    "enter-text-dynamic": type_and_submit("tt"),
    "enter-text-2": type_and_submit(
        "tt", text=lambda page, _: (str.upper if "upper" in page["query"] else str.lower)(quoted(page)[0])
    ),
    "enter-password": type_and_submit("password", "verify", text=lambda page, _: quoted(page)[0]),
    "login-user": type_and_submit("username", "password"),
    "simple-arithmetic": type_and_submit("math-answer", text=solved_sum),
}


def play_ours(env, name, seed):
    last = [*env.reset(seed=seed, options={"task": f"miniwob.{name}"})]
    query, moves = last[0]["query"], []
    for move in SOLUTIONS[name](lambda: last[0]):
        if isinstance(move, str):
            last[:] = env.step([wobrec.KeyEvent(letter) for letter in move])
        else:
            x, y, width, height = move["box"]
            move = (int(x + min(width / 2, 6)), int(y + min(height / 2, 6)))
            last[:] = env.step([wobrec.PointerEvent(*move, buttons) for buttons in (1, 0)])
        moves.append(move)
        if last[2]:
            break
    return (query, last[-1].get("raw_reward")), moves


def play_theirs(env, seed, moves):
    observation, info = env.reset(seed=seed)
    query, make = observation["utterance"], env.unwrapped.create_action
    for move in moves:
        typed = isinstance(move, str)
        action = (
            make(ActionTypes.TYPE_TEXT, text=move)
            if typed
            else make(ActionTypes.CLICK_COORDS, coords=np.array(move, np.float32))
        )
        *_, done, _, info = env.step(action)
    return query, info["raw_reward"] if done else None


os.environ.update(
    MINIWOB_CHROME_BINARY=shutil.which("chromium"), MINIWOB_CHROMEDRIVER=shutil.which("chromedriver"), SE_OFFLINE="true"
)
selenium_instance.WINDOW_HEIGHT = 500  # or Chromium's own bars cut the task off
gymnasium.register_envs(miniwob)
with tempfile.TemporaryDirectory() as scratch:
    bundle = wobrec.load(make_bundle(Path(scratch)))
    with bundle.env() as env:
        same = solved = 0
        for name in SOLUTIONS:
            # The package does not wait for animations by itself.
            with gymnasium.make(f"miniwob/{name}-v1", wait_ms=600 * (name == "click-collapsible")) as peer:
                for seed in SEEDS:
                    ours, moves = play_ours(env, name, seed)
                    theirs = play_theirs(peer, seed, moves)
                    same, solved = same + (ours == theirs), solved + (ours[1] == 1)
                    if ours != theirs or ours[1] != 1:
                        print(name, seed, ours, theirs)
        print(
            f"{same} of {len(SOLUTIONS) * len(SEEDS)} episodes have the same utterance and raw reward; "
            f"{solved} are solved"
        )
        tasks, working = [task for task in bundle.tasks if task.site == "miniwob"], 0
        for task in tasks:
            observation, info = env.reset(seed=0, options={"task": task.id})
            *_, truncated, _ = env.step([wobrec.PointerEvent(80, 120, buttons) for buttons in (1, 0)])
            if observation["query"] and observation["dom"] and not truncated:
                working += 1
            else:
                print(task.id, info.get("lost"))
        print(f"{working} of {len(tasks)} tasks reset and step")
