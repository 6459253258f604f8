from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recorder.browser.action_text import SIGNATURES, as_text, parse_steps
from recorder.browser.devices import Impossible
from storage.records.demonstration import Element, Step, Upload


def test_calls_become_steps():
    assert parse_steps("click(uid='e17')\nscroll(x=0, y=-200)") == [Step("click", "e17"), Step("scroll", dy=-200)]
    assert parse_steps("answer(uid=['e1', 'e2'])") == [Step("answer", "e1"), Step("answer", "e2")]


def test_a_recorded_upload_is_written_as_the_names_of_its_files():
    files = (Upload("a.txt", "text/plain", ""), Upload("b.txt", "text/plain", ""))
    written = as_text(Step("upload", element=Element("input"), uploads=files))
    assert parse_steps(written) == parse_steps("upload(['a.txt', 'b.txt'])") == [Step("upload", value="a.txt\nb.txt")]


@pytest.mark.parametrize(
    "text", ["", "click(", "fly()", "click(uid=open('x'))", "click(x='a')", "load()", "click(z=1)", "a.b()", "(" * 999]
)
def test_anything_else_is_refused(text):
    with pytest.raises(Impossible):
        parse_steps(text)


@given(st.text(st.characters(codec="utf-8")))
def test_any_text_can_be_typed(text):
    assert parse_steps(f"text_input(text={text!r}, uid='e1')") == [Step("text_input", "e1", value=text)]


@given(st.sampled_from(sorted(SIGNATURES)), st.text("xyuid='\"-1e.,[]*\\ ", max_size=15))
def test_garbled_arguments_never_crash_the_parser(name, arguments):
    with suppress(Impossible):
        assert all(step.kind == name for step in parse_steps(f"{name}({arguments})"))
