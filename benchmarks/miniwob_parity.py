"""The same seeds and the same clicks and keys, in wobrec and in the `miniwob` package; then every task, once.

python benchmarks/miniwob_parity.py    needs Debian's chromium and chromium-driver
"""

import os
import shutil
import tempfile
from pathlib import Path

import gymnasium
import miniwob
import numpy as np
from courses import make_bundle
from miniwob.action import ActionTypes
from miniwob_solutions import SOLUTIONS

import wobrec

SEEDS = (0, 1, 2)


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
gymnasium.register_envs(miniwob)
with tempfile.TemporaryDirectory() as scratch:
    bundle = wobrec.load(make_bundle(Path(scratch)))
    with bundle.env() as env:
        same = solved = 0
        for name in SOLUTIONS:
            # The package does not wait for animations by itself.
            with gymnasium.make(f"miniwob/{name}-v1", wait_ms=600 * (name == "click-collapsible")) as peer:
                peer.unwrapped.instance.driver.set_window_size(800, 800)  # or Chromium's own bars cut the task off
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
            if observation["query"] and min(observation["dom"][0]["box"]) >= 0 and not truncated:
                working += 1
            else:
                print(task.id, info.get("lost"))
        print(f"{working} of {len(tasks)} tasks reset and step")
