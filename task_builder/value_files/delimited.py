"""CSV, with any usual separator."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from storage.errors import WobrecError
from task_builder.value_files.table import Line, Table, filled_lines, find_header, no_header, slot_cells, text_cell

SEPARATORS = (",", ";", "\t", "|")
NO_SEPARATOR = "\x1f"


def read_delimited(path: Path, text: str, slots: Sequence[str]) -> Table:
    """Reads the text with the separator that gives the widest header naming every slot."""
    text = re.sub(r"\r\n?", "\n", text.rstrip("\x1a"))
    headers = {each: header for each in SEPARATORS if (header := find_header(_lines(text, each), slots))}
    if not headers:
        for each in SEPARATORS:  # a quote that is left open in or above the header hides it
            if find_header(_lines(text.replace('"', ""), each), slots):
                _check_quotes(path, text, each, first_line=1)
        raise no_header(path, slots)
    separator = max(headers, key=lambda each: len(headers[each].cells))
    header = headers[separator]
    if len(header.cells) == 1:  # with one column, a comma is part of the value
        separator = NO_SEPARATOR
        text = _without_row_ends(text, header)
    _check_quotes(path, text, separator, header.number)
    lines = filled_lines(path, _lines(text, separator))
    _check_widths(path, header, lines, separator)
    return Table(slot_cells(path, header, lines, slots), separator, _long_rows(header, lines))


def _without_row_ends(text: str, header: Line) -> str:
    """For a single column. A comma or semicolon at a row's end is a separator only if every row has one."""
    text = re.sub(r"(?m)^[,;]+$", "", text)
    rows = [row.rstrip() for row in text.split("\n")[header.number :] if row.strip()]
    if all(row.endswith((",", ";")) for row in rows[:-1] or rows):  # a typed list has none after its last
        return re.sub(r"(?m)[,;]+ *$", "", text)
    return text


def _lines(text: str, separator: str) -> Iterator[Line]:
    """Forgives broken quoting, since the separator may be the wrong one. `_check_quotes` is what refuses it."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    number = 1
    with suppress(csv.Error):
        for cells in reader:
            yield Line(number, [text_cell(cell) for cell in cells])
            number = reader.line_num + 1


def _check_quotes(path: Path, text: str, separator: str, first_line: int) -> None:
    """Refuses a quote that is never closed, or is closed in the middle of a cell. Padding after one is harmless."""
    padding = rf'"[ \xa0]+(?={re.escape(separator)}|$)'
    lines = io.StringIO(re.sub(padding, '"', text, flags=re.MULTILINE)).readlines()[first_line - 1 :]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = first_line
    try:
        for _ in reader:
            number = first_line + reader.line_num
    except csv.Error:
        if '"' not in lines[number - first_line]:
            raise WobrecError(
                f"{path}, line {number}: a cell is longer than {csv.field_size_limit():,} characters. Shorten it."
            ) from None
        raise WobrecError(
            f"{path}, line {number}: a quote opens a value and does not close at its end. "
            'Close it, and write a quote inside a value twice, as in "a ""big"" one".'
        ) from None


def _check_widths(path: Path, header: Line, lines: Sequence[Line], separator: str) -> None:
    for line in lines:
        beyond = line.cells[len(header.cells) :]
        if line.number > header.number and any(cell.text for cell in beyond):
            raise WobrecError(
                f"{path}, line {line.number}: more cells than the header has. "
                f'Put quotes around values with "{separator}".'
            )


def _long_rows(header: Line, lines: Sequence[Line]) -> list[str]:
    """Two stray quotes make valid CSV of the rows between them, so only the user can tell them from a long value."""
    long = [line for line in lines if line.number > header.number and any("\n" in cell.text for cell in line.cells)]
    if not long:
        return []
    numbers = ", ".join(str(line.number) for line in long[:5]) + (" and more" if len(long) > 5 else "")
    return [f"A quoted value runs over several lines, and is read as one value, from line {numbers}."]
