"""What a page's input is recorded as, in editors and fields that do their own editing."""

import pytest

from storage.records.demonstration import Edit
from tests.support.origins import app_with

# It keeps its own text, and the browser edits nothing.
EDITOR = """<div id=box contenteditable style="white-space: pre-wrap; min-height: 40px"></div><script>
let text = "";
const put = (event, added) => {
  event.preventDefault();
  text = added === null ? text.slice(0, -1) : (getSelection().isCollapsed ? text : "") + added;
  box.textContent = text;
  getSelection().collapse(box, box.childNodes.length);
};
LISTENER
</script>"""
CANCELS_INPUT = 'box.addEventListener("beforeinput", (event) => put(event, event.data));'
CANCELS_KEYS = """box.onkeydown = (event) => {
  if (event.key.length === 1) put(event, event.key);
  if (event.key === "Backspace") put(event, null);
};"""


@pytest.fixture
def recorded(serve, capture, workspace):
    def record(html, act):
        def journey(page, url):
            page.goto(url)
            act(page)

        capture(serve(app_with(html)).url, journey, witness=False)
        return [step for step in workspace.steps(workspace.visits("site")[0].id) if step.kind not in ("load", "click")]

    return record


@pytest.mark.parametrize("listener", [CANCELS_INPUT, CANCELS_KEYS], ids=["input", "keys"])
def test_typing_that_an_editor_cancels_is_one_step_with_its_slips_corrected(recorded, listener):
    def write(page):
        page.click("#box")
        page.keyboard.type("Feed thw")
        page.keyboard.press("Backspace")
        page.keyboard.type("e Cat")
        assert page.inner_text("#box") == "Feed the Cat"

    (step,) = recorded(EDITOR.replace("LISTENER", listener), write)
    assert step.kind in ("text_input", "type")
    assert step.typed == "Feed the Cat"


def test_filling_an_editor_is_one_step_whether_or_not_it_cancels_input(recorded):
    html = EDITOR.replace("LISTENER", CANCELS_INPUT) + "<div id=plain contenteditable>Old</div>"
    steps = recorded(html, lambda page: [page.fill("#box", "First"), page.fill("#plain", "Second")])
    assert [(step.kind, step.value, step.edit) for step in steps] == [
        ("text_input", "First", None),
        ("text_input", "Second", None),
    ]


def test_typing_after_end_is_appending_even_in_an_empty_input(recorded):
    def write(page):
        for field, key in (("#a", "End"), ("#b", "Control+End"), ("#c", "End"), ("#d", "Shift")):
            page.click(field)
            page.keyboard.press(key)
            page.keyboard.type("xyz")

    steps = recorded("<input id=a><input id=b><input id=c type=email value=me@><input id=d>", write)
    assert [step.edit for step in steps] == [Edit(0, 3), Edit(0, 3), Edit(3, 6), None]
