"""What a model does with a pointer and a keyboard, as our actions. Points are the page's."""

from collections.abc import Sequence

from recorder.browser.devices import Impossible
from recorder.browser.keys import key_named
from recorder.browser.overlay import Action
from storage.records.demonstration import KeyEvent, PointerEvent, Step
from wobrec.computer_use.display import Point

FRAME_MS = 16
# X11's names and the models' own, in lower case with no underscores, where `key_named` does not know them.
KEY_NAMES = {
    "up": "ArrowUp", "down": "ArrowDown", "left": "ArrowLeft", "right": "ArrowRight", "prior": "PageUp",
    "next": "PageDown", "pgup": "PageUp", "pgdn": "PageDown", "del": "Delete", "menu": "ContextMenu",
    "super": "Meta", "win": "Meta", "command": "Meta", "option": "Alt", "spacebar": " ",
    "controll": "Control", "controlr": "Control", "shiftl": "Shift", "shiftr": "Shift", "altl": "Alt", "altr": "Alt",
    "superl": "Meta", "superr": "Meta",
    "plus": "+", "add": "+", "minus": "-", "subtract": "-", "equal": "=", "comma": ",", "period": ".", "decimal": ".",
    "slash": "/", "divide": "/", "asterisk": "*", "multiply": "*", "backslash": "\\", "semicolon": ";", "colon": ":",
    "apostrophe": "'", "quotedbl": '"', "grave": "`", "bracketleft": "[", "bracketright": "]", "underscore": "_",
    "question": "?", "exclam": "!", "at": "@", "numbersign": "#",
}  # fmt: skip
# The screen shows only the page, so the browser's own shortcuts are done for it.
SHORTCUTS = {
    ("Alt", "ArrowLeft"): Step("back"),
    ("Alt", "ArrowRight"): Step("forward"),
    ("F5",): Step("reload"),
    ("Control", "r"): Step("reload"),
    ("Meta", "r"): Step("reload"),
    ("Control", "w"): Step("close_tab"),
    ("Meta", "w"): Step("close_tab"),
}


def keys_named(names: Sequence[str]) -> tuple[str, ...]:
    """The DOM's names for these keys. In a combination, "A" is the key and not the capital."""
    keys = []
    for name in names:
        plain = name.lower().removeprefix("kp_").replace("_", "")
        key = key_named(name) or KEY_NAMES.get(plain) or key_named(plain)
        if key is None:
            raise Impossible(f'"{name[:40]}" is not a key. Use one character, or a name such as Enter or Down.')
        keys.append(key.lower() if len(key) == 1 and len(names) > 1 else key)
    return tuple(keys)


def press(keys: tuple[str, ...]) -> list[Action]:
    if not keys:
        raise Impossible("Name a key to press.")
    return [SHORTCUTS.get(keys) or Step("press", value="+".join(keys))]


def push(keys: Sequence[str]) -> list[Action]:
    return [KeyEvent(key, down=True) for key in keys]


def release(keys: Sequence[str]) -> list[Action]:
    return [KeyEvent(key, down=False) for key in reversed(keys)]


def holding(keys: Sequence[str], actions: list[Action]) -> list[Action]:
    return [*push(keys), *actions, *release(keys)]


def write(text: str) -> list[Action]:
    """Each line break is a press of Enter on its own, so that a check can tell typing from submitting."""
    actions: list[Action] = []
    for place, line in enumerate(text.replace("\r\n", "\n").split("\n")):
        if place:
            actions.append(Step("press", value="Enter"))
        if line:
            actions.append(Step("type", value=line))
    return actions


def click(point: Point, button: str = "left", count: int = 1) -> list[Action]:
    return [Step("click", x=point[0], y=point[1], button=button, count=count)]


def turn_wheel(point: Point, dx: float, dy: float) -> list[Action]:
    return [PointerEvent(*point, wheel_x=dx, wheel_y=dy)]


def drag(path: Sequence[Point]) -> list[Action]:
    if len(path) < 2:
        raise Impossible("A drag needs at least two points.")
    (x, y), (last_x, last_y) = path[0], path[-1]
    if len(path) == 2:
        return [Step("drag", x=x, y=y, dx=last_x - x, dy=last_y - y)]
    actions: list[Action] = []
    for point in path:  # with no frame between them, the browser would merge the moves into one
        actions += [PointerEvent(*point, buttons=1), Step.wait(FRAME_MS)]
    return [*actions, PointerEvent(last_x, last_y)]
