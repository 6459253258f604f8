"""Reads what an agent gives to `step`, which may be anything, as actions that the browser can take."""

from numbers import Real
from typing import get_args

from recorder.browser.action_text import parse_steps
from recorder.browser.devices import Impossible
from recorder.browser.overlay import Action
from storage.records.demonstration import KeyEvent, PointerEvent, Step, StepKind

BUTTON_MASKS = 8  # one bit each for the left, right and middle buttons


def as_actions(action: object) -> list[Action]:
    """Takes None, steps as text, an event, a step, or a list of those. Anything else raises `Impossible`."""
    if action is None:
        return []
    given = action if isinstance(action, list | tuple) else [action]
    return [parsed for each in given for parsed in _actions_in(each)]


def _actions_in(given: object) -> list[Action]:
    if isinstance(given, str):
        return list(parse_steps(given))
    if isinstance(given, PointerEvent):
        return [_with_plain_numbers(given)]
    if isinstance(given, KeyEvent) and isinstance(given.key, str):
        return [given]
    if isinstance(given, Step) and _is_well_typed(given):
        return [given]
    raise Impossible(
        f"{given!r:.80} is not an action. Give steps as text, or a list of KeyEvent, PointerEvent and Step."
    )


def _with_plain_numbers(event: PointerEvent) -> PointerEvent:
    """A model's output is often made of NumPy's numbers, which JSON cannot carry to the browser."""
    numbers = (event.x, event.y, event.buttons, event.wheel_x, event.wheel_y)
    if not all(isinstance(number, Real) for number in numbers) or not 0 <= event.buttons < BUTTON_MASKS:
        raise Impossible(f"{event} needs numbers, and buttons from 0 to 7.")
    return PointerEvent(
        x=float(event.x),
        y=float(event.y),
        buttons=int(event.buttons),
        wheel_x=float(event.wheel_x),
        wheel_y=float(event.wheel_y),
    )


def _is_well_typed(step: Step) -> bool:
    numbers = (step.x or 0, step.y or 0, step.dx, step.dy, step.count, step.tab)
    texts = (step.uid or "", step.value, step.label, step.button)
    return (
        step.kind in get_args(StepKind)
        and all(isinstance(each, int | float) for each in numbers)
        and all(isinstance(each, str) for each in texts)
    )
