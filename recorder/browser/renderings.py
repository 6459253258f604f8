"""Other forms of an observation, made from its elements: an accessibility tree, pruned HTML and set-of-marks."""

import json
from collections.abc import Sequence
from html import escape

import numpy as np
from PIL import Image, ImageDraw

from recorder.browser.observe import Node, Pixels

ACTIONABLE_ROLES = frozenset(
    {
        "link",
        "button",
        "textbox",
        "searchbox",
        "combobox",
        "listbox",
        "checkbox",
        "radio",
        "switch",
        "slider",
        "spinbutton",
    }
    | {"option", "tab", "menuitem", "menuitemradio", "menuitemcheckbox", "treeitem", "gridcell"}
)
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
        counts = bool(node["role"] or node["text"] or node["name"] or node["state"])
        depths[node["uid"]] = depth + counts
        if counts:
            kept.append((node, depth))
    return kept


def accessibility_tree(dom: Sequence[Node]) -> str:
    lines = []
    for node, depth in _meaningful(dom):
        words = [f"[{node['uid']}]", node["role"] or "text"]
        words += [json.dumps(text, ensure_ascii=False) for text in dict.fromkeys((node["name"], node["text"])) if text]
        words += [f"value={json.dumps(node['value'], ensure_ascii=False)}"] * bool(node["value"])
        lines.append("  " * depth + " ".join([*words, *node["state"], *["covered"] * node["covered"]]))
    return "\n".join(lines)


def pruned_html(dom: Sequence[Node], uid_name: str = "uid") -> str:
    pieces: list[str] = []
    unclosed: list[str] = []
    for node, depth in _meaningful(dom):
        while len(unclosed) > depth:
            pieces.append(unclosed.pop())
        attributes = {uid_name: node["uid"], "id": node["id"], **node.get("attributes", {}), "value": node["value"]}
        written = "".join(f' {name}="{escape(value)}"' for name, value in attributes.items() if value)
        states = "".join(f" {state}" for state in node["state"] if state in ("checked", "disabled", "selected"))
        void = node["tag"] in VOID_TAGS
        pieces.append(f"<{node['tag']}{written}{states}>{'' if void else escape(node['text'], quote=False)}")
        unclosed.append("" if void else f"</{node['tag']}>")
    return "".join([*pieces, *reversed(unclosed)])


def set_of_marks(pixels: Pixels, dom: Sequence[Node]) -> Pixels:
    image = Image.fromarray(pixels)
    pen = ImageDraw.Draw(image)
    for place, node in enumerate(
        each for each in dom if each["visible"] and not each["covered"] and is_actionable(each)
    ):
        (x, y, width, height), colour = node["box"], MARK_COLOURS[place % len(MARK_COLOURS)]
        pen.rectangle((x, y, x + width, y + height), outline=colour)
        corner = (max(x, 0) + 1, max(y - 11, 0))
        pen.rectangle(pen.textbbox(corner, node["uid"]), fill=colour, outline=colour, width=2)
        pen.text(corner, node["uid"], fill="white")
    return np.array(image)
