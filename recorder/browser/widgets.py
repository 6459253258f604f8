"""Stand-ins for what Chromium shows outside the page: select lists, date pickers and dialogs.

Each lays itself out as cells, and turns a click or a key into the step that it amounts to.
"""

import calendar
from dataclasses import dataclass, field
from datetime import date

from recorder.browser.devtools import Json
from storage.records.demonstration import Box, Step

ROW = 20
CLOSE = Step("noop")


@dataclass(frozen=True)
class Cell:
    """`box` is relative to the widget. A cell with a `step` ends the widget; one with a `move` pages it."""

    key: str
    text: str
    box: Box
    role: str = ""
    look: str = ""
    step: Step | None = None
    move: int = 0


@dataclass
class Widget:
    box: Box = (0, 0, 0, 0)
    uids: dict[str, str] = field(default_factory=dict)

    def cells(self) -> list[Cell]:
        raise NotImplementedError

    def move(self, amount: int) -> None:
        """Scroll or page."""

    def key(self, key: str) -> Step | None:
        """None leaves the widget open."""
        return CLOSE

    def cell_at(self, x: float, y: float) -> Cell | None:
        return next((cell for cell in self.cells() if inside(cell.box, x - self.box[0], y - self.box[1])), None)


def inside(box: Box, x: float, y: float) -> bool:
    return box[0] <= x < box[0] + box[2] and box[1] <= y < box[1] + box[3]


def _beside(anchor: Box, width: float, height: float, screen: tuple[int, int]) -> Box:
    width, height = min(round(width), screen[0]), min(round(height), screen[1])
    below = anchor[1] + anchor[3]
    top = below if below + height <= screen[1] else anchor[1] - height
    return round(max(0, min(anchor[0], screen[0] - width))), round(max(0, min(top, screen[1] - height))), width, height


class OptionList(Widget):
    def __init__(self, asked: Json, anchor: Box, screen: tuple[int, int]) -> None:
        self._uid: str = asked["uid"]
        self._options: list[tuple[str, str, bool]] = asked["options"]
        rows = max(1, min(len(self._options), 20, screen[1] // ROW))
        self._paged = rows < len(self._options)
        self._shown = rows - 2 * self._paged
        self._chosen = next((place for place, option in enumerate(self._options) if option[0] == asked["value"]), 0)
        self._first = 0
        self.move(self._chosen - self._shown // 2)
        widest = max((len(option[1]) for option in self._options), default=0) * 7.5 + 12
        super().__init__(_beside(anchor, max(anchor[2], widest), rows * ROW, screen))

    def cells(self) -> list[Cell]:
        width, cells = self.box[2], []
        for row, (value, label, disabled) in enumerate(self._options[self._first : self._first + self._shown]):
            place = self._first + row
            look = "disabled" if disabled else "chosen" * (place == self._chosen)
            step = None if disabled else Step("change", self._uid, value=value)
            cells.append(Cell(str(place), label, (0, (row + self._paged) * ROW, width, ROW), "option", look, step))
        if self._paged:
            cells.append(Cell("up", "▲", (0, 0, width, ROW), "button", "button", move=-self._shown))
            cells.append(Cell("down", "▼", (0, self.box[3] - ROW, width, ROW), "button", "button", move=self._shown))
        return cells

    def move(self, amount: int) -> None:
        self._first = max(0, min(self._first + amount, len(self._options) - self._shown))

    def key(self, key: str) -> Step | None:
        if not self._options or key in ("Escape", "Tab"):
            return CLOSE
        if key == "Enter":
            return Step("change", self._uid, value=self._options[self._chosen][0])
        starts = (place for place, option in enumerate(self._options) if option[1].lower().startswith(key.lower()))
        wanted = {"ArrowDown": self._chosen + 1, "ArrowUp": self._chosen - 1}.get(key, next(starts, self._chosen))
        self._chosen = max(0, min(wanted, len(self._options) - 1))
        self.move(self._chosen - self._shown // 2 - self._first)
        return None


class DatePicker(Widget):
    def __init__(self, asked: Json, anchor: Box, screen: tuple[int, int], today: date) -> None:
        super().__init__(_beside(anchor, 7 * 28, 8 * ROW, screen))
        self._asked = asked
        opening = asked["value"] or min(max(today.isoformat(), asked["min"]), asked["max"] or "9999")
        self._month = int(opening[:-6] or today.year) * 12 + int(opening[-5:-3]) - 1

    def cells(self) -> list[Cell]:
        asked, (year, month) = self._asked, divmod(self._month, 12)
        width = self.box[2] / 7
        cells = [Cell("title", f"{calendar.month_abbr[month + 1]} {year}", (2 * width, 0, 3 * width, ROW), "heading")]
        for column, text, move in ((0, "«", -12), (1, "‹", -1), (5, "›", 1), (6, "»", 12)):
            cells.append(Cell(text, text, (column * width, 0, width, ROW), "button", "button", move=move))
        for column, name in enumerate(("Mo", "Tu", "We", "Th", "Fr", "Sa", "Su")):
            cells.append(Cell(name, name, (column * width, ROW, width, ROW), look="disabled"))
        first, days = calendar.monthrange(year, month + 1)
        for day in range(1, days + 1):
            value, (row, column) = date(year, month + 1, day).isoformat(), divmod(first + day - 1, 7)
            allowed = asked["min"] <= value <= (asked["max"] or value)
            look = "chosen" * (value == asked["value"]) if allowed else "disabled"
            step = Step("change", asked["uid"], value=value) if allowed else None
            cells.append(Cell(value, str(day), (column * width, (row + 2) * ROW, width, ROW), "gridcell", look, step))
        return cells

    def move(self, amount: int) -> None:
        self._month = max(12, min(self._month + amount, 9999 * 12))


class Dialog(Widget):
    def __init__(self, opened: Json, screen: tuple[int, int]) -> None:
        width = min(400, screen[0])
        super().__init__(((screen[0] - width) // 2, 0, width, 150))
        self.opened = opened
        self._reply: str = opened.get("defaultPrompt", "")
        self._untouched = True

    def cells(self) -> list[Cell]:
        kind, width = self.opened["type"], self.box[2]
        message = "Leave this page?" if kind == "beforeunload" else self.opened["message"]
        accept = Step("dialog", value="accept", label=self._reply)
        cells = [Cell("message", message, (6, 6, width - 12, 76), "alertdialog")]
        if kind == "prompt":
            cells.append(Cell("reply", self._reply, (10, 84, width - 20, 24), "textbox", "field"))
        if kind != "alert":
            dismiss = Step("dialog", value="dismiss")
            cells.append(Cell("cancel", "Cancel", (width - 140, 116, 60, 26), "button", "button", dismiss))
        return [*cells, Cell("ok", "OK", (width - 70, 116, 60, 26), "button", "chosen", accept)]

    def write(self, text: str) -> None:
        self._reply, self._untouched = text, False

    def key(self, key: str) -> Step | None:
        if key in ("Enter", "Escape"):
            return Step("dialog", value="accept" if key == "Enter" else "dismiss", label=self._reply)
        kept = "" if self._untouched else self._reply  # the default is selected, so typing replaces it
        if len(key) == 1 or key == "Backspace":
            self.write(kept + key if len(key) == 1 else kept[:-1])
        return None
