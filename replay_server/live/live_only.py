"""Episodes that run on the live site, and that the recording only helps to judge."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

from websockets.asyncio.client import ClientConnection
from websockets.exceptions import ConnectionClosed

from recorder.proxy.address_filter import host_and_port
from replay_server.episodes.episode import Episode
from replay_server.episodes.relaying import LiveMode, Relayed, RelayedSocket
from replay_server.http.replies import UNSENT_HEADERS
from replay_server.live.relays import CHANGED_BY_ANOTHER, LiveRelay, LiveSite
from replay_server.live.resetting import HOLDER, UNRESET, SiteLock, put_back, reset_site
from replay_server.live.site_client import NotRelayed
from replay_server.matching.matching import Asked
from replay_server.requests.fields import parse_message
from replay_server.requests.vocabulary import HEARTBEAT
from storage.errors import WobrecError
from storage.records.http import Request, asks_for_socket, without

log = logging.getLogger(__name__)

_held_by: dict[str, int] = {}  # for each site that an episode of this process has, the thread that waits on that one


async def open_live_only(
    site: LiveSite, home: str | None, stepped: bool = False, blocked_thread: int | None = None
) -> Episode:
    """An episode on the live site. If it may write or reset, this waits until it has the site to itself.

    A caller that blocks meanwhile gives its thread's id, so that it is not left waiting for an episode of its own.
    """
    episode = Episode(site.index, home, stepped)
    relay = episode.relay = _OnlyRelay(site, episode)
    if site.allow_writes or site.reset:
        await relay.take_site(blocked_thread)
    return episode


class _OnlyRelay(LiveRelay):
    mode: LiveMode = "only"

    def __init__(self, site: LiveSite, episode: Episode) -> None:
        super().__init__(site, episode)
        self._lock = SiteLock(site.index.recording.url)
        self._host = host_and_port(site.index.recording.url)
        self._sockets: list[ClientConnection] = []
        self._has_written = False

    async def take_site(self, blocked_thread: int | None) -> None:
        if blocked_thread and _held_by.get(self._host) == blocked_thread:
            raise WobrecError(
                f"Another of this thread's episodes has the live site at {self._host}, and two that may change it "
                "cannot share it. Close that one first."
            )
        await self._lock.acquire()
        try:
            if self._site.reset:
                self._lock.mark(HOLDER)
                await reset_site(self._site.reset)
            elif self._lock.standing.owner not in ("", HOLDER):
                raise WobrecError(f"The episode cannot begin, because {CHANGED_BY_ANOTHER}.")
            self._lock.mark(HOLDER)
        except BaseException:
            self._lock.release()
            raise
        if blocked_thread:
            _held_by[self._host] = blocked_thread

    async def _leave(self) -> None:
        """The site is put back, so that whoever comes next needs no reset command of their own."""
        try:
            for socket in self._sockets:
                await socket.close()
            if self._lock.is_held:
                await put_back(self._lock, self._site.reset if self._has_written else None)
        finally:
            if self._lock.is_held:
                _held_by.pop(self._host, None)
                self._lock.release()

    async def _relay(self, asked: Asked) -> Relayed | RelayedSocket:
        self._admit(asked)
        request = self._site.revealed(asked.request)
        if not asks_for_socket(request.headers):
            return self._pass_on(asked, await self._client.send(request))
        connection = await self._client.open_socket(request)
        self._sockets.append(connection)
        return _LiveSocket(self._site, self._episode, asked, connection, self._admit_message)

    async def _read(self, asked: Asked) -> Relayed:
        self._admit(asked)
        return await self._client.send(self._site.revealed(asked.request))

    def _admit(self, asked: Asked) -> None:
        """Raises NotRelayed if the request must not be sent."""
        if not self._lock.is_held and self._lock.is_changed_by_another():
            raise NotRelayed(CHANGED_BY_ANOTHER)
        if self._site.needs_consent(asked):
            self._check_write(asked.request)
            if self._site.reset and not self._has_written:
                self._lock.mark(UNRESET)
            self._has_written = True

    def _admit_message(self, asked: Asked) -> None:
        """A message counts as a write, unless a recorded page sent the same by itself."""
        recorded = (entry for entries in self._site.index.messages.values() for entry in entries)
        if not any(each.key == asked.reduced.key and each.role != "write" and not each.deliberate for each in recorded):
            self._admit(asked)


class _LiveSocket:
    """A WebSocket on which the episode's listeners hear each of the page's messages."""

    def __init__(
        self,
        site: LiveSite,
        episode: Episode,
        asked: Asked,
        connection: ClientConnection,
        admit: Callable[[Asked], None],
    ) -> None:
        self._site = site
        self._episode = episode
        self._asked = asked
        self._connection = connection
        self._admit = admit
        assert connection.response
        self.headers = site.hidden_headers(without(tuple(connection.response.headers.raw_items()), UNSENT_HEADERS))

    @property
    def close_code(self) -> int | None:
        return self._connection.close_code

    async def send(self, data: bytes, binary: bool) -> bool:
        request = Request("SEND", self._asked.request.url, body=data)
        if not HEARTBEAT.fullmatch(data):
            asked = self._episode.ask(request, parse_message(self._asked.call, data))
            try:
                self._admit(asked)
            except NotRelayed as refusal:
                self._episode.missed(asked, not_relayed=str(refusal))
                return False
        with suppress(ConnectionClosed):  # `messages` ends, which tells the page
            await self._connection.send(self._site.revealed(request).body, text=not binary)
        return True

    async def messages(self) -> AsyncIterator[str | bytes]:
        hide = self._site.secrets.hide
        with suppress(ConnectionClosed):
            async for message in self._connection:
                yield hide(message.encode()).decode(errors="replace") if isinstance(message, str) else hide(message)

    async def close(self) -> None:
        await self._connection.close()
