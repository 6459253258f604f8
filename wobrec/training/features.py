"""What the model sees: the screen, and a map of where the query's words are in the page's text."""

import calendar
import math
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from recorder.browser.observe import Node, Pixels
from storage.records.demonstration import Box
from task_builder.text.spellings import fold, shows

SLOTS = 4
CELLS = 2000  # about as many in the grid, whatever the screen
PER_SLOT = 3  # the text is it, the text has it, a field has it
TEXT_CHANNELS = SLOTS * PER_SLOT + 2
WORD_BUCKETS = 256
ISO_DAY = re.compile(r"(\d{4})-(0[1-9]|1[0-2])-(\d\d)")


@dataclass(frozen=True)
class Sight:
    """`picture` has two pixels for each cell of the grid. `wording` marks the query's words apart from its slots."""

    picture: NDArray[np.uint8]
    text_map: NDArray[np.uint8]
    wording: NDArray[np.uint8]
    slots: tuple[str, ...]
    pointer: tuple[int, int]
    cell: int
    screen: tuple[int, int]

    def cells(self, box: Box) -> tuple[slice, slice]:
        """The rows and columns whose centres are in the box, and at least the one under its middle."""

        def along(start: float, length: float) -> slice:
            first, last = math.ceil(start / self.cell - 0.5), math.ceil((start + length) / self.cell - 0.5)
            middle = math.floor((start + length / 2) / self.cell)
            return slice(max(0, min(first, middle)), max(0, last, middle + 1))

        return along(box[1], box[3]), along(box[0], box[2])


def slot_values(query: str, slots: Mapping[str, str]) -> tuple[str, ...]:
    """A query with no slots, as in MiniWoB, has what it quotes."""
    return tuple(list(slots.values()) or re.findall(r'"([^"]+)"', query))[:SLOTS]


def see(
    pixels: Pixels, dom: Sequence[Node], query: str, slots: Mapping[str, str], pointer: tuple[float, float]
) -> Sight:
    height, width = pixels.shape[:2]
    cell, values = math.ceil(math.sqrt(width * height / CELLS)), slot_values(query, slots)
    rows, columns = math.ceil(height / cell), math.ceil(width / cell)
    padded = Image.fromarray(pixels).crop((0, 0, columns * cell, rows * cell))
    picture = np.asarray(padded.resize((2 * columns, 2 * rows), Image.Resampling.BOX)).transpose(2, 0, 1)
    words = set(re.findall(r"\w+", fold(query)))
    wording = np.zeros(WORD_BUCKETS, np.uint8)
    for word in words - set(re.findall(r"\w+", fold(" ".join(values)))):
        wording[zlib.crc32(word.encode()) % WORD_BUCKETS] = 1
    place = (min(rows - 1, int(pointer[1] // cell)), min(columns - 1, int(pointer[0] // cell)))
    sight = Sight(
        picture, np.zeros((TEXT_CHANNELS, rows, columns), np.uint8), wording, values, place, cell, (width, height)
    )
    for node in dom:
        if node["visible"] and not node["covered"] and (node["text"] or node["value"] or node["name"]):
            area = sight.text_map[:, *sight.cells(node["box"])]
            area |= np.array(_matches(node, values, words), np.uint8)[:, None, None]
    return sight


def _matches(node: Node, values: Sequence[str], words: set[str]) -> list[bool]:
    text, marks = fold(node["text"] or node["name"]), []
    for value in values:
        whole = part = fold(value)
        if day := ISO_DAY.fullmatch(value):  # a calendar shows a date as a day's number under a month's name
            whole, part = str(int(day[3])), calendar.month_name[int(day[2])]
        filled = bool(node["value"]) and (bool(day) or fold(node["value"])[:3] == fold(value)[:3])
        marks += [
            text == whole,
            shows(text, part),
            filled and (not day or shows(node["value"], whole) or value in node["value"]),
        ]
    own = re.findall(r"\w+", text)
    return [
        *marks,
        *[False] * PER_SLOT * (SLOTS - len(values)),
        bool(words.intersection(own)),
        bool(own) and words.issuperset(own),
    ]
