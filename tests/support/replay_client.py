"""A client that speaks to one episode's replay server as a page would, with no browser."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection

from websockets.sync.client import connect

from recorder.loop import held_open
from replay_server.http.certificates import passing_authority
from replay_server.http.server import Only, listening
from tests.support.recordings import ORIGIN


class Client:
    """Each call returns a future, since the server may hold its answer back."""

    def __init__(self, port, threads):
        self._address = ("127.0.0.1", port)
        self._threads = threads

    def fetch(self, method, path):
        return self._threads.submit(self._body_of, method, path)

    def open_socket(self, path):
        return self._threads.submit(connect, f"ws://site.test{path}", sock=socket.create_connection(self._address))

    def _body_of(self, method, path):
        with closing(HTTPConnection(*self._address, timeout=10)) as connection:
            connection.request(method, ORIGIN + path)
            with connection.getresponse() as response:
                return response.read()


@contextmanager
def client_of(episode):
    with held_open(listening(Only(episode), passing_authority())) as port, ThreadPoolExecutor() as threads:
        yield Client(port.number, threads)
