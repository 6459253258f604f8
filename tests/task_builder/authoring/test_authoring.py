"""Making tasks from demonstrations on small live sites."""

import json
from pathlib import Path

import wobrec
from task_builder.value_files.rows import read_values
from tests.support.hotel import STAY, book, hotel
from tests.support.origins import app_with


def test_slots_are_bound_through_formats_and_codes(serve, capture, add, expand, cli, tmp_path):
    capture(serve(hotel()).url, book)
    task = add(*STAY)
    assert task.check.targets[0].pairs == {"query.room": "2", "query.board": "bb", "query.from": "03/25/2031"}
    (made,), (failure,) = expand(task, {"room": "Suite", "board": "half board", "day": "2032-01-02"}, {"room": "Attic"})
    assert made.check.targets[0].pairs == {"query.room": "3", "query.board": "hb", "query.from": "01/02/2032"}
    assert 'no option "Attic"' in failure.reason
    assert Path(failure.screenshot).read_bytes().startswith(b"\xff\xd8")
    assert add(*STAY, fields=["guests"]).check.targets[0].pairs == {"query.guests": "2"}
    slots = cli("task", "suggest", "site", "--values-out", "stays.csv")["slots"]
    rows = read_values(tmp_path / "stays.csv", {"room": "choice", "board": "choice"})
    assert (len(rows), rows[-1].values) == (6, {"room": "Suite", "board": "Half board"})
    suggested = {slot["name"]: (slot["value"], slot["values"]) for slot in slots}
    assert suggested == {
        "arrival": ("2031-03-25", []),
        "room": ("Double", ["Single", "Double", "Suite"]),
        "board": ("Breakfast", ["Breakfast", "Half board"]),
    }


def test_a_long_demonstration_keeps_its_order_and_its_identical_clicks(serve, capture, add, cli, tmp_path):
    app = app_with(
        "<output id=out></output>" + "".join(f"<button onclick='out.append({n})'>{n}</button>" for n in range(10))
    )
    presses = "31415926558"
    capture(
        serve(app).url,
        lambda page, url: [page.goto(url).ok, *(page.get_by_role("button", name=n).click() for n in presses)],
    )
    assert add("Enter the code", {}, answer="output").check.texts == (presses,)
    cli("export", "out.wob")
    bundle = wobrec.load(tmp_path / "out.wob")
    steps = bundle.demonstration(bundle.tasks[0].id).steps[1:]
    assert "".join(step.element.text for step in steps) == presses
    shown = [
        next(
            node["text"]
            for node in json.loads(bundle.observation_file(bundle.tasks[0].id, step.dom))
            if node["id"] == "out"
        )
        for step in steps
    ]
    assert shown == [presses[:count] for count in range(len(presses))]


def test_input_in_a_frame_that_the_page_wrote_is_recorded(serve, capture, workspace):
    script = "<script>f.contentDocument.open(); f.contentDocument.write('<textarea></textarea>'); f.contentDocument.close()</script>"
    capture(
        serve(app_with(f"<iframe id=f></iframe>{script}")).url,
        lambda page, url: [page.goto(url).ok, page.frame_locator("#f").locator("textarea").fill("hi")],
    )
    assert workspace.steps(workspace.visits("site")[0].id)[-1].value == "hi"
