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
from recorder.proxy.politeness import Politeness
from recorder.trust import Trust
from replay_server.episodes.episode import Episode
from replay_server.episodes.relaying import LiveMode, Relayed, RelayedSocket
from replay_server.episodes.served import Served, with_session_cookies, with_session_credentials
from replay_server.index.index import Index
from replay_server.live.consent import Consent
from replay_server.live.site_client import NotRelayed, SiteClient
from replay_server.matching.matching import Asked
from replay_server.requests.sites import is_same_site
from storage.records.http import SAFE_METHODS, Headers, Miss, Request, media_type

log = logging.getLogger(__name__)

Result = TypeVar("Result")

TEXT_TYPES = ("text/", "json", "xml")
TEXT_LIMIT = 4 * 2**20  # bytes of one response that are kept for judges
EPISODE_TEXT_LIMIT = 256 * 2**20
PEEK_SECONDS = 120  # a fill may have to reset the site first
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
    politeness: Politeness = field(default_factory=Politeness)

    def needs_consent(self, asked: Asked) -> bool:
        call, request = asked.call, asked.request
        return Consent(self.index).is_needed_for(call, request) or self.index.may_act(call, request)

    @cached_property
    def polled(self) -> set[str]:
        """The endpoints of long polls."""
        return {entry.call.endpoint for entry in self.index.entries() if entry.long_poll}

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
        self._under_way: dict[asyncio.Task[Any], bool] = {}  # each with whether it lasts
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

    def _outlasts_page(self, asked: Asked) -> bool:
        """A page may save and move on without waiting, and its write counts all the same."""
        return asked.request.method not in SAFE_METHODS

    async def answer(self, asked: Asked) -> Relayed | RelayedSocket | Miss:
        return await self._run(self._answer(asked), self._outlasts_page(asked))

    async def peek(self, request: Request) -> Served | None:
        await self._finish_lasting()
        served = list(self._episode.served)
        asked = self._episode.read(with_session_credentials(with_session_cookies(request, served), served))
        if self._is_closed or self._site.needs_consent(asked):
            return None
        with suppress(NotRelayed, TimeoutError):
            answer = await asyncio.wait_for(self._run(self._read(asked), self._outlasts_page(asked)), PEEK_SECONDS)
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
            await self._finish_lasting()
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
        except Exception as error:  # whatever went wrong, the page gets an answer and the miss is listed
            log.debug("Relaying raised %s", type(error).__name__)
            return self._episode.missed(asked, not_relayed=f"wobrec could not pass it on ({type(error).__name__})")

    async def _run(self, work: Coroutine[Any, Any, Result], lasts: bool) -> Result:
        """Work that `lasts` goes on if its caller is cancelled."""
        task = asyncio.get_running_loop().create_task(work)
        self._under_way[task] = lasts
        task.add_done_callback(self._under_way.pop)
        return await (asyncio.shield(task) if lasts else task)

    async def _finish_lasting(self) -> None:
        if lasting := [task for task, lasts in self._under_way.items() if lasts]:
            await asyncio.wait(lasting, timeout=WRITE_SECONDS)

    def _check_write(self, request: Request) -> None:
        """Raises NotRelayed unless the caller's consent covers this write."""
        if not self._site.allow_writes:
            raise NotRelayed(NO_CONSENT)
        if not self._site.is_own(request.url):
            raise NotRelayed("it may change another site than the one that was recorded")

    def _pass_on(self, asked: Asked, answer: Relayed, is_write: bool = False) -> Relayed:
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

        episode.served.append(Served(asked, answer.status, headers, lambda: bytes(kept), is_write=is_write))
        episode.cached_pages = True
        episode.note_relayed(asked)
        if answer.rest:
            return replace(answer, headers=headers, body=b"", rest=rest(answer.rest))
        return replace(answer, headers=headers, body=shown(secrets.hide(answer.body)))
