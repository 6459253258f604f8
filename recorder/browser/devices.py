"""The keyboard and the pointer: raw events into a tab."""

import asyncio
import math
from typing import NamedTuple

from recorder.browser.devtools import Json
from recorder.browser.keys import MODIFIERS, chord, key_event, key_named
from recorder.browser.tab import Tab
from recorder.browser.window import Window
from storage.records.demonstration import KeyEvent, PointerEvent

BUTTONS = {"left": 1, "right": 2, "middle": 4}
FRAME_WAIT_SECONDS = 0.02
STUCK_SECONDS = 0.25  # an idle page that has not handled a press by then is waiting for a frame after all
LAST_UTF16_UNIT = 0xFFFF  # a key event carries one unit, so an emoji cannot be a key


class Impossible(Exception):
    """An action that cannot be performed. The agent is told why, and the episode goes on."""


class _Sent(NamedTuple):
    """Moves and wheel turns are delivered with the next frame, and under frame control none comes unasked."""

    tab: Tab
    handled: asyncio.Future[Json]
    needs_frame: bool


class Devices:
    """Events are sent back to back; `flush` waits until the page has handled them all."""

    def __init__(self, window: Window) -> None:
        self._window = window
        self._sent: list[_Sent] = []
        self._modifiers = 0
        self._buttons = 0
        self._position: tuple[float, float] | None = None

    @property
    def position(self) -> tuple[float, float] | None:
        """Where the pointer is. None until it has been moved."""
        return self._position

    @property
    def at_rest(self) -> bool:
        """Whether no modifier key or pointer button is held."""
        return not (self._modifiers or self._buttons)

    def key(self, event: KeyEvent) -> None:
        key = key_named(event.key)
        if key is None:
            raise Impossible(f'"{event.key}" is not a key. Use one character, or a name such as Enter or ArrowDown.')
        if len(key) == 1 and ord(key) > LAST_UTF16_UNIT:
            if event.down is not False:
                self._send("Input.insertText", {"text": key})
            return
        if event.down is None:
            self._move_key(key, down=True)
            self._move_key(key, down=False)
        else:
            self._move_key(key, event.down)

    def _move_key(self, key: str, down: bool) -> None:
        bit = MODIFIERS.get(key, 0)
        if down:
            self._modifiers |= bit
        else:
            self._modifiers &= ~bit
        self._send("Input.dispatchKeyEvent", key_event(key, down, self._modifiers))

    def press(self, combination: str) -> None:
        keys = chord(combination)
        if not keys or not all(map(key_named, keys)):
            raise Impossible(f'"{combination}" is not a key. Try Enter, ArrowDown or Control+a.')
        for key in keys:
            self.key(KeyEvent(key, down=True))
        for key in reversed(keys):
            self.key(KeyEvent(key, down=False))

    def type(self, text: str) -> None:
        for letter in text:
            self.key(KeyEvent(letter))

    def paste(self, text: str) -> None:
        """All at once, between the key events that many widgets listen for."""
        last = text[-1] if text[-1].isprintable() and ord(text[-1]) <= LAST_UTF16_UNIT else " "
        self._send("Input.dispatchKeyEvent", key_event(last, down=True, modifiers=0, types=False))
        self._send("Input.insertText", {"text": text})
        self._send("Input.dispatchKeyEvent", key_event(last, down=False, modifiers=0))

    def pointer(self, event: PointerEvent, clicks: int = 1) -> None:
        """Move there, press or release the buttons that differ, and turn the wheel. `clicks` is 2 in a double click."""
        width, height = self._window.conditions.width, self._window.conditions.height
        if not (0 <= event.x <= width and 0 <= event.y <= height and math.isfinite(event.wheel_x + event.wheel_y)):
            raise Impossible(f"({event.x}, {event.y}) is off the screen, which is {width} by {height}.")
        if self._position != (event.x, event.y):
            self._position = (event.x, event.y)
            held = next((name for name, bit in BUTTONS.items() if self._buttons & bit), "none")
            self._mouse("mouseMoved", event, button=held)
        for name, bit in BUTTONS.items():
            is_down = bool(event.buttons & bit)
            if is_down != bool(self._buttons & bit):
                self._buttons ^= bit
                self._mouse("mousePressed" if is_down else "mouseReleased", event, button=name, clickCount=clicks)
        if event.wheel_x or event.wheel_y:
            self._mouse("mouseWheel", event, deltaX=event.wheel_x, deltaY=event.wheel_y)

    async def flush(self) -> None:
        sent, self._sent = self._sent, []
        for tab, handled, needs_frame in reversed(sent):
            while tab.browser.frame_control and not handled.done():
                await asyncio.wait([handled], timeout=0 if needs_frame else FRAME_WAIT_SECONDS)
                if not handled.done():
                    await tab.call("Runtime.evaluate", expression="0")  # a frame begun on a stuck page holds up all
                if not handled.done() and not needs_frame:
                    # A frame calls the page's observers, so whether there is one must not hang on a slow answer.
                    await asyncio.wait([handled], timeout=STUCK_SECONDS)
                if not handled.done():
                    await tab.draw()
            await handled

    def _mouse(self, kind: str, event: PointerEvent, **details: object) -> None:
        place = {"x": event.x, "y": event.y, "buttons": self._buttons, "modifiers": self._modifiers}
        needs_frame = kind in ("mouseMoved", "mouseWheel")
        self._send("Input.dispatchMouseEvent", {"type": kind, **place, **details}, needs_frame)

    def _send(self, method: str, params: Json, needs_frame: bool = False) -> None:
        tab = self._window.tab
        self._sent.append(_Sent(tab, tab.call(method, **params), needs_frame))
