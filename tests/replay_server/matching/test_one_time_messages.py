"""A message that the site shows once after a write is replayed once."""

import pytest
from flask import Flask, flash, get_flashed_messages, redirect, request, session

from tests.support.origins import page


def bills():
    """`?nur=` sets a filter that the session remembers."""
    app = Flask(__name__)
    app.secret_key = "test"
    names = ["Miete", "Strom", "Wasser"]

    @app.get("/")
    def listing():
        if "nur" in request.args:
            session["nur"] = request.args["nur"]
        messages = "".join(f"<aside>{message}</aside>" for message in get_flashed_messages())
        rows = "".join(f"<li>{name}</li>" for name in names if session.get("nur", "") in name)
        return page(f"{messages}<ul>{rows}</ul><form method=post action=/weg><button>Weg</button></form>")

    @app.get("/hilfe")
    def help_page():
        return page("<a href=/>Zurück</a>")

    @app.post("/weg")
    def remove():
        flash(f"{names.pop()} ist weg")
        return redirect("/")

    return app


def removing(*then):
    """Removes a bill and opens these paths. Gives the messages and the rows that each page showed."""

    def journey(page, url):
        page.goto(url)
        page.click("button")
        page.wait_for_selector("aside")
        shown = [page.locator("aside, li").all_inner_texts()]
        for path in then:
            page.goto(url + path)
            shown.append(page.locator("aside, li").all_inner_texts())
        return shown

    return journey


@pytest.mark.parametrize("recorded", [(), ("hilfe",), ("hilfe", "")])
def test_a_reload_and_a_return_are_without_the_message(serve, capture, replay, recorded):
    capture(serve(bills()).url, removing(*recorded))
    left = ["Miete", "Strom"]
    assert replay(removing("", "")).result == [["Wasser ist weg", *left], left, left]


def test_a_message_that_is_marked_as_one_goes_though_the_page_gains_a_text(serve, capture, replay):
    app = bills()

    @app.after_request
    def with_way_back(response):
        session["hat Hilfe"] = session.get("hat Hilfe") or request.path == "/hilfe"
        way_back = b"<p>Zur Hilfe</p>" if session["hat Hilfe"] else b""
        response.data = response.data.replace(b"<aside>", b"<aside class=alert>").replace(b"<ul>", way_back + b"<ul>")
        return response

    capture(serve(app).url, removing("hilfe"))
    assert replay(removing("")).result[1] == ["Miete", "Strom"]


def test_a_page_that_a_later_read_has_changed_does_not_stand_in(serve, capture, replay):
    capture(serve(bills()).url, removing("?nur=Miete"))
    _, reloaded = replay(removing("")).result
    assert "Strom" in reloaded
