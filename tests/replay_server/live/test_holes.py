"""What a page needs is waited for, fetched again, or reported."""

import itertools
import threading

import pytest
from flask import Response

from tests.support.origins import app_with, eventually, page

SLOW_SECONDS = 4  # how slow the site is
JAVASCRIPT = "text/javascript"


@pytest.fixture
def never():
    """Holds a request until the test has ended."""
    ended = threading.Event()
    yield lambda: str(ended.wait())
    ended.set()


def test_a_step_waits_for_a_slow_deferred_script(serve, capture):
    app = app_with("<a href=/next>Next</a>")
    app.add_url_rule("/next", "next", lambda: page("<button>Off</button><script defer src=/late.js></script>"))

    @app.get("/late.js")
    def late():
        threading.Event().wait(SLOW_SECONDS)
        return Response("onclick = ({target}) => target.textContent = 'On'", mimetype=JAVASCRIPT)

    def journey(page, url):
        page.goto(url)
        page.click("a")
        page.click("button")
        return page.inner_text("button")

    assert capture(serve(app).url, journey) == "On"


def test_data_that_the_visit_left_behind_is_fetched_again(serve, capture, replay, never):
    app = app_with(
        "<p></p><script>fetch('/tip').then(async r => document.querySelector('p').append(await r.text()))</script>"
    )
    asked = itertools.count()
    app.add_url_rule("/tip", "tip", lambda: "Mind the gap" if next(asked) else never())
    app.add_url_rule("/other", "other", lambda: page("Other"))
    origin = serve(app)

    def hurry(page, url):
        page.goto(url)
        eventually(lambda: "GET /tip" in origin.requests)
        page.goto(url + "other")

    capture(origin.url, hurry)
    assert replay(lambda page, url: page.goto(url) and page.inner_text("p:not(:empty)")).result == "Mind the gap"


def test_a_request_that_outlasts_the_limit_is_reported(serve, cli, tmp_path, never):
    app = app_with("<button onclick=\"fetch('/fare')\">Go</button>")
    app.add_url_rule("/fare", "fare", never)
    origin = serve(app)
    (tmp_path / "go.py").write_text("def run(page, url):\n    page.goto(url)\n    page.click('button')\n")
    (warning,) = cli("capture", origin.url, "--script", "go.py", "--wait", 1)["warnings"]
    assert f"GET {origin.url}fare" in warning
    assert "--wait" in warning
    assert origin.requests.count("GET /fare") == 1
