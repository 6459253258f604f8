"""Which unfinished requests a live page is waited for."""

import time

import pytest

from recorder.browser.patience import Expected, Patience, shape_of
from recorder.browser.pending_requests import Pending
from storage.records.demonstration import Step

URL = "http://site.test/data/17?q=1"


def is_awaited(patience, kind, age, brief=2):
    sent = time.monotonic() - age
    patience.note_sent({"request": {"url": URL}, "type": kind, "wallTime": time.time() - age}, is_main_frame=False)
    return patience.awaits(Pending(URL, kind, "", "", "", changed=sent), sent, brief, is_page=False)


@pytest.mark.parametrize(("kind", "awaited"), [("Script", True), ("Stylesheet", True), ("Fetch", False)])
def test_code_is_waited_for_longer_than_what_a_page_asks_by_itself(kind, awaited):
    assert is_awaited(Patience(), kind, age=15) == awaited


def test_a_slow_request_that_a_step_caused_is_no_long_poll():
    patience = Patience()
    patience.steps = lambda: [Step("click", at=time.time() - 16)]
    assert is_awaited(patience, "Fetch", age=15)


def test_a_request_beyond_the_limit_is_overdue_and_its_like_is_not_waited_for_again():
    patience = Patience(limit=10)
    assert not is_awaited(patience, "Script", age=15)
    assert not is_awaited(patience, "Script", age=1)
    assert patience.overdue == [URL]


def test_a_demonstration_says_what_is_a_long_poll_and_how_slow_the_site_is():
    shapes = frozenset({shape_of("http://site.test/data/4")})
    assert not is_awaited(Patience(expected=Expected(dispensable=shapes)), "Fetch", age=1, brief=20)
    assert is_awaited(Patience(expected=Expected(needed=shapes, slowest=40)), "Fetch", age=50, brief=80)


def test_time_under_the_rate_limit_does_not_count():
    patience = Patience()
    with patience.holding(URL):
        assert is_awaited(patience, "Script", age=60)
    assert is_awaited(patience, "Script", age=60)
