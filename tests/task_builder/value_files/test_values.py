from contextlib import suppress
from datetime import date, datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from storage.errors import WobrecError
from task_builder.value_files.rows import read_values

TYPES = {"city": "text", "day": "date", "max_price": "number"}
EXPECTED = [
    {"city": "Zürich", "day": "2027-03-04", "max_price": "1200.5"},
    {"city": "Oslo", "day": "2027-03-25", "max_price": "80"},
]


def read(tmp_path, data, types=TYPES, **options):
    (tmp_path / "values").write_bytes(data)
    return [row.values for row in read_values(tmp_path / "values", types, **options)]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("city,day,max_price\nZürich,2027-03-04,1200.5\nOslo,2027-03-25,80\n", "utf-8"),
        (
            "My trips\r\n\r\nCITY;Day;Max price;Note\r\nZürich;04.03.2027;1.200,5;\r\n;;;\r\nOslo;25.03.2027;80;x\r\n",
            "cp1252",
        ),
        ('day\tcity\tmax_price\n3/4/2027\t Zürich \t"1,200.5"\n3/25/27\tOslo\t80.0', "utf-16"),
        (
            '{"City": "Zürich", "day": "4 March 2027", "max_price": 1200.5}\n\n{"city": "Oslo", "day": "Mar 25, 2027", "max_price": 80}',
            "utf-8-sig",
        ),
    ],
)
def test_files_are_read_as_people_save_them(tmp_path, text, encoding):
    assert read(tmp_path, text.encode(encoding)) == EXPECTED


def test_a_workbook_is_read(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["Trips"],
        [],
        ["City", "Day", "max_price"],
        ["Zürich", datetime(2027, 3, 4), 1200.5],
        ["Oslo", date(2027, 3, 25), 80],
    ):
        book.active.append(row)
    book.save(tmp_path / "values.xlsx")
    assert read(tmp_path, (tmp_path / "values.xlsx").read_bytes()) == EXPECTED


def test_an_ambiguous_date_gets_a_message_and_not_a_guess(tmp_path):
    with pytest.raises(WobrecError, match=r"line 2.*2027-04-03 or 2027-03-04.*--date-order"):
        read(tmp_path, b"day\n03/04/2027", {"day": "date"})
    assert read(tmp_path, b"day\n03/04/2027", {"day": "date"}, date_order="dmy") == [{"day": "2027-04-03"}]


def test_a_single_column_keeps_its_commas(tmp_path):
    assert read(tmp_path, b"city\nParis, Texas\n", {"city": "text"}) == [{"city": "Paris, Texas"}]


@given(st.binary(max_size=80))
def test_any_file_is_read_or_refused_plainly(tmp_path, data):
    with suppress(WobrecError):
        assert all(row["city"] for row in read(tmp_path, b"city\n" + data, {"city": "text"}))


def test_a_header_that_starts_like_a_binary_format_is_text(tmp_path):
    (tmp_path / "v.csv").write_text("BMI,age\n22,40\n")
    assert read_values(tmp_path / "v.csv", {"BMI": "text", "age": "text"})[0].values == {"BMI": "22", "age": "40"}
