"""The computer tool of Anthropic's Messages API, and the toolset that has a member for each of its actions."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from recorder.browser.devices import Impossible
from recorder.browser.keys import chord
from recorder.browser.overlay import Action
from storage.records.demonstration import PointerEvent, Step
from wobrec.computer_use import gestures
from wobrec.computer_use.computer import Computer, Json, as_json
from wobrec.computer_use.display import Point, Size

NAME = "computer"
LONG_SIDE, AREA = 1568, 1_150_000  # the most pixels of a picture that every model takes as it is
WHEEL_CLICK = 100  # pixels
DIRECTIONS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
CLICKS = {
    "left_click": ("left", 1),
    "right_click": ("right", 1),
    "middle_click": ("middle", 1),
    "double_click": ("left", 2),
    "triple_click": ("left", 3),
}
SKIPPED = "Not executed: an earlier computer action in this turn failed."  # the words that the API asks for


class _Action(BaseModel):
    """`text` is what to type or press, or for an action of the pointer the keys to hold meanwhile."""

    model_config = ConfigDict(allow_inf_nan=False)

    action: Literal[
        "screenshot", "zoom", "cursor_position", "wait", "type", "key", "hold_key", "mouse_move", "left_mouse_down",
        "left_mouse_up", "left_click_drag", "scroll", "left_click", "right_click", "middle_click", "double_click",
        "triple_click",
    ]  # fmt: skip
    text: str = ""
    key: str = ""  # some models name the keys to hold here
    coordinate: Point | None = None
    start_coordinate: Point | None = None
    region: tuple[float, float, float, float] | None = None
    scroll_direction: Literal["up", "down", "left", "right"] | None = None
    scroll_amount: float = Field(default=1, ge=0)
    duration: float = Field(default=1, ge=0, le=300)  # seconds
    repeat: int = Field(default=1, ge=1, le=100)

    @property
    def keys(self) -> tuple[str, ...]:
        return gestures.keys_named(chord(self.text or self.key))


class AnthropicComputer(Computer):
    """Give the model `tool()`, and send back what `perform` makes of each response's `content`."""

    _cursor: Point = (0, 0)
    _buttons = 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> str:
        self._cursor = (0, 0)
        self._buttons = 0
        return super().reset(seed=seed, options=options)

    def tool(self, version: str = "computer_toolset_20260801") -> Json:
        """The entry for a request's `tools`. The single tool has versions such as "computer_20251124"."""
        if version.startswith("computer_toolset"):
            return {"type": version}
        width, height = self.display.size
        return {"type": version, "name": NAME, "display_width_px": width, "display_height_px": height}

    def perform(self, content: Iterable[Any]) -> list[Json]:
        """Performs the computer's tool uses among these blocks, and returns their results. Empty if there are none."""
        results = []
        has_failed = False
        for block in map(as_json, content):
            if block.get("type") != "tool_use" or (block.get("toolset_name") or block["name"]) != NAME:
                continue
            outcome = _failure(SKIPPED) if has_failed else self._perform(block)
            has_failed = "is_error" in outcome
            result = {"type": "tool_result", "tool_use_id": block["id"], **outcome}
            results.append(result | {"toolset_name": NAME} if block.get("toolset_name") else result)
        return results

    def _largest_scale(self, screen: Size) -> float:
        return min(LONG_SIDE / max(screen), math.sqrt(AREA / math.prod(screen)))

    def _perform(self, block: Mapping[str, Any]) -> Json:
        given = {name: value for name, value in block["input"].items() if value is not None}
        is_member = bool(block.get("toolset_name"))
        try:
            action = _Action.model_validate(given | {"action": block["name"]} if is_member else given)
            steps = self._steps_for(action)
            close_up = self._close_up(action) if action.action == "zoom" else None
        except (Impossible, ValidationError) as fault:
            return _failure(self._refuse(fault))
        errors = [self._step(actions) for actions in steps]
        if errors[0]:
            return _failure(errors[0])
        if action.action == "cursor_position":
            return _words("X={},Y={}".format(*self.display.on_display(self._cursor)))
        # With the toolset a model sends several actions at once, and asks for a picture when it wants one.
        if is_member and action.action not in ("screenshot", "zoom"):
            return _words("OK")
        source = {"type": "base64", "media_type": "image/png", "data": close_up or self.screenshot()}
        return {"content": [{"type": "image", "source": source}]}

    def _close_up(self, action: _Action) -> str:
        if action.region is None:
            raise Impossible("zoom needs a region.")
        return self.display.close_up(self.observation["screenshot"], action.region[:2], action.region[2:])

    def _steps_for(self, action: _Action) -> list[list[Action]]:
        """The actions for each step of the episode that it takes."""
        wait = Step.wait(max(1, action.duration * 1000))
        match action.action:
            case "screenshot" | "zoom" | "cursor_position":
                return [[]]
            case "wait":
                return [[wait]]
            case "type":
                return [gestures.write(action.text)]
            case "key":
                return [gestures.press(action.keys) * action.repeat]
            case "hold_key":  # time passes only at the end of a step, so the release takes another
                return [[*gestures.push(action.keys), wait], gestures.release(action.keys)]
        return [gestures.holding(action.keys, self._pointer_actions_for(action))]

    def _pointer_actions_for(self, action: _Action) -> list[Action]:
        """With no coordinate, an action happens where the cursor is."""
        if action.coordinate is None and action.action in ("mouse_move", "left_click_drag"):
            raise Impossible(f"{action.action} needs a coordinate.")
        if action.action == "scroll" and action.scroll_direction is None:
            raise Impossible("scroll needs a scroll_direction.")
        start = self.display.on_page(*action.start_coordinate) if action.start_coordinate else self._cursor
        self._cursor = point = self.display.on_page(*action.coordinate) if action.coordinate else self._cursor
        if action.action == "mouse_move":
            return [PointerEvent(*point, buttons=self._buttons)]
        self._buttons = 1 if action.action == "left_mouse_down" else 0
        if action.action in CLICKS:
            return gestures.click(point, *CLICKS[action.action])
        if action.action == "left_click_drag":
            return gestures.drag([start, point])
        if action.action == "scroll" and action.scroll_direction:
            across, down = DIRECTIONS[action.scroll_direction]
            distance = action.scroll_amount * WHEEL_CLICK
            return gestures.turn_wheel(point, across * distance, down * distance)
        return [PointerEvent(*point, buttons=self._buttons)]


def _words(text: str) -> Json:
    return {"content": [{"type": "text", "text": text}]}


def _failure(text: str) -> Json:
    return _words(text) | {"is_error": True}
