"""Finds the elements that an action was aimed at, so that a report can name and outline them."""

from collections.abc import Sequence

from recorder.browser.observe import Node
from recorder.browser.renderings import is_actionable
from storage.records.demonstration import Element, Step
from wobrec.evaluation.trajectories import ActedOn

NAME_CHARACTERS = 80


def acted_on(steps: Sequence[Step], dom: Sequence[Node]) -> tuple[ActedOn, ...]:
    """`dom` is the page before the steps. Without it, a step's own description of its element is used."""
    found = (_target_of(step, dom) for step in steps)
    return tuple(dict.fromkeys(each for each in found if each))


def _target_of(step: Step, dom: Sequence[Node]) -> ActedOn | None:
    element = step.element
    point = None
    if step.uid:
        node = next((each for each in dom if each["uid"] == step.uid), None)
    elif element:
        node = _most_like(element, dom)
    elif step.x is not None and step.y is not None:
        point = (step.x, step.y)
        node = _under(step.x, step.y, dom, prefers_control=step.kind != "answer")
    else:
        return None
    if node:
        return ActedOn(_named(node["role"] or node["tag"], _words_of(node, dom)), node["box"], point)
    if element:
        # A demonstration's box is from its own visit, where the page may have been scrolled elsewhere.
        box = element.box if step.uid else None
        return ActedOn(_named(element.role or element.tag, element.name or element.text), box)
    return ActedOn("", point=point) if point else None


def _most_like(element: Element, dom: Sequence[Node]) -> Node | None:
    """The node with a recorded element's tag and words. Of several, the nearest to where it was."""

    def is_alike(node: Node) -> bool:
        if element.name:
            return node["name"] == element.name
        return node["text"] == element.text

    def distance(node: Node) -> float:
        return sum(abs(now - then) for now, then in zip(node["box"], element.box, strict=True))

    return min((node for node in dom if node["tag"] == element.tag and is_alike(node)), key=distance, default=None)


def _under(x: float, y: float, dom: Sequence[Node], prefers_control: bool) -> Node | None:
    """The smallest element at a point. A click on a button's icon is a click on the button."""

    def holds_point(node: Node) -> bool:
        left, top, width, height = node["box"]
        return node["visible"] and left <= x < left + width and top <= y < top + height

    def area(node: Node) -> float:
        _, _, width, height = node["box"]
        return width * height

    there = [node for node in reversed(dom) if holds_point(node)]  # of equal boxes, the innermost is the last
    on_top = [node for node in there if not node["covered"]] or there
    controls = [node for node in on_top if prefers_control and is_actionable(node)]
    return min(controls or on_top, key=area, default=None)


def _words_of(node: Node, dom: Sequence[Node]) -> str:
    """Its name, or else its text with that of the elements in it, which follow it in `dom`."""
    if node["name"]:
        return node["name"]
    inside = {node["uid"]}
    texts = [node["text"]]
    for other in dom:
        if other["parent"] in inside:
            inside.add(other["uid"])
            texts.append(other["text"])
    return " ".join(texts)


def _named(kind: str, words: str) -> str:
    line = " ".join(words.split())
    if len(line) > NAME_CHARACTERS:
        line = f"{line[:NAME_CHARACTERS]}…"
    return f'{kind} "{line}"' if line else kind
