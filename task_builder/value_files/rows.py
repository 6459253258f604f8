"""Reading slot values from files as people save them: CSV, JSON Lines and xlsx."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from storage.errors import WobrecError, unknown
from storage.files.text import decode
from storage.records.tasks import SlotType, Task
from task_builder.text.dates import DateOrder, read_date, readings
from task_builder.text.locales import Locales, date_order_of, date_separators_of, has_decimal_comma
from task_builder.text.numbers import read_number
from task_builder.value_files.delimited import read_delimited
from task_builder.value_files.json_lines import read_json_lines
from task_builder.value_files.table import ROW_LIMIT, Cell, Line, Table

log = logging.getLogger(__name__)

FILE_LIMIT = 64 * 2**20
XLSX_START = b"PK\x03\x04"
OLD_EXCEL_START = b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True)
class ValueRow:
    """A value for each slot, and the line of the file on which they stand. `expect` is the row's answer, or ""."""

    line: int
    values: dict[str, str]
    expect: str = ""


@dataclass(frozen=True)
class ValueFile:
    """A file's rows, the encoding that it was read in (None for a workbook), and what else to tell the user."""

    rows: list[ValueRow]
    encoding: str | None
    notes: list[str]


def read_values(
    path: Path, types: Mapping[str, SlotType], date_order: DateOrder | None = None, encoding: str | None = None
) -> list[ValueRow]:
    """Only the rows of `read_value_file`."""
    return read_value_file(path, types, date_order, encoding).rows


def read_value_file(
    path: Path,
    types: Mapping[str, SlotType],
    date_order: DateOrder | None = None,
    encoding: str | None = None,
    locales: Locales = (),
) -> ValueFile:
    """Dates come back as YYYY-MM-DD, and numbers with a point. Of the other columns, only "expect" is read.

    The site's `locales` name months, and settle what a column leaves in doubt, which a note then says.
    """
    if not path.is_file():
        raise WobrecError(
            f"There is no file at {path}. Give a CSV, JSON Lines or xlsx file with a column for each slot."
        )
    if path.stat().st_size > FILE_LIMIT:
        raise WobrecError(f"{path} is larger than {FILE_LIMIT >> 20} MB. Split it.")
    table, encoding = _read_table(path, list(types), encoding)
    log.debug("%s has %d rows, encoding %s and separator %r", path, len(table.lines), encoding, table.separator)
    rows = [ValueRow(line.number, {}, _answer_in(path, line, len(types))) for line in table.lines]
    if not rows or len(rows) > ROW_LIMIT:
        raise WobrecError(f"{path} has {len(rows):,} rows of values. It needs 1 to {ROW_LIMIT:,}, below the header.")
    notes = list(table.notes)
    for column, (name, kind) in enumerate(types.items()):
        cells = [line.cells[column] for line in table.lines]
        untyped = [cell.text for cell in cells if not cell.number and not cell.date]
        order = date_order or _date_order(untyped)
        comma = _decimal_comma(untyped, table.separator)
        if kind == "date" and order is None:
            order, doubtful = _order_by_locale(untyped, locales)
        elif kind == "number" and comma is None:
            comma, doubtful = _comma_by_locale(untyped, locales)
        else:
            doubtful = None
        if doubtful:
            meant = typed(doubtful, kind, order, comma, locales)
            notes.append(f'{name}: "{doubtful}" was read as {meant}, since the site is in {locales[0]}.')
        log.debug("Column %s is read as %s, with date order %s and decimal comma %s", name, kind, order, comma)
        for row, cell in zip(rows, cells, strict=True):
            try:
                row.values[name] = _slot_value(cell, kind, order, comma, locales)
            except WobrecError as error:
                raise WobrecError(f"{path}, line {row.line}, {name}: {error}") from None
    return ValueFile(rows, encoding, notes)


def _answer_in(path: Path, line: Line, slot_count: int) -> str:
    cell = line.cells[slot_count] if len(line.cells) > slot_count else Cell()
    if cell.fault:
        raise WobrecError(f"{path}, line {line.number}, expect: {cell.fault}")
    return cell.text


def _read_table(path: Path, slots: Sequence[str], encoding: str | None) -> tuple[Table, str | None]:
    data = path.read_bytes()
    if data.startswith(XLSX_START):
        from task_builder.value_files.workbook import read_workbook  # openpyxl is slow to import

        return read_workbook(path, data, slots), None
    if data.startswith(OLD_EXCEL_START):
        raise WobrecError(f"{path} is in Excel's old format, or has a password. Save it as xlsx or CSV, without one.")
    decoded = decode(data, path, encoding)
    text = decoded.text
    if text.lstrip().startswith("```"):  # copied from a chat or a Markdown page
        text = re.sub(r"(?m)^```\w*[ \r]*$", "", text)
    read = read_json_lines if text.lstrip().startswith(("{", "[")) else read_delimited
    return read(path, text, slots), decoded.encoding


def _slot_value(
    cell: Cell, kind: SlotType, order: DateOrder | None, decimal_comma: bool | None, locales: Locales
) -> str:
    if kind == "date" and cell.date:
        return typed(cell.date, kind)
    if kind == "number" and cell.number:
        return typed(cell.number, kind)
    if cell.fault:
        raise WobrecError(cell.fault)
    return typed(cell.text, kind, order, decimal_comma, locales)


def row_by_hand(task: Task, values: Mapping[str, str], date_order: DateOrder | None, locales: Locales = ()) -> ValueRow:
    """A row with these values, in which the task's other slots keep theirs."""
    for name in values.keys() - task.slots.keys():
        raise unknown("slot", name, task.slots, f"wobrec task show {task.id}")
    return ValueRow(
        1,
        task.slots
        | {name: typed_by_hand(value.strip(), task.types[name], date_order, locales) for name, value in values.items()},
    )


def typed_by_hand(text: str, kind: SlotType, order: DateOrder | None, locales: Locales) -> str:
    """As `typed`, for one value that may be written as the site's locale writes it. A lone point is a decimal one."""
    if kind == "date" and order is None:
        order, _ = _order_by_locale([text], locales)
    return typed(text, kind, order, "," in text and bool(has_decimal_comma(locales)), locales)


def typed(
    text: str, kind: SlotType, order: DateOrder | None = None, decimal_comma: bool | None = False, locales: Locales = ()
) -> str:
    """The text as a slot of this type stores it: a date as YYYY-MM-DD, and a number with a point."""
    if not text:
        raise WobrecError("The value is missing. Fill it in, or remove the row.")
    if kind == "date":
        return read_date(text, order, locales).isoformat()
    return read_number(text, decimal_comma) if kind == "number" else text


def _date_order(column: list[str]) -> DateOrder | None:
    """A date that can be read only one way settles the order for its column."""
    certain = {next(iter(found)) for text in column if len(found := readings(text)) == 1} - {""}
    if certain == {"dmy"}:
        return "dmy"
    return "mdy" if certain == {"mdy"} else None


def _order_by_locale(column: list[str], locales: Locales) -> tuple[DateOrder | None, str | None]:
    """The locales' order, and the first date that needed it, if the column is written as they write dates.

    03.04.2027 is German. 03/04/2027 is not, so it may have been written by someone who puts the month first.
    """
    order = date_order_of(locales)
    found = [readings(text) for text in column]
    doubtful = [text for text, days in zip(column, found, strict=True) if len(set(days.values())) > 1]
    contradicted = any(days and order not in days and "" not in days for days in found)
    if not order or not doubtful or contradicted:
        return None, None
    is_local = all(date_separators_of(locales) & set(text) for text in doubtful)
    return (order, doubtful[0]) if is_local else (None, None)


def _comma_by_locale(column: list[str], locales: Locales) -> tuple[bool | None, str | None]:
    """Whether the locales' decimal mark is the comma, and the first number that needed them, such as 1.234."""
    comma = has_decimal_comma(locales)
    doubtful = next((text for text in column if re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", text)), None)
    return (comma, doubtful) if comma is not None and doubtful else (None, None)


def _decimal_comma(column: list[str], separator: str) -> bool | None:
    """Whether a column's decimal mark is the comma, as "1,5" shows, or None if nothing shows it."""
    for mark, is_comma in ((",", True), (r"\.", False)):
        if any(re.search(rf"{mark}(\d{{1,2}}|\d{{4,}})$|^-?0{mark}", text) for text in column):
            return is_comma
    # Only a file that keeps the comma for something else is likely to use the point for thousands.
    return False if separator != ";" and not any("," in text for text in column) else None
