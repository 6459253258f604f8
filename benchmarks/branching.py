"""Times restoring a snapshot of 20 steps against playing them. Both begin with a reset.

    python benchmarks/branching.py OUT           # records two of benchmarks/applications into OUT, once
    python benchmarks/branching.py BUNDLE...

The steps are seeded clicks, typing and scrolling, on each bundle's first task. One walk keeps to fields, and the other
follows links and presses buttons too. The last column is the limit for any restore that loads the walk's pages again:
the time that Chromium takes to load them one after another, with no input, no waiting for scripts and no observation.
"""

import logging
import random
import statistics
import sys
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

from applications import running
from commands import wobrec_in

import wobrec
from recorder.browser.renderings import is_actionable
from recorder.loop import run

STEPS = 20
ROUNDS = 5
# Each application's first page for the walks, which has both fields and links, and the name of its search field.
SEARCHES = {"datasette": ("site/plants", "_search"), "django": ("admin/library/book/", "q")}
JOURNEY = """def run(page, url):
    page.goto(url)
    page.locator("[name={field}]").fill("Salt")
    page.keyboard.press("Enter")
    page.wait_for_url(lambda address: "Salt" in address)
"""


def recorded_bundle(out, name):
    path = out / f"{name}.wob"
    if path.exists():
        return path
    out.mkdir(parents=True, exist_ok=True)
    command = wobrec_in(out)
    first_page, field = SEARCHES[name]
    (out / "search.py").write_text(JOURNEY.format(field=field))
    with running(name) as site:
        login = ["--storage-state", site.storage_state] if site.storage_state else []
        command("capture", site.url + first_page, "--name", name, "--script", "search.py", *login)
        command("task", "add", name, "--template", "Search for {word}", "--slot", "word=Salt")
        command("explore", name, "--minutes", 0.25)
    command("export", path.name, "--site", name)
    return path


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


def window_of(env):
    return env._core._runner.driver.window


def walk(env, task, follows_links):
    """Twenty actions that leave the episode running, and the addresses of the pages that they loaded."""
    chance = random.Random(0)
    observation, _ = env.reset(seed=0, options={"task": task})
    actions, loaded = [], []

    def note_load(tab, method, params):
        if method == "Page.frameNavigated" and "parentId" not in params["frame"]:
            loaded.append(tab.main.url)

    watchers = window_of(env).watchers
    watchers.append(note_load)
    while len(actions) < STEPS:
        actions.append(choose(observation, chance, follows_links))
        observation, _, terminated, truncated, _ = env.step(actions[-1])
        assert not (terminated or truncated)
    watchers.remove(note_load)
    return actions, loaded


async def load_each(window, addresses):
    for url in addresses:
        window.tab.navigate("Page.navigate", url=url)
        while window.tab.loading:
            await window.next_change(0.005)


class SecondAttempts(logging.Handler):
    """Counts the restores that came out differently without pictures, of which the environment logs each."""

    count = 0

    def emit(self, _record):
        self.count += 1


def measure(path, follows_links):
    bundle = wobrec.load(path)
    start = {"task": bundle.tasks[0].id}
    times = defaultdict(list)

    @contextmanager
    def timed(name):
        began = time.perf_counter()
        yield
        times[name].append(1000 * (time.perf_counter() - began))

    second_attempts.count = 0
    with bundle.env(until="done") as env:
        actions, loaded = walk(env, start["task"], follows_links)
        saved = env.snapshot()
        for _ in range(ROUNDS):
            with timed("play"):
                env.reset(seed=0, options=start)
                for action in actions:
                    env.step(action)
            with timed("restore"):
                env.restore(saved)
            with timed("loads"):
                env.reset(seed=0, options=start)
                run(load_each(window_of(env), loaded))
    play, restore, loads = (statistics.median(times[name]) for name in ("play", "restore", "loads"))
    cells = [Path(path).stem, "links too" if follows_links else "fields", len(loaded), f"{play:.0f}", f"{restore:.0f}"]
    cells += [second_attempts.count, f"{restore / play:.2f}", f"{loads / play:.2f}"]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


second_attempts = SecondAttempts()

if __name__ == "__main__":
    paths = [Path(each) for each in sys.argv[1:]]
    if not paths:
        sys.exit(__doc__)
    if paths[0].suffix not in (".wob", ".zip"):
        out = paths[0]
        paths = (recorded_bundle(out, name) for name in SEARCHES)
    log = logging.getLogger("wobrec.envs.branching")
    log.setLevel(logging.DEBUG)
    log.addHandler(second_attempts)
    print("| bundle | walk | page loads | play, ms | restore, ms | second attempts | ratio | reset and loads alone |")
    print("|---|---|---|---|---|---|---|---|")
    for path in paths:
        for follows_links in (False, True):
            measure(path, follows_links)
