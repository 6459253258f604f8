import pytest

from replay_server.episodes.cache_policy import CachedAssets
from replay_server.episodes.episode import Episode
from tests.support.recordings import client, got, request

PICTURE = (("Content-Type", "image/png"), ("Cache-Control", "max-age=600"))
DATE = "Tue, 14 Nov 2023 22:13:20 GMT"
LOGIN = got(request("POST /login", "name=ada"), "welcome")


def logo(body):
    return got("GET /logo.png", body, headers=PICTURE)


def suits(ask, home):
    """Whether what this client was served may stay in the cache for an episode of that visit."""
    cached = CachedAssets()
    cached.add(ask.episode.served)
    return cached.suit(ask.episode.index, Episode(ask.episode.index, home).progress)


@pytest.mark.parametrize(
    ("headers", "spoils"),
    [
        ({}, False),
        ({"Cache-Control": "max-age=60"}, True),
        ({"Cache-Control": "max-age=0, stale-while-revalidate=60"}, True),
        ({"Cache-Control": "max-age=60, no-cache=set-cookie"}, True),
        ({"Last-Modified": DATE}, True),
        ({"Date": DATE, "Expires": DATE.replace("2023", "2033")}, True),
        ({"Date": DATE, "Expires": DATE.replace("2023", "1999"), "Last-Modified": DATE}, False),
        ({"Cache-Control": "max-age=0", "Last-Modified": DATE}, False),
        ({"Cache-Control": "no-cache", "Last-Modified": DATE}, False),
        ({"Cache-Control": "no-store", "Expires": DATE}, False),
    ],
)
def test_a_page_spoils_the_cache_if_a_browser_would_show_it_again_unasked(headers, spoils):
    ask = client([got("GET /cart", "empty", headers=headers.items())])
    assert ask("GET /cart") == "empty"
    assert ask.episode.cached_pages is spoils


def test_an_asset_stays_cached_only_for_visits_that_have_the_same():
    ask = client([logo("red")], [logo("red")], [logo("blue")], home="v0")
    ask("GET /logo.png")
    assert [suits(ask, home) for home in ("v0", "v1", "v2")] == [True, True, False]


@pytest.mark.parametrize(("before", "stays"), [([], True), ([logo("old")], False)])
def test_an_asset_from_after_a_write_stays_cached_unless_the_write_changed_it(before, stays):
    ask = client([*before, LOGIN, logo("new")])
    ask("POST /login", "name=ada")
    ask("GET /logo.png")
    assert suits(ask, "v0") is stays


def test_a_file_that_the_agent_opened_is_asked_for_again():
    opening = request("GET /logo.png", accept="text/html", sec_fetch_mode="navigate", sec_fetch_dest="document")
    ask = client([got(opening, "red", headers=PICTURE)])
    assert ask(opening) == "red"
    assert not suits(ask, "v0")
