"""Stand-ins for what Chromium shows outside the page: select lists, date pickers, file choosers and dialogs.

Each lays itself out as cells, and turns a click or a key into the step that it amounts to.
"""

import calendar
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import MAXYEAR, MINYEAR, date
from typing import NamedTuple

from recorder.browser.devtools import Json
from recorder.browser.tab import FileRequest
from storage.records.demonstration import Box, Step

ROW = 20  # the height of one, in pixels
ROW_LIMIT = 20  # a longer list is paged
LETTER_WIDTH = 7.5
LIST_PADDING = 12
DAY_WIDTH = 28
CALENDAR_ROWS = 8  # the month, the weekdays and six weeks
WEEKDAYS = ("Mo", "Tu", "We", "Th", "Fr", "Sa", "Su")
DIALOG_WIDTH = 400
DIALOG_HEIGHT = 150
NOTICE_ROWS = 5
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
    """`box` is its place on the screen, and `uids` has the uid that each cell's key was given."""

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
    left, top, width, height = box
    return left <= x < left + width and top <= y < top + height


def _clamp(value: float, low: float, high: float) -> int:
    return round(max(low, min(value, high)))


def _beside(anchor: Box, width: float, height: float, screen: tuple[int, int]) -> Box:
    """A box below the anchor, or above it if there is no room, and in any case on the screen."""
    anchor_left, anchor_top, _, anchor_height = anchor
    screen_width, screen_height = screen
    width = min(round(width), screen_width)
    height = min(round(height), screen_height)
    top = anchor_top + anchor_height
    if top + height > screen_height:
        top = anchor_top - height
    return _clamp(anchor_left, 0, screen_width - width), _clamp(top, 0, screen_height - height), width, height


def _pager(key: str, text: str, box: Box, move: int) -> Cell:
    return Cell(key, text, box, role="button", look="button", move=move)


def _choice(key: str, text: str, box: Box, role: str, step: Step | None, is_chosen: bool) -> Cell:
    """An option or a day. With no step, it is disabled."""
    if step is None:
        return Cell(key, text, box, role, look="disabled")
    return Cell(key, text, box, role, look="chosen" if is_chosen else "", step=step)


class Option(NamedTuple):
    value: str
    label: str
    disabled: bool


class OptionList(Widget):
    """The list of a select. `asked` is what `widgets.js` says of the element, and `anchor` is its box."""

    def __init__(self, asked: Json, anchor: Box, screen: tuple[int, int]) -> None:
        self._uid: str = asked["uid"]
        self._options = [Option(*option) for option in asked["options"]]
        rows = max(1, min(len(self._options), ROW_LIMIT, screen[1] // ROW))
        self._paged = rows < len(self._options)
        self._shown = rows - 2 if self._paged else rows  # the first and last rows are then arrows
        values = [option.value for option in self._options]
        self._chosen = values.index(asked["value"]) if asked["value"] in values else 0
        self._first = 0
        self._centre_on_chosen()
        widest = max((len(option.label) for option in self._options), default=0) * LETTER_WIDTH + LIST_PADDING
        super().__init__(_beside(anchor, max(anchor[2], widest), rows * ROW, screen))

    def cells(self) -> list[Cell]:
        _, _, width, height = self.box
        top = ROW if self._paged else 0
        cells = []
        for row, option in enumerate(self._options[self._first : self._first + self._shown]):
            place = self._first + row
            box = (0, top + row * ROW, width, ROW)
            step = None if option.disabled else Step("change", self._uid, value=option.value)
            cells.append(_choice(str(place), option.label, box, "option", step, is_chosen=place == self._chosen))
        if self._paged:
            cells.append(_pager("up", "▲", (0, 0, width, ROW), -self._shown))
            cells.append(_pager("down", "▼", (0, height - ROW, width, ROW), self._shown))
        return cells

    def move(self, amount: int) -> None:
        self._first = _clamp(self._first + amount, 0, len(self._options) - self._shown)

    def key(self, key: str) -> Step | None:
        if not self._options or key in ("Escape", "Tab"):
            return CLOSE
        if key == "Enter":
            return Step("change", self._uid, value=self._options[self._chosen].value)
        self._chosen = _clamp(self._place_after(key), 0, len(self._options) - 1)
        self._centre_on_chosen()
        return None

    def _place_after(self, key: str) -> int:
        """An arrow moves by one, and a letter goes to the first option that starts with it."""
        if key == "ArrowDown":
            return self._chosen + 1
        if key == "ArrowUp":
            return self._chosen - 1
        for place, option in enumerate(self._options):
            if option.label.lower().startswith(key.lower()):
                return place
        return self._chosen

    def _centre_on_chosen(self) -> None:
        self.move(self._chosen - self._shown // 2 - self._first)


class DatePicker(Widget):
    """The calendar of a date field. It opens on the field's value, or else on the allowed day nearest to today."""

    def __init__(self, asked: Json, anchor: Box, screen: tuple[int, int], today: date) -> None:
        super().__init__(_beside(anchor, len(WEEKDAYS) * DAY_WIDTH, CALENDAR_ROWS * ROW, screen))
        self._asked = asked
        opening = asked["value"] or min(max(today.isoformat(), asked["min"]), asked["max"] or "9999")
        year, month = opening[: -len("-MM-DD")], opening[-len("MM-DD") : -len("-DD")]
        self._month = int(year or today.year) * 12 + int(month) - 1  # counted from January of the year 0

    def cells(self) -> list[Cell]:
        year, month = self._month // 12, self._month % 12 + 1
        cells = [Cell("title", f"{calendar.month_abbr[month]} {year}", self._box_at(0, 2, columns=3), "heading")]
        for column, text, months in ((0, "«", -12), (1, "‹", -1), (5, "›", 1), (6, "»", 12)):
            cells.append(_pager(text, text, self._box_at(0, column), months))
        for column, name in enumerate(WEEKDAYS):
            cells.append(Cell(name, name, self._box_at(1, column), look="disabled"))
        first_weekday, days = calendar.monthrange(year, month)
        for day in range(1, days + 1):
            week, column = divmod(first_weekday + day - 1, len(WEEKDAYS))
            cells.append(self._day_cell(date(year, month, day), self._box_at(week + 2, column)))
        return cells

    def move(self, amount: int) -> None:
        self._month = _clamp(self._month + amount, MINYEAR * 12, MAXYEAR * 12)

    def _box_at(self, row: int, column: int, columns: int = 1) -> Box:
        width = self.box[2] / len(WEEKDAYS)
        return column * width, row * ROW, columns * width, ROW

    def _day_cell(self, day: date, box: Box) -> Cell:
        asked, value = self._asked, day.isoformat()
        is_allowed = asked["min"] <= value <= (asked["max"] or value)
        step = Step("change", asked["uid"], value=value) if is_allowed else None
        return _choice(value, str(day.day), box, "gridcell", step, is_chosen=value == asked["value"])


class FileChooser(Widget):
    """A list of file names. A click chooses one; where the input takes several, clicks mark them until "Open"."""

    def __init__(self, request: FileRequest, names: Sequence[str], screen: tuple[int, int]) -> None:
        width = min(DIALOG_WIDTH, screen[0])
        super().__init__(((screen[0] - width) // 2, 0, width, (len(names) + 2) * ROW))
        self.request = request
        self._names = names
        self._marked: list[str] = []

    def cells(self) -> list[Cell]:
        _, _, width, height = self.box
        takes_several = self.request.takes_several
        cells = [Cell("title", "Choose files" if takes_several else "Choose a file", (0, 0, width, ROW), "heading")]
        for row, name in enumerate(self._names, 1):
            look = "chosen" if name in self._marked else ""
            cell = Cell(str(row), name, (0, row * ROW, width, ROW), "option", look)
            if takes_several:
                cells.append(replace(cell, move=row))
            else:
                cells.append(replace(cell, step=Step("upload", value=name)))
        cells.append(Cell("cancel", "Cancel", (width - 140, height - ROW, 60, ROW), "button", "button", CLOSE))
        if takes_several:
            cells.append(Cell("open", "Open", (width - 70, height - ROW, 60, ROW), "button", "button", self._opening()))
        return cells

    def move(self, amount: int) -> None:
        """Mark or unmark the file in this row. The title's is 0."""
        if amount:
            name = self._names[amount - 1]
            if name in self._marked:
                self._marked.remove(name)
            else:
                self._marked.append(name)

    def key(self, key: str) -> Step | None:
        if key == "Enter":
            return self._opening()
        return CLOSE if key == "Escape" else None

    def _opening(self) -> Step:
        return Step("upload", value="\n".join(self._marked)) if self._marked else CLOSE


class DownloadNotice(Widget):
    """Names the files that have just come, in the top right corner. It takes no input."""

    def __init__(self, names: Sequence[str], screen: tuple[int, int]) -> None:
        self._lines = [f"Downloaded {name}" for name in names[-NOTICE_ROWS:]]
        width = min(round(max(map(len, self._lines)) * LETTER_WIDTH + LIST_PADDING), screen[0])
        super().__init__((screen[0] - width, 0, width, len(self._lines) * ROW))
        # When a download is announced is a matter of chance, so these must not shift the page's own uids.
        self.uids = {str(row): f"download{row + 1}" for row in range(len(self._lines))}

    def cells(self) -> list[Cell]:
        width = self.box[2]
        return [Cell(str(row), line, (0, row * ROW, width, ROW), "status") for row, line in enumerate(self._lines)]


class Dialog(Widget):
    """An alert, a confirm or a prompt. `opened` has the parameters of `Page.javascriptDialogOpening`."""

    def __init__(self, opened: Json, screen: tuple[int, int]) -> None:
        width = min(DIALOG_WIDTH, screen[0])
        super().__init__(((screen[0] - width) // 2, 0, width, DIALOG_HEIGHT))
        self.opened = opened
        self._reply: str = opened.get("defaultPrompt", "")
        self._untouched = True

    def cells(self) -> list[Cell]:
        kind, width = self.opened["type"], self.box[2]
        message = "Leave this page?" if kind == "beforeunload" else self.opened["message"]
        cells = [Cell("message", message, (6, 6, width - 12, 76), role="alertdialog")]
        if kind == "prompt":
            cells.append(Cell("reply", self._reply, (10, 84, width - 20, 24), role="textbox", look="field"))
        if kind != "alert":
            dismiss = Step("dialog", value="dismiss")
            cells.append(Cell("cancel", "Cancel", (width - 140, 116, 60, 26), "button", look="button", step=dismiss))
        accept = Step("dialog", value="accept", label=self._reply)
        cells.append(Cell("ok", "OK", (width - 70, 116, 60, 26), "button", look="chosen", step=accept))
        return cells

    def write(self, text: str) -> None:
        self._reply = text
        self._untouched = False

    def key(self, key: str) -> Step | None:
        if key in ("Enter", "Escape"):
            return Step("dialog", value="accept" if key == "Enter" else "dismiss", label=self._reply)
        kept = "" if self._untouched else self._reply  # the default is selected, so typing replaces it
        if key == "Backspace":
            self.write(kept[:-1])
        elif len(key) == 1:
            self.write(kept + key)
        return None
