"""Typing works for more than the demonstration typed."""

import pytest
from flask import request

from replay_server.index.index import Index
from storage.records.http import Miss
from tests.support.origins import app_with
from tests.support.recordings import Client

CITIES = ["Boston", "Bosaso", "Lisbon"]
FIELD = """<input oninput="fetch('/cities?q=' + encodeURIComponent(this.value)).then(r => r.json())
    .then(all => found.innerHTML = all.map(city => `<li role=option>${city}`).join(''))"><ul id=found></ul>"""


def pick_boston(page, url):
    page.goto(url)
    page.fill("input", "Bos")
    page.get_by_role("option", name="Boston").click()


@pytest.mark.parametrize("fold", [lambda text: text.strip().lower(), str], ids=["lenient", "exact"])
def test_any_spelling_of_the_whole_value_gets_the_sites_answer_or_a_miss(serve, capture, workspace, fold):
    app = app_with(FIELD)
    app.add_url_rule("/cities", "cities", lambda: [c for c in CITIES if fold(c).startswith(fold(request.args["q"]))])
    origin = serve(app)
    capture(origin.url, pick_boston)
    offline = Client(Index(workspace.recording("site")))
    missed = []
    for text in ("B", "Bosto", "Boston", "boston", "BOSTON", "%20bOston%20", "Lis"):
        served = offline(f"GET {origin.url}cities?q={text}")
        if isinstance(served, Miss):
            missed.append(text)
        else:
            assert served == app.test_client().get(f"/cities?q={text}").text
    assert missed == (["BOSTON", "%20bOston%20", "Lis"] if fold is str else ["Lis"])
