import pytest

from replay_server.requests.cookies import changes_cookies
from storage.records.http import Exchange, Request, Response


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
