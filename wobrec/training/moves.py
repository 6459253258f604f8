"""What the model can do: a pointer action, at a cell, with a key or a slot to type."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from recorder.browser.observe import Node
from storage.records.demonstration import Step
from task_builder.text.spellings import fold
from wobrec.training.features import SLOTS, Sight

ACTIONS = ("click", "text_input", "change", "answer", "press", "scroll")
POINTING, KEYED = (0, 1, 2, 3), (1, 2, 4, 5)
KEYS = ("Enter", "Tab", "ArrowDown", "ArrowUp")
# A slot is typed whole, or in part to bring up suggestions.
LENGTHS = (None, 1, 2, 3, 4, 5)
CHOICES = len(KEYS) + SLOTS * len(LENGTHS)
SCROLL_SHARE = 0.6


@dataclass(frozen=True)
class Move:
    """Any of the `cells` with any of the `choices` does it."""

    action: int
    cells: NDArray[np.bool_]
    choices: NDArray[np.bool_]


def texts_of(sight: Sight) -> list[str]:
    """What each choice types. A slot that the query lacks has empty ones."""
    return [*KEYS, *(value[:length] for value in (*sight.slots, *[""] * SLOTS)[:SLOTS] for length in LENGTHS)]


def move_of(step: Step, target: Node | None, sight: Sight) -> Move | None:
    """None for a step that the model has no way to make."""
    kind, typed, cells = str(step.kind), step.label or step.value, np.zeros(sight.text_map.shape[1:], bool)
    if target and kind != "press":
        _, top, _, height = target["box"]
        if target["visible"]:
            cells[sight.cells(target["box"])] = True
        else:  # a script scrolls to its target unasked
            kind, typed = "scroll", "ArrowUp" if top + height <= 0 else "ArrowDown"
    elif kind == "scroll":
        typed = "ArrowDown" if step.dy > 0 else "ArrowUp"
    elif step.element is None and step.x is not None and step.y is not None:
        cells[sight.cells((step.x, step.y, 0, 0))] = True
    kind, typed = {"submit": ("press", "Enter"), "type": ("text_input", typed)}.get(kind, (kind, typed))
    if kind not in ACTIONS:
        return None
    action, choices = (
        ACTIONS.index(kind),
        np.array([bool(text) and fold(text) == fold(typed) for text in texts_of(sight)]),
    )
    if (action in POINTING and not cells.any()) or (action in KEYED and not choices.any()):
        return None
    return Move(action, cells | (action not in POINTING), choices | (action not in KEYED))


def step_of(action: int, cell: int, choice: int, sight: Sight) -> Step:
    row, column = divmod(cell, sight.text_map.shape[2])
    x, y = (min((place + 0.5) * sight.cell, size - 1) for place, size in zip((column, row), sight.screen, strict=True))
    kind, text = ACTIONS[action], texts_of(sight)[choice]
    if kind == "scroll":
        return Step("scroll", dy=SCROLL_SHARE * sight.screen[1] * (-1 if text == "ArrowUp" else 1))
    if kind == "press":
        return Step("press", value=text if text in KEYS else KEYS[0])
    return Step(kind, value=text * (action in KEYED), x=x, y=y)  # type: ignore[arg-type]


def pointer_after(step: Step, target: Node | None, before: tuple[float, float]) -> tuple[float, float]:
    if target and target["visible"]:
        x, y, width, height = target["box"]
        return max(0, x + width / 2), max(0, y + height / 2)
    return (step.x, step.y) if step.element is None and step.x is not None and step.y is not None else before
