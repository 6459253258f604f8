"""Other forms of an observation, made from its elements: an accessibility tree, pruned HTML and set-of-marks."""

import json
from collections.abc import Sequence
from html import escape

import numpy as np
from PIL import Image, ImageDraw

from recorder.browser.observe import Node, Pixels
from recorder.browser.outline import Outline, is_meaningful

ACTIONABLE_ROLES = frozenset({
    "link", "button", "textbox", "searchbox", "combobox", "listbox", "checkbox", "radio", "switch", "slider",
    "spinbutton", "option", "tab", "menuitem", "menuitemradio", "menuitemcheckbox", "treeitem", "gridcell",
})  # fmt: skip
INDENT = "\t"
MARK_HEIGHT = 11
VOID_TAGS = ("input", "img", "hr")
MARK_COLOURS = ("#c2185b", "#1565c0", "#2e7d32", "#6a1b9a", "#bf360c", "#00695c")


def is_actionable(node: Node) -> bool:
    return (node["role"] in ACTIONABLE_ROLES or "editable" in node["state"]) and "disabled" not in node["state"]


def accessibility_tree(dom: Sequence[Node]) -> str:
    """An indented line for each meaningful element, such as `[e7] textbox "From" value="Oslo" editable`.

    A sentence is written whole, and the elements within it follow on lines of their own, to give their uids.
    """
    outline = Outline(dom)
    lines = []
    # Pages nest deeper than Python lets a function call itself, so what is left to write waits on a stack.
    waiting: list[tuple[Node | str, int]] = [(root, 0) for root in reversed(outline.roots)]
    while waiting:
        item, depth = waiting.pop()
        if isinstance(item, str):
            lines.append(INDENT * depth + _quoted(item))
            continue
        contents = outline.sentences_and_children(item)
        if is_meaningful(item) and not item.get("hidden"):
            texts, contents = _texts_on_line(item, contents, outline)
            lines.append(INDENT * depth + _line(item, texts))
            depth += 1
        waiting += [(each, depth) for each in reversed(contents)]
    return "\n".join(lines)


def _texts_on_line(node: Node, contents: list[Node | str], outline: Outline) -> tuple[list[str], list[Node | str]]:
    """The texts for an element's own line, and those of its contents that are left for the lines below."""
    name = node["name"]
    phrase = outline.phrase(node)
    # The parts of a link or a button need no uids, since a click on any of them is a click on the whole.
    is_one_piece = node["role"] in ACTIONABLE_ROLES and not outline.has_parts(node)
    if phrase is not None and is_one_piece:
        text, contents = phrase, []
    elif contents and isinstance(contents[0], str):
        text, contents = contents[0], contents[1:]
    else:
        text = ""
    if f" {text} " in f" {name} ":
        return [name], contents
    # A name that is made from the contents may be cut short, and lacks the spaces between blocks.
    if text.replace(" ", "").startswith(name.replace(" ", "")):
        return [text], contents
    return [name, text], contents


def _line(node: Node, texts: list[str]) -> str:
    words = [f"[{node['uid']}]", node["role"] or "text", *(_quoted(text) for text in texts if text)]
    placeholder = node.get("attributes", {}).get("placeholder")
    if node["value"]:
        words.append(f"value={_quoted(node['value'])}")
    elif placeholder and placeholder not in texts:
        words.append(f"placeholder={_quoted(placeholder)}")
    words += node["state"]
    if node["covered"]:
        words.append("covered")
    return " ".join(words)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def pruned_html(dom: Sequence[Node], uid_name: str = "uid") -> str:
    """The meaningful elements as HTML, each with its uid in the attribute `uid_name`."""
    outline = Outline(dom)
    written: list[str] = []
    waiting: list[Node | str] = list(reversed(outline.roots))  # elements, and HTML that is ready to be written
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            written.append(item)
            continue
        is_void = item["tag"] in VOID_TAGS
        if is_meaningful(item):
            written.append(_start_tag(item, uid_name))
            waiting.append("" if is_void else f"</{item['tag']}>")
        if not is_void:
            for each in reversed(outline.pieces_and_children(item)):
                waiting.append(escape(each.replace("\n", " "), quote=False) if isinstance(each, str) else each)
    return "".join(written)


def _start_tag(node: Node, uid_name: str) -> str:
    attributes = {uid_name: node["uid"], "id": node["id"], **node.get("attributes", {}), "value": node["value"]}
    written = "".join(f' {name}="{escape(value)}"' for name, value in attributes.items() if value)
    states = "".join(f" {state}" for state in node["state"] if state in ("checked", "disabled", "selected"))
    return f"<{node['tag']}{written}{states}>"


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
