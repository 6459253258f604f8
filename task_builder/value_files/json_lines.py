"""JSON Lines, or a JSON list of objects."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from storage.errors import WobrecError
from task_builder.value_files.table import EXPECT, Cell, Line, Table, name_key, only_column, text_cell

VALUE_START = re.compile(r"[^\s,\x1a\ufeff]")


def read_json_lines(path: Path, text: str, slots: Sequence[str]) -> Table:
    """A row for each object. Numbers keep their spelling, so that 1.50 does not become 1.5."""
    decoder = json.JSONDecoder(parse_float=_number, parse_int=_number, parse_constant=lambda _: None)
    lines = []
    position = 0
    number = 1
    while found := VALUE_START.search(text, position):
        number += text.count("\n", position, found.start())
        try:
            value, position = decoder.raw_decode(text, found.start())
        except (ValueError, RecursionError) as error:
            raise WobrecError(f"{path} is not valid JSON Lines: {error}. Put one object on each line.") from None
        for record in value if isinstance(value, list) else [value]:
            lines.append(_line(path, number, record, slots))
        number += text.count("\n", found.start(), position)
    return Table(lines)


def _number(spelled: str) -> Cell:
    return Cell(spelled, number=spelled)


def _line(path: Path, number: int, record: object, slots: Sequence[str]) -> Line:
    members = record if isinstance(record, dict) else {}
    cells = []
    for slot in slots:
        alike = [name for name in members if name_key(name) == name_key(slot)]
        value = members[alike[only_column(f"{path}, line {number}", alike, slot, slots)]] if alike else []
        match value:
            case Cell() as cell:
                cells.append(cell)
            case str(text):
                cells.append(text_cell(text))
            case bool(truth):
                cells.append(Cell(json.dumps(truth)))
            case None:
                cells.append(Cell())
            case _:
                raise WobrecError(
                    f"{path}, line {number}: expected an object with text or numbers for {', '.join(slots)}."
                )
    answer = next((value for name, value in members.items() if name_key(name) == EXPECT), None)
    if answer is not None and EXPECT not in map(name_key, slots):
        cells.append(_answer_cell(answer))
    return Line(number, cells)


def _answer_cell(answer: object) -> Cell:
    """An answer may also be a list or a record, which stays JSON."""
    if isinstance(answer, Cell):
        return answer
    if isinstance(answer, str):
        return text_cell(answer)
    return Cell(json.dumps(answer, ensure_ascii=False, default=lambda number: number.text))
