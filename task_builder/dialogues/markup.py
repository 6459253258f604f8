"""Observed elements as HTML with `data-webtasks-id`, and saved HTML as elements."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from lxml import html

from recorder.browser.observe import Node
from recorder.browser.renderings import VOID_TAGS

UID = "data-webtasks-id"
UNSHOWN = frozenset({"script", "style", "template", "noscript", "head", "meta", "link"})
# Parsers read what is inside these as plain text, so what a frame held would be lost.
RAW_TEXT = ("iframe", "frame", "noframes", "xmp", "plaintext")


def attributes_of(node: Node) -> dict[str, str]:
    named = {UID: node["uid"], "id": node["id"], "class": node["classes"], **node.get("attributes", {})}
    return {name: value for name, value in (named | {"value": node["value"]}).items() if value}


def to_html(dom: Sequence[Node]) -> str:
    pieces, unclosed = ['<!doctype html><html><head><meta charset="utf-8"></head>'], list[tuple[str, str]]()
    for node in dom:
        while unclosed and unclosed[-1][0] != node["parent"]:
            pieces.append(unclosed.pop()[1])
        nested = node["tag"] in RAW_TEXT or (node["tag"] == "body" and node["parent"])
        tag = "div" if nested or not re.fullmatch(r"[a-zA-Z][\w:-]*", node["tag"]) else node["tag"]
        written = "".join(f' {name}="{escape(value)}"' for name, value in attributes_of(node).items())
        pieces.append(f"<{tag}{written}>" + escape(node["text"], quote=False) * (tag not in VOID_TAGS))
        unclosed.append((node["uid"], f"</{tag}>" * (tag not in VOID_TAGS)))
    return "".join([*pieces, *(closing for _, closing in reversed(unclosed)), "</html>"])


def xpaths(dom: Sequence[Node]) -> dict[str, str]:
    paths: dict[str, str] = {}
    seen: Counter[tuple[str, str]] = Counter()
    for node in dom:
        seen[key := (node["parent"], node["tag"])] += 1
        paths[node["uid"]] = f"{paths.get(node['parent'], '/html')}/{node['tag']}[{seen[key]}]"
    return paths


def from_html(text: bytes, boxes: Mapping[str, Mapping[str, Any]], screen: tuple[int, int]) -> list[Node]:
    dom: list[Node] = []
    for element in html.document_fromstring(text or b"<p>", html.HTMLParser(encoding="utf-8")).iter("*"):
        uid, tag = element.get(UID), str(element.tag)
        if not uid or tag in UNSHOWN:
            continue
        x, y, width, height = (float(boxes.get(uid, {}).get(side, 0)) for side in ("left", "top", "width", "height"))
        own = " ".join(" ".join(filter(None, (element.text, *(child.tail for child in element)))).split())
        kept = ("href", "type", "name", "placeholder", "alt", "title", "role", "aria-label")
        parent = next(filter(None, (each.get(UID) for each in element.iterancestors())), "")
        dom.append(
            Node(
                uid=uid, parent=parent, tag=tag, role=element.get("role", ""), name=element.get("aria-label", ""),
                text=own, value=element.get("value", ""), state=(), box=(x, y, width, height),
                visible=width * height > 0 and -width < x < screen[0] and -height < y < screen[1], covered=False,
                id=element.get("id", ""), classes=element.get("class", ""),
                attributes={name: element.get(name, "") for name in kept if element.get(name)},
            )
        )  # fmt: skip
    return dom
