"""Writes that are made by a link, and writes that lead back to the page which sent them."""

from storage.records.http import Miss
from tests.support.recordings import ORIGIN, client, got, request

WISHING = [
    got("GET /wishes", "none"),
    got("GET /wishes/add/34", status=302, headers=[("Location", "/wishes")]),
    got("GET /wishes", "a jigsaw"),
]


def test_a_link_that_wrote_for_one_record_writes_for_another():
    site = client(WISHING)
    assert isinstance(site("GET /wishes/add/39"), Miss)
    assert site("GET /wishes").reason == "left the recording"


def test_a_link_that_writes_is_not_replayed_twice():
    site = client(WISHING)
    assert [site("GET /wishes/add/34"), site("GET /wishes")] == ["", "a jigsaw"]
    assert isinstance(site("GET /wishes/add/34"), Miss)


def adding_from(page):
    return request("POST /basket/add/3", "count=1", referer=ORIGIN + page)


def shop_that_leads_to(page):
    return client([got(adding_from("/toaster"), status=302, headers=[("Location", page)]), got("GET /basket", "one")])


def test_a_write_that_may_lead_back_to_another_page_takes_effect_and_its_answer_misses():
    site = shop_that_leads_to("/toaster")
    assert [each.field for each in site(adding_from("/kitchen")).differing] == ["header.referer"]
    assert site("GET /basket") == "one"


def test_a_write_that_leads_on_or_comes_from_its_own_page_is_answered():
    assert shop_that_leads_to("/basket")(adding_from("/kitchen")) == ""
    assert shop_that_leads_to("/toaster")(adding_from("/toaster?from=search")) == ""
