"""Comparing two readings of a witness."""

import json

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
