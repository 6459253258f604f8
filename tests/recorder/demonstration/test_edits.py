"""Telling typed text from the text that a field held."""

from hypothesis import given
from hypothesis import strategies as st

from recorder.demonstration import edits
from storage.records.demonstration import Edit, Element, Step

TEXT = st.text("ab\n", max_size=6)


def recorded(text, start, end, keys):
    """The steps of pressing keys with this part of the text selected. "<" deletes backwards, and ">" forwards."""
    parts, steps = [text[:start], text[start:end], text[end:]], []
    for key in keys:
        head, selected, tail = before = parts
        if key == "<":
            parts = [head if selected else head[:-1], "", tail]
        elif key == ">":
            parts = [head, "", tail if selected else tail[1:]]
            before = before if selected else [head, tail[:1], tail[1:]]
        else:
            parts = [head + key, "", tail]
        if "".join(parts) == "".join(before) and key in "<>":
            continue
        if steps and (continued := edits.continued(steps[-1], before, "".join(parts))):
            steps[-1] = continued
        else:
            steps.append(edits.begun(Step("text_input", element=Element("input"), value="".join(parts)), before))
    return steps, parts


@given(TEXT, TEXT, TEXT, st.text("ab<>", min_size=1, max_size=8))
def test_keys_at_one_place_are_one_step_that_holds_what_was_typed(head, selected, tail, keys):
    text = head + selected + tail
    steps, (_, _, last_tail) = recorded(text, len(head), len(head + selected), keys)
    assert len(steps) <= 1
    for step in (each for each in steps if each.edit):
        assert step.value[: step.edit.start] + step.edit.removed + step.value[step.edit.end :] == text
        assert step.value[step.edit.end :] == last_tail


def test_typing_over_everything_is_no_edit_even_if_the_text_comes_back():
    (step,), _ = recorded("Oslo", 0, 4, "Oslo S")
    assert (step.value, step.edit) == ("Oslo S", None)


def test_typing_elsewhere_in_the_field_is_another_step():
    (step,), _ = recorded("middle", 0, 0, "a")
    assert step.edit == Edit(0, 1)
    assert edits.continued(step, ["amiddle", "", ""], "amiddlez") is None
