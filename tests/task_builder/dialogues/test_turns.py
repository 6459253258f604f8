import orjson

from storage.records.demonstration import Step
from storage.records.recording import Conditions, Visit
from task_builder.dialogues.markup import from_html
from task_builder.dialogues.turns import Turn, navigator_turns


def scored(*steps):
    def page(text):
        markup = f'<button data-webtasks-id="a">{text}</button><p data-webtasks-id="b">Text</p>'
        box = {"x": 0, "y": 0, "width": 9, "height": 9}
        return orjson.dumps(from_html(markup.encode(), {"a": box, "b": box}, (100, 100)))

    steps = (Step("say", value="Go", label="instructor"), *steps)
    visit = Visit("v", "import", "about:blank", Conditions(0))
    return [turn.number for turn in navigator_turns([Turn(visit, steps, number, page) for number in range(len(steps))])]


def test_a_click_before_a_copy_is_not_scored():
    click = Step("click", "b", dom="Send")
    assert scored(click, Step("noop", label="copy"), click, Step("noop", label="paste")) == [3]


def test_a_click_that_submits_its_element_is_not_scored_though_the_element_changed():
    assert scored(Step("click", "a", dom="Send"), Step("submit", "a", dom="Sending")) == [2]
