"""The open widget, if any: it takes input before the page does, and is drawn over the page's picture."""

from base64 import b64decode
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

from recorder.browser.action_errors import BehindDialog
from recorder.browser.keys import key_named
from recorder.browser.launch import Browser
from recorder.browser.observe import Node, View, decode
from recorder.browser.page_scripts import invocation, source
from recorder.browser.widgets import (
    CLOSE,
    ROW,
    Cell,
    DatePicker,
    Dialog,
    DownloadNotice,
    FileChooser,
    OptionList,
    Widget,
    inside,
)
from recorder.browser.window import Window
from recorder.loop import spawn
from storage.records.demonstration import TYPING_STEPS, KeyEvent, PointerEvent, Step

Action = KeyEvent | PointerEvent | Step

STATE_OF_LOOK = {"chosen": ("selected",), "disabled": ("disabled",), "field": ("editable",)}
TAG_OF_ROLE = {"option": "option", "textbox": "input", "button": "button"}


class Overlay:
    """Keeps a window's open widget. Every action passes `filter`, and every observation passes `draw_over`."""

    def __init__(self, window: Window) -> None:
        self._window = window
        self._screen = (window.conditions.width, window.conditions.height)
        self._widget: Widget | None = None
        self._pressed = False
        self._downloads_noticed = 0

    def filter(self, action: Action) -> Action | None:
        """What the page should get instead: the same action, the step that it completes, or nothing."""
        widget = self.current()
        if widget is None:
            return action
        outcome: Action | None
        if isinstance(action, PointerEvent):
            outcome = self._point(widget, action)
        elif isinstance(action, KeyEvent):
            outcome = self._key(widget, action)
        else:
            outcome = self._step(widget, action)
        if outcome is not None:
            self._widget = None
            if isinstance(widget, FileChooser):
                widget.request.is_open = False
        return outcome

    async def draw_over(self, view: View) -> View:
        """The view with new downloads and the widget in its DOM and picture. Opens a widget that was asked for."""
        downloads = await self._window.downloads.so_far()
        if names := [download.name for download in downloads[self._downloads_noticed :]]:
            self._downloads_noticed = len(downloads)
            view = await self._with_cells(view, DownloadNotice(names, self._screen))
        if asked := view.widget:
            anchor = next((node["box"] for node in view.dom if node["uid"] == asked["uid"]), None)
            if anchor:
                self._widget = self._opened(asked, anchor)
        widget = self.current()
        if widget is None:
            return view
        dom = [_covered(node) if _hidden_by(widget, node) else node for node in view.dom]
        return await self._with_cells(replace(view, dom=dom), widget)

    async def _with_cells(self, view: View, widget: Widget) -> View:
        cells = widget.cells()
        pixels = view.pixels
        if pixels is not None:
            left, top, width, height = map(int, widget.box)
            painted = decode(await _paint(self._window.browser, widget, cells))
            pixels = pixels.copy()
            area = pixels[top : top + height, left : left + width]
            area[:] = painted[: area.shape[0], : area.shape[1]]  # the screen's edge may cut it off
        return replace(view, dom=view.dom + [self._node(widget, cell) for cell in cells], pixels=pixels)

    def current(self) -> Widget | None:
        """The open widget. A dialog takes the place of any other."""
        dialog, request = self._window.tab.dialog, self._window.tab.file_request
        if isinstance(self._widget, FileChooser) and self._widget.request is not request:
            self._widget = None
        if request and request.is_open and self._window.files and self._widget is None:
            self._widget = FileChooser(request, [file.name for file in self._window.files], self._screen)
        if dialog and not (isinstance(self._widget, Dialog) and self._widget.opened is dialog):
            self._widget = Dialog(dialog, self._screen)
        elif not dialog and isinstance(self._widget, Dialog):
            self._widget = None
        return self._widget

    def _opened(self, asked: dict[str, object], anchor: tuple[float, float, float, float]) -> Widget:
        if asked["options"] is not None:
            return OptionList(asked, anchor, self._screen)
        conditions, clock = self._window.conditions, self._window.clock
        now = datetime.fromtimestamp(clock.now / 1000 if clock else conditions.clock, ZoneInfo(conditions.time_zone))
        return DatePicker(asked, anchor, self._screen, now.date())

    def _key(self, widget: Widget, event: KeyEvent) -> Action | None:
        if event.down is False:
            return None
        if isinstance(widget, DatePicker):  # it closes, and the key goes to the field
            return event
        return widget.key(key_named(event.key) or "")

    def _point(self, widget: Widget, event: PointerEvent) -> Step | None:
        released = self._pressed and not event.buttons
        self._pressed = bool(event.buttons)
        if event.wheel_y and isinstance(widget, OptionList):
            widget.move(round(event.wheel_y / ROW))
        return self._click(widget, event.x, event.y) if released else None

    def _click(self, widget: Widget, x: float, y: float) -> Step | None:
        """A click outside closes a list or a calendar, and does nothing to a dialog."""
        if cell := widget.cell_at(x, y):
            widget.move(cell.move)
            return cell.step
        return None if isinstance(widget, Dialog) or inside(widget.box, x, y) else CLOSE

    def _step(self, widget: Widget, step: Step) -> Step | None:
        cell = next((cell for cell in widget.cells() if step.uid and widget.uids.get(cell.key) == step.uid), None)
        if step.kind == "click" and cell:
            widget.move(cell.move)
            return cell.step
        if step.kind == "click" and not (step.uid or step.element) and step.x is not None and step.y is not None:
            return self._click(widget, step.x, step.y)
        if step.kind == "press" and not isinstance(widget, DatePicker):
            return widget.key(key_named(step.value) or "")
        if step.kind == "scroll" and isinstance(widget, OptionList):
            widget.move(round(step.dy / ROW))
            return None
        if step.kind == "noop":
            return None
        if isinstance(widget, Dialog) and step.kind in TYPING_STEPS:
            widget.write(step.value)
            return None
        if isinstance(widget, Dialog) and step.kind != "dialog":
            raise BehindDialog(
                "A dialog is open. Click one of its buttons, or use dialog('accept') or dialog('dismiss')."
            )
        return step

    def _node(self, widget: Widget, cell: Cell) -> Node:
        """A cell as an element. It keeps its uid for as long as the widget is open."""
        if cell.key not in widget.uids:
            widget.uids[cell.key] = f"e{self._window.next_uid}"
            self._window.next_uid += 1
        x, y, width, height = cell.box
        state = STATE_OF_LOOK.get(cell.look, ())
        return {
            "uid": widget.uids[cell.key],
            "parent": "",
            "tag": TAG_OF_ROLE.get(cell.role, "div"),
            "role": cell.role,
            "name": cell.key if cell.role == "gridcell" else cell.text,
            "text": cell.text,
            "value": "",
            "state": () if cell.role == "button" else state,
            "box": (widget.box[0] + x, widget.box[1] + y, width, height),
            "visible": True,
            "covered": False,
            "id": "",
            "classes": "",
        }


def _hidden_by(widget: Widget, node: Node) -> bool:
    x, y, width, height = node["box"]
    return node["visible"] and (isinstance(widget, Dialog) or inside(widget.box, x + width / 2, y + height / 2))


def _covered(node: Node) -> Node:
    return {**node, "covered": True}


async def _paint(browser: Browser, widget: Widget, cells: list[Cell]) -> bytes:
    """On a page of our own, because one that shows a dialog can draw nothing."""
    browser.painting_session = browser.painting_session or spawn(_open_blank_page(browser))
    drawn = [{"text": cell.text[:1000], "box": cell.box, "look": cell.look} for cell in cells]
    expression = source("paint") + invocation("paint", widget.box[2], widget.box[3], drawn)
    answer = await browser.connection.call("Runtime.evaluate", await browser.painting_session, expression=expression)
    return b64decode(answer["result"]["value"])


async def _open_blank_page(browser: Browser) -> str:
    created = await browser.connection.call("Target.createTarget", url="about:blank")
    attached = await browser.connection.call("Target.attachToTarget", targetId=created["targetId"], flatten=True)
    return str(attached["sessionId"])
