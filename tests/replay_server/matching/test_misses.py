"""What a miss, and `site explain`, tell the user."""

from recorder.conditions import conditions_now
from replay_server.learning.learning import with_evidence
from replay_server.live.explaining import explain_request, request_from
from tests.support.recordings import client, got, recording, request


def test_a_pixel_with_another_query_is_not_needed_and_is_offered_no_rule():
    def picture(name, query):
        return request(f"GET http://other.test/{name}.gif?s={query}", accept="image/*")

    ask = client([got(picture("p", "a"), b"GIF89a"), got(picture("chart", "a"), b"GIF89a" * 100)])
    misses = [ask(picture(name, "b")) for name in ("p", "chart")]
    assert [(miss.needed, miss.rule) for miss in misses] == [(False, None), (True, "ignore GET /chart.gif query.s")]


def test_a_miss_names_the_write_that_left_the_recording():
    ask = client([got("GET /", "home")])
    ask("POST /korb", "ware=salz")
    assert ask("GET /").differing[0].sent == "0 made, then the unrecorded POST http://site.test/korb"


def test_a_path_to_explain_may_be_on_another_host():
    beacon = request("POST http://other.test/z?v=2", b"x", sec_fetch_mode="no-cors")
    index = with_evidence(recording([got("GET /", "home"), got(beacon, status=204)]))
    told = explain_request(request_from("POST /z", None, index, None), index, None)
    assert (told.request, told.role) == (beacon, "inert")
    assert "hold it back" in told.consent


def test_a_rule_whose_field_cannot_exist_is_warned_of(workspace, cli):
    workspace.add_visit("site", "proxy", "http://site.test/", conditions_now())
    assert "query.from" in cli("site", "rule", "site", "ignore GET /search from")["warnings"][0]
    assert "warnings" not in cli("site", "rule", "site", "ignore GET /search query.from")
