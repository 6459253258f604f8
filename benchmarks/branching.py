"""Times restoring a snapshot of 20 steps against playing them. Both begin with a reset.

    python benchmarks/branching.py BUNDLE...

The steps are seeded clicks on whatever can be acted on, typing and scrolling, on each bundle's first task.
"""

import random
import statistics
import sys
import time

import wobrec
from recorder.browser.renderings import is_actionable

STEPS = 20
ROUNDS = 7


def choose(observation, chance, follows_links):
    usable = [node for node in observation["dom"] if node["visible"] and not node["covered"] and is_actionable(node)]
    usable = [node for node in usable if follows_links or node["role"] not in ("link", "button")]
    if not usable and follows_links:
        return "back()"
    if not usable or chance.random() < 0.2:
        return f"scroll(0, {chance.choice((-200, 200))})"
    node = chance.choice(usable)
    if "editable" in node["state"] and chance.random() < 0.5:
        return f"text_input('{chance.choice(('Bos', 'Lis'))}', '{node['uid']}')"
    return f"click('{node['uid']}')"


def walk(env, task, follows_links):
    """Twenty actions that leave the episode running, and the number of them that led to another address."""
    chance = random.Random(0)
    observation, _ = env.reset(seed=0, options={"task": task})
    actions, moves = [], 0
    while len(actions) < STEPS:
        actions.append(choose(observation, chance, follows_links))
        before = observation["url"]
        observation, _, terminated, truncated, _ = env.step(actions[-1])
        assert not (terminated or truncated)
        moves += observation["url"] != before
    return actions, moves


def measure(path, follows_links):
    bundle = wobrec.load(path)
    task = bundle.tasks[0].id
    with bundle.env(until="done") as env:
        actions, moves = walk(env, task, follows_links)
        saved = env.snapshot()
        playing, restoring = [], []
        for _ in range(ROUNDS):
            began = time.perf_counter()
            env.reset(seed=0, options={"task": task})
            for action in actions:
                env.step(action)
            played = time.perf_counter()
            env.restore(saved)
            playing.append(played - began)
            restoring.append(time.perf_counter() - played)
    play, restore = (statistics.median(each) * 1000 for each in (playing, restoring))
    print(f"| {path} | {moves} | {play:.0f} | {restore:.0f} | {restore / play:.2f} |", flush=True)


if __name__ == "__main__":
    print("| bundle | page loads | play, ms | restore, ms | ratio |\n|---|---|---|---|---|")
    for path in sys.argv[1:]:
        for follows_links in (False, True):
            measure(path, follows_links)
