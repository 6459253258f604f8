"""Demonstrations as examples to learn from: what was asked, what the page showed, and what was done."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import orjson

from recorder.browser.observe import Node
from storage.bundle.reading import BundleFiles
from storage.records.demonstration import Step
from storage.records.recording import Recording, Visit
from storage.records.tasks import Task
from task_builder.checks.base import check_of


@dataclass(frozen=True)
class Example:
    """`step` names its target by the `uid` of `target`, where that is in `dom`. `earlier` are the steps before it."""

    task: Task
    visit: Visit
    earlier: tuple[Step, ...]
    step: Step
    dom: list[Node]
    target: Node | None
    blob: Callable[[str], bytes]

    @property
    def query(self) -> str:
        return self.visit.query or self.task.query

    @property
    def screenshot(self) -> bytes:
        return self.blob(self.step.screenshot) if self.step.screenshot else b""


def dom_before(step: Step, blob: Callable[[str], bytes]) -> list[Node]:
    return list(orjson.loads(blob(step.dom))) if step.dom else []


def target_of(step: Step, dom: Sequence[Node]) -> Node | None:
    """The recorded element among those observed before the step. The page may have scrolled in between."""
    element = step.element
    if element is None or step.uid:
        return next((node for node in dom if step.uid and node["uid"] == step.uid), None)

    def likeness(node: Node) -> tuple[float, ...]:
        moved = [abs(ours - theirs) for ours, theirs in zip(node["box"], element.box, strict=True)]
        same_id = bool(node["id"]) and node["id"] == element.attributes.get("id")
        said = node["name"] == element.name and node["text"] in element.text
        return same_id, max(moved) < 1.5 and said, said, -moved[0] - moved[2] - moved[3], -moved[1]

    best = max((node for node in dom if node["tag"] == element.tag), key=likeness, default=None)
    return best if best and (any(likeness(best)[:3]) or likeness(best)[3] > -3) else None


def answer_step(task: Task, visit: Visit) -> list[Step]:
    ending = check_of(task).final_steps()
    if not visit.last or not ending:
        return []
    return [replace(visit.last, kind=ending[0].kind, element=ending[0].element, value=ending[0].value)]


def examples_of(task: Task, visit: Visit, recording: Recording) -> Iterator[Example]:
    steps = visit.timeline(recording.steps[visit.id]) + answer_step(task, visit)
    earlier: tuple[Step, ...] = ()
    for step in steps[bool(steps) and steps[0].kind == "load" and visit.kind != "attempt" :]:
        dom = dom_before(step, recording.blob)
        target = target_of(step, dom)
        step = replace(step, uid=target["uid"]) if target else step
        if not step.is_instruction:
            yield Example(task, visit, earlier, step, dom, target, recording.blob)
        earlier += (step,)


def bundle_examples(files: BundleFiles, split: str | None = None) -> Iterator[Example]:
    """Of each task's own demonstration, and of the successful attempts at it."""
    for name, verified in files.verified().items():
        recording = files.site(name).recording
        attempts: dict[str, list[Visit]] = {}
        for visit in recording.visits:
            attempts.setdefault(visit.task, []).append(visit)
        for task in (task for task, _ in verified if split in (None, task.split)):
            for visit in (files.home(task), *attempts.get(task.id, ())):
                yield from examples_of(task, visit, recording)
