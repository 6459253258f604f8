"""The work that is waiting for the browser, and what its results show about the pages of each template."""

import heapq
from collections.abc import Container
from dataclasses import dataclass, field
from itertools import count
from typing import Literal

from replay_server.live.exploring.browsing import Browsing, Seen
from replay_server.live.exploring.frontier import Lead
from replay_server.live.exploring.pages import Link


@dataclass
class Template:
    """Pages with the same layout and scripts. If two of them needed no browser, or needed it alike, none does.

    `hidden_places` are where its links are out of sight. It `has_active_controls` if using them fetched something,
    which is None until they have been tried.
    """

    looks: int = 0
    is_plain: bool = False
    has_active_controls: bool | None = None
    hidden_places: set[str] = field(default_factory=set)
    _scripts_added: set[str] = field(default_factory=set)
    _varies: bool = False

    def learn(self, written: list[Link], seen: Seen) -> None:
        """`written` are the links in the HTML of the page that was `seen`."""
        shown = {link.url for link in seen.shown}
        self.hidden_places |= {link.place for link in written if link.url not in shown}
        self.hidden_places -= {link.place for link in written if link.url in shown}
        added = {*seen.data, *shown} - {link.url for link in written}
        self._varies |= bool(self.looks) and not added <= self._scripts_added
        self.is_plain = not self._varies and (not added or self.looks > 0)
        self._scripts_added |= added
        self.looks += 1


@dataclass(frozen=True)
class Errand:
    """One thing for the browser to do on the page of `lead`. `text` is what to search for.

    An `is_urgent` one comes before any other request, because it decides which those are.
    """

    kind: Literal["look", "follow", "controls", "search"]
    lead: Lead
    template: Template
    chance: float
    text: str = ""
    is_urgent: bool = False

    @property
    def name(self) -> str:
        return f"{self.kind} {self.lead.url} {self.text}".strip()

    @property
    def is_needless(self) -> bool:
        """Whether other pages of the template have shown that it would record nothing."""
        if self.kind == "controls":
            return self.template.has_active_controls is False and self.lead.moves > 0
        return self.kind == "look" and not self.is_urgent and self.template.is_plain and "#" not in self.lead.url

    async def run(self, browsing: Browsing) -> Seen:
        if self.kind == "follow":
            return await browsing.follow(self.lead.url, self.lead.referer)
        if self.kind == "controls":
            return await browsing.use_controls(self.lead.url)
        if self.kind == "search":
            return await browsing.search(self.lead.url, self.text)
        return await browsing.look(self.lead.url)


class Errands:
    """A queue that takes each errand once. Those that are `done` come first, then the urgent, then the likeliest."""

    def __init__(self, done: Container[str]) -> None:
        self._done = done
        self._heap: list[tuple[tuple[bool, bool, float, int], Errand]] = []
        self._order = count()
        self._taken: set[str] = set()

    def add(self, errand: Errand) -> bool:
        """Returns whether it is new."""
        if errand.name in self._taken:
            return False
        self._taken.add(errand.name)
        rank = (errand.name not in self._done, not errand.is_urgent, -errand.chance, next(self._order))
        heapq.heappush(self._heap, (rank, errand))
        return True

    def peek(self) -> Errand | None:
        return self._heap[0][-1] if self._heap else None

    def pop(self) -> Errand:
        return heapq.heappop(self._heap)[-1]

    def waiting(self) -> list[Errand]:
        return [each[-1] for each in sorted(self._heap)]
