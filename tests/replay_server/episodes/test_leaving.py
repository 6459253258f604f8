import pytest

from tests.support.recordings import client, got, request


@pytest.mark.parametrize(
    "line",
    [
        "POST /shopping-list/items",
        "POST /search",
        "POST https://api.other.test/cart",
        "POST https://analytics.site.test/plans",
        "GET /abmelden",
    ],
)
def test_no_word_or_host_keeps_an_unrecorded_write_from_leaving_the_recording(line):
    ask = client([got("GET /list", "old")])
    ask(request(line, b"" if line.startswith("GET") else "q=tea"))
    assert ask("GET /list").reason == "left the recording"


def test_a_known_tracker_does_not_leave_the_recording():
    ask = client([got("GET /list", "old")])
    assert not ask("POST https://www.google-analytics.com/g", "e=1").needed
    assert ask("GET /list") == "old"
