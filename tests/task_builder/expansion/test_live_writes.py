"""Nothing changes on a live site without consent, and a row writes only its own content."""

import itertools
import random
import time
from dataclasses import replace

import pytest
from flask import redirect, request
from markupsafe import escape

from recorder.loop import run
from storage.errors import WobrecError
from task_builder.authoring.drafts import Draft, add_task
from task_builder.expansion.expansion import Expansion
from task_builder.expansion.rows import Settings
from task_builder.value_files.rows import ValueRow
from tests.support.origins import app_with, page


@pytest.fixture
def expand(workspace):
    def start(template, values, *rows, **settings):
        task = run(add_task(workspace, "site", Draft(template, values))).task
        expansion = Expansion(workspace, task, Settings(jobs=1, **settings), lambda *_: None)
        return run(expansion.run([ValueRow(line, task.slots | own) for line, own in enumerate(rows)]))

    return start


def submit(text):
    def journey(page, url):
        page.goto(url)
        page.fill("input", text)
        with page.expect_navigation():
            page.click("button")

    return journey


def wish_list(path, field, shown_at):
    wishes = []
    app = app_with("")

    def view():
        listed = "".join(f"<li>{escape(each)}" for each in wishes) if request.path == shown_at else ""
        return page(f"<form method=post action={path}><input name={field}><button>Go</button></form>{listed}")

    def keep():
        wishes.append(request.form[field])
        return redirect(shown_at, 303)

    app.view_functions["home"] = view
    app.add_url_rule("/mine", "mine", view)
    app.add_url_rule(path, "keep", keep, methods=["POST"])
    return app, wishes


@pytest.mark.parametrize("form", [("/wish-list/find", "item", "/"), ("/things", "keywords", "/mine")])
def test_a_word_does_not_make_a_write_safe(serve, capture, expand, form):
    app, wishes = wish_list(*form)
    capture(serve(app).url, submit("tea"))
    with pytest.raises(WobrecError, match=f"POST .*{form[0]}.*--allow-writes.*site rule site 'read POST {form[0]}'"):
        expand("Wish for {item}", {"item": "tea"}, {"item": "jam"})
    assert wishes == ["tea"]


def noisy_search():
    app, visitors = app_with(""), itertools.count()
    app.view_functions["home"] = lambda: page(
        f"<form method=post action=/zork><input name=blip><button>Los</button></form><p>Visitor {next(visitors)}"
        f"<aside>{''.join(random.choices('abcdefgh', k=9))}</aside><footer>{time.strftime('%H:%M:%S')}</footer>"
    )
    app.add_url_rule("/zork", "zork", lambda: page(f"<h1>{escape(request.form['blip'])}: 3 Treffer"), methods=["POST"])
    return app


def test_a_post_that_left_the_pages_unchanged_needs_no_consent(serve, capture, expand, workspace):
    origin = serve(noisy_search())
    capture(origin.url, submit("tea"))
    assert origin.requests.count("POST /zork") == 1
    assert len(expand("Look for {item}", {"item": "tea"}, {"item": "jam"}).tasks) == 1


def test_without_evidence_the_users_rule_decides(serve, capture, expand, workspace):
    origin = serve(noisy_search())
    capture(origin.url, submit("tea"), witness=False)
    assert origin.requests == ["GET /", "POST /zork"]
    with pytest.raises(WobrecError, match="read POST /zork"):
        expand("Look for {item}", {"item": "tea"}, {"item": "jam"})
    workspace.add_rule("site", "read POST /zork")
    assert len(expand("Look for {item}", {"item": "tea"}, {"item": "jam"}).tasks) == 1


def test_a_crawl_and_a_patch_send_no_post_for_its_words(serve, capture, replay, cli):
    app = app_with(
        "<a href=/more>More</a><button aria-haspopup=true onclick=\"fetch('/list/get', {method: 'POST'})\">Menu</button>"
    )
    app.add_url_rule("/more", "more", lambda: page("<script>fetch('/search', {method: 'POST', body: 'q=1'})</script>"))
    origin = serve(app)
    capture(origin.url, lambda page, url: page.goto(url).ok, crawl=2)
    replay(lambda page, url: [page.goto(url).ok, page.click("button")])
    assert "read POST /list/get" in cli("patch", "site")["skipped"][0]["reason"]
    assert "GET /more" in origin.requests
    assert not [line for line in origin.requests if line.startswith("POST")]


PAGES = {"Locks": "Locks\nThe upper lock lifts three metres.\n", "Barges": "Barges\nGravel.\n", "Weirs": ""}


def wiki(refused=()):
    pages = dict(PAGES)
    app = app_with("".join(f"<a href=/page/{name}>{name}</a> " for name in pages))

    @app.route("/page/<name>", methods=["GET", "POST"])
    def edit(name):
        if request.method == "POST":
            pages[name] = request.form["text"].replace("\r\n", "\n")
            return ("Failed", 500) if name in refused else redirect("/", 303)
        return page(f"<form method=post><textarea name=text>{pages[name]}</textarea><button>Save</button></form>")

    return app, pages


def edit_locks(write):
    def journey(page, url):
        page.goto(url)
        page.get_by_text("Locks").click()
        write(page)
        with page.expect_navigation():
            page.click("button")

    return journey


def type_at(key):
    return lambda page: [page.click("textarea"), page.keyboard.press(key), page.keyboard.type("Shut today.")]


APPEND = ("Append {text} to {name}", {"text": "Shut today.", "name": "Locks"})


def test_an_appended_sentence_is_appended_to_each_rows_own_text(serve, capture, expand, workspace):
    app, pages = wiki()
    capture(serve(app).url, edit_locks(type_at("Control+End")))
    typing = next(step for step in workspace.steps(workspace.visits("site")[0].id) if step.kind == "text_input")
    assert str(typing).endswith("'Shut today.' appended")
    rows = ({"name": "Barges", "text": "Sold."}, {"name": "Weirs", "text": "None yet."})
    assert len(expand(*APPEND, *rows, allow_writes=True).tasks) == 2
    assert pages == {"Locks": PAGES["Locks"] + "Shut today.", "Barges": "Barges\nGravel.\nSold.", "Weirs": "None yet."}


def test_a_row_that_fails_after_its_write_says_so(serve, capture, expand):
    app, pages = wiki(refused=["Barges"])
    origin = serve(app)
    capture(origin.url, edit_locks(type_at("Control+Home")))
    (failure,) = expand(*APPEND, {"name": "Barges", "text": "Sold. "}, allow_writes=True).failures
    assert pages["Barges"] == "Sold. Barges\nGravel.\n"
    assert failure.wrote == (f"POST {origin.url}page/Barges",)
    assert "already written" in failure.reason


@pytest.mark.parametrize("observed", [True, False])
def test_a_row_is_stopped_before_it_writes_another_records_text(serve, capture, expand, workspace, observed):
    app, pages = wiki()
    capture(
        serve(app).url, edit_locks(lambda page: page.fill("textarea", page.input_value("textarea") + "Shut today."))
    )
    visit = workspace.visits("site")[0]
    steps = workspace.steps(visit.id)
    for place, step in enumerate(steps if not observed else ()):
        workspace.put_step(visit, place, replace(step, dom=None), len(steps))
    (failure,) = expand(*APPEND, {"name": "Barges", "text": "Sold."}, allow_writes=True).failures
    assert "another record's content" in failure.reason
    assert (failure.wrote, pages["Barges"]) == ((), PAGES["Barges"])


def test_a_write_that_lost_the_rows_value_is_not_sent(serve, capture, expand):
    kept = []
    app = app_with("<form method=post action=/add><input name=item maxlength=4><button>Add</button></form>")
    app.add_url_rule("/add", "add", lambda: kept.append(request.form["item"]) or redirect("/", 303), methods=["POST"])
    capture(serve(app).url, submit("tea"))
    (failure,) = expand("Add {item}", {"item": "tea"}, {"item": "coffee"}, allow_writes=True).failures
    assert "did not reach the site" in failure.reason
    assert kept == ["tea"]
