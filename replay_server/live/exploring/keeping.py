"""Deciding which answers of an exploration go into the recording. None may change how the rest of it replays."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

from replay_server.episodes.episode import Episode
from replay_server.learning.sightings import BARE_BODY
from replay_server.live.exploring.caution import HAS_ACTED, Caution, Shape
from replay_server.live.exploring.sentinel import Sentinel
from replay_server.live.exploring.trips import State, Trip, Trips
from replay_server.matching.matching import Asked, match
from replay_server.requests import roles
from replay_server.requests.cookies import is_preference
from replay_server.requests.fields import Call, parse
from replay_server.requests.rules import covers
from storage.errors import WobrecError
from storage.records.http import Exchange, Request

log = logging.getLogger(__name__)

BODY_LIMIT = 5_000_000  # bytes; a larger answer is a download, or a page that no agent reads
TOO_MANY_REQUESTS = 429
REFUSALS = (407, 419)
BAD_QUESTION = (400, 404, 422)  # as for a search that the site cannot parse


class Spoiled(Exception):
    """The session has left the state that was being explored."""


class Halted(WobrecError):
    """Nothing more may be asked of the site."""


class ChangedForGood(Halted):
    """A request that should only have read has changed the site, and there is no way to put that back."""

    def __init__(self) -> None:
        super().__init__(
            "The site changed while it was read, and a new session did not undo that. "
            "Pass --reset, or capture the site again as it is now."
        )


class Keeper:
    """Knows what the recording has for one state, and adds to that."""

    def __init__(self, trips: Trips, state: State, caution: Caution) -> None:
        self._trips = trips
        self._index = trips.index
        self._account = trips.account
        self._caution = caution
        self._kept: dict[str, Exchange] = {}
        self._cookie_verdicts: dict[Shape, bool] = {}
        self._progress = Episode(trips.index, state.timeline.visit.id).progress
        for write in state.timeline.made[: state.writes]:
            self._progress.history.add(write)

    def key_of(self, request: Request) -> str:
        return self._index.reducer.reduce(parse(request)).key

    def recorded(self, request: Request) -> Exchange | None:
        """What a replay would answer a read with, in this state."""
        call = parse(request)
        reduced = self._index.reducer.reduce(call)
        if reduced.key in self._kept:
            return self._kept[reduced.key]
        hit = match(Asked(request, call, reduced), self._index, self._progress)
        return hit.entry.exchange if hit and not hit.write else None

    async def keep(
        self, trip: Trip, batch: Sequence[Exchange], sentinel: Sentinel, has_clicked: bool = False
    ) -> list[Exchange]:
        """Store what is new in a batch, and return that. Raises `Spoiled` if the site changed while it was read."""
        answered = [(each, parse(each.request)) for each in batch if each.response and not each.fault]
        if any(each.response and each.response.status == TOO_MANY_REQUESTS for each, _ in answered):
            raise Halted("The site asks for fewer requests (status 429). Run it again with a lower --rate.")
        reads = [(each, call) for each, call in answered if not roles.is_asset(call, each)]
        doubtful = [(each, call) for each, call in reads if self._caution.is_doubtful(call, each.request)]
        if unanswered := [(each, call) for each, call in doubtful if not self._answers_a_question(each, call)]:
            self._drop_for(unanswered)
        unknown = [(each, call) for each, call in reads if not self.recorded(each.request)]
        if acted := [(each, call) for each, call in unknown if self._has_acted(each, call)]:
            self._drop_for(acted)
        suspects = [(each, call) for each, call in unknown if has_clicked or self._may_have_acted(each, call)]
        suspects += doubtful
        pages = (each for each, call in reads if call.method == "GET" and (each, call) not in suspects)
        harmless = [each.request for each in pages if roles.opens_page(each.request)]
        if reads and await sentinel.has_changed(trip.reader, bool(suspects), harmless):
            self._drop_for(suspects)
        new = []
        for exchange, call in answered:
            if self.recorded(exchange.request) or self._trips.has_file(exchange):
                continue
            if reason := await self._objection(trip, exchange, call, sentinel):
                self._account.skip(exchange.request.url, reason)
                continue
            # As a witness it belongs to no step, so nothing is learned from it about what the user's steps did.
            new.append(replace(exchange, step=None, scripted=False, witness=True))
            self._kept[self.key_of(exchange.request)] = exchange
            self._account.pages += roles.is_navigation(exchange.request)
        self._trips.session.workspace.add_exchanges(trip.visit, new)
        return new

    def _drop_for(self, suspects: Sequence[tuple[Exchange, Call]]) -> NoReturn:
        log.debug("Dropping a batch with %d requests that may have changed the site", len(suspects))
        for exchange, call in suspects:
            self._caution.blame(call)
            self._account.skip(exchange.request.url, HAS_ACTED)
        raise Spoiled

    def _answers_a_question(self, exchange: Exchange, call: Call) -> bool:
        """A POST that is answered otherwise is taken to have written, whatever the sentinel sees."""
        assert exchange.response
        status, body = exchange.response.status, self._index.body(exchange)
        if self._caution.has_only_read(call) and (status in BAD_QUESTION or _finds_nothing(status, body)):
            return True
        if status == 200 and not body and roles.looks_like_search(call):
            return True
        return status == 200 and len(body) >= BARE_BODY and not roles.only_acknowledges(exchange, body)

    def _has_acted(self, exchange: Exchange, call: Call) -> bool:
        """Whether a link has the name and the answer of an action. What it changed may be on no watched page."""
        is_active = call.method == "GET" and self._caution.sounds_active(call)
        return is_active and roles.may_act(exchange, self._index.body(exchange))

    def _may_have_acted(self, exchange: Exchange, call: Call) -> bool:
        return roles.may_act(exchange, self._index.body(exchange)) or self._caution.sounds_active(call)

    async def _objection(self, trip: Trip, exchange: Exchange, call: Call, sentinel: Sentinel) -> str | None:
        assert exchange.response
        status = exchange.response.status
        if status >= 500 or status in REFUSALS or (status == 401 and not roles.is_navigation(exchange.request)):
            return f"the site answered with status {status}"
        if len(self._index.body(exchange)) > BODY_LIMIT:
            return f"it is larger than {BODY_LIMIT // 10**6} MB"
        if not trip.is_free(exchange):
            return "it shows what a later write of the demonstration put on the site"
        is_at_a_hidden_write = any(covers(each, call.endpoint) for each in self._index.recording.learned.writes)
        if is_at_a_hidden_write and self._may_have_acted(exchange, call):
            return "it was answered as a request that is known to write was"
        if await self._changes_other_pages(trip, exchange, call, sentinel):
            return "it sets a cookie that changes other pages"
        return None

    async def _changes_other_pages(self, trip: Trip, exchange: Exchange, call: Call, sentinel: Sentinel) -> bool:
        """After a link that switches the language, a replay would go on in the old one."""
        cookies = trip.reader.cookies_changed_by(exchange)
        if not cookies:
            return False
        if any(value in call.fields.values() and len(value) > 1 and is_preference(value) for value in cookies.values()):
            return True
        kind = (*sorted(cookies), *roles.shape_of(call))
        if kind not in self._cookie_verdicts:
            # A plain page may put itself on a list of recently viewed ones, which is no reason to do without it.
            is_plain = not self._may_have_acted(exchange, call)
            self._cookie_verdicts[kind] = await sentinel.depends_on(trip.reader, cookies, may_add=is_plain)
        return self._cookie_verdicts[kind]


def _finds_nothing(status: int, body: bytes) -> bool:
    """Whether the answer is empty, is `{}`, or has an empty list."""
    compact = b"".join(body.split())
    return status == 200 and (compact in (b"", b"{}") or b"[]" in compact)
