"""Value files for a site that is not in English."""

from datetime import date

import pytest

from storage.errors import WobrecError
from task_builder.value_files.cell_formats import show_moment
from task_builder.value_files.rows import read_value_file, typed_by_hand


@pytest.fixture
def read(tmp_path):
    def run(text, types, *locales):
        (tmp_path / "values").write_text(text, "utf-8")
        file = read_value_file(tmp_path / "values", types, encoding="utf-8", locales=locales)
        return [value for row in file.rows for value in row.values.values()], file.notes

    return run


def test_months_are_named_in_the_sites_language(read):
    assert read("v\n4. März 2031\n", {"v": "date"}, "de_DE") == (["2031-03-04"], [])
    assert read("v\n2031年3月4日\n", {"v": "date"}, "ja_JP") == (["2031-03-04"], [])


def test_the_locale_settles_what_a_column_leaves_in_doubt_and_says_so(read):
    values, notes = read("d;n\n03.04.2031;1.234\n", {"d": "date", "n": "number"}, "de_DE")
    assert values == ["2031-04-03", "1234"]
    assert ["de_DE" in note for note in notes] == [True, True]
    assert read("d;n\n1;1.234\n2;1.5\n", {"n": "number"}, "de_DE") == (["1.234", "1.5"], [])


@pytest.mark.parametrize("locales", [("de_DE",), ("en",), ("en", "fr_FR"), ()])
def test_a_date_that_is_not_written_as_the_site_writes_stays_in_doubt(read, locales):
    with pytest.raises(WobrecError, match="--date-order"):
        read("v\n03/04/2031\n", {"v": "date"}, *locales)


def test_a_number_by_hand_may_have_either_mark():
    assert [typed_by_hand(text, "number", None, ("de_DE",)) for text in ("1,250", "1.25")] == ["1.250", "1.25"]


def test_a_workbooks_code_may_name_its_language():
    assert show_moment(date(2031, 3, 4), "[$-407]dddd, d. mmmm yyyy") == "Dienstag, 4. März 2031"


@pytest.mark.parametrize("text", ["item,Item\na,b\n", '{"item": "a", "Item": "b"}'])
def test_columns_that_differ_only_in_case_are_refused_unless_each_is_a_slot(read, text):
    with pytest.raises(WobrecError, match='"item", "Item"'):
        read(text, {"item": "text"})
    assert read(text, {"Item": "text", "item": "text"})[0] == ["b", "a"]
