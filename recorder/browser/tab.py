"""One tab: its frames, its dialog, and calls into its pages."""

import asyncio
import time
from base64 import b64decode
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from recorder.browser.devtools import BrowserLost, DevToolsError, Json
from recorder.browser.launch import Browser
from recorder.browser.page_scripts import WORLD, invocation

JPEG = {"format": "jpeg", "quality": 90, "optimizeForSpeed": True}
TURN_SECONDS = 5  # the longest that one tab's frame keeps the others waiting
# Chromium answers none of these while a dialog is open.
BLOCKED_BY_DIALOG = ("Runtime.", "Input.", "DOM.", "Headless", "Page.capture")
NAVIGATION_START_SECONDS = 1.0  # a requested navigation may never start (mailto:), and nothing says so


class DialogOpened(DevToolsError):
    """The page stopped to show a dialog, and answers no call until that is closed."""


def value_of(answer: Json) -> Any:
    """What an evaluation gave. Raises what it threw."""
    if details := answer.get("exceptionDetails"):
        raise DevToolsError(details.get("exception", {}).get("description", details["text"]))
    return answer["result"].get("value")


class Walk(NamedTuple):
    """One reading of a frame's elements, with each one's node by its uid."""

    number: int
    nodes: Mapping[str, Any]


@dataclass
class Frame:
    """A frame, with the ids of two JavaScript worlds: the page's, and the isolated one in which our scripts run.

    `introduced_to` is the parent's own world, once that has been told which element holds this frame.
    """

    id: str
    parent: "Frame | None" = None
    url: str = ""
    origin: str = ""  # of a document that came over HTTP
    page_world: str = ""
    own_world: str = ""
    own_world_id: int = 0
    introduced_to: str = ""
    last_walk: Walk = field(default=Walk(0, {}), repr=False)

    @property
    def is_introduced(self) -> bool:
        return self.parent is None or self.introduced_to == self.parent.own_world

    @property
    def nesting(self) -> tuple[str, ...]:
        """The origins from the top page down to this frame. Documents that are nested alike share their storage."""
        around = self.parent.nesting if self.parent else ()
        return around if not self.origin or around[-1:] == (self.origin,) else (*around, self.origin)


@dataclass
class FileRequest:
    """A page has opened the file chooser for the input `node_id`. It `is_open` until the next action deals with it."""

    frame: Frame
    node_id: int
    takes_several: bool
    is_open: bool = True


class Tab:
    """A page target of DevTools. Its window passes it each event through `note`."""

    def __init__(self, browser: Browser, target: str, session: str) -> None:
        self.browser = browser
        self.target = target
        self.session = session
        self.main = Frame(target)
        self.frames = {target: self.main}
        self.dialog: Json | None = None
        self.file_request: FileRequest | None = None  # the latest, until its page is gone
        self.opened_over: Tab | None = None  # the tab that was in front until this one came
        self.crashed = False
        self.paints = True  # if not, a frame is laid out but gets no pixels, which is several times faster
        self.ready = asyncio.Event()
        self.clock_script: asyncio.Future[Json] | None = None  # the call that added the script which sets the time
        self.clock_source = ""  # that script's text
        self.is_parsing = False  # the main frame has its new document, and no further navigation has begun
        self._loading: set[str] = set()
        self._requested: dict[str, float] = {}
        self._navigation: asyncio.Future[Json] | None = None  # the last call that asked for one

    @property
    def loading(self) -> bool:
        # Unlike the events, the call's answer cannot be an earlier navigation's, and no busy machine outlasts it.
        if self._navigation and not self._navigation.done():
            return True
        now = time.monotonic()
        return bool(self._loading) or any(now - at < NAVIGATION_START_SECONDS for at in self._requested.values())

    def live_frames(self) -> list[Frame]:
        """The frames that have a document, and so can be asked."""
        return [frame for frame in self.frames.values() if frame.own_world and frame.page_world]

    def call(self, method: str, /, **params: Any) -> asyncio.Future[Json]:
        if self.crashed:
            raise BrowserLost("The page crashed.")
        if self.dialog and method.startswith(BLOCKED_BY_DIALOG):
            raise DialogOpened
        return self.browser.connection.call(method, self.session, **params)

    def navigate(self, method: str, /, **params: Any) -> None:
        """Start a navigation. The tab counts as loading from now, before Chromium has said so."""
        self._requested[self.main.id] = time.monotonic()
        self.is_parsing = False
        self._navigation = self.call(method, **params)

    async def evaluate(self, world: str, expression: str) -> Any:
        return value_of(await self.start_evaluating(world, expression))

    def start_evaluating(self, world: str, expression: str) -> asyncio.Future[Json]:
        """Sent at once. `value_of` reads the answer."""
        if not world:
            raise DevToolsError("the frame has no document yet")
        return self.call(
            "Runtime.evaluate", expression=expression, uniqueContextId=world, returnByValue=True, awaitPromise=True
        )

    async def ask(self, frame: Frame, function: str, *arguments: object) -> Any:
        """Call one of our page scripts' functions in a frame's isolated world."""
        return await self.evaluate(frame.own_world, invocation(f"wobrec.{function}", *arguments))

    async def ask_about_node(self, frame: Frame, function: str, node_id: int, *arguments: object) -> Any:
        """As `ask`, with a node that only DevTools can name as the function's `this`."""
        node = await self.call("DOM.resolveNode", backendNodeId=node_id, executionContextId=frame.own_world_id)
        answer = await self.call(
            "Runtime.callFunctionOn",
            functionDeclaration=f"wobrec.{function}",
            objectId=node["object"]["objectId"],
            arguments=[{"value": argument} for argument in arguments],
            returnByValue=True,
        )
        return answer["result"].get("value")

    async def introduce(self, frame: Frame) -> None:
        """Tell the parent's scripts which element holds this frame; across origins only DevTools knows."""
        parent = frame.parent
        if parent and not frame.is_introduced:
            owner = await self.call("DOM.getFrameOwner", frameId=frame.id)
            await self.ask_about_node(parent, "holdsFrame", owner["backendNodeId"], frame.id)
            frame.introduced_to = parent.own_world

    async def draw(self, picture: bool = False) -> bytes:
        """Have a frame drawn. The picture is empty if it was not asked for, or there is none yet."""
        if self.browser.frame_control:
            options: Json = {"screenshot": JPEG} if picture else {"noDisplayUpdates": not self.paints}
            return b64decode((await self._begin_frame(**options)).get("screenshotData", ""))
        if picture:
            return b64decode((await self.call("Page.captureScreenshot", **JPEG))["data"])
        await self.ask(self.main, "nextFrame")
        return b""

    async def lay_out(self) -> None:
        """Have a frame laid out. Under frame control it gets no pixels."""
        if self.browser.frame_control:
            await self._begin_frame(noDisplayUpdates=True)
        else:
            await self.draw()

    async def _begin_frame(self, **options: Any) -> Json:
        # Two tabs' frames at once crash Chromium's GPU process, so they take turns, unless one is stuck.
        async with self.browser.drawing:
            drawing = self.call("HeadlessExperimental.beginFrame", **options)
            await asyncio.wait([drawing], timeout=TURN_SECONDS)
        return await drawing

    def note(self, method: str, params: Json) -> None:
        frame_id = params.get("frameId", "")
        if method == "Runtime.executionContextCreated":
            self._add_world(params["context"])
        elif method in ("Runtime.executionContextDestroyed", "Runtime.executionContextsCleared"):
            self._drop_world(params.get("executionContextUniqueId"))
        elif method == "Page.frameAttached":
            self._frame(frame_id).parent = self._frame(params["parentFrameId"])
        elif method == "Page.frameDetached":
            self.frames.pop(frame_id, None)
            self._loading.discard(frame_id)
        elif method == "Page.frameNavigated":
            self._navigated(params["frame"])
        elif method == "Page.navigatedWithinDocument":
            self._frame(frame_id).url = params["url"]
            self._requested.pop(frame_id, None)
        elif method == "Page.frameRequestedNavigation" and params["disposition"] == "currentTab":
            self._requested[frame_id] = time.monotonic()
            self.is_parsing = False
        elif method == "Page.frameStartedLoading":
            self._loading.add(frame_id)
            self._requested.pop(frame_id, None)
        elif method == "Page.frameStoppedLoading":
            self._loading.discard(frame_id)
        elif method == "Page.javascriptDialogOpening":
            self.dialog = params
            self.browser.connection.abandon(self.session, DialogOpened())
        elif method == "Page.javascriptDialogClosed":
            self.dialog = None
        elif method == "Page.fileChooserOpened" and "backendNodeId" in params:
            takes_several = params["mode"] == "selectMultiple"
            self.file_request = FileRequest(self._frame(frame_id), params["backendNodeId"], takes_several)
        elif method == "Inspector.targetCrashed":
            self.crashed = True
            self.browser.connection.abandon(self.session, BrowserLost("The page crashed."))

    def _frame(self, frame_id: str) -> Frame:
        return self.frames.setdefault(frame_id, Frame(frame_id))

    def _add_world(self, context: Json) -> None:
        frame = self._frame(context["auxData"]["frameId"])
        if context["auxData"]["isDefault"]:
            frame.page_world = context["uniqueId"]
        elif context["name"] == WORLD:
            frame.own_world = context["uniqueId"]
            frame.own_world_id = context["id"]

    def _drop_world(self, world: str | None) -> None:
        """None drops them all."""
        for frame in self.frames.values():
            if world in (None, frame.own_world):
                frame.own_world = ""
                if self.file_request and self.file_request.frame is frame:
                    self.file_request = None
            if world in (None, frame.page_world):
                frame.page_world = ""

    def _navigated(self, described: Json) -> None:
        frame = self._frame(described["id"])
        frame.url = described.get("unreachableUrl") or described["url"] + described.get("urlFragment", "")
        frame.origin = described["securityOrigin"] if described["url"].startswith("http") else ""
        if frame is self.main:
            self.frames = {frame.id: frame}
            self._loading &= {frame.id}
            self.is_parsing = True
