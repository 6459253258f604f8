"""Holding back streams, long polls and WebSocket messages until it is their turn."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from replay_server.index.entries import Entry, Timeline
from replay_server.matching.matching import Hit
from replay_server.matching.progress import EpisodeProgress
from storage.records.http import Request

REPEAT_LIMIT = 25  # times that a page may send one request within a step
PAUSE_LIMIT_SECONDS = 1.0
TURN_SECONDS = 3.0  # after which a response no longer waits for requests that the page may never send
HEAD_START_SECONDS = 0.1  # for the answers to those requests, which travel on other connections
NO_HEADERS_YET = -1


def is_streamed(entry: Entry, request: Request) -> bool:
    """Whether the response goes out piece by piece."""
    return request.method != "HEAD" and bool(entry.exchange.messages or entry.exchange.fault)


def is_held_back(hit: Hit, request: Request) -> bool:
    """Whether the response has to wait for its turn."""
    entry = hit.entry
    return hit.exhausted or bool(entry.awaits or entry.waits_for) or entry.long_poll or is_streamed(entry, request)


class Pacing:
    """The requests that one episode keeps waiting. With `stepped`, long pauses last until the next `tick`.

    A browser that waits for its page to settle reads the public attributes. `held` maps the URL of each request that
    is kept open on purpose to the body bytes sent so far, and `changed` is the monotonic time of the last activity.
    """

    def __init__(self, progress: EpisodeProgress, stepped: bool) -> None:
        self.held: dict[str, int] = {}
        self.messages_sent = 0
        self.messages_received = 0
        self.fills = 0
        self._changed = 0.0
        self.ticks = 0
        self._progress = progress
        self._stepped = stepped
        self._repeats: Counter[str] = Counter()
        self._news = asyncio.Event()

    @property
    def changed(self) -> float:
        return time.monotonic() if self.fills else self._changed

    def note_activity(self) -> None:
        self._changed = time.monotonic()

    @contextmanager
    def filling(self) -> Iterator[None]:
        """While the live site is asked, the episode counts as active, and so a page's clock stands still."""
        self.fills += 1
        try:
            yield
        finally:
            self.fills -= 1
            self.note_activity()

    def wake(self) -> None:
        """Have everything that waits look again. Until it has, none of it counts as held."""
        self.held.clear()
        self._news.set()
        self._news = asyncio.Event()

    def tick(self) -> None:
        """Begin the agent's next step."""
        self.ticks += 1
        self._repeats.clear()
        self.wake()

    def is_spinning(self, key: str) -> bool:
        """Count a request, and say whether the page has sent it so often in this step that it must wait."""
        if self._stepped:
            self._repeats[key] += 1
        return self._repeats[key] > REPEAT_LIMIT

    async def until(self, condition: Callable[[], bool], url: str = "", sent: int = NO_HEADERS_YET) -> None:
        """Keep a request waiting. `sent` is how much of its body has gone out."""
        while not condition():
            self.held[url] = sent
            await self._news.wait()
        self.note_activity()

    async def comes_within(self, seconds: float, condition: Callable[[], bool], url: str = "") -> bool:
        """Wait for a condition, for no longer than this, and say whether it holds."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.until(condition, url)
        self.held.pop(url, None)
        return condition()

    async def in_turn(self, entry: Entry, url: str) -> None:
        """Wait until the page has sent what the entry `waits_for`."""
        if entry.waits_for:
            await self.comes_within(TURN_SECONDS, lambda: Counter(entry.waits_for) <= self._progress.sent_by_page, url)
            await asyncio.sleep(HEAD_START_SECONDS)
            self.note_activity()

    async def pause(self, seconds: float, url: str = "", sent: int = NO_HEADERS_YET) -> None:
        """Let a recorded gap pass: briefly in real time, or, if it was long, until the agent's next step."""
        if not self._stepped:
            await asyncio.sleep(min(seconds, PAUSE_LIMIT_SECONDS))
        elif seconds > PAUSE_LIMIT_SECONDS:
            ticks = self.ticks
            await self.until(lambda: self.ticks > ticks, url, sent)

    async def released(
        self, timeline: Timeline, since: float, moment: float, url: str = "", sent: int = NO_HEADERS_YET
    ) -> None:
        """Wait for what preceded the message recorded at `moment`, where `since` is the time of the one before."""
        event, read = timeline.causes(since, moment)
        await self.until(lambda: self.has_made(event, read) and not self._progress.left, url, sent)
        if not event and not read:
            await self.pause(moment - since, url, sent)

    def has_made(self, event: str, read: str = "") -> bool:
        """Whether the episode has made the write with this event and the read with this key. Either may be ""."""
        has_written = not event or event in self._progress.history.events
        return has_written and (not read or read in self._progress.seen)
