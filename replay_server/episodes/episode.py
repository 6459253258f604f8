"""One client's pass through a replay: matching its requests in turn, and moving its state on."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from recorder.loop import LOOP_THREAD, run
from replay_server.episodes.cache_policy import spoils_cache
from replay_server.episodes.echoes import Echo, echoed, echoed_body, echoes_for, with_recorded_claims
from replay_server.episodes.live_tokens import with_recorded_tokens
from replay_server.episodes.miss_log import MissLog
from replay_server.episodes.pacing import Pacing, is_held_back
from replay_server.episodes.page_clock import PageClock
from replay_server.episodes.relaying import LiveMode, Relay
from replay_server.episodes.served import Served, with_session_cookies
from replay_server.episodes.shown_pages import ShownPages
from replay_server.index.entries import Entry
from replay_server.index.index import Index
from replay_server.index.write_history import History
from replay_server.matching import batches
from replay_server.matching.equivalents import Equivalents
from replay_server.matching.free_fields import Derivations
from replay_server.matching.matching import Asked, Hit, match
from replay_server.matching.misses import explain, unanswered_write
from replay_server.matching.negotiation import may_lead_elsewhere
from replay_server.matching.progress import Cursor, EpisodeProgress
from replay_server.requests import roles
from replay_server.requests.fields import Call, Fields, parse
from replay_server.requests.keys import digest
from storage.records.http import Difference, Miss, Request, asks_for_socket, header

log = logging.getLogger(__name__)

RACE_SECONDS = 1.0  # for a write that a WebSocket has overtaken


class Episode:
    """Answers one client's requests from an index, preferring the responses of its `home` visit.

    Each request goes through `ask`, then `answer`, and then `missed` if there was none. `listeners` hear every
    request, recorded or not. `cached_pages` says that the browser's cache must be emptied before another episode.
    `served` has each answered HTTP request in order. A live episode has a `relay`, and must be closed.
    """

    def __init__(self, index: Index, home: str | None = None, stepped: bool = False) -> None:
        self.index = index
        timeline = index.timelines[home or index.recording.visit().id]
        self.visit = timeline.visit
        self.progress = EpisodeProgress(self.visit.id, History(timeline.root))
        self.present = PageClock(self.visit.conditions.clock)
        self.pacing = Pacing(self.progress, stepped)
        self.miss_log = MissLog()
        self.listeners: list[Callable[[Asked], None]] = []
        self.cached_pages = False
        self.shown = ShownPages()
        self.served: list[Served] = []
        self.restarted_at = 0  # how much of `served` came before the agent last chose to start again
        self.relay: Relay | None = None
        self._derivations = Derivations(index)
        self._unanswered_write: Miss | None = None

    @property
    def live(self) -> LiveMode | None:
        return self.relay.mode if self.relay else None

    async def aclose(self) -> None:
        """Let go of the live site, if the episode has one. Its report and what it was served can still be read."""
        if self.relay:
            await self.relay.aclose()

    @property
    def misses(self) -> deque[tuple[str, Miss]]:
        return self.miss_log.latest

    @property
    def ticks(self) -> int:
        """How many steps the agent has begun."""
        return self.pacing.ticks

    @property
    def start_url(self) -> str:
        """The first page of the home visit."""
        steps = self.index.recording.steps.get(self.visit.id)
        return steps[0].value if steps and steps[0].kind == "load" else self.visit.url

    def restart(self) -> None:
        """Forget every write, as if the site had been put back."""
        self.progress.restart()
        self.restarted_at = len(self.served)

    def report(self) -> dict[str, object]:
        """For the recording's author: each miss in full, with recorded values."""
        return self._report(miss for _, miss in self.misses)

    def report_for_agent(self) -> dict[str, object]:
        """The same keys with no recorded values, for wherever an agent may read them."""
        return self._report(miss.for_agent() for _, miss in self.misses)

    def _report(self, misses: Iterable[Miss]) -> dict[str, object]:
        return {"misses": [miss.summary() for miss in misses], "left_recording": self.progress.left is not None}

    def read(self, request: Request, call: Call | None = None) -> Asked:
        """A request with its call and its key. Nobody is told of it."""
        call = with_recorded_claims(call or parse(request), self.progress.echoes)
        return Asked(request, call, self.index.reducer.reduce(call, self.present))

    def fields_of(self, url: str) -> Fields:
        """What must match of an address, without its noise."""
        return self.index.reducer.reduce(parse(Request("GET", url)), self.present).fields

    def peek(self, request: Request) -> Served | None:
        """What a safe GET would get now in this episode's session, or None if that is not known.

        The episode does not move on, and neither listeners nor the miss log hear of it. In a live episode it blocks
        while the site is asked, so it must not be called on the event loop.
        """
        if request.method != "GET":
            return None
        if self.live != "only":
            asked = self.read(with_session_cookies(request, list(self.served)))
            hit = self._match(asked)
            if hit and hit.entry.role != "write" and hit.entry.exchange.response and not is_held_back(hit, request):
                return self.as_served(asked, hit, self._echoes_for(asked, hit.entry))
        if self.relay is None:
            return None
        if threading.current_thread().name == LOOP_THREAD:
            raise RuntimeError("peek() would block the event loop that it needs. Call it from another thread.")
        return run(self.relay.peek(request))

    def as_served(self, asked: Asked, hit: Hit, echoes: list[Echo]) -> Served:
        """A hit that has a response, as the page gets it. Its body is read only when it is asked for."""
        exchange, index = hit.entry.exchange, self.index
        assert exchange.response
        headers = exchange.response.headers
        if echoes:
            headers = tuple((name, echoed(text.encode("latin-1"), echoes).decode("latin-1")) for name, text in headers)

        def body() -> bytes:
            if asked.request.method == "HEAD":
                return b""
            return echoed_body(headers, index.body(exchange) if hit.body is None else hit.body, echoes)

        return Served(asked, exchange.response.status, headers, body, hit.entry, hit.write is not None)

    def ask(self, request: Request, call: Call | None = None) -> Asked:
        """Read a request, and tell the listeners of it. `call` is given for a WebSocket message."""
        asked = self.read(request, call)
        self.pacing.note_activity()
        self.shown.note_request(asked)
        effect = self.index.decider.effects.of(asked.call, asked.reduced)
        if effect and effect.kind == "background":  # recorded or not, it has been sent
            self.progress.lanes.add(effect.endpoint, asked.reduced.key)
        for listener in self.listeners:
            listener(asked)
        return asked

    def answer(self, asked: Asked) -> tuple[Hit, list[Echo]] | None:
        """The recorded response that fits the episode's state, with the replacements to make in it."""
        answer = None if self.live == "only" else self._recorded_answer(asked)
        if answer:
            hit, echoes = answer
            response = hit.entry.exchange.response
            # What is held back is noted by the server, once it has been sent.
            if response and response.status != 101 and not is_held_back(hit, asked.request):
                self.served.append(self.as_served(asked, hit, echoes))
        return answer

    def is_socket_of_another_state(self, asked: Asked) -> bool:
        """Of a request that got no answer: whether it opens a WebSocket that was recorded after other writes."""
        is_socket = asks_for_socket(asked.request.headers)
        return is_socket and self.live != "only" and bool(self.index.by_key[asked.reduced.key])

    async def wait_for_state_of(self, asked: Asked) -> None:
        """Gives the writes that a WebSocket may have overtaken a moment to arrive."""
        await self.pacing.comes_within(RACE_SECONDS, lambda: self._match(asked) is not None, asked.request.url)

    def _recorded_answer(self, asked: Asked) -> tuple[Hit, list[Echo]] | None:
        if hit := self._match(asked):
            if hit.write and (difference := may_lead_elsewhere(asked.request, hit.entry)):
                self._note_unanswered_write(asked, hit, difference)
                return None
            return hit, self.accept(asked, hit)
        for posing in self._with_recorded_tokens(asked):
            if hit := match(posing, self.index, self.progress):
                return hit, self.accept(posing, hit)
        if hit := self.shown.restored(asked):
            log.debug("Showed %s as it was, because the browser went back to its page", hit.entry.key)
            self.shown.note_hit(asked, hit)
            return hit, self._echoes_for(asked, hit.entry)
        if hit := self._regrouped(asked):
            return hit, []
        for call in self._equivalents(asked):
            equivalent = Asked(asked.request, call, self.index.reducer.reduce(call, self.present))
            hit = self._match(equivalent)
            if hit and not hit.write:
                log.debug("Answered a %s from the equivalent request %s", asked.call.method, hit.entry.key)
                return hit, self._echoes_for(equivalent, hit.entry)
        return None

    def _note_unanswered_write(self, asked: Asked, hit: Hit, difference: Difference) -> None:
        """Its effect is recorded, so the state moves on and only its answer misses. A live site is asked instead."""
        if self.relay is None:
            self._unanswered_write = unanswered_write(asked, hit.entry, difference, self.progress)
            self.accept(asked, hit)

    def _with_recorded_tokens(self, asked: Asked) -> list[Asked]:
        calls = with_recorded_tokens(asked.call, self.index, self.served) if self.relay else ()
        return [self.read(asked.request, call) for call in calls]

    def note_relayed(self, asked: Asked) -> None:
        """The live site has answered this, so what waits for the request may go on."""
        self.progress.tick += 1
        for each in (asked, *self._with_recorded_tokens(asked)):
            self.progress.seen[each.reduced.key] = self.progress.tick
        self.pacing.wake()

    def _match(self, asked: Asked) -> Hit | None:
        """Where the site itself can be asked, no answer is derived."""
        return match(asked, self.index, self.progress) if self.live else self._derivations.match(asked, self.progress)

    def _regrouped(self, asked: Asked) -> Hit | None:
        """The answer to GraphQL queries that were recorded in other company."""
        wanted = batches.members_of(asked.call, asked.reduced)
        if not wanted:
            return None

        def answer_now(entry: Entry) -> bytes | None:
            hit = match(Asked(asked.request, entry.call, entry.reduced), self.index, self.progress)
            return self.index.body(hit.entry.exchange) if hit else None

        found = batches.regrouped(wanted, self.index, answer_now)
        return found and Hit(found[0], body=found[1])

    def _equivalents(self, asked: Asked) -> Iterator[Call]:
        """Other calls whose recorded answer would be this one's too."""
        if asked.call.method == "HEAD":
            yield replace(asked.call, method="GET")
        # A tool such as curl cannot know which headers the page's script added to an imported request.
        if "Mozilla" not in header(asked.request.headers, "user-agent"):
            yield from self.index.with_script_headers(asked.call)
        yield from Equivalents(self.index).calls_like(asked.call, asked.reduced)

    def accept(self, asked: Asked, hit: Hit) -> list[Echo]:
        """Move the episode's progress past a hit, and give the replacements to make in its response."""
        progress, entry = self.progress, hit.entry
        progress.tick += 1
        log.debug("Answered the %s %s from visit %s", entry.role, entry.key, entry.exchange.visit)
        if entry.message is None and entry.role != "asset" and roles.is_navigation(asked.request):
            progress.page += 1
        progress.note_served(entry)
        if hit.write:
            progress.history.add(hit.write)
            if hit.write.lane == progress.unsaved:
                progress.left = progress.unsaved = None
        elif not hit.stands_in:
            place = (entry.key, progress.history.state, header(asked.request.headers, "accept"))
            progress.cursors[place] = Cursor(entry, hit.place, progress.tick, progress.page)
        progress.bind(entry, asked.reduced)
        self.shown.note_hit(asked, hit)
        self.cached_pages = self.cached_pages or spoils_cache(entry)
        if entry.role != "asset":
            self.pacing.wake()
        return self._echoes_for(asked, entry)

    def _echoes_for(self, asked: Asked, entry: Entry) -> list[Echo]:
        sent = {name: noisy.value for name, noisy in asked.reduced.noise.items()}
        return echoes_for(entry, sent, self.progress.echoes)

    def pick_message(self, asked: Asked, expected: list[Entry]) -> tuple[Entry, list[Echo]] | None:
        """Which of the WebSocket messages that could come next this one is."""
        if self.progress.left is not None:
            return None
        for entry in expected:
            if entry.key == asked.reduced.key and not self.progress.confuses(entry, asked.reduced):
                write = self.index.builder.write_of(asked.call, asked.reduced) if entry.event else None
                return entry, self.accept(asked, Hit(entry, write))
        return None

    def missed(self, asked: Asked, candidates: Iterable[Entry] | None = None, not_relayed: str = "") -> Miss:
        """Explain and keep a miss. `candidates` are the entries among which to seek the nearest, if not all."""
        if self._unanswered_write and self._unanswered_write.request is asked.request:
            miss = self._unanswered_write
        else:
            miss = replace(explain(asked, self.index, self.progress, candidates), not_relayed=not_relayed)
            if miss.needed and self.index.role_of(asked.call, asked.request) == "write":
                self._leave(asked)
        log.debug("Missed the %s %s: %s", asked.call.method, asked.reduced.key, miss.reason)
        self.miss_log.add(digest(asked.reduced.key, miss.reason, miss.writes, miss.home), miss)
        return miss

    def _leave(self, asked: Asked) -> None:
        """After a write that was never recorded, no recorded state holds."""
        log.debug("Left the recording, because %s is a write", asked.reduced.key)
        progress, write = self.progress, self.index.builder.write_of(asked.call, asked.reduced)
        is_only_cause = progress.left is None or progress.unsaved == write.lane
        progress.unsaved = write.lane if write.overwrites and is_only_cause else None
        progress.left = progress.left or asked.call.endpoint

    def tick(self) -> None:
        """Begin the agent's next step, which lets slow streams move on."""
        self.pacing.tick()
