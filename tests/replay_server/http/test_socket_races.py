"""A page sends a write and opens a WebSocket at once, and either may reach the server first."""

import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.client import HTTPConnection

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from recorder.loop import held_open
from replay_server.episodes import pacing
from replay_server.episodes.episode import Episode
from replay_server.http.certificates import passing_authority
from replay_server.http.server import Only, listening
from replay_server.index.index import Index
from storage.records.demonstration import Step
from storage.records.http import Message
from storage.records.recording import Learned
from tests.support.origins import eventually
from tests.support.recordings import ORIGIN, START, got, recording, request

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
    with held_open(listening(Only(episode), passing_authority())) as port, ThreadPoolExecutor() as threads:

        def join():
            connection = HTTPConnection("127.0.0.1", port.number, timeout=10)
            connection.request("POST", f"{ORIGIN}/room/guests")
            with connection.getresponse() as response:
                assert response.read() == b"joined"
            connection.close()

        def open_link():
            return connect("ws://site.test/room", sock=socket.create_connection(("127.0.0.1", port.number)))

        yield episode, join, lambda: threads.submit(open_link)


def test_a_socket_that_overtakes_the_write_before_it_waits_for_that(replayed, monkeypatch):
    monkeypatch.setattr(pacing, "RACE_SECONDS", 60)
    episode, join, open_link = replayed
    linking = open_link()
    eventually(lambda: f"{ORIGIN}/room" in episode.pacing.held or linking.done())
    join()
    with linking.result() as linked:
        assert linked.recv() == GREETING
    assert not episode.misses


def test_a_socket_misses_if_the_write_never_comes(replayed):
    episode, _, open_link = replayed
    with pytest.raises(InvalidStatus, match="504"):
        open_link().result()
    assert [miss.request.url for _, miss in episode.misses] == [f"{ORIGIN}/room"]
    assert not episode.pacing.held
