"""Renaming, in an application whose field takes its text late, and which gives a renamed record a new id."""

import pytest
from flask import request

import wobrec
from recorder.loop import held_open, run
from storage.records.demonstration import Step
from task_builder.auditing.coverage import coverage_of
from task_builder.exploration import exploration
from task_builder.running.task_runner import task_runners
from tests.support.bundles import write_unverified
from tests.support.origins import app_with, page

PAGE = """<main></main><script>
const main = document.querySelector('main');
let chosen, typed = '';
const later = (field) => setTimeout(() => typed = field.value, 400);
async function list() {
  const {boats} = await (await fetch('/api/boats')).json();
  main.innerHTML = boats.map(({id, name}) =>
    `<li><a href="/boats/${id}">${name}</a> <button onclick="chosen = ${id}">Choose</button>
     <button onclick="main.textContent = 'Moored'">Moor</button>`).join('') +
    '<p><input aria-label=Name oninput="later(this)"><button onclick="save()">Save</button>';
}
const save = () => fetch(`/api/boats/${chosen}/rename`, {method: 'POST', body: JSON.stringify({name: typed})}).then(list);
location.pathname === '/' ? list() : fetch('/api' + location.pathname);
</script>"""


class Harbour:
    def __init__(self):
        self.reset()
        self.renamed = []
        self.app = app = app_with(PAGE)
        app.get("/boats/<int:number>", endpoint="view")(lambda number: page(PAGE))
        app.get("/api/boats", endpoint="boats")(self.listing)
        app.post("/api/boats/<int:number>/rename")(self.rename)

    def reset(self):
        self.boats = {1: "Puffin", 2: "Gannet"}

    def listing(self):
        return {"boats": [{"id": number, "name": name} for number, name in self.boats.items()]}

    def rename(self, number):
        name, new = request.get_json(force=True)["name"], max(self.boats) + 1
        self.renamed.append((number, name))
        del self.boats[number]
        self.boats[new] = name
        return {"boat_id": new, "name": name, "berth": 2}


@pytest.fixture
def site():
    return Harbour()


@pytest.fixture
def task(village, demonstrate, add):
    def rename(page):
        page.get_by_text("Choose").first.click()
        page.get_by_label("Name").fill("Skua")
        page.wait_for_function("typed === 'Skua'")
        page.get_by_text("Save").click()
        page.get_by_text("Skua").wait_for()

    demonstrate(rename)
    village.reset()
    return add("Rename the boat {old} to {new}", {"old": "Puffin", "new": "Skua"})


def test_a_live_step_waits_for_the_field_and_a_correction_may_use_the_new_id(village, task, workspace, tmp_path):
    write_unverified(workspace, [task], tmp_path / "out.wob")
    options = {"live": "only", "allow_writes": True, "workspace": workspace.folder, "until": "done"}

    def succeeds(env, *renamings):
        village.reset()
        seen, _ = env.reset(seed=0)
        for old, new in renamings:
            row = next(place for place, node in enumerate(seen["dom"]) if node["text"] == old)
            choose, field, save = seen["dom"][row + 1], *seen["dom"][-2:]
            env.step(Step("click", uid=choose["uid"]))
            env.step(Step("text_input", uid=field["uid"], value=new))
            seen, *_ = env.step(Step("click", uid=save["uid"]))
        return env.step("done()")[-1]["success"]

    with wobrec.load(tmp_path / "out.wob").env(**options) as env:
        assert succeeds(env, ("Puffin", "Skua"))
        assert succeeds(env, ("Puffin", "Skau"), ("Skau", "Skua"))
        assert not succeeds(env, ("Puffin", "Skau"), ("Gannet", "Skua"))


def test_a_route_waits_for_the_field_and_takes_another_rows_button(village, task, workspace, monkeypatch):
    async def reset_site(_command):
        village.reset()

    monkeypatch.setattr("replay_server.live.exploring.trips.reset_site", reset_site)
    settings = exploration.Settings(reset="exit 0", allow_writes=True)
    exploration.explore(workspace, "site", settings, account := exploration.Account())
    assert {(1, "Skau"), (2, "Skua")} <= set(village.renamed)
    assert all(name for _, name in village.renamed)
    assert any(route.endswith("wrong choice 1 at step 1") for route in account.routes)


def test_a_link_is_not_counted_as_served_if_only_its_empty_page_is(village, task, capture, workspace, tmp_path):
    def record_only_the_page(page, url):
        page.goto(url)
        page.evaluate("fetch('/boats/2').then((answer) => answer.text())")

    def served():
        write_unverified(workspace, [task], out := tmp_path / f"{len(workspace.visits('site'))}.wob")
        with held_open(task_runners(1)) as (runner,):
            return run(coverage_of(runner, wobrec.load(out).index("site"), task, clicks=20)).served

    before = served()
    capture(village.url, record_only_the_page)
    assert served() == before
