"""Observed elements as HTML with `data-webtasks-id`, and saved HTML as elements."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

from lxml import html

from recorder.browser.observe import Node
from recorder.browser.renderings import VOID_TAGS

UID = "data-webtasks-id"
UNSHOWN = frozenset({"script", "style", "template", "noscript", "head", "meta", "link"})
KEPT_ATTRIBUTES = ("href", "type", "name", "placeholder", "alt", "title", "role", "aria-label")
# Parsers read what is inside these as plain text, so what a frame held would be lost.
RAW_TEXT = ("iframe", "frame", "noframes", "xmp", "plaintext")


class _Unclosed(NamedTuple):
    uid: str
    end_tag: str


def attributes_of(node: Node) -> dict[str, str]:
    named = {UID: node["uid"], "id": node["id"], "class": node["classes"], **node.get("attributes", {})}
    return {name: value for name, value in (named | {"value": node["value"]}).items() if value}


def to_html(dom: Sequence[Node]) -> str:
    """A page from which `from_html` reads the same tree."""
    pieces = ['<!doctype html><html><head><meta charset="utf-8"></head>']
    unclosed: list[_Unclosed] = []
    for node in dom:
        while unclosed and unclosed[-1].uid != node["parent"]:
            pieces.append(unclosed.pop().end_tag)
        tag = _safe_tag(node)
        attributes = "".join(f' {name}="{escape(value)}"' for name, value in attributes_of(node).items())
        pieces.append(f"<{tag}{attributes}>")
        if tag in VOID_TAGS:
            unclosed.append(_Unclosed(node["uid"], ""))
        else:
            pieces.append(escape(node["text"], quote=False))
            unclosed.append(_Unclosed(node["uid"], f"</{tag}>"))
    return "".join([*pieces, *(each.end_tag for each in reversed(unclosed)), "</html>"])


def _safe_tag(node: Node) -> str:
    """The element's tag, or "div" where a parser would not keep it or what it holds."""
    tag = node["tag"]
    is_inner_body = tag == "body" and node["parent"]
    return "div" if tag in RAW_TEXT or is_inner_body or not re.fullmatch(r"[a-zA-Z][\w:-]*", tag) else tag


def xpaths(dom: Sequence[Node]) -> dict[str, str]:
    """Each element's XPath, by its uid."""
    paths: dict[str, str] = {}
    seen: Counter[tuple[str, str]] = Counter()
    for node in dom:
        key = (node["parent"], node["tag"])
        seen[key] += 1
        paths[node["uid"]] = f"{paths.get(node['parent'], '/html')}/{node['tag']}[{seen[key]}]"
    return paths


def from_html(text: bytes, boxes: Mapping[str, Mapping[str, Any]], screen: tuple[int, int]) -> list[Node]:
    """The elements of a saved page that have a uid. `boxes` has their places, by uid."""
    dom: list[Node] = []
    for element in html.document_fromstring(text or b"<p>", html.HTMLParser(encoding="utf-8")).iter("*"):
        uid, tag = element.get(UID), str(element.tag)
        if not uid or tag in UNSHOWN:
            continue
        x, y, width, height = (float(boxes.get(uid, {}).get(side, 0)) for side in ("left", "top", "width", "height"))
        texts = filter(None, (element.text, *(child.tail for child in element)))
        own = " ".join(" ".join(texts).split())
        parent = next(filter(None, (each.get(UID) for each in element.iterancestors())), "")
        dom.append(
            Node(
                uid=uid,
                parent=parent,
                tag=tag,
                role=element.get("role", ""),
                name=element.get("aria-label", ""),
                text=own,
                value=element.get("value", ""),
                state=(),
                box=(x, y, width, height),
                visible=width * height > 0 and -width < x < screen[0] and -height < y < screen[1],
                covered=False,
                id=element.get("id", ""),
                classes=element.get("class", ""),
                attributes={name: element.get(name, "") for name in KEPT_ATTRIBUTES if element.get(name)},
            )
        )
    return dom
