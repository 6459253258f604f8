"""The pages that are waiting to be explored, with the likeliest first.

An agent that picks links at random reaches a page with some chance: one in 20 for a link among 20, one in 400 a move
further, and more if several pages lead there. Recording in that order serves the most walks for a number of requests.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count


@dataclass
class Lead:
    """A page that agents may reach. `chances` are by the number of moves that it takes them.

    `referer` is the page with the first link to it, and `link` names that link's place and text.
    """

    url: str
    referer: str = ""
    link: str = ""
    chances: dict[int, float] = field(default_factory=dict)

    @property
    def chance(self) -> float:
        return sum(self.chances.values())

    @property
    def moves(self) -> int:
        return min(self.chances)


class Frontier:
    def __init__(self) -> None:
        self._waiting: dict[str, Lead] = {}
        self._heap: list[tuple[float, int, str]] = []
        self._order = count()

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def __iter__(self) -> Iterator[Lead]:
        return iter(self._waiting.values())

    def add(self, lead: Lead) -> None:
        """The chances of a page that is waiting already are added to its own."""
        waiting = self._waiting.setdefault(lead.url, lead)
        if waiting is not lead:
            for moves, chance in lead.chances.items():
                waiting.chances[moves] = waiting.chances.get(moves, 0) + chance
        heapq.heappush(self._heap, (-waiting.chance, next(self._order), lead.url))

    def pop(self) -> Lead:
        while True:
            chance, _, url = heapq.heappop(self._heap)
            # A page is in the heap once for each time that its chance grew.
            if url in self._waiting and self._waiting[url].chance == -chance:
                return self._waiting.pop(url)
