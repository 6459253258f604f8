"""Keeping a prompt to its number of tokens."""

from hypothesis import given
from hypothesis import strategies as st

from task_builder.dialogues.turns import TOKEN, cut


@given(st.text(), st.integers(0, 30))
def test_a_cut_keeps_to_its_budget(text, budget):
    assert text.startswith(short := cut(text, budget))
    assert len(TOKEN.findall(short)) == min(budget, len(TOKEN.findall(text)))
