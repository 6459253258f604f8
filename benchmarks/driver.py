"""One environment under test, in a process of its own. It reads "reset" or "step", and prints the milliseconds."""

import asyncio
import json
import os
import shutil
import sys
import time
from base64 import b64decode
from pathlib import Path

from pages import PAGES

START = "Math.seedrandom(1); core.startEpisodeReal()"


def wobrec_driver(page, base, bundle):
    import wobrec

    env = wobrec.load(bundle).env(max_steps=10**6)
    click = [wobrec.PointerEvent(*page.click, buttons) for buttons in (1, 0)]

    def step():
        _, _, terminated, truncated, _ = env.step(click)
        assert not (terminated or truncated)

    return lambda: env.reset(seed=1, options={"task": page.task}), step


def miniwob_driver(page, base, bundle):
    import numpy as np
    from miniwob.action import ActionTypes
    from miniwob.environment import MiniWoBEnvironment

    os.environ.update(
        MINIWOB_CHROME_BINARY=shutil.which("chromium"),
        MINIWOB_CHROMEDRIVER=shutil.which("chromedriver"),
        SE_OFFLINE="true",
    )
    folder = base if "flight" in page.task else base + "miniwob/"
    name = page.task.partition(".")[2]
    env = MiniWoBEnvironment(name, base_url=folder, field_extractor=lambda _: [])
    click = env.create_action(ActionTypes.CLICK_COORDS, coords=np.array(page.click, np.float32))

    def step():
        assert not env.step(click)[2]

    return lambda: env.reset(seed=1), step


def browsergym_driver(page, base, bundle, delays=True):
    from browsergym.core.action.highlevel import HighLevelActionSet
    from browsergym.core.env import BrowserEnv
    from browsergym.core.task import OpenEndedTask
    from playwright.sync_api import BrowserType

    usual = BrowserType.launch
    BrowserType.launch = lambda self, **given: usual(
        self, **given, executable_path=shutil.which("chromium-headless-shell")
    )

    class Task(OpenEndedTask):
        def __init__(self, seed):
            super().__init__(seed, base + page.path, "Go")
            self.viewport = dict(zip(("width", "height"), page.screen, strict=True))
            self.slow_mo = (
                100 if delays else 0
            )  # as BrowserGym's own MiniWoB tasks have it; its general default is 1000

        def setup(self, page):
            goal = super().setup(page)
            page.evaluate(f"core.EPISODE_MAX_TIME = 1e6; {START}")
            return goal

    actions = HighLevelActionSet(["coord"]).to_python_code
    env = BrowserEnv(Task, action_mapping=actions, **({} if delays else {"pre_observation_delay": 0}))
    return lambda: env.reset(seed=1), lambda: env.step(f"mouse_click{page.click}")


def limit_driver(page, base, bundle):
    """Bare DevTools with frame control: no settling, one simple walk, and a new context for each reset."""
    from recorder.browser import launch
    from recorder.browser.observe import decode
    from recorder.browser.tab import JPEG
    from recorder.loop import run

    launch.FLAGS = tuple(flag for flag in launch.FLAGS if "--proxy" not in flag)
    running = launch.launch("", frame_control=True)
    browser = run(running.__aenter__())
    call = browser.connection.call
    walk = Path(__file__).with_name("bare_walk.js").read_text()
    now = {"keep": running}  # the browser would end if its context manager were collected

    async def observe():
        while "screenshotData" not in (
            frame := await call("HeadlessExperimental.beginFrame", now["tab"], screenshot=JPEG)
        ):
            pass
        walking = call("Runtime.evaluate", now["tab"], expression=walk)
        decode(b64decode(frame["screenshotData"]))
        json.loads((await walking)["result"]["value"])

    async def until(condition):
        while not (await call("Runtime.evaluate", now["tab"], expression=condition))["result"].get("value"):
            await asyncio.sleep(0.002)

    async def reset():
        if "context" in now:
            await call("Target.disposeBrowserContext", browserContextId=now["context"])
        now["context"] = (await call("Target.createBrowserContext"))["browserContextId"]
        size = dict(zip(("width", "height"), page.screen, strict=True))
        target = await call(
            "Target.createTarget",
            url="about:blank",
            browserContextId=now["context"],
            enableBeginFrameControl=True,
            **size,
        )
        now["tab"] = (await call("Target.attachToTarget", flatten=True, **target))["sessionId"]
        await call("Page.navigate", now["tab"], url=base + page.path)
        await until("Boolean(globalThis.core?.cover_div)")
        await call("Runtime.evaluate", now["tab"], expression=f"core.EPISODE_MAX_TIME = 1e6; {START}")
        await until("WOB_TASK_READY")
        await observe()

    async def step():
        place = dict(zip("xy", page.click, strict=True))
        kinds = ("mouseMoved", "mousePressed", "mouseReleased")
        await [
            call("Input.dispatchMouseEvent", now["tab"], type=kind, button="left", clickCount=1, **place)
            for kind in kinds
        ][-1]
        await observe()

    return lambda: run(reset()), lambda: run(step())


DRIVERS = {
    "wobrec": wobrec_driver,
    "limit": limit_driver,
    "miniwob": miniwob_driver,
    "BrowserGym": browsergym_driver,
    "BrowserGym, no delays": lambda *given: browsergym_driver(*given, delays=False),
}

if __name__ == "__main__":
    name, page, *rest = sys.argv[1:]
    actions = dict(zip(("reset", "step"), DRIVERS[name](PAGES[page], *rest), strict=True))
    for line in sys.stdin:
        began = time.perf_counter()
        actions[line.strip()]()
        print(1000 * (time.perf_counter() - began), flush=True)
