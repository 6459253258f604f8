"""xlsx workbooks, read as a spreadsheet shows them."""

import io
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import iterparse

import openpyxl

from storage.errors import WobrecError
from task_builder.value_files.cell_formats import UnknownFormat, show_moment, show_number
from task_builder.value_files.table import (
    Cell,
    Line,
    Table,
    filled_lines,
    find_header,
    no_header,
    slot_cells,
    text_cell,
)

# What openpyxl lets through from a damaged file. XML parsers raise kinds of SyntaxError.
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError, OSError, SyntaxError)
XML = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
TRUE = ("1", "true")


@dataclass
class _Layout:
    """What openpyxl does not tell of a sheet that it streams. Rows and columns count from 1."""

    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: list[range] = field(default_factory=list)
    uncalculated: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class _HeadedSheet:
    """A sheet with a header that names every slot."""

    sheet: Any
    layout: _Layout
    header: Line


def read_workbook(path: Path, data: bytes, slots: Sequence[str]) -> Table:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which hold no values
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            return _table(path, book, slots)
    except DAMAGE:
        raise WobrecError(f"{path} is not an xlsx workbook, or is damaged. Save it as xlsx or CSV.") from None


def _table(path: Path, book: Any, slots: Sequence[str]) -> Table:
    """From the sheet that the workbook opens at, or else the first visible one that has the slots' columns."""
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    visible.sort(key=lambda sheet: sheet is not book.active)
    headed = []
    for sheet in visible:
        layout = _layout(sheet._get_source())
        if header := find_header(_lines(sheet, layout), slots):
            headed.append(_HeadedSheet(sheet, layout, header))
    if not headed:
        raise no_header(path, slots, " Hidden sheets, rows and columns are not read.")
    chosen = headed[0]
    notes = []
    if others := [f'"{other.sheet.title}"' for other in headed[1:]]:
        notes.append(
            f'Read the sheet "{chosen.sheet.title}", not {", ".join(others)}. Save it with another open to read that.'
        )
    if hidden := sum(row > chosen.header.number for row in chosen.layout.hidden_rows):
        notes.append(f"Hidden or filtered rows were left out: {hidden:,}.")
    lines = filled_lines(path, _lines(chosen.sheet, chosen.layout))
    return Table(slot_cells(path, chosen.header, lines, slots), notes=notes)


def _layout(source: IO[bytes]) -> _Layout:
    layout = _Layout()
    row = 0
    with source:
        for _, element in iterparse(source):
            hidden = element.get("hidden") in TRUE
            if element.tag == f"{XML}col" and hidden:
                layout.hidden_columns.append(range(int(element.attrib["min"]), int(element.attrib["max"]) + 1))
            elif element.tag == f"{XML}c" and element.find(f"{XML}f") is not None:
                gives_empty_text = element.get("t") == "str"
                if not element.findtext(f"{XML}v") and not gives_empty_text:
                    layout.uncalculated.add(element.get("r", ""))
            elif element.tag == f"{XML}row":
                row = int(element.get("r", row + 1))
                if hidden:
                    layout.hidden_rows.add(row)
                element.clear()
    return layout


def _lines(sheet: Any, layout: _Layout) -> Iterator[Line]:
    sheet.reset_dimensions()  # some programs declare too small a size, at which openpyxl would stop
    for number, cells in enumerate(sheet.iter_rows(), 1):
        if number not in layout.hidden_rows:
            shown = [
                _cell(cell, layout)
                for column, cell in enumerate(cells, 1)
                if not any(column in hidden for hidden in layout.hidden_columns)
            ]
            yield Line(number, shown)


def _cell(cell: Any, layout: _Layout) -> Cell:
    value = cell.value
    if value is None:
        if getattr(cell, "coordinate", None) in layout.uncalculated:
            return Cell(fault="Its formula has no saved result. Open the file in a spreadsheet, and save it again.")
        return Cell()
    if cell.data_type == "e":
        return Cell(str(value), fault=f"The cell shows the error {value}. Correct it, or remove the row.")
    if isinstance(value, bool):
        return Cell(str(value).upper())
    if isinstance(value, str):
        return text_cell(value.replace("_x000D_", ""))  # how the format spells a carriage return
    return _formatted(value, cell.number_format or "General")


def _formatted(value: float | date | time | timedelta, code: str) -> Cell:
    day = None
    if isinstance(value, date):
        shows_time = isinstance(value, datetime) and value.time() != time() and ":" in code
        day = None if shows_time else value.strftime("%Y-%m-%d")
    try:
        if isinstance(value, int | float):
            return show_number(value, code)
        return Cell(show_moment(value, code), date=day)
    except UnknownFormat:
        # A fraction or an exponent is only another way to write the number that is stored.
        number = f"{value:.15g}" if isinstance(value, int | float) and ("/" in code or "E" in code) else None
        return Cell(
            number=number, date=day, fault=f"Cannot tell how its format, {code}, shows {value}. Save the sheet as CSV."
        )
