"""What is learned about a request's cause, and about long polls, does not depend on how quickly the site answers."""

from dataclasses import replace

import pytest

from replay_server.index.index import Index
from storage.records.demonstration import Step
from tests.support.recordings import START, got, recording, request

PAGE = request("GET /", sec_fetch_mode="navigate")
LATENCIES = [0.01, 0.4, 1.5]


def entries(timed, clicks=()):
    """`timed` has each request with when it was sent and answered. An answer at None never came."""
    made = recording([got(sent, "[1, 2]") for sent, _, _ in timed])
    exchanges = []
    for exchange, (_, sent, answered) in zip(made.exchanges, timed, strict=True):
        step = sum(click <= sent for click in clicks)
        exchange = replace(exchange, started=START + sent, answered=START + (answered or 99), step=step)
        exchanges.append(exchange if answered else replace(exchange, response=None, fault="open"))
    steps = (Step("load", at=START), *(Step("click", at=START + click) for click in clicks))
    return Index(replace(made, exchanges=exchanges, steps={"v0": steps})).timelines["v0"].entries


def in_a_row(requests, latency, start=0):
    return [
        (sent, start + n * (latency + 0.01), start + n * (latency + 0.01) + latency) for n, sent in enumerate(requests)
    ]


@pytest.mark.parametrize("latency", LATENCIES)
def test_reads_in_a_row_are_no_long_poll(latency):
    found = entries(in_a_row([PAGE, "GET /me", "GET /rows?n=1", "GET /rows?n=2", "GET /rows?n=2"], latency))
    assert not any(each.long_poll for each in found)


@pytest.mark.parametrize("latency", LATENCIES)
def test_a_long_poll_is_found_and_waits_for_its_write(latency):
    load = in_a_row([PAGE, "GET /me"], latency)
    rest = [
        ("GET /news?n=1", 4, 10 + latency),
        ("POST /say", 10, 10 + latency),
        ("GET /news?n=2", 10.01 + latency, None),
    ]
    _, _, first, write, second = entries(load + rest, clicks=[10])
    assert (first.long_poll, second.long_poll, first.awaits) == (True, True, write.event)


def test_a_read_of_the_usual_pace_does_not_wait_for_a_write_that_overtook_it():
    found = entries([*in_a_row([PAGE, "GET /me", "GET /tips"], 1.5), ("POST /say", 4, 5.5)], clicks=[4])
    assert [each.awaits for each in found] == [""] * 4


def test_a_slow_read_that_a_click_caused_does_not_wait_for_a_later_write():
    found = entries([(PAGE, 0, 0.01), ("GET /fare", 1, 16), ("POST /say", 4, 4.01)], clicks=[1, 4])
    assert (found[1].awaits, found[1].long_poll) == ("", False)


@pytest.mark.parametrize("latency", LATENCIES)
def test_a_load_that_a_click_overtook_is_still_the_pages_own(latency):
    feed = entries(in_a_row([PAGE, "GET /me", "GET /flags", "POST /feed"], latency), clicks=[2])[-1]
    assert (feed.on_load, feed.role) == (True, "read")


def test_a_timers_request_during_a_slow_answer_is_not_the_users():
    timed = [(PAGE, 0, 0.01), ("GET /fare", 1, 16), ("POST /alive", 8, 8.01), ("POST /hold", 16.01, 16.02)]
    assert [each.deliberate for each in entries(timed, clicks=[1])[1:]] == [True, False, True]


def test_a_long_poll_is_known_before_its_open_request_has_been_stored():
    timed = [(PAGE, 0, 0.01), ("GET /news", 0.1, 0.11), ("GET /news", 0.12, 4.01), ("POST /say", 4, 4.01)]
    assert entries(timed, clicks=[4])[1].long_poll
