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
from task_builder.text.words import fold, shows

SLOTS = 4  # the model sees no more of a query's values than this
CELLS = 2000  # about as many in the grid, whatever the screen
PER_SLOT = 3  # the text is it, the text has it, a field has it
TEXT_CHANNELS = SLOTS * PER_SLOT + 2  # the last two: the text has some of the query's words, and has no others
WORD_BUCKETS = 256  # the query's words are hashed into these
FILLED_LETTERS = 3  # a field that begins with this much of a value counts as holding it
ISO_DAY = re.compile(r"\d{4}-(?P<month>0[1-9]|1[0-2])-(?P<day>\d\d)")


@dataclass(frozen=True)
class Sight:
    """The model's input for one step. The screen is cut into a grid of squares, `cell` pixels wide.

    `picture` has two pixels each way for a cell, and `text_map` has `TEXT_CHANNELS` marks. `wording` marks the query's
    words apart from its slots. `pointer` is a row and a column, and `screen` a width and a height in pixels.
    """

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
            first = math.ceil(start / self.cell - 0.5)
            last = math.ceil((start + length) / self.cell - 0.5)
            middle = math.floor((start + length / 2) / self.cell)
            return slice(max(0, min(first, middle)), max(0, last, middle + 1))

        left, top, width, height = box
        return along(top, height), along(left, width)


def slot_values(query: str, slots: Mapping[str, str]) -> tuple[str, ...]:
    """The values that the model can type. A query with no slots, as in MiniWoB, has what it quotes."""
    return tuple(list(slots.values()) or re.findall(r'"([^"]+)"', query))[:SLOTS]


def see(
    pixels: Pixels, dom: Sequence[Node], query: str, slots: Mapping[str, str], pointer: tuple[float, float]
) -> Sight:
    """The model's input for an observation, with the pointer at x and y."""
    height, width = pixels.shape[:2]
    cell = math.ceil(math.sqrt(width * height / CELLS))
    rows = math.ceil(height / cell)
    columns = math.ceil(width / cell)
    padded = Image.fromarray(pixels).crop((0, 0, columns * cell, rows * cell))
    picture = np.asarray(padded.resize((2 * columns, 2 * rows), Image.Resampling.BOX)).transpose(2, 0, 1)
    values = slot_values(query, slots)
    words = _words_in(fold(query))
    wording = np.zeros(WORD_BUCKETS, np.uint8)
    for word in words - _words_in(fold(" ".join(values))):
        wording[zlib.crc32(word.encode()) % WORD_BUCKETS] = 1
    x, y = pointer
    sight = Sight(
        picture=picture,
        text_map=np.zeros((TEXT_CHANNELS, rows, columns), np.uint8),
        wording=wording,
        slots=values,
        pointer=(min(rows - 1, int(y // cell)), min(columns - 1, int(x // cell))),
        cell=cell,
        screen=(width, height),
    )
    for node in dom:
        if node["visible"] and not node["covered"] and (node["text"] or node["value"] or node["name"]):
            area = sight.text_map[:, *sight.cells(node["box"])]
            area |= np.array(_marks(node, values, words), np.uint8)[:, None, None]
    return sight


def _words_in(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _marks(node: Node, values: Sequence[str], query_words: set[str]) -> list[bool]:
    """An element's mark in each of the `TEXT_CHANNELS`."""
    text = fold(node["text"] or node["name"])
    marks = []
    for value in values:
        marks += _slot_marks(text, node["value"], value)
    marks += [False] * (SLOTS * PER_SLOT - len(marks))  # for the slots that this query lacks
    words = _words_in(text)
    return [*marks, bool(words & query_words), bool(words) and words <= query_words]


def _slot_marks(text: str, field: str, value: str) -> list[bool]:
    """Whether an element's text is a slot's value, whether the text has it, and whether its field holds it."""
    if day := ISO_DAY.fullmatch(value):  # a calendar shows a date as a day's number under a month's name
        number = str(int(day["day"]))
        month = calendar.month_name[int(day["month"])]
        return [text == number, shows(text, month), bool(field) and (shows(field, number) or value in field)]
    folded = fold(value)
    is_filled = bool(field) and fold(field)[:FILLED_LETTERS] == folded[:FILLED_LETTERS]
    return [text == folded, shows(text, folded), is_filled]
