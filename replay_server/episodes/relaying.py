"""What the replay server needs of an episode's way to the live site. Only `live` has the code that connects."""

from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import dataclass
from typing import Literal, Protocol

from replay_server.episodes.served import Served
from replay_server.matching.matching import Asked
from storage.records.http import Headers, Miss, Request

# With "fill", the live site answers what the recording cannot. With "only", it answers everything.
LiveMode = Literal["fill", "only"]


@dataclass(frozen=True)
class Relayed:
    """A live response with a decoded body. If it is a stream, `body` is its start, and `rest` gives what follows."""

    status: int
    headers: Headers
    body: bytes
    rest: AsyncGenerator[bytes, None] | None = None


class RelayedSocket(Protocol):
    """An open WebSocket to the live site. `headers` are those of its handshake that the page is to get."""

    headers: Headers

    @property
    def close_code(self) -> int | None: ...

    async def send(self, data: bytes, binary: bool) -> bool:
        """Pass on one of the page's messages. False if it was refused, as a miss."""

    def messages(self) -> AsyncIterator[str | bytes]:
        """The site's messages, until it closes the socket."""

    async def close(self) -> None: ...


class Relay(Protocol):
    """Takes one episode's requests to the live site. It logs each miss that it returns."""

    mode: LiveMode

    async def answer(self, asked: Asked) -> Relayed | RelayedSocket | Miss: ...

    async def peek(self, request: Request) -> Served | None: ...

    async def aclose(self) -> None: ...
