"""What the model can do: a pointer action, at a cell, with a key or a slot to type."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from recorder.browser.observe import Node
from storage.records.demonstration import Step
from task_builder.text.words import fold
from wobrec.training.features import SLOTS, Sight

ACTIONS = ("click", "text_input", "change", "answer", "press", "scroll")
# The numbers of the actions that need a cell, and of those that need a choice of what to type.
POINTING = tuple(map(ACTIONS.index, ("click", "text_input", "change", "answer")))
KEYED = tuple(map(ACTIONS.index, ("text_input", "change", "press", "scroll")))
KEYS = ("Enter", "Tab", "ArrowDown", "ArrowUp")
# A slot is typed whole, or in part to bring up suggestions.
LENGTHS = (None, 1, 2, 3, 4, 5)
CHOICES = len(KEYS) + SLOTS * len(LENGTHS)
SCROLL_SHARE = 0.6  # of the screen's height
START_POINTER = (0.0, 0.0)


@dataclass(frozen=True)
class Move:
    """A demonstrated step in the model's terms: the action with any of the `cells` and any of the `choices`."""

    action: int
    cells: NDArray[np.bool_]
    choices: NDArray[np.bool_]


def texts_of(sight: Sight) -> list[str]:
    """What each choice types. A slot that the query lacks has empty ones."""
    values = [*sight.slots, *[""] * (SLOTS - len(sight.slots))]
    return [*KEYS, *(value[:length] for value in values for length in LENGTHS)]


def move_of(step: Step, target: Node | None, sight: Sight) -> Move | None:
    """None for a step that the model has no way to make."""
    kind = str(step.kind)
    typed = step.label or step.value
    cells = np.zeros(sight.text_map.shape[1:], bool)
    if target and kind != "press":
        _, top, _, height = target["box"]
        if target["visible"]:
            cells[sight.cells(target["box"])] = True
        else:  # a script scrolls to its target unasked
            kind = "scroll"
            typed = "ArrowUp" if top + height <= 0 else "ArrowDown"
    elif kind == "scroll":
        typed = "ArrowDown" if step.dy > 0 else "ArrowUp"
    elif step.element is None and step.x is not None and step.y is not None:
        cells[sight.cells((step.x, step.y, 0, 0))] = True
    if kind == "submit":
        kind = "press"
        typed = "Enter"
    elif kind == "type":
        kind = "text_input"
    if kind not in ACTIONS:
        return None
    action = ACTIONS.index(kind)
    choices = np.array([bool(text) and fold(text) == fold(typed) for text in texts_of(sight)])
    # Where the action has no use for a cell or a choice, any is right.
    if action not in POINTING:
        cells.fill(True)
    if action not in KEYED:
        choices.fill(True)
    return Move(action, cells, choices) if cells.any() and choices.any() else None


def step_of(action: int, cell: int, choice: int, sight: Sight) -> Step:
    """The step for what the model drew. Cells are numbered row by row."""
    width, height = sight.screen
    kind = ACTIONS[action]
    text = texts_of(sight)[choice]
    if kind == "scroll":
        distance = SCROLL_SHARE * height
        return Step("scroll", dy=-distance if text == "ArrowUp" else distance)
    if kind == "press":
        return Step("press", value=text if text in KEYS else KEYS[0])
    row, column = divmod(cell, sight.text_map.shape[2])
    x = min((column + 0.5) * sight.cell, width - 1)
    y = min((row + 0.5) * sight.cell, height - 1)
    return Step(kind, value=text if action in KEYED else "", x=x, y=y)  # type: ignore[arg-type]


def pointer_after(step: Step, target: Node | None, before: tuple[float, float]) -> tuple[float, float]:
    """Where a step leaves the pointer: on its target, else at its own point, else where it was."""
    if target and target["visible"]:
        x, y, width, height = target["box"]
        return max(0, x + width / 2), max(0, y + height / 2)
    if step.element is None and step.x is not None and step.y is not None:
        return step.x, step.y
    return before
