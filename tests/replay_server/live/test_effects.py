"""What witnesses show of a live site whose paths are not English, and what the replay makes of that."""

import threading

import pytest
from flask import request
from markupsafe import escape
from websockets.sync.server import serve as serve_sockets

from tests.support.origins import app_with, page

TRACKING = """<script>const tell = (kind) => fetch('/wolke', {method: 'POST', body: JSON.stringify({kind}), keepalive: true});
tell('view'); addEventListener('click', (event) => tell(event.target.tagName), true)</script>"""


def laden():
    korb = []
    app = app_with("")
    app.view_functions["home"] = lambda: (
        page(
            f"""{TRACKING}<h1>Korb: {len(korb)}</h1><a href=/info>Info</a>
        <form method=post action=/suche><input name=wort aria-label=Wort><button>Los</button></form>
        <form method=post action=/korb><input name=ware aria-label=Ware><button>Rein</button></form>"""
        ),
        {"Cache-Control": "no-store"},
    )
    app.add_url_rule("/wolke", "wolke", lambda: "{}", methods=["POST"])
    app.add_url_rule("/info", "info", lambda: page(f"{TRACKING}<h1>Info {escape(request.args.get('thema', ''))}</h1>"))
    app.add_url_rule(
        "/suche", "suche", lambda: page(f"<h1>{escape(request.form['wort'])}: 2 Treffer</h1>"), methods=["POST"]
    )
    app.add_url_rule("/korb", "korb", lambda: korb.append(1) or page("<h1>Danke</h1>"), methods=["POST"])
    return app


def send(page, label, text):
    page.get_by_label(label).fill(text)
    with page.expect_navigation():
        page.get_by_label(label).press("Enter")
    return page.inner_text("h1")


def heading_at(page, url):
    page.goto(url)
    return page.inner_text("h1")


@pytest.fixture
def site(serve, capture):
    origin = serve(laden())
    capture(
        origin.url, lambda page, url: [heading_at(page, url + "info"), page.goto(url).ok, send(page, "Wort", "Tee")]
    )
    return origin


def test_trackers_and_another_search_strand_nothing(site, replay, cli):
    def wander(page, url):
        page.goto(url)
        page.click("h1")
        page.get_by_label("Wort").click()
        return [send(page, "Wort", "Kaffee"), heading_at(page, url), send(page, "Wort", "Tee")]

    assert replay(wander).result == ["This page was not recorded", "Korb: 0", "Tee: 2 Treffer"]
    told = [cli("site", "explain", "site", each) for each in ("POST /wolke", "POST /suche", "POST /korb")]
    assert [each["role"] for each in told] == ["inert", "read", "write"]
    assert "does not need its answer" in told[0]["why"]
    assert (told[1]["consent"], len(told[1]["matches"]), told[2]["miss"]["reason"]) == (None, 1, "unrecorded")


def test_after_an_unrecorded_write_one_can_go_back_or_start_again_and_no_stale_page_is_loaded(site, replay):
    def stray(page, url):
        page.goto(url)
        seen = [send(page, "Ware", "Salz")]
        page.go_back()
        seen += [page.inner_text("h1"), heading_at(page, url + "info")]
        with page.expect_navigation():
            page.get_by_text("Go back").click()
        seen += [page.inner_text("h1"), heading_at(page, url)]
        with page.expect_navigation():
            page.get_by_text("start again").click()
        return [*seen, page.inner_text("h1"), heading_at(page, url)]

    missed = "This page was not recorded"
    assert replay(stray).result == [missed, "Korb: 0", missed, "Korb: 0", missed, "Info", "Korb: 0"]


def test_a_rule_is_tried_on_the_live_site_before_it_is_offered(site, replay, cli):
    replay(lambda page, url: [heading_at(page, url + "info?" + query) for query in ("quelle=post", "thema=Preise")])

    def offers():
        return {
            each["url"].rpartition("?")[2]: (each["rule"], each["rule_trial"])
            for each in cli("site", "misses", "site")["misses"]
            if each["needed"]
        }

    assert offers() == {"quelle=post": ("ignore GET /info query.quelle", "holds"), "thema=Preise": (None, "would lie")}
    site.stop()
    assert offers()["thema=Preise"] == ("ignore GET /info query.thema", "untested")


def notes():
    note = {"text": ""}
    app = app_with("""<textarea id=t></textarea><output id=out></output><script>
        fetch('/zettel').then((answer) => answer.json()).then(({text}) => { t.value = text; out.value = 'da' });
        let timer; t.oninput = () => { clearTimeout(timer); timer = setTimeout(async () => {
            const text = t.value, answer = await fetch('/zettel', {method: 'POST', body: JSON.stringify({text})});
            out.value = (answer.ok ? 'gut ' : 'schlecht ') + text }, 50) }</script>""")

    @app.route("/zettel", methods=["GET", "POST"])
    def zettel():
        if request.method == "GET":
            return note
        note.update(request.get_json(force=True))
        return "", 204

    return app


def write_in_bursts(*bursts):
    def journey(page, url):
        page.goto(url)
        page.get_by_text("da").wait_for()
        page.click("textarea")
        for count, burst in enumerate(bursts, 1):
            page.keyboard.insert_text(burst)
            page.wait_for_function("(text) => out.value.endsWith(' ' + text)", arg="".join(bursts[:count]))
        page.reload()
        page.get_by_text("da").wait_for()
        return page.input_value("textarea")

    return journey


def test_only_the_last_autosave_counts(serve, capture, replay):
    capture(serve(notes()).url, write_in_bursts("Milch", " holen"))
    assert replay(write_in_bursts("Mi", "lch ho", "len")).result == "Milch holen"
    assert replay(write_in_bursts("Milch holen")).result == "Milch holen"


@pytest.mark.parametrize(("is_kept", "kind"), [(True, "write"), (False, "read")])
def test_keys_sent_over_a_socket_are_a_write_if_the_next_page_gets_them(serve, capture, workspace, is_kept, kind):
    kept = []

    def talk(link):
        link.send("Blatt: " + "".join(kept))
        for key in link:
            kept.extend(key * is_kept)
            link.send(f"Taste {key}")

    def journey(page, url):
        page.goto(url)
        page.get_by_text("Blatt:").wait_for()
        page.locator("input").press_sequentially("Quark")
        page.get_by_text("Taste k").wait_for()
        page.reload()
        page.get_by_text("Blatt:").wait_for()

    with serve_sockets(talk, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        app = app_with(f"""<input id=feld><p id=out></p><script>
            const link = new WebSocket("ws://127.0.0.1:{server.socket.getsockname()[1]}/");
            link.onmessage = ({{data}}) => (out.textContent = data);
            feld.oninput = ({{data}}) => link.send(data)</script>""")
        capture(serve(app).url, journey)
    assert {each.kind for each in workspace.learned("site").effects} == {kind}


def test_a_tracker_is_not_blamed_for_what_the_page_saves_on_a_timer(serve, capture, replay, cli):
    layout = {}
    saving = """<script>fetch('/uklad').then((answer) => answer.json());
        const save = () => fetch('/uklad', {method: 'PUT', body: JSON.stringify({page: location.pathname})})</script>"""
    app = app_with(f"{TRACKING}{saving}<script>save()</script><a href=/a>A</a>")
    app.add_url_rule("/wolke", "wolke", lambda: "{}", methods=["POST"])
    # The click stands for a timer that happens to go off just then.
    app.add_url_rule("/a", "a", lambda: page(f"{TRACKING}{saving}<h1 onclick=save()>A</h1><a href=/b>B</a>"))
    app.add_url_rule("/b", "b", lambda: page(f"{TRACKING}{saving}<h1>B</h1>"))

    @app.route("/uklad", methods=["GET", "PUT"])
    def saved_layout():
        layout.update(request.get_json(force=True) if request.method == "PUT" else {})
        return layout

    def journey(page, url):
        page.goto(url)
        page.click("a")
        page.click("h1")
        page.click("a")

    origin = serve(app)
    capture(origin.url, journey)
    assert cli("site", "explain", "site", "POST /wolke")["role"] == "inert"
    assert cli("site", "explain", "site", "PUT /uklad")["affects"] == [f"GET {origin.url}uklad"]
    assert replay(lambda page, url: heading_at(page, url + "b")).result == "B"
