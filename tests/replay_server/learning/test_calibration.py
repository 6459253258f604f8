"""Noise, learned from real pages in a real browser."""

import re
from datetime import UTC, datetime

import pytest
from flask import jsonify, request

from recorder.conditions import conditions_now
from replay_server.learning import calibration
from tests.support.origins import app_with, needs, page

SHOW = "const show = (r) => r.text().then((t) => (out.textContent = r.ok ? t : 'miss'));"


def searching(script):
    app = app_with(f"<input id=q><button id=go>Go</button><output id=out></output><script>{SHOW}{script}</script>")
    app.add_url_rule("/find", "find", lambda: "found")
    return app


def search(word):
    def journey(page, url):
        page.goto(url)
        page.fill("#q", word)
        page.click("#go")
        return page.locator("output:not(:empty)").inner_text()

    return journey


def test_time_and_chance_in_urls_headers_and_bodies_are_learned(serve, capture, replay, workspace):
    app = app_with(f"""<input id=q><button id=go>Go</button><output id=out></output><script>{SHOW}
        const nano = () => btoa(String.fromCharCode(...crypto.getRandomValues(new Uint8Array(15))));
        go.onclick = async () => {{
          const id = crypto.randomUUID(), session = Math.random().toString(36).slice(2);
          const body = JSON.stringify({{id, q: q.value, at: new Date().toISOString()}});
          const r = await fetch(`/rpc/${{session}}?${{Date.now()}}`, {{method: "POST", body, headers: {{"X-Trace": nano()}}}});
          out.textContent = r.ok && (await r.json()).id === id ? "echoed" : "miss";
        }}</script>""")
    app.add_url_rule(
        "/rpc/<session>", "rpc", lambda session: jsonify(id=request.get_json(force=True)["id"]), methods=["POST"]
    )
    assert capture(serve(app).url, search("tea")) == "echoed"
    assert {each.field for each in workspace.learned("site").noise} == {
        "path.2",
        "query",
        "header.x-trace",
        "json.id",
        "json.at",
    }
    assert replay(search("tea"), seed=5).result == "echoed"
    assert replay(search("jam")).result == "miss"


def test_a_clock_written_in_base_64_is_learned_as_a_clock(serve, capture, replay, workspace):
    script = """const digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-_";
        const coded = (n) => (n ? coded(Math.floor(n / 64)) + digits[n % 64] : "");
        go.onclick = () => fetch(`/find?q=${q.value}&v=${coded(Date.now())}`).then(show)"""
    capture(serve(searching(script)).url, search("tea"))
    assert [(each.field, each.source) for each in workspace.learned("site").noise] == [("query.v", "clock")]
    assert [replay(search(word)).result for word in ("tea", "jam")] == ["found", "miss"]


def test_a_blob_that_alone_carries_the_input_is_not_noise(serve, capture, replay):
    scrambled = "[...q.value + Date.now()].reduce((h, c) => (h * 31 + c.charCodeAt(0)) % 1e15, 7).toString(16)"
    capture(serve(searching(f"go.onclick = () => fetch('/find?p=' + {scrambled}).then(show)")).url, search("tea"))
    assert replay(search("jam")).result == "miss"


def test_an_id_is_noise_although_one_run_drew_other_numbers(serve, capture, replay, monkeypatch):
    run_again, disturbed = calibration._run_again, []

    def once_with_another_seed(*given, run, altered=None, **options):
        if altered is not None and not disturbed:
            disturbed.append(altered)
            run = 1
        return run_again(*given, run=run, altered=altered, **options)

    monkeypatch.setattr(calibration, "_run_again", once_with_another_seed)
    made_up = "Math.floor(1e14 + Math.random() * 1e14).toString(16)"
    capture(serve(searching(f"go.onclick = () => fetch('/find?id=' + {made_up}).then(show)")).url, search("tea"))
    assert disturbed
    assert replay(search("tea")).result == "found"


def test_a_signature_beside_the_input_is_noise(serve, capture, replay):
    signature = "[...q.value + Date.now()].reduce((h, c) => (h * 31 + c.charCodeAt(0)) % 1e15, 7).toString(16)"
    capture(
        serve(searching(f"go.onclick = () => fetch(`/find?q=${{q.value}}&s=` + {signature}).then(show)")).url,
        search("tea"),
    )
    assert [replay(search(word)).result for word in ("tea", "jam")] == ["found", "miss"]


def test_a_typed_value_joined_to_a_time_still_counts(serve, capture, replay):
    capture(
        serve(searching("go.onclick = () => fetch(`/find?p=${q.value}|${Date.now()}`).then(show)")).url, search("tea")
    )
    assert [replay(search(word)).result for word in ("tea", "jam")] == ["found", "miss"]


def test_a_time_worked_out_from_a_choice_is_not_noise(serve, capture, replay):
    app = searching("days.onchange = () => fetch(`/find?since=${Date.now() - days.value * 864e5}`).then(show)")
    app.view_functions["home"] = lambda home=app.view_functions["home"]: home().replace(
        "<input", "<select id=days><option><option>7<option>30</select><input"
    )

    def choose(days):
        def journey(page, url):
            page.goto(url)
            page.select_option("#days", days)
            return page.locator("output:not(:empty)").inner_text()

        return journey

    capture(serve(app).url, choose("7"))
    assert replay(choose("30")).result == "miss"


@needs("faketime")
@pytest.mark.long
def test_a_recording_replays_five_years_later_in_another_zone(serve, capture, cli, tmp_path):
    app = app_with("""<output id=out></output><script>
        document.cookie = `own=1; expires=${new Date(Date.now() + 36e5).toUTCString()}`;
        const urls = [`/day/${new Date().toLocaleDateString("sv")}`, `/box?r=${Math.random()}`];
        setTimeout(() => Promise.all(urls.map((url) => fetch(url).then((r) => r.text()))).then((texts) => {
          out.textContent = [...texts, document.cookie.split("; ").sort(), Intl.DateTimeFormat().resolvedOptions().timeZone];
        }), 50)</script>""")
    app.add_url_rule("/day/<day>", "day", lambda day: day)
    expires = datetime.fromtimestamp(datetime.now(UTC).timestamp() + 3600, UTC).strftime("%a, %d %b %Y %H:%M:%S GMT")
    app.add_url_rule("/box", "box", lambda: (page("")[:9], {"Set-Cookie": f"theirs=1; Expires={expires}"}))
    source = "def run(page, url):\n    page.goto(url)\n    return page.locator('output:not(:empty)').inner_text()\n"
    (tmp_path / "journey.py").write_text(source)
    scope = {}
    exec(source, scope)
    recorded = capture(serve(app).url, scope["run"], conditions_now(time_zone="Asia/Tokyo"))
    assert re.fullmatch(r"\d{4}-\d\d-\d\d,.*,own=1,theirs=1,Asia/Tokyo", recorded)
    later = {"prefix": ("faketime", "-m", "-f", "+5y"), "TZ": "America/Lima", "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
    assert cli("replay", "site", "--script", "journey.py", **later) == {
        "result": recorded,
        "misses": [],
        "left_recording": False,
    }
