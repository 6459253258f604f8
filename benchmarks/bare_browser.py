"""The limit: bare DevTools with frame control, a warm cache and wobrec's replay.

It keeps one tab for ever, and to reset it wipes only the first origin's cookies and storage. It is told beforehand
which moves load a page, and waits for the load event and for the element that the move `shows`. It never waits for a
timer, a request or an animation. It observes with one screenshot and one walk, which reads tags, texts and boxes.
"""

import asyncio
from base64 import b64decode
from contextlib import asynccontextmanager
from pathlib import Path

import orjson

from recorder.browser.keys import key_event
from recorder.browser.observe import decode
from recorder.browser.page_scripts import invocation
from recorder.browser.tab import JPEG
from replay_server.episodes.episode import Episode
from replay_server.http.certificates import passing_authority
from replay_server.http.server import Only, listening
from task_builder.checks.base import check_of

WALK = Path(__file__).with_name("bare_walk.js").read_text()
START = "core.EPISODE_MAX_TIME = 1e6; Math.seedrandom(1); core.startEpisodeReal()"
POLL_SECONDS = 0.004


class Replay:
    """A task's recording on a port, for a browser that wobrec does not drive."""

    def __init__(self, bundle, task, port):
        self._index, self._task, self._port = bundle.index(task.site), task, port
        self.proxy = f"http://127.0.0.1:{port.number}"
        self.episode = port.router.episode
        self.conditions = self.episode.visit.conditions
        self.cookies = [
            {key: each[key] for key in ("name", "value", "domain", "path")} for each in self.conditions.cookies
        ]
        protocol = check_of(task).page_protocol
        self.url = protocol.url if protocol else self.episode.start_url

    async def restart(self):
        self.episode = Episode(self._index, self._task.visit, stepped=True)
        self._port.drop_clients(only_waiting=True)
        self._port.router = Only(self.episode)
        await self.tick()

    async def tick(self):
        self.episode.tick()


@asynccontextmanager
async def replay_of(bundle, task_id):
    task = bundle.task(task_id)
    async with listening(Only(Episode(bundle.index(task.site), task.visit)), passing_authority()) as port:
        yield Replay(bundle, task, port)


class BareTab:
    """One that is `isolated` resets into a new browser context, so it leaks nothing, and its cache is cold.

    One that is `careful` adds two things that no environment can do without. Chromium tells it of every request, and it
    leaves its page for a blank one before it wipes all of the origin's storage. It still does not wait for requests.
    """

    def __init__(self, connection, replay, isolated=False, careful=False):
        self._connection, self._replay = connection, replay
        self._isolated, self._careful = isolated, careful
        self._context = {}
        self._loaded = asyncio.Event()
        self.url = ""

    async def _open(self):
        call, replay = self._connection.call, self._replay
        if self._context:
            call("Target.disposeBrowserContext", **self._context)
        self._context = await call(
            "Target.createBrowserContext", proxyServer=replay.proxy, proxyBypassList="<-loopback>"
        )
        size = {"width": replay.conditions.width, "height": replay.conditions.height}
        target = await call(
            "Target.createTarget", url="about:blank", enableBeginFrameControl=True, **self._context, **size
        )
        self._session = (await call("Target.attachToTarget", flatten=True, **target))["sessionId"]
        await self.call("Page.enable")
        if self._careful:
            await self.call("Network.enable", maxTotalBufferSize=0, maxResourceBufferSize=0)
        await self._until("document.readyState === 'complete'")
        self._connection.listeners[self._session] = self._on_event

    def _on_event(self, method, params):
        if method == "Page.loadEventFired":
            self._loaded.set()
        elif method == "Page.frameNavigated" and "parentId" not in params["frame"]:
            self.url = params["frame"]["url"]

    def call(self, method, **params):
        return self._connection.call(method, self._session, **params)

    async def reset(self, page):
        await self._replay.restart()
        if self._isolated or not self._context:
            await self._open()
        elif self._careful:
            await self._load("about:blank")
            await self.call("Storage.clearDataForOrigin", origin=self._replay.url, storageTypes="all")
        else:
            await self.call("Storage.clearDataForOrigin", origin=self._replay.url, storageTypes="cookies,local_storage")
        if self._replay.cookies:
            await self.call("Network.setCookies", cookies=self._replay.cookies)
        await self._load(self._replay.url)
        if page.path:
            await self._evaluate(START)
            await self._until("WOB_TASK_READY")
        await self._observe(page.shows)

    async def _load(self, url):
        self._loaded.clear()
        self.call("Page.navigate", url=url)
        await self._loaded.wait()

    async def step(self, aimed):
        await self._replay.tick()
        self._loaded.clear()
        if aimed.point:
            place = dict(zip("xy", aimed.point, strict=True))
            self.call("Input.dispatchMouseEvent", type="mouseMoved", **place)
            for kind in ("mousePressed", "mouseReleased"):
                handled = self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)
        for letter in aimed.move.text:
            for down in (True, False):
                handled = self.call("Input.dispatchKeyEvent", **key_event(letter, down, 0))
        await handled
        if aimed.loads:
            await self._loaded.wait()
            assert self.url == aimed.url.partition("#")[0], self.url
        await self._observe(aimed.move.shows)

    async def _evaluate(self, expression):
        return (await self.call("Runtime.evaluate", expression=expression))["result"].get("value")

    async def _until(self, condition):
        while not await self._evaluate(condition):
            await self.call("HeadlessExperimental.beginFrame", noDisplayUpdates=True)  # the page may await a frame
            await asyncio.sleep(POLL_SECONDS)

    async def _observe(self, shows):
        if shows:
            await self._until(f"{invocation('document.querySelector', shows)} !== null")
        frame = {}
        while "screenshotData" not in frame:
            frame = await self.call("HeadlessExperimental.beginFrame", screenshot=JPEG)
        walking = self.call("Runtime.evaluate", expression=WALK)
        decode(b64decode(frame["screenshotData"]))
        orjson.loads((await walking)["result"]["value"])
