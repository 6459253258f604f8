"""Misses that the live site fills, in the episode's own state."""

import threading
from contextlib import contextmanager

import pytest
from flask import redirect
from hypothesis import given
from hypothesis import strategies as st

from replay_server.live.counterparts import counterpart
from task_builder.privacy.redaction import Published
from tests.support.live import NotesSite, bundle_for, log_in, record, submit, visitor
from tests.support.origins import page


@pytest.fixture
def site(serve):
    return NotesSite(serve)


def add_milk(client):
    client.get("/count")
    submit(client, log_in(client), text="milk")
    client.get("/count")


@pytest.fixture
def bundle(workspace, site):
    """Of a site that has been put back since."""
    made = bundle_for(workspace, record(workspace, site.url, add_milk))
    site.notes.clear()
    site.sessions.clear()
    site.origin.requests.clear()
    return made


@contextmanager
def filling(bundle, workspace, **options):
    with (
        bundle.host("task", live="fill", workspace=workspace.location, **options) as episode,
        visitor(episode.start_url, episode.proxy) as client,
    ):
        client.score = episode.score
        client.log_in = lambda: log_in(client, bundle.task("task").slots["password"])
        yield client


def why_missed(client):
    return client.score()["misses"][-1]["not_relayed"]


def test_a_read_is_filled_without_consent_and_the_next_run_needs_no_site(bundle, workspace, site):
    with filling(bundle, workspace) as client:
        client.get("/")
        assert not site.origin.requests
        assert "About cats" in client.get("/about/cats").text
        assert (client.score()["misses"], client.score()["repeatable"]) == ([], False)
    assert all(each.startswith("GET") for each in site.origin.requests)
    site.origin.stop()
    with filling(bundle, workspace) as client:
        assert "About cats" in client.get("/about/cats").text
        assert client.get("/about/dogs").status_code == 504
        assert "did not answer" in why_missed(client)


def test_a_fill_comes_after_the_episodes_own_writes_and_is_kept_only_for_their_state(bundle, workspace, site):
    with filling(bundle, workspace, allow_writes=True, reset=site.reset) as client:
        submit(client, client.log_in(), text="milk")
        assert "<li>milk" in client.get("/my/notes?sorted").text
        assert "s3cret" not in client.get("/my/account").text
    assert site.notes == []
    site.origin.stop()
    with filling(bundle, workspace) as client:
        shown = client.log_in()
        assert client.get("/my/notes?sorted").status_code == 504
        submit(client, shown, text="milk")
        assert "<li>milk" in client.get("/my/notes?sorted").text
    published = Published(workspace, "site").recording
    assert not any(b"s3cret" in each.request.body + published.blob(each.response.body) for each in published.exchanges)


def test_a_write_that_was_never_recorded_is_filled_and_kept(bundle, workspace, site):
    for _ in range(2):
        with filling(bundle, workspace, allow_writes=True, reset=site.reset) as client:
            assert "<li>tea" in submit(client, client.log_in(), text="tea").text
            assert "1 notes" in client.get("/count").text
            assert not client.score()["left_recording"]
        site.origin.stop()


def test_a_recorded_write_is_served_with_the_token_of_a_filled_page(bundle, workspace, site):
    with filling(bundle, workspace, allow_writes=True, reset=site.reset) as client:
        client.log_in()
        assert "<li>milk" in submit(client, client.get("/my/new"), text="milk").text
        assert "POST /my/notes" not in site.origin.requests
        assert client.score()["success"]


@pytest.mark.parametrize(("options", "lacking"), [({}, "--allow-writes"), ({"allow_writes": True}, "--reset")])
def test_no_write_is_sent_without_both_consent_and_a_reset(bundle, workspace, site, options, lacking):
    with filling(bundle, workspace, **options) as client:
        assert client.get("/notes/7/delete").status_code == 504
        shown = client.log_in()
        assert client.get("/my/account").status_code == 504
        assert "this episode's writes" in why_missed(client)
        assert submit(client, shown, text="tea").status_code == 504
        assert lacking in why_missed(client)
    assert not [each for each in site.origin.requests if each.startswith("POST") or "delete" in each]


def test_behind_a_login_a_read_is_filled_in_the_recorded_session_while_that_lasts(workspace, site):
    bundle = bundle_for(workspace, record(workspace, site.url, log_in))
    site.origin.requests.clear()
    with filling(bundle, workspace) as client:
        client.log_in()
        assert "Your password" in client.get("/my/account").text
    assert "POST /login" not in site.origin.requests
    site.origin.stop()
    with filling(bundle, workspace) as client:
        assert client.get("/my/account").status_code == 504
        client.log_in()
        assert "Your password" in client.get("/my/account").text


def test_a_site_that_still_shows_the_demonstrations_write_is_not_believed(workspace, site):
    bundle = bundle_for(workspace, record(workspace, site.url, add_milk))
    with filling(bundle, workspace) as client:
        assert client.get("/count?again").status_code == 504
        assert "already shows a write" in why_missed(client)
        client.log_in()
        assert client.get("/my/notes?sorted").status_code == 504
    with filling(bundle, workspace, reset=site.reset) as client:
        assert "0 notes" in client.get("/count?again").text


def test_episodes_side_by_side_never_see_each_others_writes(bundle, workspace, site):
    options = {"allow_writes": True, "reset": site.reset}
    with filling(bundle, workspace, **options) as one, filling(bundle, workspace, **options) as other:
        submit(one, one.log_in(), text="tea")
        with filling(bundle, workspace) as reader:
            assert reader.get("/count?again").status_code == 504
        shown = submit(other, other.log_in(), text="jam").text
        assert ("tea" in shown, "jam" in shown) == (False, True)
        shown = one.get("/my/notes?sorted").text
        assert ("tea" in shown, "jam" in shown) == (True, False)
    assert site.notes == []


def test_an_id_that_a_write_was_answered_with_leads_to_the_live_record(workspace, serve):
    site, numbers = NotesSite(serve), iter(range(100_001, 100_100))
    orders = []

    def order():
        orders.append(next(numbers))
        return redirect(f"/order/{orders[-1]}")

    site.app.add_url_rule("/order", "order", order, methods=["POST"])
    site.app.add_url_rule("/shop", "shop", lambda: page(site._form("/order")))
    site.app.add_url_rule("/order/<int:number>", "shown", lambda number: page(f"Latest: {number == orders[-1]}"))
    bundle = bundle_for(workspace, record(workspace, site.url, lambda client: submit(client, client.get("/shop"))))
    with filling(bundle, workspace, allow_writes=True, reset=site.reset) as client:
        shown = submit(client, client.get("/shop"))
        assert "Latest: True" in client.get(f"{shown.url}?print").text
    assert len(orders) == 2


@given(st.lists(st.from_regex(r"[0-9][A-Za-z0-9+/]{11,30}=?", fullmatch=True), min_size=4, max_size=4, unique=True))
def test_a_token_is_found_at_its_own_place(tokens):
    form = '<input value="{}" name="csrf"><input name="state" value="{}">'
    if not any(one in other for one in tokens for other in tokens if one != other):
        recorded, live = form.format(*tokens[:2]), "<p>News</p>" + form.format(*tokens[2:])
        assert [counterpart(each, recorded, live) for each in tokens[:2]] == tokens[2:]


def test_the_pages_clock_waits_for_a_slow_fill(workspace, site, monkeypatch):
    monkeypatch.setattr("recorder.browser.settle.LOST_SECONDS", 0.1)
    monkeypatch.setattr("recorder.browser.settle.REAL_LIMIT_SECONDS", 0.3)
    script = """<p id=out></p><script>const began = Date.now(); setTimeout(() => out.textContent = "gave up", 2000);
        fetch("/slow").then(() => out.textContent = `came ${Date.now() - began < 1000 ? "at once" : "late"}`)</script>"""
    site.app.add_url_rule("/waiting", "waiting", lambda: page(script))
    site.app.add_url_rule("/slow", "slow", lambda: str(threading.Event().wait(1)))
    bundle = bundle_for(workspace, record(workspace, site.url, lambda client: client.get("/")))
    with bundle.env(live="fill", observe="dom") as env:
        env.reset()
        observation, *_, info = env.step(f'load("{site.url}waiting")')
    assert [node["text"] for node in observation["dom"] if node["id"] == "out"] == ["came at once"]
    assert (info["misses"], info["repeatable"]) == ([], False)


def test_the_replay_command_fills_and_keeps(workspace, site, cli, tmp_path):
    record(workspace, site.url, lambda client: client.get("/"))
    script = tmp_path / "about.py"
    script.write_text("def run(page, url):\n    page.goto(url + 'about/cats')\n    return page.inner_text('h1')\n")
    result = cli("replay", "site", "--script", script, "--live", "fill")
    assert (result["result"], result["filled"], result["misses"]) == ("About cats", 1, [])
    assert [visit.kind for visit in workspace.visits("site")] == ["proxy", "patch"]
