import csv
import io
import json
import re
import subprocess
import sys
import zipfile
from contextlib import suppress
from datetime import datetime, time, timedelta

import openpyxl
import pytest
from flask import request
from hypothesis import given
from hypothesis import strategies as st

from storage.errors import WobrecError
from task_builder.value_files import rows
from tests.support.origins import app_with


@pytest.fixture
def read(tmp_path):
    def run(data, kind="text", **options):
        (tmp_path / "values").write_bytes(data.encode() if isinstance(data, str) else data)
        return [row.values["v"] for row in rows.read_values(tmp_path / "values", {"v": kind}, **options)]

    return run


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def book_of(*cells, code=None):
    book = openpyxl.Workbook()
    for cell in ("v", *cells):
        book.active.append([cell])
    if code:
        book.active["A2"].number_format = code
    return book


ACCOUNTING = r'_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_);_(@_)'


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (2134, "00000", "02134"),
        (21341234, r"00000\-0000", "02134-1234"),
        (6175551234, r"[<=9999999]###\-####;\(###\)\ ###\-####", "(617) 555-1234"),
        (612345678, '0#" "##" "##" "##" "##', "06 12 34 56 78"),
        (7, '"ID-"0000', "ID-0007"),
        (1.005, "0.00", "1.01"),
        (-1.5, "0.0#", "-1.5"),
        (0.15, "0%", "15%"),
        (1234567.5, r"#,##0.00\ [$€-407]", "1,234,567.50 €"),
        (-3, ACCOUNTING, "$(3.00)"),
        (0.00001, "General", "0.00001"),
        (0.1 + 0.2, "General", "0.3"),
        (True, "General", "TRUE"),
        (time(7, 5), "h:mm", "7:05"),
        (time(19, 5), "h:mm AM/PM", "7:05 PM"),
        (timedelta(hours=26, minutes=3), "[h]:mm:ss", "26:03:00"),
        (datetime(2027, 3, 4), "mmm-yy", "Mar-27"),
        (datetime(2027, 3, 4, 9, 8), "dd/mm/yyyy hh:mm", "04/03/2027 09:08"),
        (datetime(2027, 3, 4), "mm-dd-yy", "2027-03-04"),
    ],
)
def test_a_cell_is_read_as_it_is_shown(read, value, code, shown):
    assert read(saved(book_of(value, code=code))) == [shown]


@pytest.mark.parametrize(
    ("value", "code", "kind", "expected"),
    [
        (2134, "00000", "number", "02134"),
        (-1200.456, ACCOUNTING, "number", "-1200.46"),
        (0, ACCOUNTING, "number", "0"),
        (123456789012, "0.00E+00", "number", "123456789012"),
        (datetime(2027, 3, 4, 9), "dd/mm/yyyy", "date", "2027-03-04"),
        (datetime(2027, 3, 4), "[$-407]d. mmmm yyyy", "date", "2027-03-04"),
    ],
)
def test_a_formatted_cell_fills_a_number_or_date_slot(read, value, code, kind, expected):
    assert read(saved(book_of(value, code=code)), kind) == [expected]


def test_a_typed_number_is_not_read_by_its_neighbours_decimal_comma(read):
    assert read(saved(book_of(1.234, "1,5")), "number") == ["1.234", "1.5"]
    assert read('{"v": 1.234}\n{"v": "1,5"}', "number") == ["1.234", "1.5"]


@pytest.mark.parametrize(
    ("value", "code", "kind", "message"),
    [
        ("#N/A", None, "text", "error #N/A"),
        ("=1+1", None, "text", "no saved result"),
        (1.5, "# ?/?", "text", "Save the sheet as CSV"),
        (0.15, "0%", "number", '"15%" is not a number'),
    ],
)
def test_a_cell_whose_value_is_in_doubt_is_refused(read, value, code, kind, message):
    with pytest.raises(WobrecError, match=f"line 2, v: .*{message}"):
        read(saved(book_of(value, 1, code=code)), kind)


@given(st.floats(allow_nan=False, allow_infinity=False), st.text('0#?.,;%"\\_*[]<=$-Eehmsdy/@: ', max_size=10))
def test_any_format_is_shown_or_refused_plainly(read, value, code):
    with suppress(WobrecError):
        assert all(read(saved(book_of(value, code=code))))


@pytest.mark.parametrize("state", ["hidden", "veryHidden", "visible"])
def test_the_sheet_that_the_user_sees_is_read(read, state):
    book = book_of("old")
    current = book.create_sheet("Current")
    current.append(["v"])
    current.append(["new"])
    book.worksheets[0].sheet_state = state
    book.active = current
    assert read(saved(book)) == ["new"]


def test_hidden_rows_and_columns_are_left_out_and_counted(read, tmp_path):
    book = book_of("old", "old", "old")
    for row, value in enumerate(["v", "a", "filtered", "b"], 1):
        book.active.cell(row, 2, value)
    book.active.column_dimensions["A"].hidden = book.active.row_dimensions[3].hidden = True
    assert read(saved(book)) == ["a", "b"]
    assert rows.read_value_file(tmp_path / "values", {"v": "text"}).notes == [
        "Hidden or filtered rows were left out: 1."
    ]


def rewritten(data, change):
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if "worksheets/" in name else old.read(name))
    return file.getvalue()


def test_rows_beyond_a_sheets_declared_size_are_read(read):
    assert read(rewritten(saved(book_of("a", "b")), lambda xml: xml.replace(b"A1:A3", b"A1:A2"))) == ["a", "b"]


def test_a_damaged_sheet_is_refused_plainly(read):
    with pytest.raises(WobrecError, match="damaged"):
        read(rewritten(saved(book_of("a", "b")), lambda xml: xml[:-150]))


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('v\na\n"b\nc\nd\n', 3),
        ('n,v\n1,"a\n2,b\n3,c\n', 2),
        ('n;v\r\n\r\n1;"a\r\n2;b\r\n3;"c"\r\n', 3),
        ('n,v\n1,"Weird Al" Yankovic\n', 2),
        ('n,"v\n1,a\n', 1),
        pytest.param('n,v\n1,a\n2,"b\n' + "3,c\n" * 50_000, 3, id="long"),
    ],
)
def test_broken_quoting_is_refused_by_its_line(read, text, line):
    with pytest.raises(WobrecError, match=f"line {line}: a quote"):
        read(text)


def test_harmless_quotes_are_kept_and_a_value_over_several_lines_is_pointed_out(read, tmp_path):
    assert read('"Best" trips\nv,n\n"a, b" ,1\n5" nail,2\n"c\nd",3\n') == ["a, b", '5" nail', "c\nd"]
    assert "line 5" in rows.read_value_file(tmp_path / "values", {"v": "text"}).notes[0]


@given(st.lists(st.text('ab,;"\n |', min_size=1).map(lambda text: f"<{text}>"), min_size=1), st.sampled_from(",;\t|"))
def test_well_formed_csv_comes_back_unchanged(read, cells, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([("n", "v"), *enumerate(cells)])
    assert read(text.getvalue()) == cells


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("```csv\nv\na\nb\n```\n", ["a", "b"]),
        ('```json\r\n{"v": "a"}\r\n```\r\n', ["a"]),
        ('v\n"a",\nb,\n,\nc\n', ["a", "b", "c"]),
        ('v\na&nbsp;\nb\n"c,"\n', ["a&nbsp;", "b", "c,"]),
    ],
)
def test_what_surrounds_a_list_is_dropped_and_what_belongs_to_a_value_is_kept(read, text, expected):
    assert read(text) == expected


def test_a_value_that_is_the_slots_name_is_kept_and_two_columns_of_one_name_are_refused(read):
    assert read("n,v\n1,V\nn,v\n2,a\n") == ["V", "a"]
    with pytest.raises(WobrecError, match="several columns"):
        read("v,v\na,b\n")


@pytest.mark.parametrize(
    ("cities", "encoding"),
    [
        ("Łódź Kraków Gdańsk", "cp1250"),
        ("Málaga Besançon Zürich", "cp1252"),
        ("Москва Казань", "cp1251"),
        ("İzmir Muğla", "cp1254"),
        ("東京 大阪", "cp932"),
        ("Łódź Oslo", "utf-32"),
    ],
)
def test_a_files_encoding_is_found(read, cities, encoding):
    assert read("\n".join(["v", *cities.split(), ""]).encode(encoding)) == cities.split()


def test_a_given_encoding_is_used_or_refused_but_never_replaced(read):
    assert read("v\nGenève\n".encode("mac_roman"), encoding="mac_roman") == ["Genève"]
    for name, message in {"utf-8": "not utf-8", "klingon": "No encoding", "hex": "No encoding"}.items():
        with pytest.raises(WobrecError, match=message):
            read(b"v\nGen\x8fve\n", encoding=name)


def test_expand_shows_a_guessed_encoding_before_the_site_hears_anything(cli, serve, tmp_path):
    log, told = tmp_path / "stderr", []
    app = app_with("<form><input name=q><button>Go</button></form>")
    app.before_request(lambda: told.append((request.args.get("q"), log.read_text())) if log.exists() else None)
    (tmp_path / "journey.py").write_text(
        "def run(page, url):\n    page.goto(url)\n    page.fill('input', 'Oslo')\n    page.click('button')\n"
    )
    cli("capture", serve(app).url, "--name", "site", "--script", "journey.py")
    task = cli("task", "add", "site", "--template", "Find {city}", "--slot", "city=Oslo")["task"]
    (tmp_path / "cities.csv").write_bytes("city\nŁódź\n".encode("cp1250"))
    with log.open("w") as stderr:
        command = [sys.executable, "-m", "wobrec", "task", "expand", task, "--values", "cities.csv", "--json"]
        result = json.loads(subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=stderr).stdout)
    assert "Łódź" in [query for query, _ in told]
    assert re.search("cp1250.*--encoding:\n +Łódź", told[0][1])
    assert (result["encoding"], result["first_values"]) == ("cp1250", ["Łódź"])


def test_a_consent_text_is_decoded_like_any_other_file(cli, tmp_path):
    (tmp_path / "consent.txt").write_bytes("Zgoda: Łódź\r\n".encode("cp852"))
    words = ["crowd", "create", "pilot", "--site", "http://127.0.0.1:9/", "--consent", "consent.txt"]
    made = cli(*words, "--encoding", "cp852")
    assert (made["encoding"], made["first_values"]) == ("cp852", ["Zgoda: Łódź"])


def test_values_are_shown_on_a_console_that_lacks_their_letters(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    (tmp_path / "consent.txt").write_bytes("Łódź".encode("utf-16"))
    words = ["crowd", "create", "pilot", "--site", "http://127.0.0.1:9/", "--consent", "consent.txt"]
    done = subprocess.run([sys.executable, "-m", "wobrec", *words], cwd=tmp_path, capture_output=True)
    assert (done.returncode, b"read as utf-16" in done.stdout) == (0, True)
