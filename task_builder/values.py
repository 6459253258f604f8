"""Reading slot values from files as people save them: CSV, JSON Lines and xlsx."""

import csv
import io
import json
import re
import unicodedata
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from storage.errors import WobrecError, unknown
from storage.files import text_encoding
from storage.tasks import SlotType, Task
from task_builder.spellings import DateOrder, read_date, read_number, readings

ROW_LIMIT = 100_000
FILE_LIMIT = 64 * 2**20
HEADER_SEARCH = 50
SEPARATORS = (",", ";", "\t", "|")
Line = tuple[int, Sequence[str]]


@dataclass(frozen=True)
class Row:
    line: int
    values: dict[str, str]


def read_values(path: Path, types: Mapping[str, SlotType], date_order: DateOrder | None = None) -> list[Row]:
    """Dates come back as YYYY-MM-DD, and numbers with a point. Columns that name no slot are left out."""
    if not path.is_file():
        raise WobrecError(
            f"There is no file at {path}. Give a CSV, JSON Lines or xlsx file with a column for each slot."
        )
    if path.stat().st_size > FILE_LIMIT:
        raise WobrecError(f"{path} is larger than {FILE_LIMIT >> 20} MB. Split it.")
    rows, separator = _rows(path, list(types))
    if not rows or len(rows) > ROW_LIMIT:
        raise WobrecError(f"{path} has {len(rows):,} rows of values. It needs 1 to {ROW_LIMIT:,}, below the header.")
    for name, kind in types.items():
        column = [row.values[name] for row in rows]
        order, comma = date_order or _date_order(column), _decimal_comma(column, separator)
        for row in rows:
            try:
                row.values[name] = typed(row.values[name], kind, order, comma)
            except WobrecError as error:
                raise WobrecError(f"{path}, line {row.line}, {name}: {error}") from None
    return rows


def row_by_hand(task: Task, values: Mapping[str, str], date_order: DateOrder | None) -> Row:
    for name in values.keys() - task.slots.keys():
        raise unknown("slot", name, task.slots, f"wobrec task show {task.id}")
    return Row(
        1, task.slots | {name: typed(value.strip(), task.types[name], date_order) for name, value in values.items()}
    )


def typed(text: str, kind: SlotType, order: DateOrder | None = None, decimal_comma: bool | None = False) -> str:
    if not text:
        raise WobrecError("The value is missing. Fill it in, or remove the row.")
    if kind == "date":
        return read_date(text, order).isoformat()
    return read_number(text, decimal_comma) if kind == "number" else text


def _date_order(column: list[str]) -> DateOrder | None:
    """A date that can be read only one way settles the order for its column."""
    certain = {next(iter(found)) for text in column if len(found := readings(text)) == 1} - {""}
    return None if len(certain) != 1 else "dmy" if "dmy" in certain else "mdy"


def _decimal_comma(column: list[str], separator: str) -> bool | None:
    for mark, is_comma in ((",", True), (r"\.", False)):
        if any(re.search(rf"{mark}(\d{{1,2}}|\d{{4,}})$|^-?0{mark}", text) for text in column):
            return is_comma
    # Only a file that keeps the comma for something else is likely to use the point for thousands.
    return False if separator != ";" and not any("," in text for text in column) else None


def _rows(path: Path, slots: list[str]) -> tuple[list[Row], str]:
    data = path.read_bytes()
    if data.startswith(b"PK"):
        tables = [("", sheet) for sheet in _sheets(path, data)]
    elif data.startswith(b"\xd0\xcf\x11\xe0"):
        raise WobrecError(f"{path} is in Excel's old format. Save it as xlsx or CSV.")
    elif (text := _decode(data)).lstrip().startswith(("{", "[")):
        return _json_rows(path, text, slots), ""
    else:
        tables = [(separator, _delimited(text, separator)) for separator in SEPARATORS]
    headed = [(separator, table, found) for separator, table in tables if (found := _header(table, slots))]
    if not headed:
        raise WobrecError(
            f"{path} has no header row that names {', '.join(slots)}. Give each slot a column of that name."
        )
    separator, table, (place, columns) = max(headed, key=lambda each: len(each[1][each[2][0]][1]))
    head, rows = table[place][1], []
    if len(head) == 1 and separator:  # with one column, a comma is part of the value
        return _single_column(_delimited(text, "\x1f")[place + 1 :], slots[0]), ""
    for line, cells in table[place + 1 :]:
        if len(cells) > len(head) and any(map(_clean, cells[len(head) :])):
            raise WobrecError(
                f'{path}, line {line}: more cells than the header has. Put quotes around values with "{separator}".'
            )
        values = {name: _clean(cells[column]) if column < len(cells) else "" for name, column in columns.items()}
        repeated_header = all(_key(value) == _key(name) for name, value in values.items())
        if any(map(_clean, cells)) and not repeated_header:
            rows.append(Row(line, values))
    return rows, separator


def _single_column(table: list[Line], name: str) -> list[Row]:
    values = ((line, _clean("".join(cells).rstrip(",;"))) for line, cells in table)
    return [Row(line, {name: value}) for line, value in values if value and _key(value) != _key(name)]


def _decode(data: bytes) -> str:
    try:
        return data.decode(text_encoding(data[:4]))
    except UnicodeDecodeError:
        western = data.decode("cp1252", "replace")
        # Accents in Western text stand alone; runs of them mean another script.
        guess = from_bytes(data).best() if re.search(r"[^\x00-\x7f]{3}", western) else None
        return str(guess) if guess else western


def _delimited(text: str, separator: str) -> list[Line]:
    reader = csv.reader(io.StringIO(text.rstrip("\x1a"), newline=None), delimiter=separator, skipinitialspace=True)
    try:
        return _bounded((reader.line_num, cells) for cells in reader)
    except csv.Error:
        return []


def _bounded(lines: Iterator[Line]) -> list[Line]:
    table = list(islice((line for line in lines if any(line[1])), ROW_LIMIT + HEADER_SEARCH + 1))
    if len(table) > ROW_LIMIT + HEADER_SEARCH:
        raise WobrecError(f"The file has more than {ROW_LIMIT:,} rows of values. Split it.")
    return table


def _sheets(path: Path, data: bytes) -> Iterator[list[Line]]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, ValueError, OSError):
        raise WobrecError(f"{path} is not an xlsx workbook. Save it as xlsx or CSV.") from None
    for sheet in book.worksheets:
        rows = sheet.iter_rows(values_only=True)
        yield _bounded((line, [_cell(value) for value in cells]) for line, cells in enumerate(rows, 1))


def _cell(value: Any) -> str:
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, float):
        return f"{value:.15g}"
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _header(table: list[Line], slots: list[str]) -> tuple[int, dict[str, int]] | None:
    for place, (_, cells) in enumerate(table[:HEADER_SEARCH]):
        keys = [_key(cell) for cell in cells]
        if all(_key(name) in keys for name in slots):
            return place, {name: keys.index(_key(name)) for name in slots}
    return None


def _json_rows(path: Path, text: str, slots: list[str]) -> list[Row]:
    decoder, rows, position, line = json.JSONDecoder(parse_float=str, parse_int=str), [], 0, 1
    while found := re.compile(r"[^\s,\x1a]").search(text, position):
        line += text.count("\n", position, found.start())
        try:
            value, position = decoder.raw_decode(text, found.start())
        except (ValueError, RecursionError) as error:
            raise WobrecError(f"{path} is not valid JSON Lines: {error}. Put one object on each line.") from None
        for record in value if isinstance(value, list) else [value]:
            cells = {_key(name): cell for name, cell in record.items()} if isinstance(record, dict) else {}
            if any(isinstance(cells.get(_key(name), []), list | dict) for name in slots):
                raise WobrecError(
                    f"{path}, line {line}: expected an object with text or numbers for {', '.join(slots)}."
                )
            rows.append(Row(line, {name: _clean(_cell(cells[_key(name)])) for name in slots}))
        line += text.count("\n", found.start(), position)
    return rows


def _key(text: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


def _clean(text: str) -> str:
    # How exports keep a spreadsheet from reading text as a number or a formula.
    guarded = re.fullmatch(r"=\"(.*)\"|'([=+@-].*)", text.strip())
    text = unicodedata.normalize("NFC", guarded[guarded.lastindex or 1] if guarded else text)
    return re.sub(r"[\u200b\ufeff\x00]|\x1b\[[\d;]*m", "", text).replace("\xa0", " ").strip()
