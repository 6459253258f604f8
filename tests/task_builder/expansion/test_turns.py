"""Rows that may change what other rows see run one at a time, and a choice that writes stops the expansion."""

import pytest
from flask import redirect, request
from markupsafe import escape

from storage.errors import WobrecError
from tests.support.origins import app_with, page

FORM = """<form method=post action=/zork><input name=blip>
<select name=wug><option>Plain<option>Fancy<option>Cosy<option>Grand</select><button>Los</button></form>"""


def send_form(page, url):
    page.goto(url)
    page.fill("input", "tea")
    page.select_option("select", "Fancy")
    with page.expect_navigation():
        page.click("button")


def site_that_keeps(*choices):
    kept = []
    app = app_with("")
    app.view_functions["home"] = lambda: page(FORM + "".join(f"<li>{escape(each)}" for each in kept))

    @app.post("/zork")
    def zork():
        if request.form["wug"] in choices:
            kept.append(request.form["blip"])
            return redirect("/", 303)
        return page(f"<h1>{escape(request.form['blip'])}, {escape(request.form['wug'])}: 3 Treffer")

    return app, kept


@pytest.fixture
def demonstrate(serve, capture, add):
    def start(app):
        origin = serve(app)
        capture(origin.url, send_form)
        origin.requests.clear()
        return origin, add("Try {item} as {kind}", {"item": "tea", "kind": "Fancy"})

    return start


def test_another_choice_in_a_cleared_form_needs_no_consent(demonstrate, expand):
    origin, task = demonstrate(site_that_keeps()[0])
    tasks, failures = expand(task, {"item": "jam", "kind": "Cosy"}, {"item": "figs", "kind": "Grand"})
    assert (len(tasks), failures) == (2, [])
    assert origin.requests[-6:] == ["GET /", "POST /zork", "GET /"] * 2
    assert origin.requests.count("POST /zork") == 2


def test_a_choice_that_writes_stops_the_expansion_and_is_not_sent_again(demonstrate, expand):
    app, kept = site_that_keeps("Cosy", "Grand")
    _, task = demonstrate(app)
    rows = ({"item": "jam", "kind": "Cosy"}, {"item": "figs", "kind": "Grand"})
    with pytest.raises(WobrecError, match=r"line 0 wrote to the site.*POST .*/zork"):
        expand(task, *rows)
    assert kept == ["jam"]
    _, failures = expand(task, rows[1])
    assert "--allow-writes" in failures[0].reason
    assert kept == ["jam"]


def test_rows_that_write_do_not_overlap(demonstrate, expand):
    origin, task = demonstrate(site_that_keeps("Fancy")[0])
    tasks, _ = expand(task, {"item": "jam"}, {"item": "figs"}, allow_writes=True)
    assert len(tasks) == 2
    assert [each for each in origin.requests if "robots" not in each] == ["GET /", "POST /zork", "GET /"] * 2
