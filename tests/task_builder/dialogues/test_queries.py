import pytest

from storage.records.demonstration import Element, Step, Utterance
from task_builder.dialogues.queries import query_of, work_of

STEPS = [Step("load", at=0), Step("text_input", element=Element("input", name="Title"), value="Emma 雪国", at=10)]


@pytest.mark.parametrize(
    ("before", "after", "query"),
    [
        (["Hi!"], [], ""),
        (["こんにちは！", "你好"], [], ""),
        (["Hi!", "Find Emma"], [], "Find Emma"),
        (["こんにちは！", "雪国を探して"], [], "雪国を探して"),
        (["Hi!", "I need a book.", "Look up Emma.", "Then tell me its year."], [], "I need a book. Look up Emma."),
        (["Good morning"], ["Which year is it from?", "Thank you very much"], "Which year is it from?"),
    ],
)
def test_the_query_is_what_was_asked_and_never_a_greeting(before, after, query):
    lines = [Utterance(1, "navigator", "What can I do for you?")]
    lines += [Utterance(5, "instructor", text) for text in before]
    lines += [Utterance(20, "instructor", text) for text in after]
    assert query_of(lines, STEPS, work_of(STEPS)) == query
