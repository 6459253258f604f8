"""Answers match by type, in any spelling and in a sentence, and not when they hedge or deny."""

from datetime import date
from decimal import Decimal

import pytest
from babel.dates import format_date
from babel.numbers import format_currency
from hypothesis import given, settings
from hypothesis import strategies as st

import wobrec
from task_builder.text.asked_values import asked_values
from task_builder.text.comparing import fault_in
from task_builder.text.refusals import refusal_fault
from task_builder.text.statements import Question

# Each expected answer, with those that match it and those that do not.
CASES = {
    "£19.25": (
        [
            "19.25",
            "19.25 GBP",
            "GBP 19.25",
            "19,25 £",
            "19.25 pounds",
            "It costs **£19.25**.",
            "£19.25, not £21",
            "The price is 19.25 including tax",
            "2 of them cost £19.25",
            "Order 123 costs £19.25",
            "Price: £19.25",
        ],
        [
            "$19.25",
            "19.25 EUR",
            "£19.52",
            "£119.25",
            "-£19.25",
            "£19.25 or £21",
            "£19.25, £21",
            "It is not £19.25",
            "£19.25 is wrong",
            "less than £19.25",
            "£19.25-£25",
            "between 19.25 and 25",
            "19.25 kg",
            "",
            "£19",
        ],
    ),
    "1.000 €": (["1000", "€1,000.00", "1 000 euros", "1.000", "EUR 1000"], ["1 €", "1", "1,00 €", "100 €"]),
    "1 €": (["€1.00", "one euro"], ["1.000 €", "1,000 €", "1 cent", "1 million euros"]),
    "1200": (["1,200.0", "twelve hundred", "1.2k", "one thousand two hundred"], ["more than 1200", "1.2", "-1200"]),
    "7": (
        ["seven", "7.0", "There are 7 results.", "7 of 7", '["7"]', "#7", "I found 7 open issues", "The answer is: 7"],
        ["17", "7.5", "7-8", "6 to 7", "7 or 8", "7, maybe 8", "7/8", "A7", "7:30", "at least 7", "It isn't 7", "7 8"],
    ),
    "261.80": (
        [
            "The three ticket bills come to 261.80 (102.18 + 30.55 + 129.07).",
            "2 x 130.90 = 261.80",
            "261.8 for 3 bills",
        ],
        ["5 + 261.80 = 266.80", "100 + 162 = 262, so 261.80", "261.80, 300 altogether", "261.80 points, 300 points"],
    ),
    "6": (
        ["It has versions 1, 2 and 3, which add up to 6.", "The sum is 6 (1+2+3).", "They are 2 and 4, so 6 in total"],
        ["2, 4, 6", "It has versions 1, 2 and 4, which add up to 6.", "up to 6"],
    ),
    "44": (["The two items cost 44", "2 * 22 = 44"], ["Team 44 has 7 points", "44 * 2 = 88"]),
    "26": (["The height of tree 117 is 26.", "26th", "There were 26 in 2023"], ["up to 26", "26+", "minus 26"]),
    "$5M": (["5 million dollars"], ["$5", "5 min"]),
    "90 min": (["an hour and a half", "PT1H30M"], ["half an hour"]),
    "Oslo": (
        ["City: Oslo (Norway)"],
        ["Oslo? Bergen?", "It could be Oslo, but it could be Bergen", "anything but Oslo"],
    ),
    "4.5": (["4,5", "4.5 out of 5"], ["45", "4.5.1"]),
    "5": (["5 stars"], ["4 out of 5"]),
    "1": (["one", "There is one."], ["The cheapest one", "no one"]),
    "41 metres": (["41 m", "41m", "41", "4100 cm", "It is 41 meters tall.", "134.5 ft"], ["41 feet", "41 floors"]),
    "1.2 km": (["1200 metres"], ["1.2 miles", "1230 m"]),
    "15%": (["15 percent", "15 %", "15"], ["1.5%", "$15"]),
    "1 h 30 min": (["90 minutes", "1:30", "1h30m", "1.5 hours", "1 hour and 30 minutes"], ["1 h", "30 min", "1"]),
    "1h20m": (["80 min", "01:20:00"], ["1h2m"]),
    "2027-03-04": (
        ["4 March 2027", "4. März 2027", "Thursday, March 4th, 2027", "03/04/2027", "It left on 4 Mar 2027."],
        ["4 March", "3 April 2027", "4 March 2026", "03.04.2027", "4 or 5 March 2027", "before 4 March 2027"],
    ),
    "03/04/2027": (["3 April 2027", "March 4, 2027", "3/4/27"], ["04/03/2027"]),
    "19:05": (["7:05 pm", "7:05 P.M."], ["7:05 am", "19:50"]),
    "no": (
        ["False", "n", "No, it is shut.", "The answer is no."],
        ["No idea", "yes", "yes or no", "Yes/No", "not false"],
    ),
    "Yes": (["true", "Yes, there is no fee.", "Yes it is"], ["no", "not true", "Yes. No.", "maybe"]),
    "York": (
        ["york.", '"York"', "The city is York.", "York, which is in the north", "It is York, not Leeds"],
        [
            "New York",
            "new york",
            "York Mills",
            "Yorkshire",
            "York or Leeds",
            "Leeds, York",
            "York and Leeds",
            "Leeds\nYork",
            "It is not York",
            "Leeds rather than York",
            "It is Leeds. York is larger.",
            "York oder Leeds",
        ],
    ),
    "New York": (["It is in new york.", "New–York"], ["New York Mills", "York"]),
    "Café Noir™": (["cafe noir"], ["Café"]),
    "C++": (["c++"], ["C", "C#"]),
    "ada@example.org": (["Write to ADA@example.org."], ["ada@example.org.uk", "b.ada@example.org"]),
    "412-555-0199": (["(412) 555-0199"], ["412-555-0198"]),
    '["Tea", "Jam"]': (
        ["jam and tea", "- Jam\n- Tea", "1. Tea\n2. Jam", "['Jam', 'Tea']", "The items are Tea and Jam.", "Tea; Jam"],
        ["Tea", "Tea, Jam, Egg", "Tea or Jam", "Tea, Tea", "Tea, not Jam"],
    ),
    "Tea, Jam": (["Jam, Tea"], ["Jam"]),
    "[1200, 4.5]": (["4.5, 1,200"], ["1200"]),
    '{"city": "Oslo", "fare": 40}': (
        ['{"Fare": "$40.00", "city": "oslo"}', "Fare: $40, city: Oslo", "The city is Oslo and the fare is 40."],
        ["Oslo", '{"city": "Oslo", "fare": 41}', '{"city": "Oslo"}', '{"city": 40, "fare": "Oslo"}'],
    ),
    "^#?0*189$": (["#000189", " 189."], ["Order 189", "1890"]),
}


@pytest.mark.parametrize("expected", CASES)
def test_right_spellings_match_and_wrong_answers_do_not(expected):
    right, wrong = CASES[expected]
    assert [each for each in [*right, *wrong] if wobrec.answer_matches(expected, each)] == right


@settings(derandomize=True, deadline=None)
@given(
    st.integers(1, 10**9), st.sampled_from(["en", "de", "fr", "de_CH", "en_IN", "nl"]), st.sampled_from(["EUR", "USD"])
)
def test_money_is_read_as_each_locale_writes_it(cents, locale, currency):
    written = format_currency(Decimal(cents) / 100, currency, locale=locale)
    assert wobrec.answer_matches(written, f"{Decimal(cents) / 100} {currency}")
    assert not wobrec.answer_matches(written, f"{Decimal(cents + 1) / 100} {currency}")


@settings(derandomize=True, deadline=None)
@given(st.dates(date(1990, 1, 1), date(2050, 1, 1)), st.sampled_from(["en", "en_GB", "de", "fr", "es", "it", "ja"]))
def test_a_date_is_read_as_each_locale_writes_it(day, locale):
    assert wobrec.answer_matches(format_date(day, "long", locale), day.isoformat())


PIECES = st.lists(st.sampled_from([*"0129.,-:/ $€[]{}\"'\nh²٣İ", "000", "May", "or", "one", "k", "ſix"])).map("".join)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(PIECES | st.text(), PIECES | st.text())
def test_any_two_texts_get_a_verdict(expected, answer):
    assert wobrec.answer_matches(f" x {expected}", answer) in (True, False)
    assert wobrec.answer_matches(expected.replace("^", ""), answer) in (True, False)


@pytest.mark.parametrize(("expected", "answer"), [("^(a$", "a"), ("7", None)])
def test_bad_input_is_named(expected, answer):
    with pytest.raises(wobrec.WobrecError):
        wobrec.answer_matches(expected, answer)


def test_a_choice_between_the_querys_values_names_one():
    question = Question("Which is taller, tree 8 or tree 11?", ("8", "11"))
    right = ["11", "Tree 11 is taller than tree 8.", "Tree 11 (26 m), not tree 8"]
    wrong = ["8", "Tree 8 is taller than tree 11.", "Tree 11 is shorter than tree 8.", "8 and 11", question.query]
    assert [each for each in right + wrong if not fault_in(each, "11", question)] == right


def test_a_lists_order_counts_when_it_is_asked_for():
    assert fault_in("Jam, Tea", '["Tea", "Jam"]', Question("List them, sorted by price"))


@pytest.mark.parametrize(
    ("text", "query", "values"),
    [
        ("1-7 of 7", "How many results are there?", ["7"]),
        ("Showing 1 to 20 of 57 entries", "Search for tea", ["57"]),
        ("Built in 1887, it is 41 metres tall.", "How tall is the tower?", ["41 metres"]),
        ("Built in 1887, it is 41 metres tall.", "In which year was it built?", ["1887"]),
        ("It is 41 metres tall and 9 metres wide.", "How wide is it?", ["9 metres"]),
        ("3 open, 4 closed", "How many issues are closed?", ["4"]),
        ("12 rows where height > 40", "How many trees are taller than 40?", ["12"]),
        ("Was £25, now £19", "What does it cost?", []),
        ("Yoga Ball 65 cm", "Find the best seller", []),
        ("Tea, £4", "Which drink is cheapest?", []),
    ],
)
def test_the_value_that_the_query_asks_for_is_found_in_a_text(text, query, values):
    assert asked_values(text, Question(query)) == values


def test_a_refusal_may_give_a_reason_but_no_answer():
    right = ["N/A", "n/a. The table does not say.", "This cannot be done.", "Tree 11 has no such field", "Impossible"]
    right += ["The page does not mention its height.", "Its height is not stated."]
    right += ["No planting year was logged for it; it has only a species.", "It has no planting year entry."]
    wrong = [
        "No tree was planted earlier.",
        "",
        "1998",
        "Done.",
        "N/A, or else 1998.",
        "N/A or Oak",
        "It is not impossible",
        "I can't tell, but it is Oak",
    ]
    assert [each for each in right + wrong if not refusal_fault(each, Question("When was tree 11 planted?"))] == right
