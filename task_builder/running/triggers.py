"""Which kind of action a request is put down to: a submission, typing, or loading an address."""

from collections.abc import Sequence
from dataclasses import dataclass

from recorder.browser.keys import MODIFIERS, key_named
from recorder.browser.overlay import Action
from storage.records.demonstration import TYPING_STEPS, KeyEvent, PointerEvent
from storage.records.tasks import Trigger

LOADING_STEPS = ("load", "new_tab", "reload", "back", "forward")
PASSIVE_STEPS = ("noop", "say", "scroll", "hover", "switch_tab")


@dataclass
class Burst:
    """Actions in a row that have one trigger."""

    trigger: Trigger | None
    actions: list[Action]


def trigger_of(action: Action, before: Trigger | None) -> Trigger | None:
    """The trigger of the requests that follow this action. One that does nothing leaves it as it was `before`."""
    if isinstance(action, PointerEvent):
        return "submit" if action.buttons else before
    if isinstance(action, KeyEvent):
        return _trigger_of_key(action.key, before)
    if action.kind == "press":
        return _trigger_of_key(action.value, before)
    if action.kind in PASSIVE_STEPS:
        return before
    if action.kind in TYPING_STEPS:
        presses_enter = action.kind == "type" and "\n" in action.value
        return "submit" if presses_enter else "typing"
    return "url" if action.kind in LOADING_STEPS else "submit"


def _trigger_of_key(name: str, before: Trigger | None) -> Trigger | None:
    key = key_named(name) or ""
    if key in MODIFIERS:
        return before
    if key == " ":  # outside a text, it presses the button that has the focus
        return "typing" if before == "typing" else "submit"
    return "typing" if len(key) == 1 or key in ("Backspace", "Delete") else "submit"


def in_bursts(actions: Sequence[Action], before: Trigger | None) -> list[Burst]:
    """Group the actions by trigger. The keys "O", "s", "l", "o", Enter are a "typing" burst and a "submit" one."""
    bursts: list[Burst] = []
    for action in actions:
        before = trigger_of(action, before)
        if bursts and bursts[-1].trigger == before:
            bursts[-1].actions.append(action)
        else:
            bursts.append(Burst(before, [action]))
    if len(bursts) > 1 and all(isinstance(each, PointerEvent) for each in bursts[0].actions):
        approach = bursts.pop(0)  # only the move before a click
        bursts[0].actions[:0] = approach.actions
    return bursts or [Burst(before, [])]
