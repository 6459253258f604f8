"""Reading a tab: its elements through all frames, and its picture."""

import asyncio
import io
import itertools
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from recorder.browser.closed_roots import reveal_closed_roots
from recorder.browser.devtools import DevToolsError, Json, loads
from recorder.browser.tab import Frame, Tab, Walk
from recorder.browser.window import Window
from recorder.heap import collector_paused

Pixels = NDArray[np.uint8]
ELEMENT_LIMIT = 50_000  # for a frame; observe.js stops there

# observe.js sends each element as a list, which on a large page is much less to write and parse than an object.
# Of an element that is just as the last walk found it, it sends only the uid.
Row = list[Any]
UID, PARENT, TAG, ROLE, NAME, TEXT, VALUE, STATE, X, Y, WIDTH, HEIGHT, ID, CLASSES, FLOW, ATTRIBUTES = range(16)
# The bits of a row's STATE.
VISIBLE, COVERED, HIDDEN = 1, 2, 256
STATES = {4: "focused", 8: "disabled", 16: "checked", 32: "selected", 64: "expanded", 128: "editable"}

_walk_numbers = itertools.count(1)


class Node(TypedDict):
    """One element. `text` is its own, without its children's; `visible` means on the screen now.

    A `hidden` element would not show even if it were scrolled to. `flow` places the text among the children, as pieces
    with the uid of the child that follows each: `Found <b>2</b> results` has `[["Found ", "e6"], [" results", ""]]`.
    A piece ends with a line break if that child is a block. Without `flow`, the text comes before any child.
    """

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
    hidden: NotRequired[bool]
    flow: NotRequired[list[list[str]]]
    attributes: NotRequired[dict[str, str]]


@dataclass
class View:
    """What a tab shows at one moment. `widget` describes a native list or calendar that was asked to open."""

    url: str = ""
    title: str = ""
    dom: list[Node] = field(default_factory=list)
    pixels: Pixels | None = None
    widget: Json | None = None


class _InnerFrame(NamedTuple):
    """A frame that a walk met. Its nodes belong at `place`, and `clip` is the part of the screen that it shows in."""

    id: str
    holder_uid: str
    place: int
    left: float
    top: float
    clip: list[float]
    covered: bool


@cache
def _states(bits: int) -> tuple[str, ...]:
    return tuple(name for bit, name in STATES.items() if bits & bit)


def blank(width: int, height: int) -> Pixels:
    return np.full((height, width, 3), 255, np.uint8)


def decode(picture: bytes) -> Pixels:
    with Image.open(io.BytesIO(picture)) as image:
        return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def encode(pixels: Pixels) -> bytes:
    picture = io.BytesIO()
    Image.fromarray(pixels).save(picture, "JPEG", quality=85)
    return picture.getvalue()


async def read_dom(window: Window, with_attributes: bool = False) -> View:
    """The front tab's elements in document order, with each frame's after the element that holds it.

    `with_attributes` takes longer. It adds each element's attributes, and to its `flow` the text that styles write.
    """
    tab, conditions = window.tab, window.conditions
    view = View(tab.main.url)
    strangers = [frame for frame in tab.live_frames() if not frame.is_introduced]
    if strangers:
        await asyncio.gather(*(_introduce(tab, frame) for frame in strangers))
    screen: list[float] = [0, 0, conditions.width, conditions.height]

    async def walk(frame: Frame, left: float, top: float, clip: list[float], holder_uid: str) -> list[Node]:
        place = {"left": left, "top": top, "clip": clip, "holder": holder_uid}
        answer = await _walk(tab, frame, firstUid=window.next_uid, withAttributes=with_attributes, **place)
        window.next_uid = answer["nextUid"]
        view.title = view.title or answer["title"]
        view.widget = view.widget or answer["widget"]
        if answer["possibleHosts"] and await reveal_closed_roots(tab, frame):
            return await walk(frame, left, top, clip, holder_uid)
        nodes: list[Node] = answer["nodes"]
        inserted = 0
        for inner in map(_InnerFrame._make, answer["frames"]):
            if child := _live_frame(tab, inner.id):
                nested = await walk(child, left + inner.left, top + inner.top, inner.clip, inner.holder_uid)
                if inner.covered:
                    _cover(nested)
                start = inner.place + inserted
                nodes[start:start] = nested
                inserted += len(nested)
        return nodes

    view.dom = await walk(tab.main, 0, 0, screen, "")
    return view


async def _walk(tab: Tab, frame: Frame, **options: object) -> Json:
    """What observe.js reads of one frame, with `nodes` in place of its rows."""
    known, number = frame.last_walk, next(_walk_numbers)
    text = await tab.ask(frame, "walk", options | {"number": number, "knownNumber": known.number})
    with collector_paused():
        answer: Json = loads(text)
        nodes = [known.nodes[row] if isinstance(row, str) else _node(row) for row in answer.pop("rows")]
        frame.last_walk = Walk(number, {node["uid"]: node for node in nodes})
        answer["nodes"] = [node.copy() for node in nodes]  # an agent may change those that it is given
    return answer


async def _introduce(tab: Tab, frame: Frame) -> None:
    with suppress(DevToolsError):  # it was removed meanwhile
        await tab.introduce(frame)


def _cover(nodes: list[Node]) -> None:
    for node in nodes:
        if node["visible"]:
            node["covered"] = True


def _node(row: Row) -> Node:
    node: Node = {
        "uid": row[UID],
        "parent": row[PARENT],
        "tag": row[TAG],
        "role": row[ROLE],
        "name": row[NAME],
        "text": row[TEXT],
        "value": row[VALUE],
        "state": _states(row[STATE]),
        "box": (row[X], row[Y], row[WIDTH], row[HEIGHT]),
        "visible": bool(row[STATE] & VISIBLE),
        "covered": bool(row[STATE] & COVERED),
        "id": row[ID],
        "classes": row[CLASSES],
    }
    if row[STATE] & HIDDEN:
        node["hidden"] = True
    if row[FLOW]:
        node["flow"] = row[FLOW]
    if len(row) > ATTRIBUTES:
        node["attributes"] = row[ATTRIBUTES]
    return node


def _live_frame(tab: Tab, frame_id: str) -> Frame | None:
    frame = tab.frames.get(frame_id)
    return frame if frame and frame.own_world else None
