"""Words, dates and numbers outside English."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from task_builder.text.date_formats import date_formats, date_formats_in, write_date
from task_builder.text.dates import readings
from task_builder.text.locales import known_locales
from task_builder.text.numbers import write_like
from task_builder.text.templates import Template
from task_builder.text.words import shows

LOCALES = ("de_DE", "ja_JP", "cs_CZ", "th_TH", "es_MX", "ru_RU", "ko_KR")


@pytest.mark.parametrize(
    ("text", "value"),
    [("東京駅", "東京"), ("大人2名", "2"), ("JR東京駅", "JR"), ("ไปกรุงเทพวันนี้", "กรุงเทพ"), ("서울에서", "서울")],
)
def test_a_word_is_found_in_a_script_without_spaces(text, value):
    assert shows(text, value)


@pytest.mark.parametrize(("text", "value"), [("12名", "2"), ("Kölner", "Köln"), ("रामायण", "राम"), ("น้ำ", "น")])
def test_a_part_of_a_word_or_letter_is_not(text, value):
    assert not shows(text, value)


@given(st.dates(date(1970, 1, 1), date(2060, 1, 1)), st.sampled_from(LOCALES), st.data())
def test_a_date_is_found_in_every_format_of_its_locale(day, locale, data):
    form = data.draw(st.sampled_from(date_formats((locale,))))
    assert form in date_formats_in(f"({write_date(day, form)})", day, (locale,))


@pytest.mark.parametrize(
    ("locale", "text"),
    [
        ("de_DE", "Di., 04. März 2031"),
        ("de_DE", "4 March 2031"),
        ("ja_JP", "2031年03月04日(火)"),
        ("cs_CZ", "4. března 2031"),
        ("th_TH", "4 มี.ค. 2574"),
        ("es_MX", "mar, 4 de marzo de 2031"),
        ("ru_RU", "4 марта 2031 г."),
        ("ko_KR", "2031년 3월 4일"),
    ],
)
def test_a_date_is_read_in_its_locale(locale, text):
    assert readings(text, (locale,)) == {"": date(2031, 3, 4)}


@pytest.mark.parametrize("text", ["Straße des 17. Juni 1953", "März 2031", "31. Februar 2031"])
def test_a_text_that_only_names_a_month_is_no_date(text):
    assert readings(text, ("de_DE",)) == {}


@pytest.mark.parametrize(
    ("model", "meaning", "comma", "expected"),
    [
        ("1.234,50", "1234.5", None, "2.000,50"),
        ("1,5", "1.5", None, "2000,5"),
        ("1.5", "1.5", True, "2000.5"),
        ("1 234", "1234", True, "2 000,5"),
        ("2", "2", None, "2000.5"),
    ],
)
def test_a_number_is_written_as_its_model_is(model, meaning, comma, expected):
    assert write_like("2000.5", model, meaning, comma) == expected


def test_a_page_may_declare_any_language():
    assert known_locales(["de-XY", "", "{{lang}}", "../en", "ja-JP", "zz"]) == ("de", "ja_JP")


def test_a_slots_name_may_have_vowel_marks():
    assert Template.parse("ไป {ที่พัก}").slots == ("ที่พัก",)
