"""Key names to DevTools key events, on a US layout."""

from recorder.browser.devtools import Json

# Each modifier's bit in a DevTools event.
MODIFIERS = {"Alt": 1, "Control": 2, "Meta": 4, "Shift": 8}
ALIASES = {
    "ctrl": "Control",
    "cmd": "Meta",
    "esc": "Escape",
    "return": "Enter",
    "space": " ",
    "controlormeta": "Control",
}
# Windows virtual key codes, which pages read as `keyCode`.
NAMED = {
    "Backspace": 8, "Tab": 9, "Enter": 13, "Shift": 16, "Control": 17, "Alt": 18, "Pause": 19, "CapsLock": 20,
    "Escape": 27, "PageUp": 33, "PageDown": 34, "End": 35, "Home": 36, "ArrowLeft": 37, "ArrowUp": 38,
    "ArrowRight": 39, "ArrowDown": 40, "Insert": 45, "Delete": 46, "Meta": 91, "ContextMenu": 93,
} | {f"F{number}": 111 + number for number in range(1, 13)}  # fmt: skip
# The characters on a key, without and with Shift, and its DOM `code` and virtual key code.
PUNCTUATION = {
    " ": ("Space", 32), ";:": ("Semicolon", 186), "=+": ("Equal", 187), ",<": ("Comma", 188), "-_": ("Minus", 189),
    ".>": ("Period", 190), "/?": ("Slash", 191), "`~": ("Backquote", 192), "[{": ("BracketLeft", 219),
    "\\|": ("Backslash", 220), "]}": ("BracketRight", 221), "'\"": ("Quote", 222),
} | {f"{digit}{shifted}": (f"Digit{digit}", 48 + digit) for digit, shifted in enumerate(")!@#$%^&*(")}  # fmt: skip
# Editing shortcuts differ by system, so the command is named outright.
COMMANDS = {"a": "selectAll", "z": "undo", "y": "redo", "c": "copy", "x": "cut", "v": "paste"}
_SPELLINGS = {name.lower(): name for name in NAMED} | ALIASES | {"\n": "Enter", "\r": "Enter", "\t": "Tab"}


def key_named(name: str) -> str | None:
    """The DOM name of a key, or None if there is no such key."""
    return _SPELLINGS.get(name.lower()) or (name if len(name) == 1 else None)


def chord(combination: str) -> list[str]:
    """The keys of a combination such as "Control+a". "Control++" ends with the plus key."""
    keys = [key for key in combination.split("+") if key]
    if combination.endswith("+"):
        keys.append("+")
    return keys


def key_event(key: str, down: bool, modifiers: int, types: bool = True) -> Json:
    """The parameters of `Input.dispatchKeyEvent`. Without `types`, the key puts no text in."""
    code, number = _position(key)
    shortcut = modifiers & (MODIFIERS["Control"] | MODIFIERS["Meta"])
    if modifiers & MODIFIERS["Shift"] and key.isascii() and len(key) == 1:
        key = key.upper()
    text = _text_of(key)
    event: Json = {"key": key, "code": code, "windowsVirtualKeyCode": number, "modifiers": modifiers}
    if not down:
        return event | {"type": "keyUp"}
    if shortcut and key.lower() in COMMANDS:
        event["commands"] = [COMMANDS[key.lower()]]
    if text and types and not shortcut and not modifiers & MODIFIERS["Alt"]:
        return event | {"type": "keyDown", "text": text}
    return event | {"type": "rawKeyDown"}


def _text_of(key: str) -> str:
    if key == "Enter":
        return "\r"
    return key if len(key) == 1 else ""


def _position(key: str) -> tuple[str, int]:
    """The key's DOM `code` and its virtual key code."""
    if key in MODIFIERS:
        return f"{key}Left", NAMED[key]
    if key in NAMED:
        return key, NAMED[key]
    if key.isascii() and key.isalpha():
        return f"Key{key.upper()}", ord(key.upper())
    return next((position for keys, position in PUNCTUATION.items() if key in keys), ("", 0))
