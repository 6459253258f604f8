"""A page sends a write and opens a WebSocket at once, and either may reach the server first."""

from dataclasses import replace

import pytest
from websockets.exceptions import InvalidStatus

from replay_server.episodes.episode import Episode
from replay_server.index.index import Index
from storage.records.demonstration import Step
from storage.records.http import Message
from storage.records.recording import Learned
from tests.support.origins import eventually
from tests.support.recordings import ORIGIN, START, got, recording, request
from tests.support.replay_client import client_of

GREETING = "one guest"


@pytest.fixture
def replayed():
    visit = [
        got(request("GET /", sec_fetch_mode="navigate"), "page", step=0),
        got("POST /room/guests", "joined", step=1),
        got(request("GET /room", upgrade="websocket"), GREETING, 101, fault="open", step=1),
    ]
    made = recording(visit, steps=[Step("load"), Step("click")])
    page, write, link = made.exchanges
    link = replace(link, messages=(Message(START + 0.22, len(GREETING), False),))
    learned = Learned(writes=(f"POST {ORIGIN}/room/guests",))
    episode = Episode(Index(replace(made, exchanges=[page, write, link], learned=learned)))
    with client_of(episode) as client:
        yield episode, client


def test_a_socket_that_overtakes_the_write_before_it_waits_for_that(replayed, monkeypatch):
    monkeypatch.setattr("replay_server.episodes.episode.RACE_SECONDS", 60)
    episode, client = replayed
    linking = client.open_socket("/room")
    eventually(lambda: f"{ORIGIN}/room" in episode.pacing.held or linking.done())
    assert client.fetch("POST", "/room/guests").result() == b"joined"
    with linking.result() as linked:
        assert linked.recv() == GREETING
    assert not episode.misses


def test_a_socket_misses_if_the_write_never_comes(replayed):
    episode, client = replayed
    with pytest.raises(InvalidStatus, match="504"):
        client.open_socket("/room").result()
    assert [miss.request.url for _, miss in episode.misses] == [f"{ORIGIN}/room"]
    assert not episode.pacing.held
