"""Entries by number. Tables hold only numbers, so a stored index reads an entry when a request first needs it."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar, overload

from replay_server.index.entries import Entry

Item = TypeVar("Item")


class LazyList(Sequence[Item]):
    """The items that `get` gives for `numbers`, fetched only when they are looked at. A slice is a plain list."""

    __slots__ = ("_get", "_numbers")

    def __init__(self, get: Callable[[int], Item], numbers: Sequence[int]) -> None:
        self._get = get
        self._numbers = numbers

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[Item]:
        return map(self._get, self._numbers)

    @overload
    def __getitem__(self, place: int) -> Item: ...
    @overload
    def __getitem__(self, place: slice) -> list[Item]: ...
    def __getitem__(self, place: int | slice) -> Item | list[Item]:
        if isinstance(place, slice):
            return [self._get(number) for number in self._numbers[place]]
        return self._get(self._numbers[place])


class Numbering:
    """Entries are numbered visit by visit. `starts` has the first number of each of `visits`, and then the total."""

    def __init__(self, entry: Callable[[int], Entry], visits: Sequence[str], starts: Sequence[int]) -> None:
        self.entry = entry
        self.visits = visits
        self.starts = starts
        self.places = {visit: place for place, visit in enumerate(visits)}

    def span(self, visit: str) -> range:
        """The numbers of a visit's entries. It is empty for an unknown visit."""
        place = self.places.get(visit)
        return range(0) if place is None else range(self.starts[place], self.starts[place + 1])

    def visit_of(self, number: int) -> str:
        return self.visits[bisect_right(self.starts, number) - 1]
