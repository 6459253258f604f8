"""Reading a page's input reports as raw events and steps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from recorder.browser.devtools import Json
from recorder.browser.keys import MODIFIERS
from recorder.browser.observe import Node
from recorder.demonstration import edits
from storage.records.demonstration import Element, KeyEvent, PointerEvent, Step, StepKind, TimedEvent, Upload

DRAG_PIXELS = 8
APPROACH_POINTS = 12
EDITING_KEYS = frozenset({"Backspace", "Delete", "ArrowLeft", "ArrowRight", "Home", "End"})
SILENT_KEYS = frozenset({*MODIFIERS, "CapsLock", "Dead", "Process", "Unidentified", "AltGraph"})
BUTTON_NAMES = {1: "middle", 2: "right"}


@dataclass
class StepReader:
    """A report is a dict from `watch.js`, with the `url`, `tab` and `frames` that it came from."""

    steps: list[Step] = field(default_factory=list)
    events: list[TimedEvent] = field(default_factory=list)
    _down: Json | None = None
    _key: Json | None = None
    _last_target: int = 0
    _approach: list[tuple[float, float]] = field(default_factory=list)

    def read(self, report: Json) -> None:
        kind = report["type"]
        if "x" in report:
            wheel = (report.get("dx", 0), report.get("dy", 0))
            self.events.append(
                TimedEvent(report["at"], PointerEvent(report["x"], report["y"], report["buttons"], *wheel))
            )
        elif "key" in report:
            self.events.append(TimedEvent(report["at"], KeyEvent(report["key"], kind == "keydown")))
        getattr(self, f"_on_{kind}")(report)

    def add(self, step: Step, target: int = 0) -> None:
        self.finish()
        self.steps.append(step)
        self._last_target = target
        self._approach = []

    def finish(self) -> None:
        """A key that changed no text was a step of its own."""
        report, self._key = self._key, None
        if report:
            held = [name for name in report["modifiers"] if name != "Shift" or len(report["key"]) > 1]
            self.add(_step("press", report, value="+".join([*held, report["key"]])))

    def _continues(self, report: Json, *kinds: str) -> bool:
        return bool(self.steps) and self.steps[-1].kind in kinds and self._last_target == report["id"]

    def _on_move(self, report: Json) -> None:
        if report["entered"] and not report["buttons"]:
            self._approach = [*self._approach[1 - APPROACH_POINTS :], (report["x"], report["y"])]

    def _on_down(self, report: Json) -> None:
        self._down = None if report["native"] else report
        if self._down:
            (x, y), button = report["within"], BUTTON_NAMES.get(report["button"], "left")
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
        key, shortcut = report["key"], bool({"Control", "Meta"} & set(report["modifiers"]))
        edits = key in EDITING_KEYS or (shortcut and key.lower() in "acxvzy")
        if key in SILENT_KEYS or (report["field"] and edits) or (report["native"] and key not in ("Enter", "Tab")):
            return
        if key == "Enter" and report["submits"] and not report["modifiers"]:
            self.add(_step("submit", report))
            return
        self._key = report
        if len(key) > 1 and not (key == "Enter" and report["field"] and report["multiline"]):
            self.finish()

    def _on_keyup(self, _report: Json) -> None:
        self.finish()

    def _on_input(self, report: Json) -> None:
        if report["opaque"] and (report["value"] is None or report["composing"]):
            return
        key, self._key = self._key, None
        value, opaque = report["value"], report["opaque"]
        if self._continues(report, "text_input", "type") and not (opaque and report["replacesAll"]):
            last = self.steps[-1]
            if opaque:
                self.steps[-1] = replace(last, value=last.value + value)
                return
            if continued := edits.continued(last, report.get("before"), value):
                self.steps[-1] = continued
                return
        kind: StepKind = "type" if opaque and not report["replacesAll"] else "text_input"
        step = replace(_step(kind, report, value=value), pasted=key is None, at=(key or report)["at"])
        self.add(step if opaque else edits.begun(step, report.get("before")), report["id"])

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
    return replace(Element(**described), box=tuple(described["box"]), frames=frames)


def _step(kind: StepKind, report: Json, value: str = "", label: str = "") -> Step:
    element = element_of(report["element"], report["frames"]) if "element" in report else None
    edited = tuple((name, text) for name, text in report.get("edited", ()))
    place = {"at": report["at"], "url": report["url"], "tab": report["tab"]}
    return Step(kind, element=element, value=value, label=label, edited=edited, **place)


def steps_from(actions: Sequence[KeyEvent | PointerEvent | Step], dom: Sequence[Node]) -> list[Step]:
    """An agent's actions as steps. A target is described too, since its uid means nothing in another episode."""
    steps: list[Step] = []
    held = 0
    for action in actions:
        if isinstance(action, Step):
            node = next((node for node in dom if node["uid"] == action.uid), None)
            element = node and Element(node["tag"], node["role"], node["name"], node["text"][:300], box=node["box"])
            steps.append(replace(action, element=action.element or element, screenshot=None, dom=None))
        elif isinstance(action, PointerEvent):
            steps += [Step("click", x=action.x, y=action.y)] * bool(action.buttons & ~held)
            steps += [Step("scroll", dx=action.wheel_x, dy=action.wheel_y)] * bool(action.wheel_x or action.wheel_y)
            held = action.buttons
        elif action.down is not False and action.key not in SILENT_KEYS:
            typed = steps.pop().value if len(action.key) == 1 and steps and steps[-1].kind == "type" else ""
            steps.append(Step("type" if len(action.key) == 1 else "press", value=typed + action.key))
    return steps
