"""Reading a tab: its elements through all frames, and its picture."""

import io
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from recorder.browser.devtools import DevToolsError, Json, loads
from recorder.browser.tab import Frame, Tab
from recorder.browser.window import Window

Pixels = NDArray[np.uint8]
VISIBLE, COVERED = 1, 2
ELEMENT_LIMIT = 50_000  # for a frame; observe.js stops there
STATES = {4: "focused", 8: "disabled", 16: "checked", 32: "selected", 64: "expanded", 128: "editable"}


class Node(TypedDict):
    """One element. `text` is its own, without its children's; `visible` means on the screen now."""

    uid: str
    parent: str
    tag: str
    role: str
    name: str
    text: str
    value: str
    state: tuple[str, ...]
    box: tuple[float, float, float, float]
    visible: bool
    covered: bool
    id: str
    classes: str
    attributes: NotRequired[dict[str, str]]


@dataclass
class View:
    """What a tab shows at one moment. `widget` describes a native list or calendar that was asked to open."""

    url: str = ""
    title: str = ""
    dom: list[Node] = field(default_factory=list)
    pixels: Pixels | None = None
    widget: Json | None = None


@cache
def _states(bits: int) -> tuple[str, ...]:
    return tuple(name for bit, name in STATES.items() if bits & bit)


def blank(width: int, height: int) -> Pixels:
    return np.full((height, width, 3), 255, np.uint8)


def decode(picture: bytes) -> Pixels:
    with Image.open(io.BytesIO(picture)) as image:
        return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def encode(pixels: Pixels) -> bytes:
    Image.fromarray(pixels).save(picture := io.BytesIO(), "JPEG", quality=85)
    return picture.getvalue()


async def read_dom(window: Window, with_attributes: bool = False) -> View:
    tab, conditions = window.tab, window.conditions
    view = View(tab.main.url)
    for frame in tab.live_frames():
        try:
            await tab.introduce(frame)
        except DevToolsError:
            continue  # it was removed meanwhile
    screen = [0, 0, conditions.width, conditions.height]

    async def walk(frame: Frame, left: float, top: float, clip: list[float] | list[int], holder: str) -> list[Any]:
        answer = await tab.ask(frame, "walk", window.next_uid, left, top, clip, holder, with_attributes)
        rows, inner, window.next_uid, title, widget = loads(answer)
        view.title, view.widget = view.title or title, view.widget or widget
        inserted = 0
        for frame_id, uid, place, x, y, seen, covered in inner:
            if child := _live_frame(tab, frame_id):
                nested = await walk(child, left + x, top + y, seen, uid)
                for row in nested if covered else ():
                    row[7] |= COVERED * (row[7] & VISIBLE)
                rows[place + inserted : place + inserted] = nested
                inserted += len(nested)
        return list(rows)

    rows = await walk(tab.main, 0, 0, screen, "")
    view.dom = [
        {
            "uid": row[0],
            "parent": row[1],
            "tag": row[2],
            "role": row[3],
            "name": row[4],
            "text": row[5],
            "value": row[6],
            "state": _states(row[7]),
            "box": (row[8], row[9], row[10], row[11]),
            "visible": row[7] & VISIBLE != 0,
            "covered": row[7] & COVERED != 0,
            "id": row[12],
            "classes": row[13],
        }
        for row in rows
    ]
    if with_attributes:
        for node, row in zip(view.dom, rows, strict=True):
            node["attributes"] = row[14]
    return view


def _live_frame(tab: Tab, frame_id: str) -> Frame | None:
    frame = tab.frames.get(frame_id)
    return frame if frame and frame.own_world else None
