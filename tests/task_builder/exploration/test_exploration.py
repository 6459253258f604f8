"""`wobrec explore`, on sites that are small enough to be explored to the end."""

import uuid

import pytest
from flask import redirect, request

from replay_server.live.exploring.account import Account
from replay_server.live.exploring.browsing import Browsing
from storage.errors import WobrecError
from task_builder.exploration.exploration import Settings, explore
from tests.support.origins import app_with, page
from tests.support.tracker import Reader, add_note, log_in, reset_command, tracker


def explored(workspace, **settings):
    account = Account()
    explore(workspace, "site", Settings(**settings), account)
    return account


def reasons_for(text, account):
    return " ".join(reason for reason, cases in account.skipped.items() if any(text in case for case in cases))


def open_home(page, url):
    page.goto(url)


def test_a_logged_in_session_is_explored_with_no_write_and_resumed_with_no_work(serve, capture, workspace, tmp_path):
    origin = serve(tracker(tmp_path / "notes"))
    capture(origin.url, log_in)
    origin.requests.clear()
    account = explored(workspace)
    assert not [line for line in origin.requests if not line.startswith("GET") or "logout" in line]
    assert "end the session" in reasons_for("/logout", account)
    assert Reader(workspace, origin.url)("tickets/Roof") is None
    read = Reader(workspace, origin.url).logged_in()
    assert read("tickets/Roof") == "Roof: "
    assert read("?q=Well") == "1 found, 0 notes"
    assert read("log?page=7") == "Log 7: 0 notes"
    origin.requests.clear()
    assert explored(workspace).pages == 0
    assert origin.requests == ["GET /robots.txt"]


def test_a_reset_opens_every_state_other_routes_and_free_fields(serve, capture, workspace, cli, tmp_path):
    notes = tmp_path / "notes"
    origin = serve(tracker(notes))
    capture(origin.url, add_note)
    slots = ["--slot", "password=open-sesame", "--slot", "ticket=Gate"]
    cli("task", "add", "site", "--template", "Log in with {password}, and add a note to {ticket}.", *slots)

    origin.requests.clear()
    account = explored(workspace, allow_writes=True)
    assert {line for line in origin.requests if line.startswith("POST")} <= {"POST /login"}
    assert "--reset" in reasons_for("probe 1", account)
    assert Reader(workspace, origin.url).logged_in()("log?page=1") is None  # the site shows the note by now

    result = cli("explore", "site", "--reset", reset_command(notes), "--allow-writes")
    assert not notes.exists()
    assert len(result["states"]) >= 2
    assert not [line for line in origin.requests if "sesame" in line]

    exchanges = workspace.recording("site").exchanges
    searched = {each.visit for each in exchanges if each.request.url.endswith("?q=Gate") and not each.witness}
    assert searched & {each.visit for each in exchanges if each.request.body.startswith(b"text=")}

    def after(path, form):
        read = Reader(workspace, origin.url).logged_in()
        assert read("log?page=1") == "Log 1: 0 notes"
        assert read(path, form) is not None
        return read

    assert after("tickets/Gate", "text=Oil+the+hinges")("log?page=1") == "Log 1: 1 notes"
    assert after("tickets/Gate", "text=Oil+the+hinges&back=1")("tickets/Gate") == "Gate: Oil the hinges"
    wrong = after("tickets/Roof", "text=Oil+the+hinges")
    assert [wrong("tickets/Roof"), wrong("tickets/Gate")] == ["Roof: Oil the hinges", "Gate: "]
    reworded = after("tickets/Gate", "text=It's+rust+%26+dust.")
    assert [reworded("tickets/Gate"), reworded("")] == ["Gate: It&#39;s rust &amp; dust.", "3 found, 1 notes"]
    assert not cli("task", "verify")["failed"]


def test_what_is_read_after_a_get_that_acts_is_not_kept(serve, capture, workspace, tmp_path):
    likes = tmp_path / "likes"
    app = app_with("")
    links = "<a href=/about>About</a> <a href=/x?id=1>+1</a> <a href=/cart/add?item=1>Tea</a> <a href=/lang/de>De</a>"
    app.view_functions["home"] = lambda: page(f"<h1>{request.cookies.get('lang')} {likes.exists()}</h1>{links}")
    app.add_url_rule("/about", "about", lambda: page(f"<h1>{likes.exists()}</h1>"))
    app.add_url_rule("/x", "like", lambda: likes.touch() or redirect("/"))
    app.add_url_rule("/lang/de", "lang", lambda: (page("<h1>Gut</h1>"), {"Set-Cookie": "lang=de; Path=/"}))
    origin = serve(app)
    capture(origin.url, open_home)

    account = Account()
    with pytest.raises(WobrecError, match="--reset"):
        explore(workspace, "site", Settings(), account)
    assert "GET /cart/add?item=1" not in origin.requests
    assert "the site changed" in reasons_for("/x?id=1", account)
    with pytest.raises(WobrecError, match="--reset"):
        explored(workspace)
    assert Reader(workspace, origin.url)("about") in (None, "False")

    account = explored(workspace, reset=reset_command(likes), allow_writes=True)
    read = Reader(workspace, origin.url)
    assert [read("about"), read("x?id=1"), read("lang/de")] == ["False", None, None]
    assert "cookie" in reasons_for("/lang/de", account)
    assert origin.requests.count("GET /x?id=1") == 1


def test_a_link_with_an_actions_name_and_answer_spoils_its_batch_whatever_is_watched(
    serve, capture, workspace, tmp_path
):
    wishes = tmp_path / "wishes"
    app = app_with("<a href=/wishes/add/3>Wish</a> <a href=/account>Account</a>")
    app.add_url_rule("/wishes/add/3", "add", lambda: wishes.touch() or redirect("/"))
    app.add_url_rule("/account", "account", lambda: page("<a href=/wishes>Wishes</a>"))
    app.add_url_rule("/wishes", "wishes", lambda: page(f"<h1>{int(wishes.exists())} wishes</h1>"))
    origin = serve(app)
    capture(origin.url, open_home)
    explored(workspace, reset=reset_command(wishes), allow_writes=True)
    assert "GET /wishes/add/3" in origin.requests
    assert Reader(workspace, origin.url)("wishes") == "0 wishes"


def test_a_page_whose_cookie_only_adds_to_a_trail_is_kept(serve, capture, workspace):
    app = app_with("")

    def home():
        price = "9 francs" if "money" in request.cookies else "10 euros"
        trail = "<p>Recently viewed</p>" if "seen" in request.cookies else ""
        return page(f"<a href=/kettle>Kettle</a> <a href=/swiss>Swiss</a><h1>{price}</h1>{trail}")

    app.view_functions["home"] = home
    app.add_url_rule("/kettle", "kettle", lambda: (page("<h1>Kettle</h1>"), {"Set-Cookie": "seen=1"}))
    app.add_url_rule("/swiss", "swiss", lambda: (page("<h1>Welcome</h1>"), {"Set-Cookie": "money=1"}))
    origin = serve(app)
    capture(origin.url, open_home)
    assert "sets a cookie" in reasons_for("/swiss", explored(workspace))
    assert Reader(workspace, origin.url)("kettle") == "Kettle"


def test_time_that_passes_is_no_change_to_the_site(serve, capture, workspace):
    app = app_with("")
    app.add_url_rule("/about", "about", lambda: page("<h1>About</h1>"))
    origin = serve(app)

    def home():
        minutes = 2 + origin.requests.count("GET /about")
        return page(f"<a href=/about>About</a> Edited <time>{minutes} minutes ago</time>")

    app.view_functions["home"] = home
    capture(origin.url, open_home)
    explored(workspace)
    assert Reader(workspace, origin.url)("about") == "About"


def test_only_pages_whose_scripts_fetch_something_are_loaded_in_a_browser(serve, capture, workspace):
    links = "".join(f"<a href=/{kind}/{number}>{kind}</a> " for kind in ("plain", "live") for number in range(5))
    app = app_with(f"<script src=/site.js></script>{links}<button onclick=\"fetch('/tab')\">More</button>")
    app.add_url_rule("/site.js", "script", lambda: ("", {"Content-Type": "text/javascript"}))
    app.add_url_rule("/tab", "tab", lambda: ["a tab"])
    app.add_url_rule("/data/<number>", "data", lambda number: [number])
    app.add_url_rule("/plain/<number>", "plain", lambda number: page(f"<script src=/site.js></script><h1>{number}"))
    app.add_url_rule(
        "/live/<number>",
        "live",
        lambda number: page(f"<script>fetch('/data/{number}?id=' + crypto.randomUUID())</script><p>"),
    )
    origin = serve(app)
    capture(origin.url, open_home)
    read = Reader(workspace, origin.url)
    read("plain/77")
    workspace.misses.add("site", read.client.episode.misses)

    assert explored(workspace).misses_filled == 1
    assert Reader(workspace, origin.url).client(f"GET {origin.url}data/0?id={uuid.uuid4()}").strip() == '["0"]'
    stored = [
        each.request.url.removeprefix(origin.url).partition("?")[0] for each in workspace.recording("site").exchanges
    ]
    assert {"tab", "plain/77", *(f"data/{number}" for number in range(5))} <= set(stored)
    assert stored.count("site.js") == stored.count("plain/3") == 1
    assert origin.requests.count("GET /plain/3") == 1


def test_where_links_need_no_browser_the_controls_come_before_looks_at_further_pages(serve, capture, workspace):
    links = "".join(f"<a href=/live/{number}>live</a> " for number in range(8))
    app = app_with(f"{links}<button onclick=\"fetch('/tab')\">More</button>")
    app.add_url_rule("/tab", "tab", lambda: ["a tab"])
    app.add_url_rule("/data/<number>", "data", lambda number: [number])
    app.add_url_rule("/live/<number>", "live", lambda number: page(f"<script>fetch('/data/{number}')</script><p>"))
    origin = serve(app)
    capture(origin.url, open_home)
    explored(workspace)
    fetched = [line for line in origin.requests if line.startswith(("GET /tab", "GET /data/"))]
    assert len(set(fetched)) == 9
    assert len(set(fetched[: fetched.index("GET /tab")])) <= 2


def test_a_pages_controls_give_way_at_the_end_of_a_trip_and_go_on_in_the_next(serve, capture, workspace, monkeypatch):
    app = app_with("".join(f"<button onclick=\"fetch('/tab/{name}')\">{name}</button>" for name in ("one", "two")))
    app.add_url_rule("/tab/<name>", "tab", lambda name: [name])
    origin = serve(app)
    capture(origin.url, open_home)
    cuts = []

    class Hurried(Browsing):
        async def use_controls(self, url):
            self._deadline = 0
            seen = await super().use_controls(url)
            cuts.append(seen.cut_short_after)
            return seen

    monkeypatch.setattr("replay_server.live.exploring.crawler.Browsing", Hurried)
    explored(workspace)
    assert cuts == [1, 2, 0]
    assert [line for line in origin.requests if "/tab/" in line] == ["GET /tab/one", "GET /tab/two"]
    assert Reader(workspace, origin.url).client(f"GET {origin.url}tab/two").strip() == '["two"]'


def test_a_scripts_post_is_sent_only_with_a_reset_and_kept_only_if_it_brings_data(serve, capture, workspace):
    posting = "onclick=\"fetch(this.pathname, {method: 'POST'}); return false\""
    app = app_with(f"<a href=/folder {posting}>Folder</a> <a href=/star {posting}>Star</a>")
    app.add_url_rule("/folder", "folder", lambda: "<li>A file" * 9, methods=["POST"])
    app.add_url_rule("/star", "star", lambda: {"ok": True}, methods=["POST"])
    origin = serve(app)
    capture(origin.url, open_home)
    assert "may change the site" in reasons_for("/folder", explored(workspace))
    assert not [line for line in origin.requests if line.startswith("POST")]

    explored(workspace, reset="exit 0", allow_writes=True)
    offline = Reader(workspace, origin.url).client
    assert offline(f"POST {origin.url}folder") == "<li>A file" * 9
    assert offline.episode.progress.history.writes == []
    assert offline(f"POST {origin.url}star").reason == "unrecorded"


def test_a_choice_with_no_neighbour_costs_one_visit(serve, capture, workspace):
    app = app_with("<select onchange=\"fetch('/sizes')\"><option value=''>Size<option>Large</select>")
    app.add_url_rule("/sizes", "sizes", lambda: ["Large"])
    origin = serve(app)

    def choose(page, url):
        page.goto(url)
        page.select_option("select", "Large")

    capture(origin.url, choose)
    explored(workspace)
    origin.requests.clear()
    account = explored(workspace)  # only the routes are left, since failed ones are tried again
    assert len(account.skipped["the page does not offer it"]) == 3
    assert origin.requests.count("GET /") == 1


def test_a_site_that_is_down_or_closed_to_robots_is_a_clear_error(serve, capture, workspace):
    app = app_with("<a href=/a>A</a>")
    app.add_url_rule("/robots.txt", "robots", lambda: "User-agent: *\nDisallow: /")
    origin = serve(app)
    capture(origin.url, open_home)
    with pytest.raises(WobrecError, match="--ignore-robots"):
        explored(workspace)
    with pytest.raises(WobrecError, match="status 3"):
        explored(workspace, reset="exit 3", allow_writes=True)
    origin.stop()
    with pytest.raises(WobrecError, match="Cannot reach"):
        explored(workspace)


def test_an_expansion_with_a_reset_starts_each_row_from_the_same_site(serve, capture, workspace, add, expand, tmp_path):
    notes = tmp_path / "notes"
    origin = serve(tracker(notes))
    capture(origin.url, add_note)
    task = add("Log in with {password}, and note {text}.", {"password": "open-sesame", "text": "Oil the hinges"})
    tasks, _ = expand(task, {"text": "Paint it"}, {"text": "Lock it"}, allow_writes=True, reset=reset_command(notes))
    assert [Reader(workspace, origin.url, each.visit).logged_in()("") for each in tasks] == ["3 found, 0 notes"] * 2
    assert not notes.exists()
