"""Gymnasium spaces for text, elements and actions, which its own cannot describe."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from storage.records.demonstration import KeyEvent, PointerEvent, Step

SAMPLE_KEYS = (*"abcdefghijklmnopqrstuvwxyz0123456789 ", "Enter", "Tab", "Backspace", "ArrowDown")


class Anything(spaces.Space[Any]):
    """Every value of one type: any Unicode text, any tuple of elements, any mapping of slots."""

    def __init__(self, kind: type) -> None:
        super().__init__()
        self.kind = kind

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        return self.kind()

    def contains(self, x: Any) -> bool:
        return isinstance(x, self.kind)

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and repr(other) == repr(self)

    def __repr__(self) -> str:
        return f"Anything({self.kind.__name__})"


class Screens(Anything):
    """Screenshots, where the tasks' screens differ in size."""

    def __init__(self) -> None:
        super().__init__(np.ndarray)

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        return np.zeros((1, 1, 3), np.uint8)


class Actions(Anything):
    """A list of events and steps, one of them, or steps as text. A sample is a click or a key."""

    def __init__(self, width: int, height: int) -> None:
        super().__init__(list)
        self.size = (width, height)

    def sample(self, mask: Any = None, probability: Any = None) -> list[KeyEvent | PointerEvent]:
        if self.np_random.random() < 0.3:
            return [KeyEvent(SAMPLE_KEYS[self.np_random.integers(len(SAMPLE_KEYS))])]
        x, y = (int(self.np_random.integers(length)) for length in self.size)
        return [PointerEvent(x, y, buttons=1), PointerEvent(x, y)]

    def contains(self, x: Any) -> bool:
        return all(
            isinstance(each, str | KeyEvent | PointerEvent | Step)
            for each in (x if isinstance(x, list | tuple) else [x])
        )

    def __repr__(self) -> str:
        return f"Actions{self.size}"


def observation_space(parts: Sequence[str], screens: set[tuple[int, int]]) -> spaces.Dict:
    width, height = next(iter(screens))
    picture: spaces.Space[Any] = spaces.Box(0, 255, (height, width, 3), np.uint8) if len(screens) == 1 else Screens()
    always: Mapping[str, type] = {
        "query": str,
        "template": str,
        "slots": dict,
        "url": str,
        "tabs": tuple,
        "error": str,
        "chat": tuple,
    }
    optional = {
        "screenshot": picture,
        "marks": picture,
        "dom": Anything(tuple),
        "axtree": Anything(str),
        "html": Anything(str),
    }
    return spaces.Dict(
        {name: Anything(kind) for name, kind in always.items()} | {name: optional[name] for name in parts}
    )
