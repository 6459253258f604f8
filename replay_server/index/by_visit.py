"""Tables whose entries are grouped by visit, so that an episode can try its home visit first."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any

from replay_server.index.entries import Entry
from replay_server.index.findings import Filing, Findings, Key
from replay_server.index.numbering import LazyList, Numbering

# A thousand expansion rows load the same pages. If this many alike visits cannot answer a request, no more are tried.
ALIKE_LENDERS = 16
Likeness = Callable[[Sequence[Entry]], Hashable]


class ByVisit(Mapping[str, Sequence[Entry]]):
    """One key's entries by visit id, in the order of the visits. As in a defaultdict, any other visit has none."""

    def __init__(self, numbering: Numbering, numbers: Sequence[int], lending: Callable[[], Sequence[int]]) -> None:
        self._numbering = numbering
        self._numbers = numbers
        self._lending = lending

    @property
    def size(self) -> int:
        """How many entries it has in all."""
        return len(self._numbers)

    def __bool__(self) -> bool:
        return self.size > 0

    def __getitem__(self, visit: str) -> Sequence[Entry]:
        span, numbers = self._numbering.span(visit), self._numbers
        own = numbers[bisect_left(numbers, span.start) : bisect_left(numbers, span.stop)]
        return LazyList(self._numbering.entry, own)

    def __contains__(self, visit: object) -> bool:
        return isinstance(visit, str) and len(self[visit]) > 0

    def __iter__(self) -> Iterator[str]:
        place = 0
        while place < len(self._numbers):
            visit = self._numbering.visit_of(self._numbers[place])
            yield visit
            place = bisect_left(self._numbers, self._numbering.span(visit).stop, lo=place + 1)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def lenders(self) -> Iterator[str]:
        """The visits that are worth trying, in order: all of them, but only `ALIKE_LENDERS` of those that are alike."""
        chosen = self._lending() if self.size > ALIKE_LENDERS else ()
        return map(self._numbering.visit_of, chosen) if len(chosen) else iter(self)


class VisitTable(Mapping[Key, ByVisit]):
    """`file` must yield a key's entries in the order of their numbers. As in a defaultdict, any other key has none."""

    def __init__(self, findings: Findings, name: str, file: Filing[Key], likeness: Likeness) -> None:
        self._findings = findings
        self._likeness = likeness
        self._entries = findings.table(name, file)
        self._lenders = findings.table(f"lenders of {name}", self._file_lenders)

    def __getitem__(self, key: Key) -> ByVisit:
        return ByVisit(self._findings.numbering, self._entries.numbers(key), partial(self._lenders.numbers, key))

    def __contains__(self, key: Any) -> bool:
        return key in self._entries

    def __iter__(self) -> Iterator[Key]:
        return iter(self._entries.filed())

    def __len__(self) -> int:
        return len(self._entries.filed())

    def _file_lenders(self) -> Iterator[tuple[Key, Entry]]:
        """An entry of each lender, for the keys that so many visits have that some may be left out."""
        for key, numbers in self._entries.filed().items():
            if len(numbers) > ALIKE_LENDERS and any(islice(self[key], ALIKE_LENDERS, None)):
                counts: Counter[Hashable] = Counter()
                for entries in self[key].values():
                    likeness = self._likeness(entries)
                    counts[likeness] += 1
                    if counts[likeness] <= ALIKE_LENDERS:
                        yield key, entries[0]
