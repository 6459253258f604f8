"""One episode's side of the replay: its progress, its misses, and the requests that it keeps waiting."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from replay_server.http.replies import Echo, echoes_for
from replay_server.index.entries import Entry
from replay_server.index.index import Index
from replay_server.index.write_history import History
from replay_server.matching.matching import Asked, Hit, match
from replay_server.matching.misses import explain
from replay_server.matching.progress import Cursor, EpisodeProgress
from replay_server.requests import roles
from replay_server.requests.fields import Call, parse
from replay_server.requests.keys import digest
from storage.records.http import Miss, Request, header

REPEAT_LIMIT = 25
MISS_LIMIT = 1000
PAUSE_LIMIT_SECONDS = 1.0
CLOCK_SLACK_SECONDS = 60


class _Present:
    """The times that a page's clock may show: ours, if we set it, or the real one of somebody else's browser."""

    def __init__(self, start: float) -> None:
        self.start = start
        self.began = time.time()
        self.page_time: Callable[[], float] = lambda: self.start + time.time() - self.began

    def __contains__(self, moment: object) -> bool:
        spans = ((self.start, self.page_time()), (self.began, time.time()))
        slack = CLOCK_SLACK_SECONDS
        return isinstance(moment, float) and any(first - slack <= moment <= last + slack for first, last in spans)


class Episode:
    """`listeners` hear every request, recorded or not. With `stepped`, long pauses in streams last until `tick`."""

    def __init__(self, index: Index, home: str | None = None, stepped: bool = False) -> None:
        self.index = index
        self.visit = index.recording.visit(home)
        self.progress = EpisodeProgress(self.visit.id, History(index.timelines[self.visit.id].root))
        self.present = _Present(self.visit.conditions.clock)
        self.misses: deque[tuple[str, Miss]] = deque(maxlen=MISS_LIMIT)
        self.listeners: list[Callable[[Asked], None]] = []
        self.on_miss: Callable[[str, Miss], None] = lambda _key, _miss: None
        self.held: dict[str, int] = {}
        self.messages_sent = 0
        self.messages_received = 0
        self.changed = 0.0
        self._stepped = stepped
        self.ticks = 0
        self._repeats: Counter[str] = Counter()
        self.cached_pages = False
        self._news = asyncio.Event()

    @property
    def start_url(self) -> str:
        """The first page of the home visit."""
        steps = self.index.recording.steps.get(self.visit.id)
        return steps[0].value if steps and steps[0].kind == "load" else self.visit.url

    def report(self) -> dict[str, object]:
        """For the recording's author: each miss in full, with recorded values."""
        return self._report(miss for _, miss in self.misses)

    def report_for_agent(self) -> dict[str, object]:
        """The same keys with no recorded values, for wherever an agent may read them."""
        return self._report(miss.for_agent() for _, miss in self.misses)

    def _report(self, misses: Iterable[Miss]) -> dict[str, object]:
        return {"misses": [miss.summary() for miss in misses], "left_recording": self.progress.left is not None}

    def ask(self, request: Request, call: Call | None = None) -> Asked:
        call = call or parse(request)
        asked = Asked(request, call, self.index.reducer.reduce(call, self.present))
        self.changed = time.monotonic()
        for listener in self.listeners:
            listener(asked)
        return asked

    def answer(self, asked: Asked) -> tuple[Hit, list[Echo]] | None:
        if hit := match(asked, self.index, self.progress):
            return hit, self.accept(asked, hit)
        for call in self._equivalents(asked):
            hit = match(
                Asked(asked.request, call, self.index.reducer.reduce(call, self.present)), self.index, self.progress
            )
            if hit and not hit.write:
                return hit, []
        return None

    def _equivalents(self, asked: Asked) -> Iterator[Call]:
        """Other calls whose recorded answer would be this one's too."""
        if asked.call.method == "HEAD":
            yield replace(asked.call, method="GET")
        # A tool such as curl cannot know which headers the page's script added to an imported request.
        if "Mozilla" not in header(asked.request.headers, "user-agent"):
            yield from self.index.with_script_headers(asked.call)

    def accept(self, asked: Asked, hit: Hit) -> list[Echo]:
        progress, entry = self.progress, hit.entry
        progress.tick += 1
        progress.page += entry.message is None and entry.role != "asset" and roles.is_navigation(asked.request)
        progress.seen[entry.key] = progress.tick
        if hit.write:
            progress.history.add(hit.write)
        else:
            place = (entry.key, progress.history.state, header(asked.request.headers, "accept"))
            progress.cursors[place] = Cursor(entry, hit.place, progress.tick, progress.page)
        progress.bind(entry, asked.reduced)
        self.cached_pages |= _may_linger(entry)
        if entry.role != "asset":
            self.wake()
        return echoes_for(entry, {name: value for name, (value, _) in asked.reduced.noise.items()}, progress.echoes)

    def pick_message(self, asked: Asked, expected: list[Entry]) -> tuple[Entry, list[Echo]] | None:
        """Which of the WebSocket messages that could come next this one is."""
        for entry in expected if self.progress.left is None else ():
            if entry.key == asked.reduced.key and not self.progress.confuses(entry, asked.reduced):
                write = self.index.placer.write_of(asked.call, asked.reduced) if entry.event else None
                return entry, self.accept(asked, Hit(entry, write))
        return None

    def missed(self, asked: Asked, candidates: Iterable[Entry] | None = None) -> Miss:
        miss = explain(asked, self.index, self.progress, candidates)
        own_site = any(site in asked.call.origin for site in self._sites) or miss.nearest
        if self.progress.left is None and own_site and self.index.role_of(asked.call, asked.request) == "write":
            self.progress.left = asked.call.endpoint
        self.note_miss(digest(asked.reduced.key, miss.reason, miss.writes, miss.home), miss)
        return miss

    def note_miss(self, key: str, miss: Miss) -> None:
        self.misses.append((key, miss))
        self.on_miss(key, miss)

    @property
    def _sites(self) -> set[str]:
        """A write to a third party that the recording knows nothing of cannot change the site."""
        hosts = (parse(Request("GET", visit.url)).origin.partition("//")[2] for visit in self.index.recording.visits)
        return {".".join(host.partition(":")[0].split(".")[-2:]) for host in hosts}

    def wake(self) -> None:
        """Have everything that waits look again. Until it has, none of it counts as held."""
        self.held.clear()
        self._news.set()
        self._news = asyncio.Event()

    def tick(self) -> None:
        self.ticks += 1
        self._repeats.clear()
        self.wake()

    def is_spinning(self, asked: Asked) -> bool:
        """Whether a page asks for one thing over and over within a step, and should be made to wait for the next."""
        if self._stepped:
            self._repeats[asked.reduced.key] += 1
        return self._repeats[asked.reduced.key] > REPEAT_LIMIT

    async def until(self, condition: Callable[[], bool], url: str = "", sent: int = -1) -> None:
        """Keep a request waiting. `sent` is how much of its body has gone out."""
        while not condition():
            self.held[url] = sent
            await self._news.wait()
        self.changed = time.monotonic()

    async def pause(self, seconds: float, url: str = "", sent: int = -1) -> None:
        """Let a recorded gap pass: briefly in real time, or, if it was long, until the agent's next step."""
        if not self._stepped:
            await asyncio.sleep(min(seconds, PAUSE_LIMIT_SECONDS))
        elif seconds > PAUSE_LIMIT_SECONDS:
            ticks = self.ticks
            await self.until(lambda: self.ticks > ticks, url, sent)

    async def released(self, entry: Entry, since: float, moment: float, url: str = "", sent: int = -1) -> None:
        """Wait for what preceded a message in the recording, where `since` is the time of the one before."""
        event, read = self.index.timeline_of(entry).causes(since, moment)
        await self.until(lambda: self.has_made(event, read) and not self.progress.left, url, sent)
        if not event and not read:
            await self.pause(moment - since, url, sent)

    def has_made(self, event: str, read: str = "") -> bool:
        return (not event or event in self.progress.history.events) and (not read or read in self.progress.seen)


def _may_linger(entry: Entry) -> bool:
    """Whether the browser's cache could now answer a later episode differently than the replay would."""
    response = entry.exchange.response
    if response is None or entry.call.method != "GET":
        return False
    if entry.role == "asset":
        return entry.writes > 0 or bool(header(response.headers, "set-cookie"))
    dated = any(header(response.headers, name) for name in ("last-modified", "expires"))
    return dated or "max-age" in header(response.headers, "cache-control") or response.status in (301, 308)
