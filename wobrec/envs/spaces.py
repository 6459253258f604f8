"""Gymnasium spaces for text, elements and actions, which its own cannot describe."""

from typing import Any

import numpy as np
from gymnasium import spaces

from storage.records.demonstration import KeyEvent, PointerEvent, Step
from wobrec.envs.core import EnvironmentCore

SITES_READ = 20  # for their screen sizes, so that making an environment does not read a large bundle through
KEY_SHARE = 0.3  # of sampled actions; the others are clicks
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
        if self.np_random.random() < KEY_SHARE:
            return [KeyEvent(SAMPLE_KEYS[self.np_random.integers(len(SAMPLE_KEYS))])]
        x, y = (int(self.np_random.integers(length)) for length in self.size)
        return [PointerEvent(x, y, buttons=1), PointerEvent(x, y)]

    def contains(self, x: Any) -> bool:
        actions = x if isinstance(x, list | tuple) else [x]
        return all(isinstance(each, str | KeyEvent | PointerEvent | Step) for each in actions)

    def __repr__(self) -> str:
        return f"Actions{self.size}"


def spaces_of(core: EnvironmentCore) -> tuple[spaces.Dict, Actions]:
    """The observation space and the action space. A sampled click falls within the smallest screen."""
    sites: set[str] = set()
    screens: set[tuple[int, int]] = set()
    for task in core.tasks:
        sites.add(task.site)
        if len(sites) > SITES_READ:
            break
        screens.add(core.bundle.screen(task))
    width = min(width for width, _ in screens)
    height = min(height for _, height in screens)
    has_one_size = len(screens) == 1 and len(sites) <= SITES_READ  # a site that was not read may have another
    picture = spaces.Box(0, 255, (height, width, 3), np.uint8) if has_one_size else Screens()
    return _observation_space(core, picture), Actions(width, height)


def _observation_space(core: EnvironmentCore, picture: spaces.Space[Any]) -> spaces.Dict:
    always: dict[str, spaces.Space[Any]] = {
        "query": Anything(str),
        "url": Anything(str),
        "tabs": Anything(tuple),
        "downloads": Anything(tuple),
        "files": Anything(tuple),
        "error": Anything(str),
        "chat": Anything(tuple),
    }
    if not core.hides_slots:
        always |= {"template": Anything(str), "slots": Anything(dict)}
    optional = {
        "screenshot": picture,
        "marks": picture,
        "dom": Anything(tuple),
        "axtree": Anything(str),
        "html": Anything(str),
    }
    return spaces.Dict(always | {name: optional[name] for name in core.observing.parts})
