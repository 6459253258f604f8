"""Steps on pages that hide their controls, draw rows on demand, take files or give them."""

import pytest
from flask import request

import wobrec
from recorder.loop import run
from storage.records.demonstration import Edit, Element, Step
from task_builder.authoring.drafts import Draft, add_task
from task_builder.expansion.expansion import Expansion
from task_builder.expansion.rows import Settings
from task_builder.value_files.rows import ValueRow
from tests.support.bundles import HOME, click_at, find, text_of, write_unverified
from tests.support.origins import app_with, page


def click(env, observation, **wanted):
    return env.step(f"click(uid='{find(observation, **wanted)['uid']}')")


def expanded(workspace, template, values, *rows):
    task = run(add_task(workspace, "site", Draft(template, values))).task
    expansion = Expansion(workspace, task, Settings(jobs=1, allow_writes=True), lambda *_: None)
    return run(expansion.run([ValueRow(line, row) for line, row in enumerate(rows)]))


def test_a_value_is_found_in_a_script_without_spaces(play):
    options = "<option>-<option>大阪駅<option>東京駅<option>Oslofjord<option>JR線"
    env, seen = play(f"<select id=s>{options}</select>")
    uid = find(seen, id="s")["uid"]
    assert find(env.step(f"change('東京', uid='{uid}')")[0], id="s")["value"] == "東京駅"
    assert find(env.step(f"change('JR', uid='{uid}')")[0], id="s")["value"] == "JR線"
    assert "has no option" in env.step(f"change('Oslo', uid='{uid}')")[0]["error"]


def test_appending_keeps_the_text_of_an_email_field_and_of_an_editor(play):
    env, seen = play("<input id=a type=email value=me@><div id=b contenteditable>One</div>")
    for name in "ab":
        seen = env.step(Step("text_input", find(seen, id=name)["uid"], value="xy", edit=Edit(0, 2)))[0]
    assert (find(seen, id="a")["value"], text_of(seen, "b")) == ("me@xy", "Onexy")


CLOSED = """<outer-part><b>Send</b></outer-part><p id=out></p><script>
const outer = document.querySelector("outer-part").attachShadow({mode: "closed"});
outer.innerHTML = `<div></div><button style="position: fixed; left: 0; top: 100px; width: 90px; height: 30px"><slot>`;
const inner = outer.firstChild.attachShadow({mode: "closed"});
inner.innerHTML = `<input aria-label=Bird style="position: fixed; left: 0; top: 50px; width: 90px; height: 30px">`;
outer.lastChild.onclick = () => {
  out.textContent = `${inner.firstChild.value} ${outer.host.shadowRoot}`;
  if (location.port) fetch("/spot?bird=" + inner.firstChild.value);
};
</script>"""


def test_controls_in_closed_shadow_roots_are_observed_and_stay_closed_to_the_page(play):
    env, seen = play(CLOSED)
    seen = env.step(f"text_input('wren', uid='{find(seen, name='Bird')['uid']}')")[0]
    assert "focused" in find(seen, name="Bird")["state"]
    assert not find(seen, tag="button")["covered"]
    assert text_of(click(env, seen, tag="button")[0]) == "wren null"


def test_a_closed_shadow_root_is_found_on_a_div_with_content_of_its_own(play):
    _, seen = play("""<div id=card>Wren <b>small</b></div>
        <script>card.attachShadow({mode: "closed"}).innerHTML = "<slot></slot><button>Spot</button>"</script>""")
    assert find(seen, tag="button")["name"] == "Spot"


def test_typing_in_a_closed_shadow_root_is_recorded_on_its_field_and_expanded(serve, capture, workspace):
    app = app_with(CLOSED)
    app.add_url_rule("/spot", "spot", lambda: request.args["bird"])
    origin = serve(app)

    def journey(page, url):
        page.goto(url)
        page.mouse.click(40, 65)
        page.keyboard.type("wren")
        with page.expect_response("**/spot*"):
            page.mouse.click(5, 115)

    capture(origin.url, journey)
    typing = workspace.steps(workspace.visits("site")[0].id)[2]
    assert (typing.kind, typing.element.name, typing.value) == ("text_input", "Bird", "wren")
    assert not expanded(workspace, "Report a {bird}", {"bird": "wren"}, {"bird": "rook"}).failures
    assert "GET /spot?bird=rook" in origin.requests


WINDOWED = """<div id=panel style="width: 200px; height: 200px; overflow: auto; position: relative">
<div id=rows style="height: 3000px"></div></div><script>
const draw = () => {
  const first = Math.floor(panel.scrollTop / 50);
  rows.innerHTML = [0, 1, 2, 3, 4].map((n) => first + n).filter((n) => n < 60)
    .map((n) => `<a href="/crate?id=c${n}" style="position: absolute; top: ${n * 50}px">c${n}</a>`).join("");
};
panel.onscroll = draw;
draw();
</script>"""


def test_a_row_that_is_not_drawn_yet_is_scrolled_to_and_the_scroll_is_kept(serve, capture, workspace):
    app = app_with(WINDOWED)
    app.add_url_rule("/crate", "crate", lambda: page(request.args["id"]))

    def journey(page, url):
        page.goto(url)
        page.mouse.move(100, 100)
        page.mouse.wheel(0, 1000)
        with page.expect_navigation():
            page.get_by_text("c21").click()

    capture(serve(app).url, journey)
    result = expanded(workspace, "Open {crate}", {"crate": "c21"}, {"crate": "c3"}, {"crate": "c48"})
    assert not result.failures
    for task in map(workspace.tasks.get, result.tasks):
        _, scroll, _ = workspace.steps(task.visit)
        assert 0 <= int(task.slots["crate"][1:]) * 50 - scroll.dy <= 200


@pytest.mark.parametrize(("direction", "side"), [("ltr", "left"), ("rtl", "right")])
def test_a_list_that_runs_sideways_is_searched_too(play, direction, side):
    sideways = WINDOWED.replace("height: 3000px", "width: 3000px; height: 9px").replace("top: $", f"{side}: $")
    sideways = sideways.replace("panel.scrollTop", "Math.abs(panel.scrollLeft)")
    env, _ = play({"/": sideways.replace("id=panel", f"id=panel dir={direction}"), "/crate?id=c14": "<p>Found"})
    row = Element("a", "link", "c14", "c14", path="body[1]/div[1]/div[1]/a[1]", sought="c14")
    assert env.step(Step("click", element=row))[0]["url"] == f"{HOME}/crate?id=c14"


def test_a_wheel_in_a_frame_is_recorded_where_it_was_on_the_screen(serve, capture, workspace):
    inner = serve(app_with("<p style='height: 900px'>")).url.replace("127.0.0.1", "localhost")
    framed = f'<iframe src={inner} style="position: fixed; left: 400px; top: 200px"></iframe>'

    def journey(page, url):
        page.goto(url)
        page.mouse.move(450, 250)
        page.mouse.wheel(0, 100)
        page.frames[1].wait_for_function("scrollY > 0")

    capture(serve(app_with(framed)).url, journey)
    scroll = workspace.steps(workspace.visits("site")[0].id)[-1]
    assert (scroll.kind, scroll.x, scroll.y, scroll.dy) == ("scroll", 450, 250, 100)


def test_a_list_that_lacks_the_row_is_left_where_it_was(play):
    env, seen = play(WINDOWED)
    seen = env.step(f"scroll(0, 500, uid='{find(seen, id='panel')['uid']}')")[0]
    row = Element("a", "link", "c99", "c99", path="body[1]/div[1]/div[1]/a[1]", sought="c99")
    seen = env.step(Step("click", element=row))[0]
    assert "is not on the page" in seen["error"]
    assert find(seen, tag="a")["text"] == "c10"


def test_a_scroll_moves_what_is_under_the_pointer_even_in_a_frame(play):
    framed = '<iframe src=/inner style="position: fixed; left: 400px; top: 0; width: 200px"></iframe>'
    env, seen = play({"/": WINDOWED + framed, "/inner": "<p id=tall style='height: 900px'>"})
    top = find(seen, id="tall")["box"][1]
    assert find(env.step("hover(x=50, y=50)\nscroll(0, 500)")[0], tag="a")["text"] == "c10"
    assert find(env.step("hover(x=450, y=50)\nscroll(0, 100)")[0], id="tall")["box"][1] == top - 100


# The input is never put in the document.
ATTACHING = """<button>Add</button><p id=out></p><script>
document.querySelector("button").onclick = () => {
  const input = Object.assign(document.createElement("input"), {type: "file", multiple: true});
  input.onchange = () => {
    const body = new FormData();
    for (const file of input.files) body.append("scan", file);
    fetch("/scans", {method: "POST", body});
  };
  input.click();
};
</script>"""


@pytest.fixture
def scans_env(serve, capture, workspace, tmp_path):
    app = app_with(ATTACHING)
    app.add_url_rule("/scans", "scans", lambda: "Kept", methods=["POST"])

    def journey(page, url):
        page.goto(url)
        with page.expect_file_chooser() as chooser:
            page.click("button")
        files = [{"name": name, "mimeType": "text/plain", "buffer": name.encode()} for name in ("a.txt", "b.txt")]
        with page.expect_response("**/scans"):
            chooser.value.set_files(files)

    capture(serve(app).url, journey)
    task = run(add_task(workspace, "site", Draft("Add both scans", {}, requests=(2,), fields=("form.scan",)))).task
    write_unverified(workspace, [task], tmp_path / "scans.wob")
    with wobrec.load(tmp_path / "scans.wob").env() as env:
        yield env, workspace.steps(task.visit)


def test_an_agent_attaches_the_demonstrations_files_by_pointer_by_name_or_as_recorded(scans_env):
    env, (_, *steps) = scans_env
    seen = click(env, env.reset(seed=0)[0], text="Add")[0]
    for name in ("a.txt", "b.txt"):
        seen = env.step(click_at(find(seen, text=name)))[0]
    assert env.step(click_at(find(seen, text="Open")))[-1]["success"]

    seen = env.reset(seed=0)[0]
    assert "No file chooser is open" in env.step("upload('a.txt')")[0]["error"]
    click(env, seen, text="Add")
    assert "The files are: a.txt, b.txt" in env.step("upload('c.txt')")[0]["error"]
    assert env.step("upload(['a.txt', 'b.txt'])")[-1]["success"]

    env.reset(seed=0)
    assert env.step(steps)[-1]["success"]


def test_an_uploaded_files_name_is_a_slot(serve, capture, workspace):
    received = []
    app = app_with("<form method=post action=/scans enctype=multipart/form-data><input type=file name=scan><button>Go")

    @app.post("/scans")
    def keep():
        received.append((request.files["scan"].filename, request.files["scan"].read()))
        return page("Kept")

    def journey(page, url):
        page.goto(url)
        page.set_input_files("input", {"name": "lease.txt", "mimeType": "text/plain", "buffer": b"signed"})
        with page.expect_navigation():
            page.click("button")

    capture(serve(app).url, journey)
    result = expanded(workspace, "Hand in {file}", {"file": "lease.txt"}, {"file": "deed.txt"})
    assert (len(result.tasks), result.failures) == (1, [])
    assert received == [("lease.txt", b"signed"), ("deed.txt", b"signed")]


def test_a_download_is_shown_once_and_its_blank_tab_is_left(play):
    links = "<a id=new href=/map.zip target=_blank>Map</a> <a id=same href=/key.zip>Key</a>"
    env, before = play({"/": links, "/map.zip": "PK", "/key.zip": "PK"})
    seen = click(env, before, id="new")[0]
    assert seen["url"] == f"{HOME}/"
    assert seen["downloads"] == ({"name": "map.zip", "url": f"{HOME}/map.zip"},)
    assert find(seen, role="status")["text"] == "Downloaded map.zip"
    assert (seen["screenshot"][:20, -100:] != before["screenshot"][:20, -100:]).any()
    seen = click(env, seen, id="same")[0]
    assert [node["text"] for node in seen["dom"] if node["role"] == "status"] == ["Downloaded key.zip"]
    assert env.reset(seed=0)[0]["downloads"] == ()
