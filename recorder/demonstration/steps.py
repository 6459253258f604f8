"""Reading a page's input reports as raw events and steps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from recorder.browser.devtools import Json
from recorder.browser.keys import MODIFIERS
from recorder.browser.observe import Node
from recorder.demonstration import edits
from storage.records.demonstration import (
    TYPING_STEPS,
    Element,
    KeyEvent,
    PointerEvent,
    Step,
    StepKind,
    TimedEvent,
    Upload,
)

DRAG_PIXELS = 8
TEXT_LIMIT = 300  # as in `elements.js`
APPROACH_POINTS = 12
EDITING_KEYS = frozenset({"Backspace", "Delete", "ArrowLeft", "ArrowRight", "Home", "End"})
SILENT_KEYS = frozenset({*MODIFIERS, "CapsLock", "Dead", "Process", "Unidentified", "AltGraph"})
EDITING_SHORTCUTS = "acxvzy"  # select all, copy, cut, paste, undo and redo
BUTTON_NAMES = {1: "middle", 2: "right"}


@dataclass
class StepReader:
    """A report is a dict from `watch.js`, with the `url`, `tab` and `frames` that it came from.

    Each type of report has its method, such as `_on_down`. Several reports may make one step: the keys typed into a
    field are one `text_input`, and a press that is released elsewhere is a `drag`.
    """

    steps: list[Step] = field(default_factory=list)
    events: list[TimedEvent] = field(default_factory=list)
    _down: Json | None = None  # the press that has not been released
    _key: Json | None = None  # the key that may yet turn out to have typed something
    _last_target: int = 0  # the id of the last step's element
    _approach: list[tuple[float, float]] = field(default_factory=list)

    def read(self, report: Json) -> None:
        kind = report["type"]
        if "x" in report:
            wheel_x, wheel_y = report.get("dx", 0), report.get("dy", 0)
            pointer = PointerEvent(report["x"], report["y"], report["buttons"], wheel_x, wheel_y)
            self.events.append(TimedEvent(report["at"], pointer))
        elif "key" in report:
            self.events.append(TimedEvent(report["at"], KeyEvent(report["key"], down=kind == "keydown")))
        getattr(self, f"_on_{kind}")(report)

    def add(self, step: Step, target: int = 0) -> None:
        self.finish()
        self.steps.append(step)
        self._last_target = target
        self._approach = []

    def finish(self) -> None:
        """Record the last key, if no input event came of it. A letter in an editor or a field was still typed."""
        report, self._key = self._key, None
        if report is None:
            return
        key = report["key"]
        # A character already shows whether Shift was held.
        held = [name for name in report["modifiers"] if name != "Shift" or len(key) > 1]
        is_text = len(key) == 1 and not held and (report["editor"] or report["field"])
        if not is_text:
            self.add(_step("press", report, value="+".join([*held, key])))
        elif self._continues(report, "type"):
            self._retype(self.steps[-1].typed + key)
        else:
            self.add(_step("type", report, value=key), report["id"])

    def _continues(self, report: Json, *kinds: str) -> bool:
        """Whether the last step is of one of these kinds, and on the same element."""
        return bool(self.steps) and self.steps[-1].kind in kinds and self._last_target == report["id"]

    def _on_move(self, report: Json) -> None:
        if report["entered"] and not report["buttons"]:
            self._approach = [*self._approach, (report["x"], report["y"])][-APPROACH_POINTS:]

    def _on_down(self, report: Json) -> None:
        self._down = None if report["native"] else report
        if self._down:
            x, y = report["within"]
            button = BUTTON_NAMES.get(report["button"], "left")
            step = _step("click", report, label=report["date"] or "")
            self.add(replace(step, x=x, y=y, button=button, approach=tuple(self._approach)), report["id"])

    def _on_up(self, report: Json) -> None:
        down, self._down = self._down, None
        if down and self._continues(down, "click"):
            dx, dy = report["x"] - down["x"], report["y"] - down["y"]
            if math.hypot(dx, dy) > DRAG_PIXELS:
                self.steps[-1] = replace(self.steps[-1], kind="drag", dx=dx, dy=dy)

    def _on_double(self, _report: Json) -> None:
        if [step.kind for step in self.steps[-2:]] == ["click", "click"]:
            self.steps[-2:] = [replace(self.steps[-2], count=2)]

    def _on_scripted_click(self, report: Json) -> None:
        self.add(_step("click", report))

    def _on_wheel(self, report: Json) -> None:
        if self.steps and (last := self.steps[-1]).kind == "scroll":
            self.steps[-1] = replace(last, dx=last.dx + report["dx"], dy=last.dy + report["dy"])
        else:
            self.add(replace(_step("scroll", report), x=report["x"], y=report["y"], dx=report["dx"], dy=report["dy"]))

    def _on_keydown(self, report: Json) -> None:
        self.finish()
        key = report["key"]
        is_shortcut = "Control" in report["modifiers"] or "Meta" in report["modifiers"]
        is_editing = key in EDITING_KEYS or (is_shortcut and key.lower() in EDITING_SHORTCUTS)
        # What these do is reported as the field's input, or as the control's change.
        edits_field = report["field"] and is_editing
        works_control = report["native"] and key not in ("Enter", "Tab")
        if key in SILENT_KEYS or edits_field or works_control:
            return
        if self._corrects_typing(report):
            self._retype(self.steps[-1].typed[:-1])
            return
        if key == "Enter" and report["submits"] and not report["modifiers"]:
            self.add(_step("submit", report))
            return
        self._key = report
        starts_line = key == "Enter" and report["field"] and report["multiline"]
        if len(key) > 1 and not starts_line:
            self.finish()

    def _on_keyup(self, _report: Json) -> None:
        self.finish()

    def _on_input(self, report: Json) -> None:
        """An "opaque" editor, such as a code editor, reports only the new text. A field reports its whole value."""
        if report["opaque"] and (report["value"] is None or report["composing"]):
            return
        key, self._key = self._key, None
        pasted = key is None or report.get("pasted", False)
        step = replace(_step("text_input", report, value=report["value"]), pasted=pasted, at=(key or report)["at"])
        if report["opaque"]:
            self._input_in_editor(step, report)
        else:
            self._input_in_field(step, report)

    def _input_in_editor(self, step: Step, report: Json) -> None:
        # An editor that draws its text a moment later still looks empty at the second key.
        starts_afresh = report["replacesAll"] and not (report["wasEmpty"] and not step.pasted)
        if self._continues(report, *TYPING_STEPS) and not starts_afresh:
            self._retype(self.steps[-1].typed + step.value)
            return
        if report["wasEmpty"]:
            step = edits.begun_in_empty_editor(step, report["atEnd"])
        elif not report["replacesAll"]:
            step = replace(step, kind="type")
        self.add(step, report["id"])

    def _input_in_field(self, step: Step, report: Json) -> None:
        is_same_field = self._continues(report, "text_input")
        if is_same_field and (continued := edits.continued(self.steps[-1], report["before"], step.value)):
            self.steps[-1] = continued
        else:
            self.add(edits.begun(step, report["before"], report["atEnd"]), report["id"])

    def _retype(self, text: str) -> None:
        self.steps[-1] = self.steps[-1].with_typed(text)

    def _corrects_typing(self, report: Json) -> bool:
        """Whether the key takes back the last letter typed in an editor. Other marks may have made it add its own."""
        if report["key"] != "Backspace" or report["modifiers"] or not report["editor"]:
            return False
        if not self._continues(report, *TYPING_STEPS):
            return False
        typed = self.steps[-1].typed
        return len(typed) > 1 and typed[-1].isalnum()

    def _on_change(self, report: Json) -> None:
        if self._continues(report, "change") and not report["scripted"]:
            self.steps[-1] = replace(self.steps[-1], value=report["value"], label=report["label"])
        else:
            self.add(_step("change", report, report["value"], report["label"]), report["id"])

    def _on_upload(self, report: Json) -> None:
        self.add(_step("upload", report))

    def _on_uploaded(self, report: Json) -> None:
        for place, step in enumerate(self.steps):
            if step.kind == "upload" and step.at == report["at"]:
                self.steps[place] = replace(step, uploads=tuple(Upload(**upload) for upload in report["uploads"]))


def element_of(described: Json, frames: tuple[str, ...]) -> Element:
    """The record of what `describe` in `elements.js` gave."""
    return replace(Element(**described), box=tuple(described["box"]), frames=frames)


def _step(kind: StepKind, report: Json, value: str = "", label: str = "") -> Step:
    element = element_of(report["element"], report["frames"]) if "element" in report else None
    edited = tuple((name, text) for name, text in report.get("edited", ()))
    return Step(
        kind,
        element=element,
        value=value,
        label=label,
        edited=edited,
        at=report["at"],
        url=report["url"],
        tab=report["tab"],
    )


def steps_from(actions: Sequence[KeyEvent | PointerEvent | Step], dom: Sequence[Node]) -> list[Step]:
    """An agent's actions as steps. A target is described too, since its uid means nothing in another episode."""
    steps: list[Step] = []
    held = 0
    for action in actions:
        if isinstance(action, Step):
            steps.append(
                replace(action, element=action.element or _described(action.uid, dom), screenshot=None, dom=None)
            )
        elif isinstance(action, PointerEvent):
            if action.buttons & ~held:
                steps.append(Step("click", x=action.x, y=action.y))
            if action.wheel_x or action.wheel_y:
                steps.append(Step("scroll", dx=action.wheel_x, dy=action.wheel_y))
            held = action.buttons
        elif action.down is not False and action.key not in SILENT_KEYS:
            if len(action.key) != 1:
                steps.append(Step("press", value=action.key))
            elif steps and steps[-1].kind == "type":
                steps[-1] = Step("type", value=steps[-1].value + action.key)
            else:
                steps.append(Step("type", value=action.key))
    return steps


def _described(uid: str | None, dom: Sequence[Node]) -> Element | None:
    for node in dom:
        if node["uid"] == uid:
            return Element(node["tag"], node["role"], node["name"], node["text"][:TEXT_LIMIT], box=node["box"])
    return None
