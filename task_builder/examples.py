"""Demonstrations as examples to learn from: what was asked, what the page showed, and what was done."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import orjson

from recorder.browser.observe import Node
from storage.bundle.reading import BundleFiles
from storage.records.demonstration import Element, Step
from storage.records.recording import Recording, Visit
from storage.records.tasks import Task
from task_builder.checks.base import check_of

# In pixels.
SAME_PLACE = 1.5
SAME_SHAPE = 3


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
    """The elements that were observed just before the step."""
    return list(orjson.loads(blob(step.dom))) if step.dom else []


class _Likeness(NamedTuple):
    """How like a recorded element an observed one is. The fields are compared in order, and more is better."""

    same_id: bool
    same_words_and_place: bool
    same_words: bool
    nearness_without_y: float
    nearness_in_y: float


def _likeness(node: Node, element: Element) -> _Likeness:
    x, y, width, height = (abs(ours - theirs) for ours, theirs in zip(node["box"], element.box, strict=True))
    same_words = node["name"] == element.name and node["text"] in element.text
    return _Likeness(
        same_id=bool(node["id"]) and node["id"] == element.attributes.get("id"),
        same_words_and_place=same_words and max(x, y, width, height) < SAME_PLACE,
        same_words=same_words,
        nearness_without_y=-(x + width + height),
        nearness_in_y=-y,
    )


def target_of(step: Step, dom: Sequence[Node]) -> Node | None:
    """The recorded element among those observed before the step. The page may have scrolled in between."""
    if step.uid:
        return next((node for node in dom if node["uid"] == step.uid), None)
    element = step.element
    if element is None:
        return None
    same_tag = (node for node in dom if node["tag"] == element.tag)
    best = max(same_tag, key=lambda node: _likeness(node, element), default=None)
    if best is None:
        return None
    likeness = _likeness(best, element)
    return best if likeness.same_id or likeness.same_words or likeness.nearness_without_y > -SAME_SHAPE else None


def answer_step(task: Task, visit: Visit) -> list[Step]:
    """The step that gives the task's answer on the visit's last page, if the task has one."""
    ending = check_of(task).final_steps()
    if not visit.last or not ending:
        return []
    return [replace(visit.last, kind=ending[0].kind, element=ending[0].element, value=ending[0].value)]


def examples_of(task: Task, visit: Visit, recording: Recording) -> Iterator[Example]:
    """An example for each step that an agent would have to take itself."""
    steps = visit.timeline(recording.steps[visit.id]) + answer_step(task, visit)
    earlier: tuple[Step, ...] = ()
    if steps and steps[0].kind == "load" and visit.kind != "attempt":
        steps = steps[1:]  # an episode starts with that page open
    for step in steps:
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
