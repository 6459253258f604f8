"""Keeping what was filled in the workspace, as a visit like any other.

A shadow session's traffic is stored whole and in order, with the real secrets. So each fill is filed under the writes
that really came before it, and is redacted on export with the rest.
"""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from replay_server.episodes.relaying import Relayed
from replay_server.index.entries import Entry
from replay_server.learning.learning import learn
from storage.errors import WobrecError
from storage.records.http import SAFE_METHODS, Exchange, Request, Response
from storage.records.recording import Visit, Witnessing
from storage.workspace import Workspace

log = logging.getLogger(__name__)

PASSING_STATUSES = (401, 403, 407, 408, 419, 429)  # a refusal of this session or of this moment, as 5xx may be
MOMENT_SECONDS = 0.001


class Fetch(NamedTuple):
    """A request as the live site got it, and its whole answer."""

    request: Request
    answer: Relayed
    started: float
    answered: float


@dataclass(frozen=True)
class Destination:
    """The workspace's site in which fills are kept. `by` is the visits' author, as in `Visit`."""

    workspace: Workspace
    site: str
    by: str = ""

    def learn(self) -> None:
        """Tokens in the new visits match only once they have been learned. This blocks."""
        asyncio.run(learn(self.workspace, self.site))


class KeptVisit:
    """The visit of one shadow session. It is made with the first fill, and its methods block.

    A session that was borrowed begins with copies of the lender's `earlier_writes`, which put it in their state.
    """

    def __init__(self, destination: Destination, home: str, earlier_writes: Sequence[Entry] = ()) -> None:
        self._destination = destination
        self._workspace = destination.workspace
        self._home = home
        self._earlier_writes = earlier_writes
        self._visit: Visit | None = None

    def add(self, fetches: Sequence[Fetch], has_new_write: bool) -> None:
        exchanges = [self._exchange(each) for each in fetches if _is_worth_keeping(each)]
        if not exchanges:
            return
        if self._visit is None:
            exchanges = self._copies_before(exchanges[0].started) + exchanges
            self._visit = self._new_visit(min(each.started for each in exchanges))
        if has_new_write and self._visit.witnessing is None:  # nothing has shown what it does, so no word may say
            self._visit = self._workspace.update_visit(replace(self._visit, witnessing=Witnessing(was_asked=False)))
        self._workspace.add_exchanges(self._visit, exchanges)
        log.debug("Kept %d exchanges in visit %s", len(exchanges), self._visit.id)

    def finish(self) -> bool:
        """Returns whether anything was kept."""
        if self._visit:
            self._workspace.finish_visit(self._visit)
        return self._visit is not None

    def _new_visit(self, clock: float) -> Visit:
        home = self._stored(self._home)  # the episode's own has stand-ins
        conditions = replace(home.conditions, clock=clock)
        return self._workspace.add_visit(self._destination.site, "patch", home.url, conditions, self._destination.by)

    def _stored(self, visit_id: str) -> Visit:
        visit = self._workspace.visit(visit_id)
        if visit is None:
            raise WobrecError(f"The workspace no longer has visit {visit_id}.")
        return visit

    def _copies_before(self, moment: float) -> list[Exchange]:
        if not self._earlier_writes:
            return []
        lender = self._stored(self._earlier_writes[0].exchange.visit)
        times = {entry.exchange.started for entry in self._earlier_writes}
        stored = self._workspace.recording(self._destination.site, only=lender).exchanges
        writes = [each for each in stored if each.started in times]
        starts = (moment - MOMENT_SECONDS * (len(writes) - place) for place in range(len(writes)))
        return [replace(each, started=at, answered=at, step=None) for each, at in zip(writes, starts, strict=True)]

    def _exchange(self, fetch: Fetch) -> Exchange:
        response = Response(fetch.answer.status, fetch.answer.headers, self._workspace.blobs.put(fetch.answer.body))
        return Exchange(fetch.request, response, fetch.started, fetch.answered)


def _is_worth_keeping(fetch: Fetch) -> bool:
    """A write is kept whatever its answer, because what follows is in its state."""
    is_passing = fetch.answer.status >= 500 or fetch.answer.status in PASSING_STATUSES
    return fetch.request.method not in SAFE_METHODS or not is_passing
