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
from recorder.browser.widgets import CLOSE, ROW, Cell, DatePicker, Dialog, OptionList, Widget, inside
from recorder.browser.window import Window
from recorder.loop import spawn
from storage.records.demonstration import KeyEvent, PointerEvent, Step

Action = KeyEvent | PointerEvent | Step


class Overlay:
    def __init__(self, window: Window) -> None:
        self._window = window
        self._screen = (window.conditions.width, window.conditions.height)
        self._widget: Widget | None = None
        self._pressed = False

    def filter(self, action: Action) -> Action | None:
        """What the page should get instead: the same action, the step that it completes, or nothing."""
        widget = self.current()
        if widget is None:
            return action
        outcome: Action | None
        if isinstance(action, PointerEvent):
            outcome = self._point(widget, action)
        elif isinstance(action, KeyEvent):
            outcome = None if action.down is False else widget.key(key_named(action.key) or "")
            outcome = action if isinstance(widget, DatePicker) and outcome else outcome
        else:
            outcome = self._step(widget, action)
        if outcome is not None:
            self._widget = None
        return outcome

    async def draw_over(self, view: View) -> View:
        if view.widget and (anchor := next((n["box"] for n in view.dom if n["uid"] == view.widget["uid"]), None)):
            self._widget = self._opened(view.widget, anchor)
        widget = self.current()
        if widget is None:
            return view
        cells = widget.cells()
        dom = [_covered(node) if _hidden_by(widget, node) else node for node in view.dom]
        pixels = view.pixels
        if pixels is not None:
            left, top = int(widget.box[0]), int(widget.box[1])
            pixels = pixels.copy()
            area = pixels[top : top + int(widget.box[3]), left : left + int(widget.box[2])]
            area[:] = decode(await _paint(self._window.browser, widget, cells))[: area.shape[0], : area.shape[1]]
        return replace(view, dom=dom + [self._node(widget, cell) for cell in cells], pixels=pixels)

    def current(self) -> Widget | None:
        dialog = self._window.tab.dialog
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

    def _point(self, widget: Widget, event: PointerEvent) -> Step | None:
        released, self._pressed = self._pressed and not event.buttons, bool(event.buttons)
        if event.wheel_y and isinstance(widget, OptionList):
            widget.move(round(event.wheel_y / ROW))
        return self._click(widget, event.x, event.y) if released else None

    def _click(self, widget: Widget, x: float, y: float) -> Step | None:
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
        if isinstance(widget, Dialog) and step.kind in ("text_input", "type"):
            widget.write(step.value)
            return None
        if isinstance(widget, Dialog) and step.kind != "dialog":
            raise BehindDialog(
                "A dialog is open. Click one of its buttons, or use dialog('accept') or dialog('dismiss')."
            )
        return step

    def _node(self, widget: Widget, cell: Cell) -> Node:
        if cell.key not in widget.uids:
            widget.uids[cell.key] = f"e{self._window.next_uid}"
            self._window.next_uid += 1
        x, y, width, height = cell.box
        state = {"chosen": ("selected",), "disabled": ("disabled",), "field": ("editable",)}.get(cell.look, ())
        return {
            "uid": widget.uids[cell.key],
            "parent": "",
            "tag": {"option": "option", "textbox": "input", "button": "button"}.get(cell.role, "div"),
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
    browser.easel = browser.easel or spawn(_open_easel(browser))
    drawn = [{"text": cell.text[:1000], "box": cell.box, "look": cell.look} for cell in cells]
    expression = source("paint") + invocation("paint", widget.box[2], widget.box[3], drawn)
    answer = await browser.connection.call("Runtime.evaluate", await browser.easel, expression=expression)
    return b64decode(answer["result"]["value"])


async def _open_easel(browser: Browser) -> str:
    created = await browser.connection.call("Target.createTarget", url="about:blank")
    attached = await browser.connection.call("Target.attachToTarget", targetId=created["targetId"], flatten=True)
    return str(attached["sessionId"])
