"""A channel that begins by polling and moves to a WebSocket."""

from dataclasses import replace

import pytest

from replay_server.episodes.episode import Episode
from replay_server.http import websockets
from replay_server.index.index import Index
from storage.records.demonstration import Step
from storage.records.http import Message
from storage.records.recording import Learned
from tests.support.origins import eventually
from tests.support.recordings import ORIGIN, START, got, recording, request
from tests.support.replay_client import client_of

# When each message was sent, its text, and whether the page sent it.
TALK = [(0.31, "probe?", True), (0.32, "probe!", False), (0.36, "move", True), (0.37, "moved", False)]


@pytest.fixture
def index():
    visit = [
        got(request("GET /", sec_fetch_mode="navigate"), "page", step=0),
        got("GET /io?n=1", "hello", step=0),
        got(request("GET /io", upgrade="websocket"), "".join(text for _, text, _ in TALK), 101, fault="open", step=0),
        got("GET /io?n=2", "data", step=0),
    ]
    made = recording(visit, steps=[Step("load")])
    page, first, link, last = made.exchanges
    messages = tuple(Message(START + at, len(text), from_page) for at, text, from_page in TALK)
    exchanges = [page, first, replace(link, messages=messages), replace(last, answered=START + 0.33)]
    return Index(replace(made, exchanges=exchanges, learned=Learned(writes=(f"SEND {ORIGIN}/io",))))


@pytest.fixture
def replayed(index):
    episode = Episode(index)
    with client_of(episode) as client:
        yield episode, lambda number: client.fetch("GET", f"/io?n={number}"), lambda: client.open_socket("/io")


def test_what_opens_the_conversation_is_no_write(index):
    assert index.timelines["v0"].writes == []


def test_the_socket_waits_for_the_last_poll_to_be_sent_and_that_for_the_probe(replayed):
    episode, poll, link = replayed
    assert poll(1).result() == b"hello"
    linking = link()
    eventually(lambda: f"{ORIGIN}/io" in episode.pacing.held)
    last = poll(2)
    with linking.result() as linked:
        assert not last.done()
        linked.send("probe?")
        assert (linked.recv(), last.result()) == ("probe!", b"data")
    assert not episode.misses


def test_a_page_that_stalls_while_it_connects_gets_a_miss(replayed, monkeypatch):
    monkeypatch.setattr(websockets, "STALL_SECONDS", 0)
    episode, poll, link = replayed
    poll(1), poll(2)
    with link().result() as linked:
        eventually(lambda: episode.misses)
        linked.send("probe?")
    [difference] = episode.misses[0][1].differing
    assert (difference.sent, difference.recorded) == (None, "probe?")
