"""Rows on a site that is slower than it was, that shows an overlay on some visits only, or that posts back."""

import threading

from flask import request
from markupsafe import escape

from tests.support.origins import app_with, page

FARE = """<input><button>Go</button><dl><dt>Fare<dd>0</dl><script>
document.querySelector('button').onclick = async () => document.querySelector('dd').textContent =
  await (await fetch('/fare?to=' + document.querySelector('input').value)).text()</script>"""
WALL = """<div style="position:fixed;inset:0;background:#0008"></div><div style="position:fixed;top:40%">
<a href=/partners>Kumppanit</a> <button onclick="fetch('/tilaa', {method: 'POST'})">Tilaa</button>
<button onclick="document.querySelectorAll('div').forEach(each => each.remove())">Selvä</button></div>"""


def test_a_row_whose_answer_is_late_fails_instead_of_keeping_the_placeholder(serve, capture, add, expand):
    ended = threading.Event()
    app = app_with(FARE)
    app.add_url_rule("/fare", "fare", lambda: "505" if request.args["to"] != "Nome" else str(ended.wait()))

    def journey(page, url):
        page.goto(url)
        page.fill("input", "Oslo")
        page.click("button")
        page.get_by_text("505").wait_for()

    capture(serve(app).url, journey)
    tasks, failures = expand(add("Fare to {city}", {"city": "Oslo"}, answer="dd"), {"city": "Nome"}, wait=2)
    ended.set()
    assert not tasks
    assert "/fare within 2 seconds. Allow more with --wait" in failures[0].reason


def walled(has_wall):
    app = app_with("")

    def view():
        wall = WALL if has_wall and "q" not in request.args else ""
        return page(f"<form><input name=q><button>Hae</button></form>{escape(request.args.get('q', ''))}{wall}")

    app.view_functions["home"] = view
    return app


def search(page, url):
    page.goto(url)
    if page.get_by_text("Selvä").count():
        page.get_by_text("Selvä").click()
    page.fill("input", "soup")
    with page.expect_navigation():
        page.get_by_text("Hae").click()


def test_a_step_that_closed_an_overlay_is_left_out_where_there_is_none(serve, capture, add, expand):
    has_wall = [True]
    capture(serve(walled(has_wall)).url, search)
    has_wall.clear()
    tasks, failures = expand(add("Find {dish}", {"dish": "soup"}), {"dish": "stew"})
    assert (len(tasks), failures) == (1, [])


def test_it_is_also_left_out_if_the_page_was_still_loading_behind_the_dialog(serve, capture, add, expand):
    has_dialog = [True]
    app = app_with("")

    def view():
        form = "<form><input name=q><button>Hae</button></form>"
        if has_dialog and "q" not in request.args:
            closing = f"document.body.innerHTML = '{form}'"
            return page(f'<div role=dialog><button onclick="{closing}">Selvä</button></div>')
        return page(f"{form}{escape(request.args.get('q', ''))}")

    app.view_functions["home"] = view
    capture(serve(app).url, search)
    has_dialog.clear()
    tasks, failures = expand(add("Find {dish}", {"dish": "soup"}), {"dish": "stew"})
    assert (len(tasks), failures) == (1, [])


def test_a_new_overlay_is_closed_and_none_of_its_buttons_writes(serve, capture, add, expand):
    has_wall = []
    origin = serve(walled(has_wall))
    capture(origin.url, search)
    has_wall.append(True)
    tasks, failures = expand(add("Find {dish}", {"dish": "soup"}), {"dish": "stew"}, allow_writes=True)
    assert (len(tasks), failures) == (1, [])
    assert not {"POST /tilaa", "GET /partners"} & set(origin.requests)


def test_a_choice_that_a_link_posts_back_under_a_code_is_bound(serve, capture, add, expand):
    links = "".join(
        f"<a href=\"javascript:send('grid${code}')\">{text}</a> "
        for code, text in (("r1", "Owls"), ("r2", "Bats"), ("more", "More"))
    )
    form = f"""<form method=post action=/back><input type=hidden name=source>{links}</form>
    <script>function send(name) {{ document.forms[0].source.value = name; document.forms[0].submit() }}</script>"""
    app = app_with(form)
    app.add_url_rule("/back", "back", lambda: page(f"{form}{escape(request.form['source'])}"), methods=["POST"])

    def journey(page, url):
        page.goto(url)
        for text in ("Owls", "More"):
            with page.expect_navigation():
                page.get_by_role("link", name=text).click()

    capture(serve(app).url, journey)
    (task,), _ = expand(add("Read more about {animal}", {"animal": "Owls"}), {"animal": "Bats"}, allow_writes=True)
    choice, more = task.check.targets
    assert (choice.pairs, more.selectors) == ({"form.source": "grid$r2"}, {"form.source": "grid$more"})
