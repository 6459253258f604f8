"""Each API's actions, on a page that writes down what it feels."""

import base64
import io

import pytest
from PIL import Image

from storage.errors import WobrecError
from tests.support.bundles import find, text_of
from wobrec.computer_use import AnthropicComputer, OpenAIComputer

PAGE = """<body style="margin: 0; height: 3000px"><input id=field style="position: fixed; width: 200px; height: 40px">
<p id=out style="position: fixed; top: 440px; user-select: none"></p><script>
const note = (text) => (out.textContent += `${text};`);
for (const name of ["mousedown", "mouseup", "dblclick"]) {
  addEventListener(name, (e) => note(`${name} ${e.button} ${e.clientX},${e.clientY}${e.shiftKey ? " shift" : ""}`));
}
addEventListener("mousemove", (e) => e.buttons && note(`drag ${e.clientX},${e.clientY}`));
addEventListener("wheel", (e) => note(`wheel ${e.deltaY}`));
let since;
addEventListener("keydown", (e) => (since = Date.now()));
addEventListener("keyup", (e) => e.key === "Shift" && Date.now() - since >= 2000 && note("held"));
</script>"""
HALF = (320, 300)  # the page is 640 by 480, so 60 rows stay black


def picture_in(data):
    return Image.open(io.BytesIO(base64.b64decode(data)))


@pytest.fixture
def start(play):
    def computer_of(kind):
        computer = kind(play(PAGE)[0], size=HALF)
        assert computer.reset(seed=0) == "Do it"
        seen = [""]

        def felt():
            """What the page has noted since this was last called."""
            seen.append(text_of(computer.observation))
            return seen[-1].removeprefix(seen[-2]).split(";")[:-1]

        return computer, felt

    return computer_of


def test_openais_actions_reach_the_page_at_its_own_scale(start):
    computer, felt = start(OpenAIComputer)

    def perform(*actions, **more):
        return computer.perform(
            [{"type": "reasoning"}, {"type": "computer_call", "call_id": "c", "actions": actions} | more]
        )

    (result,) = perform({"type": "click", "button": "wheel", "x": 200, "y": 100, "keys": ["SHIFT"]})
    assert felt() == ["mousedown 1 400,200 shift", "mouseup 1 400,200 shift"]
    picture = picture_in(result["output"]["image_url"].partition(",")[2])
    assert (picture.size, picture.getpixel((150, 150)), picture.getpixel((150, 250))) == (HALF, (255,) * 3, (0,) * 3)
    perform(action={"type": "double_click", "x": 20, "y": 10, "keys": None})
    assert felt()[-1] == "dblclick 0 40,20"
    perform(
        {"type": "type", "text": "old"}, {"type": "keypress", "keys": ["CTRL", "A"]}, {"type": "type", "text": "né"}
    )
    perform({"type": "keypress", "keys": ["LEFT"]}, {"type": "keypress", "keys": ["X"]}, {"type": "wait"})
    assert find(computer.observation, id="field")["value"] == "nxé"
    perform({"type": "drag", "path": [{"x": 150, "y": 50}, {"x": 200, "y": 90}, {"x": 250, "y": 50}]})
    assert felt() == ["mousedown 0 300,100", "drag 400,180", "drag 500,100", "mouseup 0 500,100"]
    perform({"type": "move", "x": 9, "y": 99}, {"type": "scroll", "x": 150, "y": 100, "scroll_x": 0, "scroll_y": 60})
    assert (felt(), find(computer.observation, tag="body")["box"][1]) == (["wheel 120"], -120)

    _, complaint = perform({"type": "click", "x": 10, "y": 280}, {"type": "click", "x": 150, "y": 100})
    assert ("off the screen, which is 320 by 240" in complaint["content"], felt()) == (True, [])
    assert "type: Input should be" in perform({"type": "pinch"})[1]["content"]
    with pytest.raises(WobrecError, match="Look first"):
        perform({"type": "wait"}, pending_safety_checks=[{"id": "s", "message": "Look first."}])
    perform({"type": "keypress", "keys": ["F5"]})
    assert text_of(computer.observation) == ""
    assert (computer.finish("Done"), computer.is_over) == (0, True)


def test_anthropics_actions_reach_the_page_at_its_own_scale(start):
    computer, felt = start(AnthropicComputer)
    assert computer.tool("computer_20251124")["display_width_px"] == 320

    def use(action, **given):
        return {"type": "tool_use", "id": "u", "name": "computer", "input": {"action": action, **given}}

    def perform(*uses):
        return computer.perform([{"type": "tool_use", "id": "other", "name": "bash", "input": {}}, *uses])

    perform(use("left_click", coordinate=[200, 100], text="shift"), use("right_click"))
    assert felt()[::2] == ["mousedown 0 400,200 shift", "mousedown 2 400,200"]
    perform(use("left_click", coordinate=[20, 10]), use("type", text="two words"), use("triple_click"))
    perform(use("type", text="abc"), use("key", text="BackSpace", repeat=2), use("key", text="KP_7"))
    assert find(computer.observation, id="field")["value"] == "a7"
    felt()
    perform(use("hold_key", text="shift", duration=2))
    assert felt() == ["held"]
    perform(use("mouse_move", coordinate=[150, 50]), use("left_mouse_down"), use("mouse_move", coordinate=[160, 60]))
    *_, position = perform(use("left_mouse_up"), use("cursor_position"))
    assert felt() == ["mousedown 0 300,100", "drag 320,120", "mouseup 0 320,120"]
    assert position["content"][0]["text"] == "X=160,Y=60"
    perform(use("left_click_drag", start_coordinate=[150, 90], coordinate=[250, 90]))
    assert felt()[-2:] == ["drag 500,180", "mouseup 0 500,180"]
    perform(use("scroll", scroll_direction="down", scroll_amount=3), use("wait", duration=1))
    assert felt() == ["wheel 300"]
    (zoomed,) = perform(use("zoom", region=[0, 0, 40, 10]))
    assert picture_in(zoomed["content"][0]["source"]["data"]).size == (320, 80)

    failed, skipped = perform(use("key", text="Hyper"), use("left_click"))
    assert (failed["is_error"], skipped["is_error"], felt()) == (True, True, [])
    assert '"Hyper" is not a key' in failed["content"][0]["text"]
