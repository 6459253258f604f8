"""What HTTP itself asks of a replay, checked on the wire."""

import socket
from contextlib import ExitStack
from dataclasses import replace
from http.client import HTTPConnection

import pytest

from recorder.loop import held_open
from replay_server.episodes.episode import Episode
from replay_server.http.certificates import passing_authority
from replay_server.http.server import Only, listening
from replay_server.learning.learning import with_evidence
from storage.records.http import Message
from tests.support.recordings import ORIGIN, START, got, recording, request

BROWSER = {"User-Agent": "Mozilla/5.0"}
DATE = "Wed, 01 Jan 2020 00:00:00 GMT"
H2C = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAMAAABkAAQCAAAAAAIAAAAA"}


class Wire:
    """One kept-alive connection to a replay, so that a stray byte spoils the next answer."""

    def __init__(self, port):
        self.connection = HTTPConnection("127.0.0.1", port, timeout=10)

    def __call__(self, line, headers=None, body=None):
        method, path = line.split(" ")
        self.connection.request(method, ORIGIN + path, body, headers or {})
        response = self.connection.getresponse()
        response.text = response.read().decode()
        return response


@pytest.fixture
def replayed():
    with ExitStack() as resources:

        def start(made):
            episode = Episode(with_evidence(recording(made) if isinstance(made, list) else made))
            wire = Wire(resources.enter_context(held_open(listening(Only(episode), passing_authority()))).number)
            resources.callback(wire.connection.close)
            return wire

        yield start


def allowed_for(origin, vary="Accept-Encoding, Origin"):
    headers = [("Vary", vary), ("Access-Control-Allow-Origin", origin)]
    return got(request("GET /api", origin=origin), f"for {origin}", headers=headers)


def test_each_origin_gets_its_own_response_and_another_misses(replayed):
    ask = replayed([allowed_for("http://a.test"), allowed_for("http://b.test")])
    for origin in ("http://b.test", "http://a.test", "http://a.test"):
        assert ask("GET /api", {"Origin": origin}).headers["Access-Control-Allow-Origin"] == origin
    assert ask("GET /api", {"Origin": "http://c.test"}).headers["X-Wobrec-Miss"] == "unrecorded"
    assert ask("GET /api", BROWSER).status == 504


def test_a_response_for_no_origin_is_not_given_to_a_foreign_one(replayed):
    ask = replayed([got("GET /api", "plain", headers=[("Vary", "Origin")])])
    assert ask("GET /api", {"Origin": "http://a.test"}).status == 504
    assert ask("GET /api", {"Origin": ORIGIN}).text == "plain"


def test_a_tool_with_no_origin_gets_the_closest_recording(replayed):
    assert replayed([allowed_for("http://a.test")])("GET /api").text == "for http://a.test"
    both = [allowed_for("http://a.test"), got("GET /api", "plain", headers=[("Vary", "Origin")])]
    assert replayed(both)("GET /api").text == "plain"


def test_the_origin_counts_only_where_vary_names_it(replayed):
    assert replayed([allowed_for("http://a.test", "X-Origin")])("GET /api", {"Origin": "http://b.test"}).status == 200


def test_a_head_has_the_length_of_the_resource_or_none(replayed):
    ask = replayed(
        [
            got("HEAD /big", headers=[("Content-Length", "1234")]),
            got("HEAD /unknown"),
            got("GET /page", "four"),
            got(request("GET /v.mp4", range="bytes=0-"), "0123", 206, [("Content-Range", "bytes 0-3/4")]),
        ]
    )
    answers = [ask(f"HEAD {path}") for path in ("/big", "/unknown", "/page", "/v.mp4")]
    assert [each.headers.get_all("Content-Length") for each in answers] == [["1234"], None, ["4"], ["4"]]
    assert {each.status for each in answers} == {200}


@pytest.mark.parametrize("fault", [None, "open"])
def test_a_head_for_a_stream_has_no_body(replayed, fault):
    made = recording([got("GET /events", "data: 1\n\n", fault=fault), got("GET /next", "next")])
    made.exchanges[0] = replace(made.exchanges[0], messages=(Message(START, 9),))
    ask = replayed(made)
    head = ask("HEAD /events")
    assert (head.status, head.headers["Transfer-Encoding"], head.headers["Content-Length"]) == (200, None, None)
    assert ask("GET /next").text == "next"


@pytest.mark.parametrize(
    ("tag", "validator", "answer"),
    [
        ('"2"', '"2"', (206, "23")),
        ('"2"', DATE, (206, "23")),
        ('"2"', '"1"', (200, "012345")),
        ('"2"', DATE.replace("2020", "2019"), (200, "012345")),
        ('W/"2"', 'W/"2"', (200, "012345")),
    ],
)
def test_a_stale_if_range_gets_the_whole_body(replayed, tag, validator, answer):
    ask = replayed([got("GET /v.mp4", "012345", headers=[("ETag", tag), ("Last-Modified", DATE)])])
    response = ask("GET /v.mp4", {"Range": "bytes=2-3", "If-Range": validator})
    assert (response.status, response.text) == answer


def test_a_stale_if_range_misses_where_only_a_part_was_recorded(replayed):
    headers = [("ETag", '"2"'), ("Content-Range", "bytes 0-3/10")]
    ask = replayed([got(request("GET /v.mp4", range="bytes=0-3"), "0123", 206, headers)])
    assert [ask("GET /v.mp4", {"Range": "bytes=0-3", "If-Range": tag}).status for tag in ('"2"', '"1"')] == [206, 504]


@pytest.mark.parametrize("body", [b'{"q": "tea"}', [b'{"q": ', b'"tea"}']], ids=["sized", "chunked"])
def test_an_offer_of_http2_is_declined_and_the_request_answered(replayed, body):
    ask = replayed([got(request("POST /api", {"q": "tea"}), "green"), got("GET /next", "next")])
    assert ask("POST /api", H2C, body).text == "green"
    assert ask("GET /next", H2C).text == "next"


def test_requests_that_offer_http2_may_come_in_one_packet(replayed):
    port = replayed([got(request("POST /api", {"q": "tea"}), "green"), got("GET /next", "next")]).connection.port
    first = (
        f'POST {ORIGIN}/api HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c\r\nContent-Length: 11\r\n\r\n{{"q":"tea"}}'
    )
    second = f"GET {ORIGIN}/next HTTP/1.1\r\nConnection: Upgrade, close\r\nUpgrade: h2c\r\n\r\n"
    with socket.create_connection(("127.0.0.1", port), timeout=10) as connection, connection.makefile("rb") as answers:
        connection.sendall((first + second).encode())
        assert [each.rpartition(b"\n")[2] for each in answers.read().split(b"HTTP/1.1 ")[1:]] == [b"green", b"next"]
