"""Episodes that are served from the recording, and get the live site's answer in place of a miss.

A fill must be what the site would say in the episode's own state, so it is asked in a session that `shadowing` has
brought into that state. Where that cannot be had, the request stays a miss that says why.
"""

import asyncio
import logging
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import replace
from functools import cache

from recorder.trust import Trust
from replay_server.episodes.episode import Episode
from replay_server.episodes.relaying import LiveMode, Relayed
from replay_server.index.index import Index
from replay_server.live.keeping import Destination, KeptVisit
from replay_server.live.relays import CHANGED_BY_ANOTHER, LiveRelay, LiveSite
from replay_server.live.shadow_session import ShadowSession
from replay_server.live.shadowing import Shadowing
from replay_server.live.site_client import NotRelayed
from replay_server.matching.matching import Asked
from storage.errors import WobrecError
from storage.records.http import header
from storage.workspace import Workspace

log = logging.getLogger(__name__)

NO_RESET = "it may change the live site, which nothing would put back. Pass --reset (reset=) as well"


def open_fill(site: LiveSite, home: str | None, stepped: bool = False, keep_in: Destination | None = None) -> Episode:
    """An episode whose misses are filled. It asks the site nothing until the first. Close it with `aclose`."""
    episode = Episode(site.index, home, stepped)
    episode.relay = _FillRelay(site, episode, keep_in)
    return episode


def fills_of(
    workspace: Workspace, name: str, allow_writes: bool, reset: str | None, trust: Trust
) -> Callable[[Index, str | None], Episode]:
    """Makes fill episodes of a workspace's own recording, which has no stand-ins, and keeps their fills there."""
    site_of = cache(lambda index: LiveSite(index, allow_writes, reset, trust=trust))
    return lambda index, home: open_fill(site_of(index), home, keep_in=Destination(workspace, name))


class _FillRelay(LiveRelay):
    mode: LiveMode = "fill"

    def __init__(self, site: LiveSite, episode: Episode, destination: Destination | None) -> None:
        super().__init__(site, episode)
        self._destination = destination
        self._shadows = Shadowing(site, self._client, episode)
        self._keeping = asyncio.Lock()
        self._kept: dict[ShadowSession, KeptVisit] = {}
        self._is_keepable = True
        self._has_filled_write = False

    def _outlasts_page(self, asked: Asked) -> bool:
        """Even a read may be resetting the site or repeating a write, which must not be broken off."""
        return True

    async def _relay(self, asked: Asked) -> Relayed:
        self._check_fillable(asked)
        may_change = self._site.needs_consent(asked)
        if may_change:
            self._check_write(asked.request)
            if not self._site.reset:
                raise NotRelayed(NO_RESET)
        index = self._site.index
        is_write = index.role_of(asked.call, asked.request) == "write" or index.may_act(asked.call, asked.request)
        with self._episode.pacing.filling():
            if may_change or is_write:
                async with self._shadows.turn():
                    shadow = await self._shadows.ready(may_change)
                    passed = self._fill(shadow, asked, await self._write(shadow, asked), is_write)
            else:
                shadow, answer = await self._read_in_state(asked)
                passed = self._fill(shadow, asked, answer, is_write=False)
            await self._keep(shadow)
        return passed

    async def _read(self, asked: Asked) -> Relayed:
        self._check_fillable(asked)
        shadow, answer = await self._read_in_state(asked)
        await self._keep(shadow)
        return answer

    async def _leave(self) -> None:
        await self._shadows.put_back()
        if self._destination and any([await asyncio.to_thread(each.finish) for each in self._kept.values()]):
            await asyncio.to_thread(self._destination.learn)

    def _check_fillable(self, asked: Asked) -> None:
        """Raises NotRelayed for what no state of the live site could answer truly."""
        index, progress = self._site.index, self._episode.progress
        if index.role_of(asked.call, asked.request) == "beacon":
            raise NotRelayed("the page does not need it")
        if progress.left:
            raise NotRelayed("the episode has made a write that the live site was not sent")
        if header(asked.request.headers, "upgrade") or asked.call.endpoint in self._site.polled:
            raise NotRelayed('a WebSocket or a long poll needs a capture, or live="only"')
        affecting = index.decider.effects.affecting.get(asked.call.endpoint, ())
        if any(progress.lanes.of(effect.endpoint) for effect in affecting):
            raise NotRelayed("it depends on what the page has saved by itself, which the live site was not sent")

    async def _read_in_state(self, asked: Asked) -> tuple[ShadowSession, Relayed]:
        """Reads overlap. Only if another episode took the site meanwhile is one asked again, with the site held."""
        async with self._shadows.turn():
            shadow = await self._shadows.ready()
        try:
            answer = await shadow.send(asked)
        except NotRelayed:
            if shadow.is_current():  # or else a reset has cut the connection
                raise
        else:
            if shadow.is_current():
                return shadow, answer
            if answer.rest:
                await answer.rest.aclose()
        async with self._shadows.turn():
            shadow = await self._shadows.ready()
            return shadow, await shadow.send(asked)

    async def _write(self, shadow: ShadowSession, asked: Asked) -> Relayed:
        try:
            answer = await shadow.send(asked)
        except NotRelayed:  # nobody knows what the site has done
            self._shadows.discard()
            raise
        # A later replay would not know that there was a write.
        if answer.rest or self._site.index.may_act(asked.call, asked.request):
            self._is_keepable = False
        return answer

    def _fill(self, shadow: ShadowSession, asked: Asked, answer: Relayed, is_write: bool) -> Relayed:
        episode = self._episode
        if answer.rest:
            answer = replace(answer, rest=self._while_unchanged(shadow, answer.rest))
        shadow.note_own(len(episode.served), is_write)
        passed = self._pass_on(asked, answer, is_write)
        if is_write:
            self._has_filled_write = True
            episode.progress.history.add(self._site.index.builder.write_of(asked.call, asked.reduced))
        log.debug("Filled the %s %s", asked.call.method, asked.reduced.key)
        return passed

    async def _while_unchanged(
        self, shadow: ShadowSession, pieces: AsyncGenerator[bytes, None]
    ) -> AsyncGenerator[bytes, None]:
        """A stream is cut once another episode has taken the site, whose writes it would report."""
        async with aclosing(pieces):
            async for piece in pieces:
                if not shadow.is_current():
                    raise NotRelayed(CHANGED_BY_ANOTHER)
                yield piece

    async def _keep(self, shadow: ShadowSession) -> None:
        fetches, shadow.fetches = shadow.fetches, []
        if self._destination is None or not self._is_keepable:
            return
        if shadow not in self._kept:
            self._kept[shadow] = KeptVisit(self._destination, self._episode.visit.id, shadow.borrowed_writes)
        try:
            async with self._keeping:
                await asyncio.to_thread(self._kept[shadow].add, fetches, self._has_filled_write)
        except WobrecError as error:  # the episode can go on, but what follows a gap would be in the wrong state
            self._is_keepable = False
            log.warning("A fill could not be kept. %s", error)
