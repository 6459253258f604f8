"""Bringing the live site, and a session on it, into an episode's state.

If that takes writes, the site is reset first and marked as the episode's own. Another episode that needs the site
resets it again, and the first repeats its writes when it next has a miss. Without consent and a reset command, the
only session that has made the episode's writes is a recorded one, which is borrowed if the site still knows it.
"""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from replay_server.episodes.episode import Episode
from replay_server.episodes.served import Served
from replay_server.index.entries import Timeline
from replay_server.index.write_history import History
from replay_server.live.relays import CHANGED_BY_ANOTHER, LiveSite
from replay_server.live.resetting import HOLDER, POLL_SECONDS, UNRESET, ResetFailed, SiteLock, put_back, reset_site
from replay_server.live.shadow_session import ShadowSession, Unfit
from replay_server.live.site_client import NotRelayed, SiteClient
from replay_server.live.site_state import is_still_served, shows_state
from replay_server.requests import roles
from storage.records.http import header

log = logging.getLogger(__name__)

LENDER_LIMIT = 3  # recorded sessions that are tried
NEEDS_WRITES = (
    "the live site would first have to be sent this episode's writes. "
    "Pass --allow-writes and --reset (allow_writes=True, reset=)"
)
NOT_PUT_BACK = "the live site already shows a write that this episode has not made. Put it back, or pass --reset"


class Shadowing:
    """Keeps one episode's shadow session. `ready` may be called only during a `turn`."""

    def __init__(self, site: LiveSite, client: SiteClient, episode: Episode) -> None:
        self._site = site
        self._client = client
        self._episode = episode
        self._name = secrets.token_hex(8)  # as the owner of a changed site
        self._lock = SiteLock(site.index.recording.url)
        self._turn = asyncio.Lock()
        self._shadow: ShadowSession | None = None
        self._is_just_reset = False
        self._checked_after: int | None = None  # how many writes the shadow had made when the site was last checked
        self._unreachable: dict[int, str] = {}  # by state, why it cannot be had, so that it is tried only once

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Other fills hold the site only briefly. An exploration or a live episode may have it for long."""
        async with self._turn:
            while not self._lock.try_acquire():
                if self._lock.standing.owner in (HOLDER, UNRESET):
                    raise NotRelayed("another episode or an exploration has the live site to itself")
                await asyncio.sleep(POLL_SECONDS)
            try:
                yield
            finally:
                self._lock.release()

    async def ready(self, will_change: bool = False) -> ShadowSession:
        """A session in the episode's state. If it `will_change` the site, then the site is this episode's."""
        state = self._episode.progress.history.state
        if not will_change and (reason := self._unreachable.get(state)):
            raise NotRelayed(reason)
        shadow, self._shadow = self._shadow, None  # one that fails half way is of no more use
        if shadow and (not shadow.is_current() or shadow.first_place != self._episode.restarted_at):
            shadow = None
        try:
            self._shadow = await self._in_state(shadow, will_change)
        except Unfit as unfit:
            self._unreachable[state] = str(unfit)
            raise
        except ResetFailed as failure:
            log.warning("%s", failure)
            self._unreachable[state] = "the reset command failed"
            raise NotRelayed(self._unreachable[state]) from None
        return self._shadow

    def discard(self) -> None:
        self._shadow = None

    async def put_back(self) -> None:
        """Reset the site, if it still has this episode's writes."""
        if self._lock.standing.owner == self._name:
            await self._lock.acquire()
            try:
                if self._lock.standing.owner == self._name:
                    await put_back(self._lock, self._site.reset)
            finally:
                self._lock.release()

    async def _in_state(self, shadow: ShadowSession | None, will_change: bool) -> ShadowSession:
        site, episode = self._site, self._episode
        end = len(episode.served)  # the episode may go on meanwhile, with writes that are not allowed for here
        writes = [each for each in episode.served[episode.restarted_at :] if each.is_write]
        if len(writes) != len(episode.progress.history.writes):
            raise NotRelayed("the episode has written through a WebSocket or a stream, which cannot be repeated")
        changes = will_change or any(site.needs_consent(each.asked) for each in writes)
        owner = self._lock.standing.owner
        is_own = owner == self._name
        is_anothers = owner not in ("", HOLDER, self._name)  # a holder that has let go of the lock has died
        if is_anothers and not site.reset:
            raise NotRelayed(CHANGED_BY_ANOTHER)
        if changes and not (site.allow_writes and site.reset):
            if is_anothers:
                raise NotRelayed(NEEDS_WRITES)
            if shadow and shadow.lender and shadow.writes == len(writes):
                return await self._caught_up(shadow, end)
            return await self._borrowed(writes[-1], end)
        needs_reset = is_anothers or (changes and not is_own) or (is_own and shadow is None)
        if not needs_reset:
            try:
                return await self._caught_up(shadow or self._new_shadow(is_just_reset=False), end)
            except Unfit:
                if not site.reset or self._is_just_reset:
                    raise
        await self._reset(is_own_after=changes)
        return await self._caught_up(self._new_shadow(is_just_reset=True), end)

    def _new_shadow(self, is_just_reset: bool) -> ShadowSession:
        self._is_just_reset, self._checked_after = is_just_reset, None
        stamp = self._lock.standing.stamp
        return ShadowSession(self._site, self._client, self._episode, lambda: self._lock.standing.stamp == stamp)

    async def _reset(self, is_own_after: bool) -> None:
        """While it runs the site is nobody's to read, and if it fails the site stays so."""
        assert self._site.reset
        self._lock.mark(self._name)
        await reset_site(self._site.reset)
        if not is_own_after:
            self._lock.mark()

    async def _caught_up(self, shadow: ShadowSession, end: int) -> ShadowSession:
        while shadow.place < end:
            if shadow.is_before_write:
                await self._check_state(shadow)
            await shadow.follow()
        await self._check_state(shadow)
        return shadow

    async def _check_state(self, shadow: ShadowSession) -> None:
        """Once in each state that the home visit passed through, unless the site is known to be fresh."""
        if self._is_just_reset or shadow.lender or self._checked_after == shadow.writes:
            return
        self._checked_after = shadow.writes
        home = self._site.index.timelines[self._episode.visit.id]
        state = History(home.root, self._episode.progress.history.writes[: shadow.writes]).state
        if state in home.states and await shows_state(self._site, shadow, home, home.states.index(state)) is False:
            raise Unfit(NOT_PUT_BACK)

    async def _borrowed(self, last_write: Served, end: int) -> ShadowSession:
        """A recorded visit's own session, if that has made the same writes and the site still shows them."""
        served, state = self._episode.served[:end], self._episode.progress.history.state
        since_write = served[max(place for place, each in enumerate(served) if each is last_write) :]
        lenders = [each for each in self._lenders(last_write, served) if state in each.states]
        for lender in lenders[:LENDER_LIMIT]:
            writes = lender.states.index(state)
            shadow = self._new_shadow(is_just_reset=False)
            shadow.borrow(lender, writes, end)
            if await is_still_served(self._site, shadow, since_write):
                is_shown = await shows_state(self._site, shadow, lender, writes)
                has_only_logged_in = all(roles.is_about_session(each.call) for each in lender.writes)
                if is_shown or (is_shown is None and has_only_logged_in):
                    log.debug("Going on in the session of visit %s", lender.visit.id)
                    return shadow
        raise Unfit(NEEDS_WRITES)

    def _lenders(self, last_write: Served, served: Sequence[Served]) -> list[Timeline]:
        """First the visit whose tokens the browser has. Another's session can be had only if cookies are all of it."""
        index = self._site.index
        own = [index.timeline_of(last_write.entry)] if last_write.entry else []
        if any(header(each.asked.request.headers, "authorization") for each in served):
            return own
        return own + [each for each in reversed([*index.timelines.values()]) if not own or each is not own[0]]
