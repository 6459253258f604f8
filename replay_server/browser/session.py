"""A browser in front of a replay: the session that agents, the verifier and calibration share."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from recorder.browser.driver import Driver
from recorder.browser.launch import Browser, launch
from recorder.browser.overlay import Action
from recorder.browser.settle import LiveSettler, VirtualSettler
from recorder.browser.window import Clock, Window, opened
from recorder.loop import spawn
from replay_server.episodes.episode import Episode
from replay_server.http.certificates import passing_authority
from replay_server.http.server import Only, listening

FILL_POLL_SECONDS = 0.05


def offline_browser(*, headless: bool = True, frozen: bool = True) -> AbstractAsyncContextManager[Browser]:
    """`frozen` browsers are for sessions on virtual time; the others for people and scripts."""
    return launch(passing_authority().key_hash, headless=headless, frame_control=frozen and headless)


class OfflineDriver(Driver):
    """Drives a window on an episode. Each action also lets the episode's slow streams move on."""

    def __init__(self, window: Window, episode: Episode) -> None:
        clock = window.clock
        settler = VirtualSettler(window, clock, episode.pacing) if clock and clock.frozen else LiveSettler(window)
        super().__init__(window, settler)
        self.episode = episode
        if clock and clock.frozen:
            episode.present.page_time = lambda: clock.now / 1000
        window.on_history_move = episode.shown.go_back

    async def do(self, actions: Sequence[Action], least_ms: float | None = None, more_follow: bool = False) -> str:
        self.episode.tick()
        error = await super().do(actions, least_ms, more_follow)
        clock = self.window.clock
        if self.episode.pacing.fills and clock and clock.frozen:  # settling gives up sooner than a reset may take
            while self.episode.pacing.fills:
                await asyncio.sleep(FILL_POLL_SECONDS)
            await super().do([], 0)
        return error

    @asynccontextmanager
    async def watchdog(self) -> AsyncIterator[asyncio.Timeout]:
        """A page that waits for a fill has not hung, so its time begins again after each."""
        async with super().watchdog() as limit:
            extending = spawn(self._extend(limit)) if self.episode.live == "fill" else None
            try:
                yield limit
            finally:
                if extending:
                    extending.cancel()

    async def _extend(self, limit: asyncio.Timeout) -> None:
        while not limit.expired():
            if self.episode.pacing.fills:
                limit.reschedule(asyncio.get_running_loop().time() + self.hung_seconds)
            await asyncio.sleep(FILL_POLL_SECONDS)


def clock_for(episode: Episode, seed: int, frozen: bool, shift: float = 0) -> Clock:
    """A page clock that starts at the time of the home visit, plus `shift` seconds."""
    return Clock(round((episode.visit.conditions.clock + shift) * 1000), seed, frozen)


@asynccontextmanager
async def offline_session(browser: Browser, episode: Episode, clock: Clock) -> AsyncIterator[OfflineDriver]:
    """A new window whose every request goes to the episode."""
    window = Window(browser, episode.visit.conditions, clock)
    async with listening(Only(episode), passing_authority()) as port, opened(window, port.number):
        yield OfflineDriver(window, episode)
