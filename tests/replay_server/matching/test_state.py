import pytest

from storage.records.demonstration import Step
from storage.records.http import Miss
from tests.support.recordings import Client, client, got, request

CART = [got("GET /cart", "empty"), got(request("POST /add", "item=bag"), "ok"), got("GET /cart", "bag")]
NAVIGATION = {"sec_fetch_mode": "navigate"}


def test_reads_follow_writes_and_episodes_do_not_see_each_other():
    buyer = client(CART)
    browser = Client(buyer.episode.index)
    assert [buyer("GET /cart"), buyer("GET /cart"), buyer("POST /add", "item=bag"), buyer("GET /cart")] == [
        "empty",
        "empty",
        "ok",
        "bag",
    ]
    assert [browser("GET /cart") for _ in range(3)] == ["empty"] * 3


def test_an_unrecorded_write_leaves_the_recording():
    ask = client([*CART, got("GET /site.css", "p{}")])
    assert ask("POST /add", "item=meal").differing[0].field == "form.item"
    assert ask.episode.report()["left_recording"]
    assert ask("GET /cart").reason == "left the recording"
    assert ask("GET /site.css") == "p{}"


def test_a_write_is_not_served_twice():
    ask = client(CART)
    ask("POST /add", "item=bag")
    assert isinstance(ask("POST /add", "item=bag"), Miss)


def test_a_read_recorded_only_before_a_write_is_not_served_after_it():
    ask = client(CART[:2])
    ask("POST /add", "item=bag")
    assert ask("GET /cart").reason == "other state"


def test_login_and_logout_by_get():
    login = request("POST /login", "user=ada&password=pw")
    out = got("GET /logout", status=302, headers=[("Location", "/")])
    ask = client(
        [
            got("GET /", "guest"),
            got(login, status=303),
            got("GET /", "ada"),
            got("GET /secret", "s"),
            out,
            got("GET /", "bye"),
        ]
    )
    assert isinstance(ask("GET /secret"), Miss)
    ask(login)
    assert [ask("GET /"), ask("GET /secret"), ask("GET /logout"), ask("GET /logout"), ask("GET /")] == [
        "ada",
        "s",
        "",
        "",
        "bye",
    ]
    assert isinstance(ask("GET /secret"), Miss)


def test_independent_writes_may_come_in_another_order():
    name, mail = request("POST /name", "v=Ada"), request("POST /mail", "v=a@b")
    ask = client([got(name, "ok"), got(mail, "ok"), got("GET /me", "Ada a@b")])
    assert [ask(mail), ask(name), ask("GET /me")] == ["ok", "ok", "Ada a@b"]


def test_writes_to_one_place_keep_their_order_unless_ruled():
    first, second = request("POST /name", "v=Ada"), request("POST /name", "v=Bob")
    visit = [got(first, "ok"), got(second, "ok"), got("GET /me", "Bob")]
    miss = client(visit)(second)
    assert (miss.reason, miss.rule) == ("other state", "unordered POST /name")
    assert client(visit, rules=miss.rule)(second) == "ok"


def test_a_write_cannot_overtake_one_that_its_answer_quotes():
    name, mail = request("POST /name", "v=Ada"), request("POST /mail", "v=a@b")
    assert isinstance(client([got(name, "Ada"), got(mail, "Ada a@b")])(mail), Miss)


@pytest.mark.parametrize(
    ("first", "second", "is_served"),
    [
        (("/v1/books/3/rename", '{"id": 6}'), ("/v1/books/5/rename", '{"id": 6}'), False),
        (("/v1/books/3/rename", '{"id": 6}'), ("/v1/copies", '{"copy": {"id": 6}}'), False),
        (("/v1/books/3/rename", '{"id": 6}'), ("/v1/books/3/note", "ok"), False),
        (("/v1/books/3/rename", '{"id": 6}'), ("/v1/books/5/note", "ok"), True),
        (("/api/v1/seen", '{"code": 0}'), ("/api/v1/note", '{"code": 0}'), True),
    ],
)
def test_writes_that_were_recorded_apart_share_no_record_and_no_new_number(first, second, is_served):
    visits = [[got(request(f"POST {path}", "text=Emma"), answer)] for path, answer in (first, second)]
    ask = client(*visits)
    assert ask(f"POST {first[0]}", "text=Emma") == first[1]
    answer = ask(f"POST {second[0]}", "text=Emma")
    assert answer == second[1] if is_served else isinstance(answer, Miss)
    assert ask.episode.report()["left_recording"] != is_served


def test_clearing_cannot_change_places_with_adding():
    assert isinstance(
        client([got(request("POST /cart/add", "i=1")), got("POST /cart/clear")])("POST /cart/clear"), Miss
    )


def test_a_read_seen_unchanged_by_a_write_is_served_on_both_sides():
    name, mail = request("POST /name", "v=Ada"), request("POST /mail", "v=a@b")
    ask = client([got("GET /mail", "none"), got(name), got("GET /mail", "none"), got(mail), got("GET /mail", "a@b")])
    ask(mail)
    assert ask("GET /mail") == "a@b"


def test_a_page_that_fetches_its_state_can_be_reloaded_after_a_write():
    def reloaded(shell):
        ask = client([got(request("GET /shop", **NAVIGATION), shell), *CART])
        ask("POST /add", "item=bag")
        return ask("GET /shop", **NAVIGATION)

    assert reloaded("<output>") == "<output>"
    assert isinstance(reloaded("<output>empty"), Miss)


def test_graphql_queries_are_reads_and_mutations_writes():
    query, mutation = request("POST /g", {"query": "query { n }"}), request("POST /g", {"query": "mutation { inc }"})
    ask = client([got(query, "0"), got(mutation, "done"), got(query, "1")])
    assert [ask(each) for each in (query, query, mutation, query)] == ["0", "0", "done", "1"]


def test_polls_advance_in_order():
    ask = client([got("GET /job", state) for state in ("queued", "running", "done")])
    assert [ask("GET /job") for _ in range(4)] == ["queued", "running", "done", "done"]


def test_a_get_that_changes_a_read_is_learned_to_be_a_write():
    visit = [got("GET /n", "0", step=0), got("GET /bump", status=204, step=1), got("GET /n", "1", step=1)]
    ask = client(visit, steps=[Step("load"), Step("click")])
    assert [ask("GET /n"), ask("GET /n"), ask("GET /bump"), ask("GET /n")] == ["0", "0", "", "1"]


def test_an_autosave_is_learned_to_be_a_write():
    visit = [got(request("POST /d", "t=hello"), "ok", step=0), got("GET /note", "hello", step=1)]
    assert isinstance(client(visit, steps=[Step("text_input", value="hello"), Step("click")])("GET /note"), Miss)


def test_the_home_visit_comes_first_and_others_fill_in():
    visits = [got("GET /", "Monday")], [got("GET /", "Tuesday"), got("GET /more", "more")]
    assert [client(*visits)("GET /"), client(*visits, home="v1")("GET /"), client(*visits)("GET /more")] == [
        "Monday",
        "Tuesday",
        "more",
    ]


def test_a_visit_that_began_logged_in_lends_no_pages():
    conditions = {1: {"cookies": ({"name": "session", "value": "1"},)}}
    assert isinstance(
        client([got("GET /", "guest")], [got("GET /account", "ada")], conditions=conditions)("GET /account"), Miss
    )


def test_what_a_page_saves_while_loading_does_not_stop_a_reload():
    ask = client(
        [got(request("GET /", **NAVIGATION), "home", step=0), got("PUT /layout", step=0)], steps=[Step("load")]
    )
    assert [ask(each, **headers) for each, headers in [("GET /", NAVIGATION), ("PUT /layout", {})] * 2] == [
        "home",
        "",
    ] * 2


def test_a_search_that_finds_nothing_is_still_a_read():
    ask = client(
        [got(request("POST /ajax", "call=suggest&q=zz"), "", step=0), got("GET /page", "page", step=0)],
        steps=[Step("click")],
    )
    assert ask("GET /page") == "page"


def test_a_private_picture_is_not_served_before_the_login():
    pictures = [got("GET /logo.png", "logo"), got("GET /me.png", "face", headers=[("Cache-Control", "private")])]
    ask = client([got(request("POST /login", "password=pw")), *pictures])
    assert (ask("GET /logo.png"), ask("GET /me.png").reason) == ("logo", "other state")


def test_a_poll_sent_by_post_is_not_a_write():
    visit = [got(request("POST /job", {"n": 1}), state, step=0) for state in ("queued", "running", "done")]
    ask = client([got("GET /", "home", step=0), *visit], steps=[Step("click")])
    assert [ask("POST /job", {"n": 1}) for _ in range(4)] == ["queued", "running", "done", "done"]
    assert ask("GET /") == "home"


def test_a_post_that_the_page_also_sends_while_loading_is_a_view():
    def view(tree):
        return request("POST /callback", {"output": "height", "input": "tree", "as": "text", "value": tree})

    visit = [
        got(request("GET /", **NAVIGATION), step=0),
        got(view(None), "-", step=0),
        got(view("Oak"), "40", step=1),
        got(view("Elm"), "30", step=2),
    ]
    ask = client(visit, steps=[Step("load"), Step("change", value="Oak"), Step("change", value="Elm")])
    assert [ask(view("Elm")), ask(view("Oak"))] == ["30", "40"]


def test_a_visit_lends_no_page_that_shows_another_visits_write():
    opening = [got("GET /", "home", step=0), got(request("POST /issues", "title=Leaking tap"), status=303, step=1)]
    later = [got("GET /", "home"), got("GET /issues/7", "Leaking tap"), got("GET /help", "Help")]
    ask = client(opening, later, steps=[Step("text_input", value="Leaking tap"), Step("click")])
    assert (isinstance(ask("GET /issues/7"), Miss), ask("GET /help")) == (True, "Help")


def test_a_price_with_three_decimals_is_not_taken_for_a_timing():
    ask = client(
        [
            got("GET /total", "1.299 €"),
            got(request("POST /qty", "n=2")),
            got("GET /total", "2.598 €"),
            got(request("POST /pay", "n=1")),
            got("GET /total", "2.598 €"),
        ]
    )
    assert [ask("GET /total"), ask("POST /qty", "n=2"), ask("GET /total")] == ["1.299 €", "", "2.598 €"]
    assert not ask.episode.index.same_answer(
        *[each for each in ask.episode.index.entries() if each.call.method == "GET"][:2]
    )


def test_one_get_that_acts_does_not_make_every_page_at_its_address_a_write():
    visit = [
        got("GET /i.php?title=N", "0", step=0),
        got("GET /i.php?bump=1", status=204, step=1),
        got("GET /i.php?title=N", "1", step=1),
    ]
    ask = client(visit, steps=[Step("load"), Step("click")])
    ask("GET /i.php?title=Other")
    assert [ask("GET /i.php?title=N"), ask("GET /i.php?bump=1"), ask("GET /i.php?title=N")] == ["0", "", "1"]


def test_a_page_that_differs_by_chance_in_a_crawl_shows_no_write():
    visit = [
        got("GET /", "tip 1", step=0),
        got("GET /go", status=302, step=1),
        got("GET /far", "far"),
        got("GET /", "tip 2"),
    ]
    assert client(visit, steps=[Step("load"), Step("click")])("GET /far") == "far"
