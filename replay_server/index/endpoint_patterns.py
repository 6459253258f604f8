"""Finding, among thousands of patterns such as `POST /notes/*`, those that name one endpoint."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from types import GenericAlias
from typing import Any, Generic, TypeVar

from replay_server.index.findings import Findings
from replay_server.requests.rules import covers

Item = TypeVar("Item")
Segments = tuple[str, ...]
Shape = tuple[int, tuple[int, ...]]  # how many segments a pattern has, and which of them have a star
ANY_LENGTH = ("**",)  # what a pattern with `**` is filed under


class EndpointPatterns(Generic[Item]):
    """The `items`, each after its pattern. A look-up tries only the patterns whose plain segments fit."""

    def __init__(
        self, findings: Findings, name: str, kind: type[Item], items: Callable[[], Iterable[tuple[str, Item]]]
    ) -> None:
        self._items = items
        ranked: Any = GenericAlias(tuple, (int, str, kind))
        self._filed = findings.catalogue(name, ranked, self._file)
        self._shapes = findings.value(f"shapes of {name}", set[Shape], lambda: {_shape(each) for each, _ in items()})
        self._fitting = lru_cache(1024)(self._find)

    def fitting(self, endpoint: str) -> tuple[Item, ...]:
        """The items whose pattern covers the endpoint, in the order in which they were given."""
        return self._fitting(endpoint) if self._shapes() else ()

    def _file(self) -> Iterator[tuple[Segments, tuple[int, str, Item]]]:
        for rank, (pattern, item) in enumerate(self._items()):
            _, stars = _shape(pattern)
            yield ANY_LENGTH if "**" in pattern else _masked(_segments(pattern), stars), (rank, pattern, item)

    def _find(self, endpoint: str) -> tuple[Item, ...]:
        segments = _segments(endpoint)
        keys = {ANY_LENGTH, *(_masked(segments, stars) for length, stars in self._shapes() if length == len(segments))}
        ranked = {rank: item for key in keys for rank, pattern, item in self._filed[key] if covers(pattern, endpoint)}
        return tuple(ranked[rank] for rank in sorted(ranked))


def _segments(endpoint: str) -> Segments:
    """Those of its path: `("notes", "7")` for `PUT https://site.test/notes/7#Save`."""
    place = endpoint.partition(" ")[2].partition("#")[0]
    return tuple(place.split("/")[1 if place.startswith("/") else 3 :])


def _shape(pattern: str) -> Shape:
    segments = _segments(pattern)
    return len(segments), tuple(place for place, segment in enumerate(segments) if "*" in segment)


def _masked(segments: Segments, stars: tuple[int, ...]) -> Segments:
    return tuple("*" if place in stars else segment for place, segment in enumerate(segments))
