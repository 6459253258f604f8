"""Dates, answers and templates."""

from contextlib import suppress
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from storage.errors import WobrecError
from task_builder.text.answers import normalise_answer
from task_builder.text.date_formats import date_formats, date_formats_in, write_date
from task_builder.text.templates import Template


@given(st.dates(date(1970, 1, 1), date(2060, 1, 1)), st.sampled_from(date_formats()))
def test_a_date_is_found_in_every_format(day, form):
    assert form in date_formats_in(f"on {write_date(day, form)}.", day)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("$1,200.50", "$ 1200.5"),
        ("OSLO  Central", "oslo central."),
        ("4 March 2027", "2027-03-04"),
        ("25/03/2027", "March 25, 2027"),
    ],
)
def test_answers_are_equal_across_spellings(one, other):
    assert normalise_answer(one) == normalise_answer(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [("$120", "$12"), ("1.5", "15"), ("-3", "3"), ("$5", "€5"), ("1.10.2", "1.1.2"), ("07:15", "7:51"), ("100", "1")],
)
def test_different_answers_stay_different(one, other):
    assert normalise_answer(one) != normalise_answer(other)


@given(st.text("ab{}: ", max_size=12), st.text())
def test_a_template_is_refused_or_filled_with_values_as_text(source, value):
    with suppress(WobrecError):
        template = Template.parse(source + "{z}")
        assert template.fill(dict.fromkeys(template.slots, value)).endswith(value if "z" in template.slots else "}")
