"""One environment under test, in a process of its own. It reads "reset" or a move's number, and prints milliseconds."""

import asyncio
import os
import shutil
import sys
import time
from contextlib import ExitStack
from functools import partial

from bare_browser import START, BareTab, replay_of
from courses import actions_of, read_course

import wobrec
from recorder.browser.chromium import find_chromium
from recorder.loop import held_open, run
from replay_server.browser.session import offline_browser

STUCK_SECONDS = 20  # the limit has no watchdog of its own


def wobrec_driver(course, base, resources):
    env = resources.enter_context(wobrec.load(course.bundle).env())

    def step(aimed):
        observation, _, terminated, truncated, _ = env.step(actions_of(aimed.move, aimed.point))
        assert observation["url"] == aimed.url and not (terminated or truncated)

    return lambda: env.reset(seed=1, options={"task": course.page.task}), step


def limit_driver(course, base, resources, **variant):
    replay = resources.enter_context(held_open(replay_of(wobrec.load(course.bundle), course.page.task)))
    tab = BareTab(resources.enter_context(held_open(offline_browser())).connection, replay, **variant)

    def in_time(work):
        run(asyncio.wait_for(work, STUCK_SECONDS))

    return lambda: in_time(tab.reset(course.page)), lambda aimed: in_time(tab.step(aimed))


def miniwob_driver(course, base, resources):
    """It loads its pages from `base`, a plain server, and can play no others."""
    import numpy as np
    from miniwob.action import ActionTypes
    from miniwob.environment import MiniWoBEnvironment

    os.environ.update(
        MINIWOB_CHROME_BINARY=shutil.which("chromium"),
        MINIWOB_CHROMEDRIVER=shutil.which("chromedriver"),
        SE_OFFLINE="true",
    )
    task = course.page.task
    folder = base if "flight" in task else base + "miniwob/"
    env = MiniWoBEnvironment(task.partition(".")[2], base_url=folder, field_extractor=lambda _: [])
    resources.callback(env.close)

    def step(aimed):
        if aimed.point:
            action = env.create_action(ActionTypes.CLICK_COORDS, coords=np.array(aimed.point, np.float32))
        else:
            action = env.create_action(ActionTypes.TYPE_TEXT, text=aimed.move.text)
        assert not env.step(action)[2]

    return lambda: env.reset(seed=1), step


def browsergym_driver(course, base, resources, delays=True):
    """On the same replay. Like the limit, it is told which element to wait for."""
    from browsergym.core.action.highlevel import HighLevelActionSet
    from browsergym.core.env import BrowserEnv
    from browsergym.core.task import OpenEndedTask
    from playwright.sync_api import BrowserType

    replay = resources.enter_context(held_open(replay_of(wobrec.load(course.bundle), course.page.task)))
    usual = BrowserType.launch
    BrowserType.launch = lambda self, **given: usual(self, **given, executable_path=find_chromium())

    class Task(OpenEndedTask):
        def __init__(self, seed):
            super().__init__(seed, replay.url, "Go")
            self.viewport = {"width": replay.conditions.width, "height": replay.conditions.height}
            self.slow_mo = 100 if delays else 0  # as in BrowserGym's own MiniWoB tasks; its general default is 1000
            self.timeout = 30_000

        def setup(self, page):
            page.context.add_cookies(replay.cookies)
            goal = super().setup(page)
            if course.page.path:
                page.evaluate(START)
            if course.page.shows:
                page.wait_for_selector(course.page.shows, state="attached")
            return goal

    to_code = HighLevelActionSet(["coord"]).to_python_code

    def code_of(aimed):
        code = to_code(f"mouse_click{aimed.point}" if aimed.point else f"keyboard_type({aimed.move.text!r})")
        return f"{code}\npage.wait_for_selector({aimed.move.shows!r}, state='attached')" if aimed.move.shows else code

    options = {"pw_context_kwargs": {"proxy": {"server": replay.proxy, "bypass": "<-loopback>"}}}
    if not delays:
        options["pre_observation_delay"] = 0
    env = BrowserEnv(Task, action_mapping=code_of, **options)
    resources.callback(env.close)

    def reset():
        run(replay.restart())
        env.reset(seed=1)

    def step(aimed):
        run(replay.tick())
        error = env.step(aimed)[0]["last_action_error"]
        assert not error, error

    return reset, step


DRIVERS = {
    "wobrec": wobrec_driver,
    "limit": limit_driver,
    "limit, careful": partial(limit_driver, careful=True),
    "limit, new context": partial(limit_driver, isolated=True),
    "BrowserGym, no delays": partial(browsergym_driver, delays=False),
    "BrowserGym": browsergym_driver,
    "miniwob": miniwob_driver,
}


def main():
    name, file, base = sys.argv[1:]
    course = read_course(file)
    with ExitStack() as resources:
        reset, step = DRIVERS[name](course, base, resources)
        for line in sys.stdin:
            action = reset if line.strip() == "reset" else partial(step, course.moves[int(line)])
            began = time.perf_counter()
            action()
            print(1000 * (time.perf_counter() - began), flush=True)


if __name__ == "__main__":
    main()
