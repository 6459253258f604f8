"""What the formats share: cells, and finding the slots' columns below a header."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import regex

from storage.errors import WobrecError

ROW_LIMIT = 100_000
HEADER_SEARCH = 50
EXPECT = "expect"  # the column that gives a row's answer, unless a slot has that name


@dataclass(frozen=True, slots=True)
class Cell:
    """`text` is what a person sees in it.

    A format with types also gives a `number`, with a point for decimals, or a `date`, so that neither has to be
    guessed from the text. `fault` says why the text is not known, and matters only if a slot needs the text.
    """

    text: str = ""
    number: str | None = None
    date: str | None = None
    fault: str | None = None

    @property
    def is_empty(self) -> bool:
        return not self.text and not self.fault


@dataclass(frozen=True, slots=True)
class Line:
    """A row of a file. `number` is the line on which it starts."""

    number: int
    cells: Sequence[Cell]

    @property
    def is_empty(self) -> bool:
        return all(cell.is_empty for cell in self.cells)


@dataclass(frozen=True)
class Table:
    """Rows with a cell for each slot, in the slots' order, and then one for `EXPECT` if the file has that column.

    `notes` tell the user of choices made in reading.
    """

    lines: list[Line]
    separator: str = ""
    notes: list[str] = field(default_factory=list)


def filled_lines(path: Path, lines: Iterable[Line]) -> list[Line]:
    limit = ROW_LIMIT + HEADER_SEARCH
    filled = list(islice((line for line in lines if not line.is_empty), limit + 1))
    if len(filled) > limit:
        raise WobrecError(f"{path} has more than {ROW_LIMIT:,} rows of values. Split it.")
    return filled


def find_header(lines: Iterable[Line], slots: Sequence[str]) -> Line | None:
    """The first row near the top that names every slot."""
    wanted = {name_key(name) for name in slots}
    top = islice((line for line in lines if not line.is_empty), HEADER_SEARCH)
    return next((line for line in top if wanted <= {name_key(cell.text) for cell in line.cells}), None)


def no_header(path: Path, slots: Sequence[str], hint: str = "") -> WobrecError:
    return WobrecError(
        f"{path} has no header row that names {', '.join(slots)}. Give each slot a column of that name.{hint}"
    )


def slot_cells(path: Path, header: Line, lines: Iterable[Line], slots: Sequence[str]) -> list[Line]:
    """The rows below the header, cut down to the slots' columns. Joined files repeat the header, which is left out."""
    columns = [_column_of(path, header, name, slots) for name in slots]
    if EXPECT not in map(name_key, slots) and any(name_key(cell.text) == EXPECT for cell in header.cells):
        columns.append(_column_of(path, header, EXPECT, slots))

    def cut(line: Line) -> list[Cell]:
        return [line.cells[column] if column < len(line.cells) else Cell() for column in columns]

    heads = _texts(header)
    return [Line(line.number, cut(line)) for line in lines if line.number > header.number and _texts(line) != heads]


def _texts(line: Line) -> list[str]:
    return [cell.text for cell in line.cells if cell.text]


def _column_of(path: Path, header: Line, slot: str, slots: Sequence[str]) -> int:
    alike = [column for column, cell in enumerate(header.cells) if name_key(cell.text) == name_key(slot)]
    return alike[only_column(f"{path}, line {header.number}", [header.cells[each].text for each in alike], slot, slots)]


def only_column(where: str, names: Sequence[str], slot: str, slots: Sequence[str]) -> int:
    """Which of the columns whose `names` are like the slot's is its own. One that another slot has exactly is not."""
    own = [place for place, name in enumerate(names) if name == slot or name not in slots]
    if len(own) > 1:
        listed = ", ".join(f'"{names[place]}"' for place in own)
        raise WobrecError(f'{where}: several columns are named like "{slot}": {listed}. Rename all but one.')
    return own[0] if own else 0


def name_key(text: str) -> str:
    """A column's name without case, spaces and punctuation."""
    return regex.sub(r"[^\p{L}\p{M}\p{N}]+", "", unicodedata.normalize("NFKC", text).casefold())


def text_cell(text: str) -> Cell:
    """A cell without what nobody sees in it: padding, colour codes and characters of no width."""
    # How exports keep a spreadsheet from reading text as a number or a formula.
    guarded = re.fullmatch(r"=\"(.*)\"|'([=+@-].*)", text.strip())
    text = unicodedata.normalize("NFC", guarded[guarded.lastindex or 1] if guarded else text)
    return Cell(re.sub(r"[\u200b\ufeff\x00]|\x1b\[[\d;]*m", "", text).replace("\xa0", " ").strip())
