"""Other forms of an observation, made from its elements: an accessibility tree, pruned HTML and set-of-marks."""

import json
from collections.abc import Sequence
from html import escape

import numpy as np
from PIL import Image, ImageDraw

from recorder.browser.observe import Node, Pixels

ACTIONABLE_ROLES = frozenset({
    "link", "button", "textbox", "searchbox", "combobox", "listbox", "checkbox", "radio", "switch", "slider",
    "spinbutton", "option", "tab", "menuitem", "menuitemradio", "menuitemcheckbox", "treeitem", "gridcell",
})  # fmt: skip
MARK_HEIGHT = 11
VOID_TAGS = ("input", "img", "hr")
MARK_COLOURS = ("#c2185b", "#1565c0", "#2e7d32", "#6a1b9a", "#bf360c", "#00695c")


def is_actionable(node: Node) -> bool:
    return (node["role"] in ACTIONABLE_ROLES or "editable" in node["state"]) and "disabled" not in node["state"]


def _meaningful(dom: Sequence[Node]) -> list[tuple[Node, int]]:
    """The elements that say or do something, each with its depth among such."""
    depths: dict[str, int] = {}
    kept = []
    for node in dom:
        depth = depths.get(node["parent"], 0)
        if node["role"] or node["text"] or node["name"] or node["state"]:
            kept.append((node, depth))
            depth += 1
        depths[node["uid"]] = depth
    return kept


def accessibility_tree(dom: Sequence[Node]) -> str:
    """An indented line for each meaningful element, such as `[e7] textbox "From" value="Oslo" editable`."""
    lines = []
    for node, depth in _meaningful(dom):
        words = [f"[{node['uid']}]", node["role"] or "text"]
        words += [json.dumps(text, ensure_ascii=False) for text in dict.fromkeys((node["name"], node["text"])) if text]
        if node["value"]:
            words.append(f"value={json.dumps(node['value'], ensure_ascii=False)}")
        words += node["state"]
        if node["covered"]:
            words.append("covered")
        lines.append("  " * depth + " ".join(words))
    return "\n".join(lines)


def pruned_html(dom: Sequence[Node], uid_name: str = "uid") -> str:
    """The meaningful elements as HTML, each with its uid in the attribute `uid_name`."""
    pieces: list[str] = []
    unclosed: list[str] = []
    for node, depth in _meaningful(dom):
        while len(unclosed) > depth:
            pieces.append(unclosed.pop())
        attributes = {uid_name: node["uid"], "id": node["id"], **node.get("attributes", {}), "value": node["value"]}
        written = "".join(f' {name}="{escape(value)}"' for name, value in attributes.items() if value)
        states = "".join(f" {state}" for state in node["state"] if state in ("checked", "disabled", "selected"))
        pieces.append(f"<{node['tag']}{written}{states}>")
        if node["tag"] in VOID_TAGS:
            unclosed.append("")
        else:
            pieces.append(escape(node["text"], quote=False))
            unclosed.append(f"</{node['tag']}>")
    return "".join([*pieces, *reversed(unclosed)])


def set_of_marks(pixels: Pixels, dom: Sequence[Node]) -> Pixels:
    """The screenshot, with a box and a uid drawn on each element that can be acted on."""
    image = Image.fromarray(pixels)
    pen = ImageDraw.Draw(image)
    marked = [node for node in dom if node["visible"] and not node["covered"] and is_actionable(node)]
    for place, node in enumerate(marked):
        x, y, width, height = node["box"]
        colour = MARK_COLOURS[place % len(MARK_COLOURS)]
        pen.rectangle((x, y, x + width, y + height), outline=colour)
        corner = (max(x, 0) + 1, max(y - MARK_HEIGHT, 0))
        pen.rectangle(pen.textbbox(corner, node["uid"]), fill=colour, outline=colour, width=2)
        pen.text(corner, node["uid"], fill="white")
    return np.array(image)
