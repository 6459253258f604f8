"""What an index works out from a whole recording: tables of entries, catalogues of other records, and values.

Each finding has a name. It is read from the stored index if there is one, and otherwise worked out on first use. Code
that serves an episode must come here instead of scanning all entries, or a large site would stall every environment.
"""

from array import array
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from typing import Any, Generic, Protocol, TypeVar

from replay_server.index.entries import Entry
from replay_server.index.numbering import LazyList, Numbering

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")
Filing = Callable[[], Iterable[tuple[Key, Entry]]]
NO_NUMBERS = array("I")


class StoredFindings(Protocol):
    """The findings of an earlier index of the same recording."""

    def has(self, name: str) -> bool: ...

    def value(self, name: str, kind: type[Value]) -> Value: ...

    def numbers(self, table: str, key: Hashable) -> Sequence[int]: ...

    def catalogued(self, catalogue: str, kind: type[Value], key: Hashable) -> list[Value]: ...


class Findings:
    """Asking twice for one name gives the same finding. Keys are made of strings, numbers and tuples."""

    numbering: Numbering  # set once the entries exist, since building them already needs some values

    def __init__(self, stored: StoredFindings | None = None) -> None:
        self.stored = stored
        self.values: dict[str, Callable[[], Any]] = {}
        self.tables: dict[str, Table[Any]] = {}
        self.catalogues: dict[str, Catalogue[Any, Any]] = {}

    def value(self, name: str, kind: type[Value], work_out: Callable[[], Value]) -> Callable[[], Value]:
        """A function that gives the value. It is stored as JSON, and validated as a `kind` when it is read back."""
        if name not in self.values:
            stored = self.stored
            self.values[name] = cache(lambda: stored.value(name, kind) if stored and stored.has(name) else work_out())
        return self.values[name]

    def table(self, name: str, file: Filing[Key]) -> "Table[Key]":
        """`file` yields each entry with a key to file it under."""
        if name not in self.tables:
            self.tables[name] = Table(self, name, file)
        return self.tables[name]

    def catalogue(
        self, name: str, kind: type[Value], file: Callable[[], Iterable[tuple[Key, Value]]]
    ) -> "Catalogue[Key, Value]":
        """As a table, for records of a `kind` that is stored as JSON."""
        if name not in self.catalogues:
            stored = self.stored
            read = partial(stored.catalogued, name, kind) if stored and stored.has(name) else None
            self.catalogues[name] = Catalogue(file, read)
        return self.catalogues[name]


class Catalogue(Generic[Key, Value]):
    """Records by key, in the order in which they were filed. `read` gives those of a stored catalogue."""

    def __init__(
        self, file: Callable[[], Iterable[tuple[Key, Value]]], read: Callable[[Key], list[Value]] | None
    ) -> None:
        self._file = file
        self._read = read and lru_cache(4096)(read)
        self._filed: dict[Key, list[Value]] | None = None

    def __getitem__(self, key: Key) -> Sequence[Value]:
        return self._read(key) if self._read else self.filed().get(key, ())

    def filed(self) -> dict[Key, list[Value]]:
        if self._filed is None:
            filed: dict[Key, list[Value]] = {}
            for key, record in self._file():
                filed.setdefault(key, []).append(record)
            self._filed = filed
        return self._filed


class Table(Generic[Key]):
    """Entries by key, in the order in which they were filed. An unknown key has none."""

    def __init__(self, findings: Findings, name: str, file: Filing[Key]) -> None:
        self._findings = findings
        self._name = name
        self._file = file
        self._stored = findings.stored if findings.stored and findings.stored.has(name) else None
        self._filed: dict[Key, array[int]] | None = None

    def __getitem__(self, key: Key) -> Sequence[Entry]:
        return LazyList(self._findings.numbering.entry, self.numbers(key))

    def __contains__(self, key: Key) -> bool:
        return len(self.numbers(key)) > 0

    def first(self, key: Key) -> Entry | None:
        return next(iter(self[key]), None)

    def numbers(self, key: Key) -> Sequence[int]:
        if self._stored:
            return self._stored.numbers(self._name, key)
        return memoryview(self.filed().get(key, NO_NUMBERS))  # which is sliced without a copy

    def values(self) -> Iterator[Sequence[Entry]]:
        return (self[key] for key in self.filed())

    def filed(self) -> "dict[Key, array[int]]":
        """The whole table. This reads every entry, also in a stored index."""
        if self._filed is None:
            filed: dict[Key, array[int]] = {}
            for key, entry in self._file():
                if key not in filed:
                    filed[key] = array("I")
                filed[key].append(entry.number)
            self._filed = filed
        return self._filed
