"""Comparing two readings of a witness."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from replay_server import facts

NOON = 1_800_014_400.0
HTML = (("Content-Type", "text/html; charset=utf-8"),)


def reading(body, at=NOON, headers=HTML):
    return facts.read(200, headers, body.encode(), at)


def cart(items, visitor, advert="Buy", total="1.299 €"):
    listed = "".join(f"<li>{each}" for each in items)
    return reading(f"<p>Visitor {visitor}<p>Total {total}<aside>{advert}</aside><ul>{listed}</ul>")


def test_a_change_is_found_beside_noise():
    noise = [cart([], 5, "Sell"), cart([], 6, "Hire")]
    assert not facts.change_between(cart([], 1), cart([], 5, "Sell"), noise)
    assert facts.change_between(cart([], 1), cart([], 5, total="2.598 €"), noise).new[0].text == "Total 2.598 €"


def test_a_clock_is_noise_and_an_appointment_is_not():
    before = reading("<p>Now 12:00<p>Dentist 15:20")
    assert not facts.change_between(before, reading("<p>Now 12:03<p>Dentist 15:20", NOON + 200))
    assert facts.change_between(before, reading("<p>Now 12:03<p>Dentist 15:40", NOON + 200))


@given(
    st.lists(st.text("abc", min_size=1, max_size=3), max_size=4),
    st.lists(st.text("abc", min_size=1, max_size=3), max_size=4),
)
def test_any_other_list_is_a_change(one, other):
    assert bool(facts.change_between(cart(one, 1), cart(other, 2), [cart(other, 2), cart(other, 3)])) == (one != other)
    first, second = (reading(json.dumps({"items": each}), headers=()) for each in (one, other))
    assert bool(facts.change_between(first, second)) == (one != other)


@given(st.binary(max_size=60), st.sampled_from(["text/html", "text/html; charset=none", "application/json", ""]))
def test_any_body_equals_itself(body, kind):
    one, other = (facts.read(200, (("Content-Type", kind),), body, NOON) for _ in range(2))
    assert not facts.change_between(one, other)


@pytest.mark.parametrize(
    ("younger", "older"),
    [
        ("Edited just now by Root", "Edited 2 minutes ago by Root"),
        ("59 minutes ago", "an hour ago"),
        ("1/2 hour ago", "1 1/4 hours ago"),
        ("5m ago", "3d ago"),
        ("vor 1 Tag", "vor 2 Tagen"),
        ("2 минуты назад", "5 минут назад"),
        ("3 分前", "1 時間前"),
    ],
)
def test_an_age_that_grows_is_noise_and_one_that_falls_is_a_change(younger, older):
    def at(text, moment):
        return reading(f"<p>{text}", moment)

    assert not facts.change_between(at(younger, NOON), at(older, NOON + 60))
    assert not facts.change_between(at(older, NOON + 60), at(younger, NOON))
    assert facts.change_between(at(older, NOON), at(younger, NOON + 60))


@pytest.mark.parametrize(
    ("before", "after"), [("Takes 5 minutes", "Takes 9 minutes"), ("Opened 1 day ago", "Closed 2 days ago")]
)
def test_a_duration_is_no_age_and_other_words_beside_an_age_count(before, after):
    assert facts.change_between(reading(f"<p>{before}"), reading(f"<p>{after}", NOON + 60))
