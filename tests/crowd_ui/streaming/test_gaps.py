"""A wrong value in a form that saves is always a miss, and must not excuse the worker who typed it."""

from dataclasses import replace

import pytest
from flask import redirect, request
from markupsafe import escape
from playwright.sync_api import expect

from crowd_ui.streaming.gaps import met_a_gap
from storage.records.http import Miss, Request
from storage.records.tasks import Target
from tests.support import library
from tests.support.crowd import Person, Server, browser
from tests.support.origins import app_with, eventually, page

WISH = Target("POST http://books.test/wish", {"form.title": "Moby Dick"}, status=303)
SUGGESTIONS = Miss(Request("GET", "http://books.test/suggest?q=Mo"), "unrecorded")


def posted(title, path="wish"):
    headers = (("Content-Type", "application/x-www-form-urlencoded"),)
    return Miss(Request("POST", f"http://books.test/{path}", headers, f"title={title}".encode()), "unrecorded")


@pytest.mark.parametrize(
    ("misses", "targets", "is_excused"),
    [
        ([posted("Emma")], [WISH], False),
        ([posted("moby+dick")], [WISH], True),
        ([posted("Moby+Dick")], [WISH], True),
        ([posted("Emma", "preview")], [WISH], True),
        ([SUGGESTIONS, posted("Emma")], [WISH], True),
        ([posted("Emma")], [WISH, replace(WISH, pairs={"form.title": "Emma"})], True),
        ([posted("Moby")], [replace(WISH, replaces=True)], True),
    ],
)
def test_only_the_tasks_own_form_with_a_wrong_value_is_no_excuse(misses, targets, is_excused):
    assert met_a_gap(misses, targets) is is_excused


def test_a_worker_who_saves_a_wrong_value_is_told_their_score(serve, capture, cli, board, tmp_path):
    app = app_with(f'{library.STYLE}<form method=post action=/wish><input name=title style="top: 100px"></form>')
    wishes = []

    @app.route("/wish", methods=["GET", "POST"])
    def wish():
        if request.method == "GET":
            return page(f"<p>Saved: {escape(wishes[-1])}")
        wishes.append(request.form["title"])
        return redirect("/wish", 303)

    def journey(tab, url):
        tab.goto(url)
        tab.get_by_role("textbox").fill("Moby Dick")
        tab.keyboard.press("Enter")
        tab.get_by_text("Saved").wait_for()

    capture(serve(app).url, journey)
    cli("task", "add", "site", "--template", "Wish for {title}", "--slot", "title=Moby Dick")
    cli("crowd", "create", "pilot", "--site", "site", "--kind", "fill")
    with Server(tmp_path) as server, browser() as chromium:
        ada = Person(chromium, server.links["invite_url"]).qualify().take("Fill in a form")
        ada.ready().click(*library.FIELD)
        ada.page.keyboard.type("Anything\n")
        expect(ada.page.locator(".query")).to_have_text("Your score: 0%", timeout=60_000)
        assert eventually(lambda: board.all(["wrong"]))
    assert wishes == ["Moby Dick"]
