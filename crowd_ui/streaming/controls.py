"""A worker's messages as input to the page. Nothing here waits for the page to settle."""

from contextlib import suppress
from typing import Literal

from pydantic import BaseModel, Field

from crowd_ui.streaming.worker_browser import WorkerBrowser
from recorder.browser.devices import Impossible
from recorder.browser.devtools import DevToolsError
from recorder.browser.overlay import Action
from storage.records.demonstration import KeyEvent, PointerEvent, Step
from task_builder.running.triggers import trigger_of

# All of the server's windows share one clipboard, so nothing may reach it. Pasting comes as text.
CLIPBOARD_KEYS = frozenset({"c", "x", "v", "insert", "delete"})


class Message(BaseModel, allow_inf_nan=False):
    """`number` counts a page's messages, so that one sent again after a dropped connection is done once."""

    type: Literal[
        "pointer", "key", "text", "back", "forward", "reload", "switch_tab", "close_tab",
        "pick", "choose", "say", "restart", "finish", "answer", "leave",
    ]  # fmt: skip
    number: int = 0
    page: str = Field("", max_length=40)
    x: float = 0
    y: float = 0
    buttons: int = Field(0, ge=0, le=3)
    clicks: int = Field(1, ge=1, le=3)
    wheel: tuple[float, float] = (0, 0)
    held: list[Literal["Control", "Shift", "Alt"]] = Field([], max_length=3)
    text: str = Field("", max_length=10_000)
    tab: int = 0

    @property
    def is_hover(self) -> bool:
        return self.type == "pointer" and not self.buttons and self.wheel == (0, 0)


class Controls:
    """Turns one worker's messages into input, and remembers which pointer buttons are held."""

    def __init__(self, browser: WorkerBrowser) -> None:
        self._browser = browser
        self._buttons = 0

    async def obey(self, message: Message) -> None:
        with suppress(Impossible, DevToolsError):
            if message.type == "pointer":
                await self._point(message)
            elif message.type == "key":
                await self._key(message)
            elif message.type == "text" and message.text:
                await self.do(Step("type", value=message.text, pasted=True))
            elif message.type in ("back", "forward", "reload", "switch_tab", "close_tab"):
                await self.do(Step(message.type, tab=message.tab))

    async def _point(self, message: Message) -> None:
        conditions = self._browser.driver.window.conditions
        x = max(0, min(message.x, conditions.width - 1))
        y = max(0, min(message.y, conditions.height - 1))
        pressed = message.buttons & ~self._buttons
        changed = message.buttons != self._buttons
        self._buttons = message.buttons
        if pressed:  # the page is observed before it gets the click
            await self._browser.watcher.snapshot()
        await self.do(PointerEvent(x, y, message.buttons, *message.wheel), message.clicks, wait=changed)
        if changed and not pressed:
            await self._open_widget()

    async def _key(self, message: Message) -> None:
        key, held = message.text, message.held
        is_shortcut = "Control" in held or (held and len(key) > 1)  # Shift+Insert is one, and Shift+c is a capital
        if key.lower() in CLIPBOARD_KEYS and is_shortcut:
            return
        if key == "Enter":
            await self._browser.watcher.snapshot()
        await self.do(Step("press", value="+".join([*held, key])) if held else KeyEvent(key))
        if key in ("Enter", "ArrowDown"):
            await self._open_widget()

    async def do(self, given: Action, clicks: int = 1, wait: bool = True) -> None:
        """Give the page an action. With `wait`, it counts as a move in the episode, and is handled on return."""
        browser, driver = self._browser, self._browser.driver
        if (action := driver.overlay.filter(given)) is None:
            return
        if browser.judge and wait:
            browser.judge.trigger = trigger_of(action, browser.judge.trigger)
            browser.judge.driver.episode.tick()
        if isinstance(action, Step):
            with browser.watcher.expecting(action):
                await driver.actor.send(action)
        else:
            await driver.actor.send(action, clicks)
        if wait:
            await driver.actor.devices.flush()

    async def _open_widget(self) -> None:
        """Show our own list or calendar, if the last input asked for Chromium's."""
        tab = self._browser.driver.window.tab
        if tab.loading:
            return
        for frame in tab.live_frames():
            if await tab.ask(frame, "wantsWidget"):
                await self._browser.driver.look()
