"""Opening a stored index. Nothing in it is run, and each line is validated when it is first unpacked."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from typing import Any, TypeVar

from replay_server.index.entries import Cause, Entry, Timeline
from replay_server.index.index import Index
from replay_server.index.numbering import LazyList, Numbering
from replay_server.requests.fields import parse, parse_message
from replay_server.stored import records
from replay_server.stored.labels import label_of
from replay_server.stored.records import Outline, Screens, StoredEntry, StoredVisit, StoredWrite
from storage.bundle.layout import BlobPlace, index_file, replay_files
from storage.bundle.reading import BundleFiles
from storage.bundle.sections import FAULTS, SectionFile, is_whole
from storage.records import codec
from storage.records.recording import Learned, Recording

Value = TypeVar("Value")


class _ByVisitId(Mapping[str, Value]):
    """What `get` gives for the place of a visit, by its id."""

    def __init__(self, numbering: Numbering, get: Callable[[int], Value]) -> None:
        self._places = numbering.places
        self._get = get

    def __getitem__(self, visit: str) -> Value:
        return self._get(self._places[visit])

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


class _Deferred(Sequence[Value]):
    """A part of the recording that offline episodes never need. It is read whole from the bundle if anything does."""

    def __init__(self, read: Callable[[], Sequence[Value]]) -> None:
        self._read = cache(read)

    def __getitem__(self, place: Any) -> Any:
        return self._read()[place]

    def __len__(self) -> int:
        return len(self._read())


def if_current(files: BundleFiles, site: str, data: bytes) -> "PackedSite | None":
    """The stored index `data`, unless it is damaged, or was made by other code or from other files."""
    return PackedSite(files, site, data) if is_whole(data, label_of(site, files.manifest.files)) else None


class PackedSite:
    """The stored index of one of a bundle's sites."""

    def __init__(self, files: BundleFiles, site: str, data: bytes) -> None:
        self._files = files
        self._site = site
        self._source = f"{files.location}/{index_file(site)}"
        self._file = SectionFile(data, self._source)
        # Entries are compared by identity, so two threads that unpack one at once must end up with the same.
        self._entries: dict[int, Entry] = {}
        self._timelines: dict[int, Timeline] = {}
        self._visit = cache(partial(self._line, StoredVisit, records.VISITS))
        self._write = cache(partial(self._line, StoredWrite, records.WRITES))
        self._socket_pieces = lru_cache(8)(self._pieces_of)

    def screens(self) -> Screens:
        return self.value(records.SCREENS, Screens)

    def index(self) -> Index:
        # The label rests on the manifest, so an edit that has left the manifest behind must not go unnoticed.
        for name in replay_files(self._site):
            self._files.check(name)
        outline = self.value(records.OUTLINE, Outline)
        if not outline.visits or len(outline.starts) != len(outline.visits) + 1:
            raise self._files.damaged(index_file(self._site), "it lacks a visit")
        self._numbering = Numbering(self._entry, outline.visits, outline.starts)
        visits = LazyList(lambda place: self._visit(place).visit, range(len(outline.visits)))
        recording = Recording(
            self._site,
            visits[0].url,
            visits,
            _Deferred(lambda: self._files.site(self._site).recording.exchanges),
            blob=partial(self._files.site_blob, self._site, self._place_of),
            steps=_ByVisitId(self._numbering, lambda place: self._visit(place).steps),
            learned=self._deferred_learned(outline.cookies),
            rules=self._files.rules(self._site),
        )
        self._index = Index(recording, self)
        return self._index

    # What an `Index` asks of it.

    def numbered(self) -> tuple[Numbering, Mapping[str, Timeline]]:
        return self._numbering, _ByVisitId(self._numbering, self._timeline)

    def has(self, name: str) -> bool:
        return name in self._file

    def value(self, name: str, kind: type[Value]) -> Value:
        return self._line(kind, name, 0)

    def numbers(self, table: str, key: Hashable) -> Sequence[int]:
        with self._explained():
            return self._file.numbers(table, key)

    def catalogued(self, catalogue: str, kind: type[Value], key: Hashable) -> list[Value]:
        return [self._line(kind, records.records_of(catalogue), number) for number in self.numbers(catalogue, key)]

    def _deferred_learned(self, cookies: tuple[str, ...]) -> Learned:
        """What was learned can grow with the visits, and the findings have all of it that matching needs."""
        whole = cache(partial(self._files.learned, self._site))

        def part(name: str) -> Any:
            return _Deferred(lambda: getattr(whole(), name))

        return Learned(part("noise"), part("tokens"), part("writes"), cookies, part("effects"), part("unneeded"))

    def _place_of(self, digest: str) -> BlobPlace | None:
        return next(iter(self.catalogued(records.BLOBS, BlobPlace, digest)), None)

    def _timeline(self, place: int) -> Timeline:
        if place not in self._timelines:
            with self._explained():
                self._timelines.setdefault(place, self._unpacked_timeline(self._visit(place)))
        return self._timelines[place]

    def _unpacked_timeline(self, stored: StoredVisit) -> Timeline:
        first, count = stored.first_write, len(stored.writes)
        root_state = int(stored.root, 16)

        def state_after(writes: int) -> int:
            with self._explained():
                return int(self._write(first + writes - 1).state, 16) if writes else root_state

        return Timeline(
            stored.visit,
            stored.root,
            entries=LazyList(self._entry, self._numbering.span(stored.visit.id)),
            writes=LazyList(self._entry, stored.writes),
            made=LazyList(lambda number: self._write(number).write, range(first, first + count)),
            states=LazyList(state_after, range(count + 1)),
            leads=LazyList(self._entry, stored.leads),
        )

    def _entry(self, number: int) -> Entry:
        if number not in self._entries:
            with self._explained():
                self._entries.setdefault(number, self._unpacked_entry(number))
        return self._entries[number]

    def _unpacked_entry(self, number: int) -> Entry:
        stored = self._line(StoredEntry, records.ENTRIES, number)
        if isinstance(stored.source, int):
            socket = self._socket(stored.source)
            exchange = socket.exchange
            call = parse_message(socket.call, self._socket_pieces(socket)[stored.message or 0])
        else:
            exchange, call = stored.source, parse(stored.source.request)
        return Entry(
            exchange,
            call,
            self._index.reducer.reduce(call),
            number=number,
            follows=stored.follows and Cause(*stored.follows),
            **{name: getattr(stored, name) for name in records.PLAIN_FIELDS},
        )

    def _socket(self, number: int) -> Entry:
        if number not in self._entries and isinstance(self._line(StoredEntry, records.ENTRIES, number).source, int):
            raise ValueError("a message cannot be a socket")  # following such a chain might never end
        return self._entry(number)

    def _pieces_of(self, socket: Entry) -> list[bytes]:
        return [data for _, data in socket.exchange.pieces(self._index.body(socket.exchange))]

    def _line(self, kind: type[Value], section: str, number: int) -> Value:
        with self._explained():
            return codec.parse(kind, self._file.line(section, number), self._source)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except FAULTS:
            raise self._files.damaged(index_file(self._site), "it cannot be unpacked") from None
