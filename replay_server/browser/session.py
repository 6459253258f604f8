"""A browser in front of a replay: the session that agents, the verifier and calibration share."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from recorder.browser.driver import Driver
from recorder.browser.launch import Browser, launch
from recorder.browser.overlay import Action
from recorder.browser.settle import LiveSettler, VirtualSettler
from recorder.browser.window import Clock, Window, opened
from replay_server.episodes.episode import Episode
from replay_server.http.certificates import passing_authority
from replay_server.http.server import Only, listening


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

    async def do(self, actions: Sequence[Action], least_ms: float | None = None) -> str:
        self.episode.tick()
        return await super().do(actions, least_ms)


def clock_for(episode: Episode, seed: int, frozen: bool, shift: float = 0) -> Clock:
    """A page clock that starts at the time of the home visit, plus `shift` seconds."""
    return Clock(round((episode.visit.conditions.clock + shift) * 1000), seed, frozen)


@asynccontextmanager
async def offline_session(browser: Browser, episode: Episode, clock: Clock) -> AsyncIterator[OfflineDriver]:
    """A new window whose every request goes to the episode."""
    window = Window(browser, episode.visit.conditions, clock)
    async with listening(Only(episode), passing_authority()) as port, opened(window, port.number):
        yield OfflineDriver(window, episode)
