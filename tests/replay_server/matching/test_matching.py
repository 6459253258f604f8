import re
from urllib.parse import quote, urlencode

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from replay_server.learning.noise_patterns import pattern_of
from storage.errors import WobrecError
from storage.records.demonstration import Step
from storage.records.http import Miss
from storage.records.recording import Noise
from tests.support.recordings import ORIGIN, START, client, got, request

NOW = int(START * 1000)


def test_the_body_decides_the_answer():
    ask = client([got(request("POST /api", {"page": n, "q": "tea"}), f"page {n}") for n in (1, 2)])
    assert [ask("POST /api", {"q": "tea", "page": n}) for n in (2, 1)] == ["page 2", "page 1"]
    miss = ask("POST /api", {"q": "tea", "page": 3})
    assert [(each.field, each.sent) for each in miss.differing] == [("json.page", "3")]


def test_a_useless_capture_does_not_hide_a_good_one():
    ask = client(
        [
            got("GET /a", "hal", fault="incomplete"),
            got("GET /a", "whole"),
            got("GET /b", "b"),
            got("GET /b", status=304),
        ]
    )
    assert [ask("GET /a"), ask("GET /b"), ask("GET /b")] == ["whole", "b", "b"]


def test_a_body_that_was_not_saved_is_a_miss():
    assert client([got("GET /a", fault="no body")])("GET /a").reason == "not saved"


def test_what_a_page_sent_as_it_left_is_not_needed():
    leaving = got(request("GET /next", sec_fetch_mode="navigate"), "next", step=1)
    unanswered = {"POST /goodbye": 1, "GET /data": 1, "POST /later": 2}
    visit = [leaving, *(got(line, fault="no response", step=step) for line, step in unanswered.items())]
    steps = [Step("load"), Step("click"), Step("click")]
    assert [client(visit, steps=steps)(line).needed for line in unanswered] == [False, True, True]


def test_only_a_matching_validator_gets_a_304():
    ask = client([got("GET /a", "a", headers=[("ETag", '"1"')])])
    assert [ask.reply(request("GET /a", if_none_match=tag)).status for tag in ('"1"', '"2"')] == [304, 200]


@pytest.mark.parametrize(
    ("asked", "status", "body"), [("2-4", 206, b"234"), ("7-", 206, b"789"), ("-2", 206, b"89"), ("20-", 416, b"")]
)
def test_ranges_are_cut_from_a_whole_body(asked, status, body):
    reply = client([got("GET /v.mp4", "0123456789")]).reply(request("GET /v.mp4", range=f"bytes={asked}"))
    assert (reply.status, reply.body) == (status, body)


def test_a_range_that_was_never_fetched_is_a_miss():
    ask = client([got(request("GET /v.mp4", range="bytes=0-3"), "0123", 206, [("Content-Range", "bytes 0-3/10")])])
    assert ask("GET /v.mp4", range="bytes=1-2") == "12"
    assert ask("GET /v.mp4", range="bytes=6-").differing[0].field == "header.range"
    assert isinstance(ask("GET /v.mp4"), Miss)


def test_headers_select_a_response():
    kinds = {"application/json": "{}", "text/html": "<p>"}
    ask = client(
        [got(request("GET /a", accept=kind), body, headers=[("Content-Type", kind)]) for kind, body in kinds.items()]
        + [got(request("GET /b", accept_language="de"), "Hallo", headers=[("Vary", "Accept-Language")])]
        + [got(request("GET /c", x_tenant="one"), "one")]
    )
    assert [ask("GET /a", accept=kind) for kind in ("text/html", "application/json", "text/html")] == [
        "<p>",
        "{}",
        "<p>",
    ]
    assert isinstance(ask("GET /a", accept="text/csv"), Miss)
    assert isinstance(ask("GET /b", accept_language="fr"), Miss)
    assert isinstance(ask("GET /c", x_tenant="two"), Miss)


def test_a_cookie_that_the_page_sets_can_select_a_response():
    ask = client([got("GET /", "$5"), got(request("GET /", cookie="currency=EUR"), "4 €")])
    assert [ask("GET /"), ask("GET /"), ask("GET /", cookie="currency=EUR")] == ["$5", "$5", "4 €"]
    assert ask("GET /", cookie="currency=JPY").differing[0].field == "cookie.currency"


def test_an_expired_cookie_lives_as_long_as_it_did():
    cookies = ["a=1; Expires=Wed, 01 Jan 2020 01:00:00 GMT", "gone=; Expires=Thu, 01 Jan 1970 00:00:00 GMT"]
    headers = [("Date", "Wed, 01 Jan 2020 00:00:00 GMT"), *(("Set-Cookie", each) for each in cookies)]
    reply = client([got("GET /", headers=headers)]).reply(request("GET /"))
    assert [value for _, value in reply.headers[1:]] == [f"{cookies[0]}; Max-Age=3600", cookies[1]]


def test_noise_is_ignored_and_echoed():
    noise = Noise(f"GET {ORIGIN}/s", "query.cb", "chance", pattern_of(["cb_ab12cd34", "cb_99zz88yy"]), "")
    ask = client([got("GET /s?q=1&cb=cb_ab12cd34", "cb_ab12cd34(1)")], noise=[noise])
    assert ask("GET /s?q=1&cb=cb_0a1b2c3d") == "cb_0a1b2c3d(1)"
    assert isinstance(ask("GET /s?q=1&cb=alert(1)"), Miss)


def test_a_time_far_from_the_clock_is_not_noise():
    ask = client([got(f"GET /log?t={NOW}", "today")])
    assert ask(f"GET /log?t={NOW + 5000}") == "today"
    assert isinstance(ask(f"GET /log?t={NOW - 86_400_000}"), Miss)


def test_one_of_the_pages_own_ids_does_not_stand_for_another():
    noise = [
        Noise(f"POST {ORIGIN}/todos", "json.id", "chance", r"(\w{8})", ""),
        Noise(f"GET {ORIGIN}/todos/*", "path.2", "chance", r"(\w{8})", ""),
    ]
    added = [got(request("POST /todos", {"id": letter * 8, "text": letter})) for letter in "ab"]
    ask = client([*added, got("GET /todos/bbbbbbbb", "bbbbbbbb is b")], noise=noise)
    ask("POST /todos", {"id": "xxxxxxxx", "text": "a"})
    ask("POST /todos", {"id": "yyyyyyyy", "text": "b"})
    assert isinstance(ask("GET /todos/xxxxxxxx"), Miss)
    assert ask("GET /todos/yyyyyyyy") == "yyyyyyyy is b"


CARRIERS = {
    "query": lambda value, now: request(f"GET /find?{urlencode({'t': value, '_': now})}"),
    "path": lambda value, now: request(f"GET /find/{quote(value, safe='')}?_={now}"),
    "form": lambda value, now: request(f"POST /find?_={now}", urlencode({"token": value})),
    "json": lambda value, now: request(
        f"POST /graphql?_={now}", {"query": "query A { a }", "variables": {"id": value}}
    ),
    "cache-buster's name": lambda value, now: request(f"GET /find?{urlencode({'_': value})}"),
}
entries = st.one_of(
    st.text(st.characters(codec="utf-8", categories=["L", "N", "P", "Zs"]), min_size=1, max_size=20)
    .map(str.strip)
    .filter(bool),
    st.uuids().map(str),
    st.dates().map(str),
    st.integers(NOW + 100, NOW + 50_000).map(str),
    st.from_regex(r"0\.[0-9]{16}", fullmatch=True),
)


@given(st.sampled_from(sorted(CARRIERS)), entries, entries)
def test_changing_what_the_user_entered_never_yields_a_recorded_response(carrier, typed, other):
    assume(typed != other)
    send = CARRIERS[carrier]
    visit = [got("GET /", f'<input name="token" value="{other}">'), got(send(typed, NOW), "the answer")]
    options = {"steps": [Step("text_input", value=typed)]}
    assert client(visit, **options)(send(typed, NOW + 7)) == "the answer"
    assert isinstance(client(visit, **options)(send(other, NOW + 7)), Miss)


def form(token, name="csrf"):
    return got("GET /", f'<form><input type="hidden" name="{name}" value="{token}"></form>')


@pytest.mark.parametrize("name", ["csrf", "k"])
def test_tokens_from_one_place_join_visits(name):
    one, two = "aaaa1111bbbb2222", "cccc3333dddd4444"
    visits = [
        [form(token, name), got(request("POST /buy", f"{name}={token}&item={item}"), item)]
        for token, item in ((one, "tea"), (two, "jam"))
    ]
    assert client(*visits)("POST /buy", f"{name}={one}&item=jam") == "jam"
    assert isinstance(client(*visits)("POST /buy", f"{name}=forged9999forged&item=jam"), Miss)


def test_an_id_that_differs_between_visits_is_not_a_token():
    first = [got("GET /", '<a href="/story?id=aaaa1111bbbb2222">Floods</a>')]
    second = [
        got("GET /", '<a href="/story?id=cccc3333dddd4444">Elections</a>'),
        got("GET /story?id=cccc3333dddd4444", "Votes"),
    ]
    assert isinstance(client(first, second)("GET /story?id=aaaa1111bbbb2222"), Miss)


def test_a_miss_offers_the_rule_that_settles_it():
    visit, steps = [got("GET /s?q=tea&from=home", "tea")], [Step("text_input", value="tea")]
    rule = client(visit, steps=steps)("GET /s?q=tea&from=help").rule
    assert rule == "ignore GET /s query.from"
    assert client(visit, rules=f"# mine\n{rule}\n")("GET /s?q=tea&from=help") == "tea"
    assert client(visit, steps=steps)("GET /s?q=jam&from=home").rule is None


def test_a_bad_rule_names_its_line():
    with pytest.raises(WobrecError, match=r"line 2.*ignore METHOD PATH FIELD"):
        client([], rules="\nignore GET /s")


def test_beacons_are_told_from_needed_misses():
    ask = client([got("GET /", "home")])
    assert not ask("POST /e", b"x", sec_fetch_mode="no-cors").needed
    assert not ask("GET https://www.google-analytics.com/g/collect?v=2").needed
    assert ask("GET /track?parcel=1").needed
    assert ask("GET /") == "home"


SHAPES = [
    st.uuids().map(str),
    st.from_regex(r"jQuery3610[0-9]{15,17}_18[0-9]{11}", fullmatch=True),
    st.from_regex(r"[A-Za-z0-9_-]{21}", fullmatch=True),
    st.from_regex(r"tea[|]0[.][0-9]{15,17}", fullmatch=True),
]


@given(st.one_of(*(st.lists(shape, min_size=3, max_size=3, unique=True) for shape in SHAPES)))
def test_a_pattern_matches_the_samples_it_was_made_from(samples):
    assert all(re.fullmatch(pattern_of(samples), sample) for sample in samples)
