"""Episodes on the live site."""

import html
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from flask import Response
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect
from websockets.sync.server import serve as serve_sockets

import wobrec
from storage.records.http import Exchange, Request
from storage.records.http import Response as Recorded
from tests.support.live import PASSWORD, NotesSite, bundle_for, log_in, record, submit, visitor
from tests.support.origins import app_with, eventually, page


@pytest.fixture
def site(serve):
    return NotesSite(serve)


def recorded(workspace, site):
    visit = record(workspace, site.url, lambda client: submit(client, log_in(client, site.password), text="milk"))
    site.notes.clear()
    return bundle_for(workspace, visit, site.password)


def hosted(bundle, workspace, **options):
    return bundle.host("task", live="only", workspace=workspace.location, **options)


def logged_in(client, bundle):
    return log_in(client, bundle.task("task").slots["password"])


@pytest.mark.parametrize("password", [PASSWORD, "a&b"])
def test_a_stand_in_logs_in_on_the_live_site_and_the_same_check_judges(workspace, serve, password):
    site = NotesSite(serve, password)
    bundle = recorded(workspace, site)
    with hosted(bundle, workspace, allow_writes=True) as episode, visitor(site.url, episode.proxy) as client:
        assert "<li>milk" in submit(client, logged_in(client, bundle), text="milk").text
        score = httpx.get("http://wobrec.invalid/score", proxy=episode.proxy).json()
    assert site.notes == ["milk"]
    assert (score["success"], score["repeatable"], score["misses"]) == (True, False, [])


def test_neither_agent_nor_judge_is_shown_a_secret(workspace, site):
    halves = (PASSWORD[:7], PASSWORD[7:] + "\n\n")
    first_is_out = threading.Event()

    def events():
        yield "data: " + halves[0]
        first_is_out.wait(30)
        yield halves[1]

    site.app.add_url_rule("/events", "events", lambda: Response(events(), mimetype="text/event-stream"))
    bundle = recorded(workspace, site)
    stand_in = bundle.task("task").slots["password"]
    with hosted(bundle, workspace, allow_writes=True) as episode, visitor(site.url, episode.proxy) as client:
        logged_in(client, bundle)
        assert f"is {stand_in}<" in client.get("/my/account").text
        with client.stream("GET", "/events") as stream:
            pieces = stream.iter_text()
            assert next(pieces) == "data: "
            first_is_out.set()
            assert "".join(pieces) == f"{stand_in}\n\n"
        served = episode._episode.served
    assert [each.status for each in served] == [200, 302, 200, 200, 200]
    seen = repr([(each.asked, each.headers, each.body()) for each in served])
    assert "s3cret" not in html.unescape(seen)


def test_without_consent_a_write_is_a_miss_that_says_why(workspace, site):
    bundle = recorded(workspace, site)
    site.origin.requests.clear()
    with hosted(bundle, workspace) as episode, visitor(site.url, episode.proxy) as client:
        assert "About cats" in client.get("/about/cats").text
        assert logged_in(client, bundle).status_code == 504
        (miss,) = episode.score()["misses"]
    assert "--allow-writes" in miss["not_relayed"]
    assert site.origin.requests == ["GET /about/cats", "GET /"]


def test_a_private_address_outside_the_recording_is_not_reached(workspace, site, serve):
    other = serve(app_with("Another service"))
    with hosted(recorded(workspace, site), workspace) as episode, visitor(other.url, episode.proxy) as client:
        assert client.get("/").status_code == 504
    assert other.connections == 0


def test_a_secret_goes_only_to_its_own_site(workspace, site, serve):
    other = serve(app_with("Pictures"))
    elsewhere = other.url.replace("127.0.0.1", "localhost")
    visit = record(workspace, site.url, lambda client: (log_in(client), client.get(elsewhere)))
    bundle = bundle_for(workspace, visit)
    stand_in = bundle.task("task").slots["password"]
    with hosted(bundle, workspace, allow_writes=True) as episode, visitor(elsewhere, episode.proxy) as client:
        assert client.get(f"/?password={stand_in}").status_code == 200
        assert client.post("/").status_code == 504
    assert other.requests[1:] == [f"GET /?password={stand_in}"]


def test_stand_ins_still_fit_after_the_workspace_has_grown(workspace, site):
    bundle = recorded(workspace, site)
    record(workspace, site.url, lambda client: log_in(client, "another password"))
    with hosted(bundle, workspace, allow_writes=True) as episode, visitor(site.url, episode.proxy) as client:
        assert "Your notes" in logged_in(client, bundle).text
    with pytest.raises(wobrec.WobrecError, match="other stand-ins"):
        hosted(bundle, workspace, secrets=["Notes"])


def test_a_peek_is_in_the_episodes_session_and_leaves_no_trace(workspace, site):
    bundle = recorded(workspace, site)
    notes = Request("GET", f"{site.url}my/notes")
    for options in ({}, {"live": "only", "allow_writes": True, "workspace": workspace.location}):
        with bundle.host("task", **options) as hosting, visitor(site.url, hosting.proxy) as client:
            episode = hosting._episode
            shown = logged_in(client, bundle)
            assert b"milk" not in episode.peek(notes).body()
            submit(client, shown, text="milk")
            heard = []
            episode.listeners.append(heard.append)
            assert b"<li>milk" in episode.peek(notes).body()
            assert episode.peek(Request("POST", notes.url)) is None
            assert (episode.peek(Request("GET", f"{site.url}count")) is None) == (not options)
            assert [each.status for each in episode.served] == [200, 302, 200, 302, 200]
            assert b"<li>milk" in episode.served[-1].body()
            assert not heard and not episode.misses


def test_episodes_that_may_write_take_turns_at_a_site_that_is_put_back(workspace, site):
    bundle = recorded(workspace, site)
    site.notes.append("left over")

    def add(text):
        options = {"allow_writes": True, "reset": site.reset}
        with hosted(bundle, workspace, **options) as episode, visitor(site.url, episode.proxy) as client:
            return submit(client, logged_in(client, bundle), text=text).text.count("<li>")

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(add, ["tea", "jam"])) == [1, 1]
    assert site.notes == []


def test_no_episode_waits_for_its_own_thread_or_reads_anothers_site(workspace, site):
    bundle = recorded(workspace, site)
    with hosted(bundle, workspace, allow_writes=True):
        with pytest.raises(wobrec.WobrecError, match="Close that one first"):
            hosted(bundle, workspace, allow_writes=True)
        with hosted(bundle, workspace) as reader, visitor(site.url, reader.proxy) as client:
            assert client.get("/count").status_code == 504
    with pytest.raises(wobrec.WobrecError, match="several cannot step"):
        bundle.vector_env(2, live="only", allow_writes=True)


@pytest.mark.parametrize("allow_writes", [True, False])
def test_a_websocket_is_relayed_and_its_messages_need_consent(workspace, site, allow_writes):
    got = []

    def echo(socket):
        socket.send("hello")
        for message in socket:
            got.append(message)
            socket.send(message)

    with serve_sockets(echo, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"127.0.0.1:{server.socket.getsockname()[1]}"
        visit = record(workspace, site.url, log_in)
        handshake = Exchange(Request("GET", f"http://{address}/"), Recorded(101, (), workspace.blobs.put(b"")), 1, 1)
        workspace.add_exchanges(visit, [handshake])
        bundle = bundle_for(workspace, visit)
        message = f'{{"key": "{bundle.task("task").slots["password"]}"}}'
        with (
            hosted(bundle, workspace, allow_writes=allow_writes) as episode,
            connect(f"ws://{address}/", proxy=episode.proxy) as socket,
        ):
            heard = []
            episode._episode.listeners.append(lambda asked: heard.append(asked.request.body.decode()))
            assert socket.recv() == "hello"
            socket.send(message)
            if allow_writes:
                assert socket.recv() == message
            else:
                with pytest.raises(ConnectionClosed):
                    socket.recv()
    assert heard == [message]
    assert got == ([f'{{"key": "{PASSWORD}"}}'] if allow_writes else [])


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"live": "yes"}, "not known"),
        ({"allow_writes": True}, "for the live site"),
        ({"live": "only", "workspace": "no-such-folder"}, "no workspace"),
        ({"live": "only", "reset": "exit 4"}, "status 4"),
        ({"until": "tired"}, "not known"),
    ],
)
def test_a_bad_option_says_what_is_wrong(workspace, site, options, said):
    with pytest.raises(wobrec.WobrecError, match=said):
        recorded(workspace, site).host("task", **options)


def test_an_environment_plays_on_the_live_site_by_the_real_clock(workspace, site):
    script = "<p id=out></p><script>setInterval(() => fetch('/about/' + Date.now()), 50)</script>"
    site.app.add_url_rule("/clock", "clock", lambda: page(script))
    with recorded(workspace, site).env(live="only", until="done") as env:
        for _ in range(2):
            observation, info = env.reset()
            assert not info["repeatable"]
            assert observation["screenshot"].any()
        observation = env.step(f'load("{site.url}clock")')[0]
        assert (observation["error"], observation["url"]) == ("", f"{site.url}clock")
        known = len(site.origin.requests)
        eventually(lambda: len(site.origin.requests) > known, 10)  # with no step taken
        assert env.step("done()")[2]
