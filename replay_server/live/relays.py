"""What both kinds of live episode share: the site that they may reach, and how its answers are passed on."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Coroutine
from contextlib import aclosing, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol, TypeVar

from recorder.proxy.address_filter import host_and_port
from recorder.trust import Trust
from replay_server.episodes.episode import Episode
from replay_server.episodes.relaying import LiveMode, Relayed, RelayedSocket
from replay_server.episodes.served import Served
from replay_server.index.index import Index
from replay_server.live.consent import Consent
from replay_server.live.resetting import ResetFailed, SiteLock, reset_site
from replay_server.live.site_client import NotRelayed, SiteClient
from replay_server.matching.matching import Asked
from replay_server.requests.sites import is_same_site
from storage.records.http import SAFE_METHODS, Headers, Miss, Request, media_type

log = logging.getLogger(__name__)

Result = TypeVar("Result")

TEXT_TYPES = ("text/", "json", "xml")
TEXT_LIMIT = 4 * 2**20  # bytes of one response that are kept for judges
EPISODE_TEXT_LIMIT = 256 * 2**20
PEEK_SECONDS = 30
WRITE_SECONDS = 10  # that a write under way is waited for, before the site is looked at or left
NO_CONSENT = "it may change the live site. Pass --allow-writes (allow_writes=True) to consent"
CHANGED_BY_ANOTHER = "another episode has changed the live site. Pass --reset (reset=) so that it can be put back"


class Secrets(Protocol):
    """Turns stand-ins into the secrets behind them, and back."""

    def reveal(self, request: Request) -> Request: ...

    def hide(self, data: bytes) -> bytes: ...

    def unfinished(self, data: bytes) -> int:
        """How many bytes at the end of a stream's data could be the start of a secret."""


class NoSecrets:
    """For a recording that has no stand-ins, or whose secrets are not at hand."""

    def reveal(self, request: Request) -> Request:
        return request

    def hide(self, data: bytes) -> bytes:
        return data

    def unfinished(self, data: bytes) -> int:
        return 0


@dataclass(frozen=True)
class LiveSite:
    """A recording's live site, and what the caller allows there. `reset` is the command that puts it back."""

    index: Index
    allow_writes: bool = False
    reset: str | None = None
    secrets: Secrets = field(default_factory=NoSecrets)
    trust: Trust = field(default_factory=Trust)

    @cached_property
    def consent(self) -> Consent:
        return Consent(self.index)

    @cached_property
    def origins(self) -> set[str]:
        """Those that answered in the recording."""
        answered = (entry.call.origin for entry in self.index.entries() if entry.exchange.response)
        return {self.index.recording.url, *answered}

    def is_own(self, url: str) -> bool:
        """Whether secrets and writes may go there: it is the site, or a service that the site's pages used as one."""
        return host_and_port(url) in self._own_hosts

    @cached_property
    def _own_hosts(self) -> set[str]:
        """Without this, an agent could type its password's stand-in into any other site, and have it sent there."""
        starts = {visit.url for visit in self.index.recording.visits} | {self.index.recording.url}
        own = starts | {origin for origin in self.origins if any(is_same_site(origin, url) for url in starts)}
        for entry in self.index.entries():
            request = entry.exchange.request
            if entry.call.origin not in own and (entry.role == "write" or self.secrets.reveal(request) != request):
                own.add(entry.call.origin)
        return set(map(host_and_port, own))

    def revealed(self, request: Request) -> Request:
        return self.secrets.reveal(request) if self.is_own(request.url) else request

    def hidden_headers(self, headers: Headers) -> Headers:
        return tuple((name, self.secrets.hide(value.encode("latin-1")).decode("latin-1")) for name, value in headers)


class LiveRelay(ABC):
    """One episode's way to the live site. Whatever is still under way ends when it is closed."""

    mode: LiveMode

    def __init__(self, site: LiveSite, episode: Episode) -> None:
        self._site = site
        self._episode = episode
        self._client = SiteClient(site.origins, site.trust)
        self._under_way: dict[asyncio.Task[Any], bool] = {}  # each with whether it may be a write
        self._text_kept = 0
        self._is_closed = False

    @abstractmethod
    async def _relay(self, asked: Asked) -> Relayed | RelayedSocket:
        """The site's answer as the page is to get it. Raises NotRelayed."""

    @abstractmethod
    async def _read(self, asked: Asked) -> Relayed:
        """The site's own answer to a peek. Raises NotRelayed."""

    @abstractmethod
    async def _leave(self) -> None:
        """Let go of the site."""

    async def answer(self, asked: Asked) -> Relayed | RelayedSocket | Miss:
        if asked.request.method in SAFE_METHODS:
            return await self._start(self._answer(asked), may_write=False)
        # A page may save and move on without waiting, and its write counts all the same.
        return await asyncio.shield(self._start(self._answer(asked), may_write=True))

    async def peek(self, request: Request) -> Served | None:
        asked = self._episode.read(request)
        if self._is_closed or self._site.consent.is_needed_for(asked.call, request):
            return None
        await self._finish_writes()
        with suppress(NotRelayed, TimeoutError):
            answer = await asyncio.wait_for(self._read(asked), PEEK_SECONDS)
            if answer.rest is None:
                body = self._site.secrets.hide(answer.body)
                return Served(asked, answer.status, self._site.hidden_headers(answer.headers), lambda: body)
            await answer.rest.aclose()
        return None

    async def aclose(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        try:
            await self._finish_writes()
            for task in self._under_way:
                task.cancel()
            await asyncio.gather(*self._under_way, return_exceptions=True)
            await self._client.aclose()
        finally:
            await self._leave()

    async def _answer(self, asked: Asked) -> Relayed | RelayedSocket | Miss:
        try:
            if self._is_closed:
                raise NotRelayed("the episode has ended")
            return await self._relay(asked)
        except NotRelayed as refusal:
            log.debug("Did not relay the %s %s: %s", asked.call.method, asked.reduced.key, refusal)
            return self._episode.missed(asked, not_relayed=str(refusal))

    def _start(self, work: Coroutine[Any, Any, Result], may_write: bool) -> asyncio.Task[Result]:
        task = asyncio.get_running_loop().create_task(work)
        self._under_way[task] = may_write
        task.add_done_callback(self._under_way.pop)
        return task

    async def _finish_writes(self) -> None:
        if writes := [task for task, may_write in self._under_way.items() if may_write]:
            await asyncio.wait(writes, timeout=WRITE_SECONDS)

    async def _put_back(self, lock: SiteLock, has_written: bool) -> None:
        """A failure must not cost the episode its verdict. The site then stays marked as changed."""
        try:
            if has_written and self._site.reset:
                await reset_site(self._site.reset)
            lock.mark()
        except ResetFailed as failure:
            log.warning("The live site was not put back after an episode. %s", failure)

    def _check_write(self, request: Request) -> None:
        """Raises NotRelayed unless the caller's consent covers this write."""
        if not self._site.allow_writes:
            raise NotRelayed(NO_CONSENT)
        if not self._site.is_own(request.url):
            raise NotRelayed("it may change another site than the one that was recorded")

    def _pass_on(self, asked: Asked, answer: Relayed) -> Relayed:
        """The site's answer without its secrets, noted as served."""
        episode, secrets = self._episode, self._site.secrets
        headers = self._site.hidden_headers(answer.headers)
        is_text = any(each in media_type(headers) for each in TEXT_TYPES)
        kept = bytearray()

        def shown(data: bytes) -> bytes:
            if is_text and len(kept) + len(data) <= TEXT_LIMIT and self._text_kept < EPISODE_TEXT_LIMIT:
                kept.extend(data)
                self._text_kept += len(data)
            return data

        async def rest(pieces: AsyncGenerator[bytes, None]) -> AsyncGenerator[bytes, None]:
            """A secret may straddle two pieces, so what could be its start waits for the next."""
            waiting = answer.body
            async with aclosing(pieces):
                while True:
                    waiting = secrets.hide(waiting)
                    ready = len(waiting) - secrets.unfinished(waiting)
                    yield shown(waiting[:ready])
                    waiting = waiting[ready:]
                    if (piece := await anext(pieces, None)) is None:
                        break
                    waiting += piece
            yield shown(waiting)

        episode.served.append(Served(asked, answer.status, headers, lambda: bytes(kept)))
        episode.cached_pages = True
        episode.progress.tick += 1
        episode.progress.seen[asked.reduced.key] = episode.progress.tick
        if answer.rest:
            return replace(answer, headers=headers, body=b"", rest=rest(answer.rest))
        return replace(answer, headers=headers, body=shown(secrets.hide(answer.body)))
