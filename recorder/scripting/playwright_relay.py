"""Lends one of our windows to Playwright, as a DevTools endpoint with a secret address.

Every command passes through here, so an action can wait until the page has settled and been observed.
"""

import asyncio
import importlib.metadata
import importlib.resources
import logging
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import cache
from pathlib import Path

import orjson
from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed

from recorder.browser.devtools import BrowserLost, Json, loads
from recorder.browser.settle import LiveSettler
from recorder.browser.window import Window
from recorder.demonstration.watcher import Watcher
from recorder.loop import spawn
from storage.errors import WobrecError

log = logging.getLogger(__name__)

# Playwright takes our context for the default one, so its commands must be told which is meant.
NEEDS_CONTEXT = (
    "Target.createTarget", "Storage.getCookies", "Storage.setCookies", "Storage.clearCookies",
    "Browser.setDownloadBehavior", "Browser.grantPermissions", "Browser.resetPermissions",
)  # fmt: skip
ONE_CONTEXT = "A second browser context would go unrecorded. Use page.context."
NAVIGATIONS = ("Page.navigate", "Page.reload", "Page.navigateToHistoryEntry")
# Playwright's actions that send no input events are known by the functions it calls in the page.
PREPARING = ("injected.fill(", "injected.focusNode(", "injected.setInputFiles(")
SCRIPTED = ("injected.fill(", "injected.selectOptions(", ".dispatchEvent(", "injected.setInputFiles(", ".click()")
# Playwright asks for an element's quads just before it clicks.
ACTING_METHODS = (*NAVIGATIONS, "DOM.getContentQuads", "DOM.setFileInputFiles")
CODE_LIMIT = 100_000  # longer text is data, or Playwright's whole injected script
SUPPORTED_PLAYWRIGHT = "playwright>=1.44,<1.67"

# Takes a command's method and parameters. It returns the reply to give in the browser's place, or None to send it on.
Vet = Callable[[str, Json], Json | None]


def refusal(reason: str) -> Json:
    """A reply in the form of Chromium's own errors."""
    return {"error": {"code": -32000, "message": reason}}


def check_playwright() -> None:
    """Refuse a Playwright that lacks the functions above: its actions would silently be missing from the steps."""
    if missing := _missing_markers((*PREPARING, *SCRIPTED)):
        raise WobrecError(
            f"wobrec cannot record the actions of Playwright {importlib.metadata.version('playwright')}, "
            f'which no longer calls {missing[0].strip(".()")}. Run: pip install "{SUPPORTED_PLAYWRIGHT}"'
        )


@cache
def _missing_markers(markers: tuple[str, ...]) -> tuple[str, ...]:
    """Those that occur nowhere in the JavaScript of Playwright's driver."""
    driver = Path(str(importlib.resources.files("playwright")), "driver", "package", "lib")
    for file in driver.rglob("*.js"):
        source = file.read_bytes()
        markers = tuple(marker for marker in markers if marker.encode() not in source)
        if not markers:
            break
    return markers


class _Relay:
    """One connection from Playwright. `root` is the DevTools session that stands for the whole browser.

    Commands that act on the page wait in a queue, in order. All others go straight through.
    """

    def __init__(
        self, window: Window, watcher: Watcher | None, link: ServerConnection, root: str, vet: Vet | None
    ) -> None:
        self._vet = vet
        self._window = window
        self._connection = window.browser.connection
        self._watcher = watcher
        self._settler = LiveSettler(window)
        self._link = link
        self._root = root
        self._sessions = [root]
        self._actions: asyncio.Queue[tuple[Json, str]] = asyncio.Queue()
        self._answers: asyncio.Queue[bytes] = asyncio.Queue()
        self._scripted_call: int | None = None
        self._page_worlds: set[tuple[str, ...]] = set()
        self._observed = False  # the last command prepared for input, and the page was observed then
        self._typing = False  # the last command typed text

    async def run(self) -> None:
        self._connection.relayed[self._root] = self._from_browser
        tasks = [spawn(self._send_actions()), spawn(self._send_answers())]
        try:
            with suppress(ConnectionClosed):
                async for data in self._link:
                    self._from_playwright(loads(data))
        finally:
            for task in tasks:
                task.cancel()
            for session in self._sessions:
                self._connection.relayed.pop(session, None)

    def _from_playwright(self, message: Json) -> None:
        method, params = message["method"], message.setdefault("params", {})
        message.setdefault("sessionId", self._root)
        if reply := self._own_reply(method, params, message["sessionId"]):
            log.debug("Kept a client's %s from the browser", method)
            self._from_browser({"id": message["id"], "sessionId": message["sessionId"], **reply})
            return
        if method in NEEDS_CONTEXT:
            params.setdefault("browserContextId", self._window.context)
        code = _code(params) if method == "Runtime.callFunctionOn" else ""
        acts = method.startswith("Input.") or method in ACTING_METHODS
        if acts or self._is_users_own(message, code) or any(marker in code for marker in (*PREPARING, *SCRIPTED)):
            self._actions.put_nowait((message, code))
        else:
            self._connection.send(message)

    def _own_reply(self, method: str, params: Json, session: str) -> Json | None:
        """The reply to a command that must not reach the browser."""
        if session not in self._sessions:  # Chromium's answer would be taken for one to a call of ours
            return refusal("Session with given id not found.")
        if self._vet and (reply := self._vet(method, params)):
            return reply
        if method == "Target.createBrowserContext":  # it would not be behind this window's proxy
            return refusal(ONE_CONTEXT)
        return None

    def _is_users_own(self, message: Json, code: str) -> bool:
        """Whether it is a script's `evaluate`. Playwright's own calls run in a world apart from the page's."""
        if not code or "injected" in code:
            return False
        # An object's id reads "isolate.world.number".
        world = message["params"].get("objectId", "..").split(".")[1:2]
        return (message["sessionId"], *world) in self._page_worlds

    async def _send_actions(self) -> None:
        while True:
            message, code = await self._actions.get()
            if self._begins_step(message, code):
                await self._observe()
            if message["method"] == "Page.navigateToHistoryEntry":
                self._window.on_history_move(True)
            if self._watcher and message["method"] in NAVIGATIONS:
                self._watcher.expect_navigation()
            if self._watcher and any(marker in code for marker in SCRIPTED):
                self._scripted_call = message["id"]
                self._watcher.expect_scripted(True)
            if self._watcher and self._is_users_own(message, code):
                self._watcher.note_evaluation()
            self._connection.send(message)

    def _begins_step(self, message: Json, code: str) -> bool:
        """Whether the page must be observed first. A word's second letter, for one, continues a step."""
        method, params = message["method"], message["params"]
        kind = params.get("type", "")
        if kind in ("mouseMoved", "mouseReleased", "keyUp") or method == "Input.setInterceptDrags":
            return False
        observed, typing = self._observed, self._typing
        self._observed = method == "DOM.getContentQuads" or any(marker in code for marker in PREPARING)
        self._typing = method == "Input.insertText" or params.get("text", "\r") != "\r"
        continues = observed or (typing and self._typing) or params.get("clickCount", 1) > 1
        return not (method.startswith("Input.") and continues)

    async def _observe(self) -> None:
        with suppress(BrowserLost):
            await self._settler.settle()
            if self._watcher:
                await self._watcher.snapshot()

    def _from_browser(self, message: Json) -> None:
        if message.get("method") == "Runtime.executionContextCreated":
            context = message["params"]["context"]
            if context.get("auxData", {}).get("isDefault"):
                self._page_worlds.add((message["sessionId"], str(context["id"])))
        elif message.get("method") == "Target.attachedToTarget":
            self._sessions.append(message["params"]["sessionId"])
            self._connection.relayed[self._sessions[-1]] = self._from_browser
        if self._watcher and message.get("id", -1) == self._scripted_call:
            self._watcher.expect_scripted(False)
        if message["sessionId"] == self._root:
            del message["sessionId"]
        self._answers.put_nowait(orjson.dumps(message))

    async def _send_answers(self) -> None:
        with suppress(ConnectionClosed):
            while True:
                await self._link.send(await self._answers.get(), text=True)


def _code(call: Json) -> str:
    """Playwright versions differ in whether the function to run is the declaration or an argument."""
    texts = [call.get("functionDeclaration"), *(each.get("value") for each in call.get("arguments", ()))]
    return " ".join(text for text in texts if isinstance(text, str) and len(text) < CODE_LIMIT)


@asynccontextmanager
async def relay(window: Window, watcher: Watcher | None = None) -> AsyncIterator[str]:
    """Yields the address for `connect_over_cdp`."""
    if watcher:
        check_playwright()
    async with secret_endpoint(lambda link: lend(window, link, watcher)) as address:
        yield address


async def lend(window: Window, link: ServerConnection, watcher: Watcher | None = None, vet: Vet | None = None) -> None:
    """Relays one client's commands until it goes. `vet` sees each first."""
    call = window.browser.connection.call
    root = (await call("Target.attachToBrowserTarget"))["sessionId"]
    try:
        await _Relay(window, watcher, link, root, vet).run()
    finally:
        call("Target.detachFromTarget", sessionId=root)


@asynccontextmanager
async def secret_endpoint(serve_client: Callable[[ServerConnection], Awaitable[None]]) -> AsyncIterator[str]:
    """Yields a WebSocket address on loopback. Only a client that knows its path is served."""
    path = f"/{secrets.token_urlsafe()}"

    async def admit(link: ServerConnection) -> None:
        if link.request and secrets.compare_digest(link.request.path.encode(), path.encode()):
            await serve_client(link)

    async with serve(admit, "127.0.0.1", 0, max_size=None, ping_interval=None, compression=None) as server:
        port = next(iter(server.sockets)).getsockname()[1]
        yield f"ws://127.0.0.1:{port}{path}"
