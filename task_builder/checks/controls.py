"""The controls of a served page's forms, with the values that the site put in them."""

import re
from dataclasses import dataclass, field
from typing import Literal

import lxml.html

from storage.records.http import Headers
from task_builder.checks.shown import parsed_page

ControlKind = Literal["text", "choice", "box", "button", "hidden"]
INPUT_KINDS: dict[str, ControlKind] = {
    "checkbox": "box",
    "radio": "choice",
    "hidden": "hidden",
    "submit": "button",
    "button": "button",
    "image": "button",
    "reset": "button",
}


@dataclass
class Control:
    """All of a page's controls with one name. `given` has what they would send if nobody touched them."""

    kind: ControlKind
    given: set[str] = field(default_factory=set)


class Controls:
    """A page's controls, found by the names of a request's fields."""

    def __init__(self, headers: Headers = (), body: bytes = b"") -> None:
        self._by_name: dict[str, Control] = {}
        root = parsed_page(headers, body)
        for element in root.iter("input", "textarea", "select", "button") if root is not None else ():
            if name := element.get("name"):
                kind = _kind_of(element)
                control = self._by_name.setdefault(name, Control(kind))
                if control.kind == "hidden":  # some frameworks put one before a box, to send when it is not ticked
                    control.kind = kind
                control.given.update(_given_by(element, kind))

    def of(self, field_name: str) -> Control | None:
        place, _, name = re.sub(r"#\d+$", "", field_name).replace("\\", "").partition(".")
        return self._by_name.get(name) if place in ("form", "query", "json") else None


def _kind_of(element: lxml.html.HtmlElement) -> ControlKind:
    if element.tag == "input":
        return INPUT_KINDS.get(element.get("type", "").lower(), "text")
    kinds: dict[object, ControlKind] = {"select": "choice", "button": "button"}
    return kinds.get(element.tag, "text")


def _given_by(element: lxml.html.HtmlElement, kind: ControlKind) -> list[str]:
    if element.tag == "textarea":
        return [element.text_content()]
    if element.tag == "select":
        options = list(element.iter("option"))
        selected = [each for each in options if each.get("selected") is not None]
        if not selected and element.get("multiple") is None:
            selected = options[:1]
        return [each.get("value", each.text_content().strip()) for each in selected]
    if kind in ("box", "choice"):
        return [element.get("value", "on")] if element.get("checked") is not None else []
    return [] if kind == "button" else [element.get("value", "")]
