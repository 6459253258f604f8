"""The computer tool of OpenAI's Responses API."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from recorder.browser.devices import Impossible
from recorder.browser.overlay import Action
from storage.errors import WobrecError
from storage.records.demonstration import PointerEvent, Step
from wobrec.computer_use import gestures
from wobrec.computer_use.computer import Computer, Json, as_json
from wobrec.computer_use.display import Point, Size

LONG_SIDE, SHORT_SIDE = 2048, 768  # the most pixels of a picture that every model takes as it is
WAIT_MS = 2000


class _Place(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    x: float | None = None
    y: float | None = None


class _Action(_Place):
    """`keys` are those to press, or for an action of the pointer those to hold meanwhile."""

    type: Literal["click", "double_click", "drag", "keypress", "move", "screenshot", "scroll", "type", "wait"]
    button: Literal["left", "right", "wheel", "back", "forward"] = "left"
    keys: list[str] | None = None
    path: list[_Place] = []
    scroll_x: float = 0
    scroll_y: float = 0
    text: str = ""


class OpenAIComputer(Computer):
    """Give the model `tool()`, and send back what `perform` makes of each response's `output`."""

    def tool(self, version: Literal["computer", "computer_use_preview"] = "computer") -> Json:
        """The entry for a request's `tools`."""
        if version == "computer":
            return {"type": version}
        width, height = self.display.size
        return {"type": version, "display_width": width, "display_height": height, "environment": "browser"}

    def perform(self, output: Iterable[Any], *, acknowledge_safety_checks: bool = False) -> list[Json]:
        """Performs the computer calls among these items, and returns the next request's `input`. Empty if none."""
        calls = [item for item in map(as_json, output) if item.get("type") == "computer_call"]
        checks = [check for call in calls for check in call.get("pending_safety_checks") or ()]
        if checks and not acknowledge_safety_checks:
            raise WobrecError(
                f"The API wants a safety check acknowledged: {checks[0].get('message') or checks[0].get('code')} "
                "To go on, call perform with acknowledge_safety_checks=True."
            )
        results = []
        error = ""
        for call in calls:
            for action in call.get("actions") or [call.get("action")]:
                error = error or self._perform(action)
            results.append(self._result_of(call))
        if error:  # a call's output has no place for words
            results.append({"role": "user", "content": f"An action failed, and any after it were left out: {error}"})
        return results

    def _largest_scale(self, screen: Size) -> float:
        return min(LONG_SIDE / max(screen), SHORT_SIDE / min(screen))

    def _result_of(self, call: Mapping[str, Any]) -> Json:
        picture = {"type": "computer_screenshot", "image_url": f"data:image/png;base64,{self.screenshot()}"}
        result = {"type": "computer_call_output", "call_id": call["call_id"], "output": picture}
        if checks := call.get("pending_safety_checks"):
            result["acknowledged_safety_checks"] = checks
        return result

    def _perform(self, given: object) -> str:
        try:
            actions = self._actions_for(_Action.model_validate(given))
        except (Impossible, ValidationError) as fault:
            return self._refuse(fault)
        return self._step(actions)

    def _actions_for(self, action: _Action) -> list[Action]:
        keys = gestures.keys_named(action.keys or ())
        match action.type:
            case "screenshot":
                return []
            case "wait":
                return [Step.wait(WAIT_MS)]
            case "type":
                return gestures.write(action.text)
            case "keypress":
                # Keys come in capitals, so "A" alone is the plain letter too.
                return gestures.press(tuple(key.lower() if len(key) == 1 else key for key in keys))
        if action.button in ("back", "forward"):
            return [Step("back" if action.button == "back" else "forward")]
        return gestures.holding(keys, self._pointer_actions_for(action))

    def _pointer_actions_for(self, action: _Action) -> list[Action]:
        if action.type == "drag":
            return gestures.drag([self._point(place) for place in action.path])
        point = self._point(action)
        if action.type == "move":
            return [PointerEvent(*point)]
        if action.type == "scroll":
            scale = self.display.scale
            return gestures.turn_wheel(point, action.scroll_x / scale, action.scroll_y / scale)
        button = "middle" if action.button == "wheel" else action.button
        return gestures.click(point, button, count=2 if action.type == "double_click" else 1)

    def _point(self, place: _Place) -> Point:
        if place.x is None or place.y is None:
            raise Impossible("The action needs x and y.")
        return self.display.on_page(place.x, place.y)
