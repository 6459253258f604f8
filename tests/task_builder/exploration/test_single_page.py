"""`wobrec explore`, on an application that has one empty page and keeps its views after "#"."""

from flask import Flask, request

from replay_server.live.exploring.account import Account
from replay_server.live.exploring.errands import Errand
from task_builder.exploration.exploration import Settings, explore
from tests.support.origins import page

SHELL = """<nav></nav><main></main><script>
const [nav, main] = document.querySelectorAll("nav, main");
async function show() {
  const body = JSON.stringify({ shelf: location.hash.slice(2) || "front" });
  const answer = await fetch("/api/boxes", { method: "POST", body, headers: { "content-type": "application/json" } });
  main.textContent = answer.status !== 504 ? (await answer.json()).boxes?.join() ?? "None" : "Missed";
}
addEventListener("hashchange", show);
fetch("/api/shelves").then((answer) => answer.json()).then(({ names }) => {
  nav.innerHTML = names.map((name) => `<a href="#/${name}">${name}</a> `).join("") + "<button>Tidy</button>";
  show();
});
</script>"""


def store(shelves, on_opening=lambda name: None):
    app = Flask(__name__)
    app.add_url_rule("/", "shell", lambda: page(SHELL))
    app.add_url_rule("/api/shelves", "shelves", lambda: {"names": list(shelves)})

    @app.post("/api/boxes")
    def boxes():
        name = request.json["shelf"]
        on_opening(name)
        if name == "odd":
            return {"boxes": ["No such shelf"]}, 400
        return {} if name == "bare" else {"boxes": [f"Box {number} of {name}" for number in range(40)]}

    return app


def opening(name):
    def journey(page, url):
        page.goto(url)
        page.get_by_text("Box 0 of front").wait_for()
        page.get_by_role("link", name=name).click()
        page.get_by_text("Box 0 of front").wait_for(state="detached")
        return page.inner_text("main").partition(",")[0]

    return journey


def explored(workspace):
    account = Account()
    explore(workspace, "site", Settings(reset="exit 0", allow_writes=True), account)
    return account


def test_views_come_before_controls_and_no_result_is_no_write(serve, capture, replay, workspace, monkeypatch):
    capture(serve(store(["top", "bare", "odd", "low"])).url, opening("top"))
    done, run = [], Errand.run
    monkeypatch.setattr(Errand, "run", lambda errand, browsing: done.append(errand.name) or run(errand, browsing))
    assert explored(workspace).pages == 3
    assert replay(opening("bare")).result == "None"
    assert replay(opening("odd")).result == "No such shelf"
    assert replay(opening("low")).result == "Box 0 of low"
    first_controls = next(place for place, name in enumerate(done) if name.startswith("controls"))
    assert any(name.endswith("#/low") for name in done[:first_controls])


def test_a_view_that_changes_the_applications_data_is_not_kept(serve, capture, replay, workspace):
    shelves = ["top", "trap"]

    def on_opening(name):
        if name == "trap":
            shelves.append(f"extra{len(shelves)}")

    capture(serve(store(shelves, on_opening)).url, opening("top"))
    assert "the site changed after a request like it" in explored(workspace).skipped
    assert replay(opening("trap")).result == "Missed"
