"""The links that nothing unattended follows, and the words that a site's rules add."""

import pytest

from recorder.conditions import conditions_now
from replay_server.requests.fields import parse
from replay_server.requests.risky_links import is_risky_link
from replay_server.requests.rules import Rules, parse_rule
from storage.errors import WobrecError
from storage.records.http import Request
from tests.support.origins import app_with

NO_RULES = Rules("")


@pytest.mark.parametrize(
    "label",
    [
        "Sign-out",
        "LogOut",
        "Löschen",
        "Se déconnecter",
        "Usuń",
        "Удалить",
        "記事を削除する",
        "로그아웃",
        "ÇIKIŞ",
        "Đăng xuất",
    ],
)
def test_a_link_that_destroys_is_known_in_many_languages(label):
    assert is_risky_link(NO_RULES, "http://a.test/x", label)


@pytest.mark.parametrize("path", ["konto/loeschen", "seDeconnecter", "?do=usun", "%E5%89%8A%E9%99%A4", "deleteitem"])
def test_an_address_may_spell_the_word_its_own_way(path):
    assert is_risky_link(NO_RULES, f"http://a.test/{path}")


@pytest.mark.parametrize("label", ["Silver", "Catalog outlet", "Newsletter", "Escimo", "Über uns", "東京駅", "서울"])
def test_ordinary_links_are_followed(label):
    assert not is_risky_link(NO_RULES, "http://trash.test/x?page=2&sort=name", label, nofollow=True)


def test_evidence_needs_no_word():
    assert is_risky_link(NO_RULES, "http://a.test/x?_method=PUT")
    assert is_risky_link(NO_RULES, "http://a.test/x?_wpnonce=1")
    assert is_risky_link(NO_RULES, "http://a.test/x?k=9f8a7c6d5e4b", nofollow=True)
    assert not is_risky_link(NO_RULES, "http://a.test/x?k=9f8a7c6d5e4b")


def test_a_word_rule_makes_writes_and_yields_to_a_rule_about_the_endpoint():
    rules = Rules("read POST /blorp/find\nword write blorp\nword logout zap off")

    def last_rule(method, path):
        about = rules.about(parse(Request(method, f"http://a.test/{path}")))
        return (about[-1].verb, str(about[-1])) if about else None

    assert last_rule("POST", "api?action=Blorp") == ("write", "word write blorp")
    assert last_rule("GET", "zap-off") == ("write", "word logout zap off")
    assert last_rule("POST", "blorp/find") == ("read", "read POST /blorp/find")
    assert [last_rule("GET", path) for path in ("blorp", "zap-off.png", "zap")] == [None] * 3
    assert is_risky_link(rules, "http://a.test/blorp")


@pytest.mark.parametrize("line", ["word", "word write", "word read find", "word write *"])
def test_no_word_rule_makes_a_request_safe(line):
    with pytest.raises(WobrecError, match="word write WORD"):
        parse_rule(line)


def test_a_crawl_in_a_browser_leaves_risky_links_alone(serve, capture, workspace):
    app = app_with("""<a href=/a>会社概要</a> <a href=/b>削除</a> <a href=/c><i class="fa fa-trash"></i></a>
        <a href=/d data-turbo-confirm=?>d</a> <a href=/e onclick="return confirm('?')">e</a>
        <a href="/f?k=9f8a7c6d5e4b" rel=nofollow>f</a> <a href="/g?_method=PUT">g</a> <a href=/h>さらば</a>""")
    origin = serve(app)
    workspace.add_visit("site", "proxy", origin.url, conditions_now())
    workspace.add_rule("site", "word logout さらば")
    capture(origin.url, lambda page, url: page.goto(url).ok, conditions_now(locale="ja-JP"), crawl=1)
    assert set(origin.requests) - {"GET /", "GET /robots.txt", "GET /favicon.ico"} == {"GET /a"}
