import pytest

from replay_server.requests.cookies import changes_cookies
from replay_server.requests.roles import ends_session
from storage.records.http import Exchange, Request, Response
from tests.support.recordings import START


@pytest.mark.parametrize(
    ("sent", "line", "changes"),
    [
        ("id=1", "cart=2; Path=/", True),
        ("id=1", "cart=2; Max-Age=0600", True),
        ("id=1; user=ada", "user=gone; Max-Age=0; Path=/", True),
        ("id=1", "user=gone; Max-Age=0; Path=/", False),
        ("", "user=; max-age=-1", False),
    ],
)
def test_deleting_a_cookie_that_the_browser_lacks_changes_nothing(sent, line, changes):
    request = Request("POST", "http://a.test/", (("Cookie", sent),))
    assert changes_cookies(Exchange(request, Response(200, (("Set-Cookie", line),), ""), 0, 0)) is changes


@pytest.mark.parametrize(
    ("line", "is_deleted"),
    [
        ("session=old; Max-Age=0", True),
        ("session=old; max-age=-1", True),
        ("session=deleted; expires=Thu, 01-Jan-1970 00:00:01 GMT", True),
        ('session=""; Path=/', True),
        ("session=new; Max-Age=0600", False),
        ("session=new; Max-Age=60; Expires=Thu, 01 Jan 1970 00:00:00 GMT", False),
        ("session=new; Expires=Fri, 01 Jan 2100 00:00:00 GMT", False),
        ("session=new; Expires=soon", False),
    ],
)
def test_a_deleted_cookie_is_the_same_thing_everywhere(line, is_deleted):
    def answered(sent):
        request = Request("GET", "http://a.test/", (("Cookie", sent),))
        return Exchange(request, Response(200, (("Set-Cookie", line),), ""), START, START)

    assert ends_session(answered("session=old")) is is_deleted
    assert changes_cookies(answered("")) is not is_deleted
