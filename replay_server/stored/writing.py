"""Building a site's index, and packing it with all its findings into one file."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any

import orjson

from replay_server.index.index import Index
from replay_server.matching.batches import members_in
from replay_server.matching.equivalents import Equivalents
from replay_server.matching.free_fields import probed_writes_in
from replay_server.stored import records
from replay_server.stored.labels import label_of
from replay_server.stored.records import Outline, Screens, StoredEntry, StoredVisit, StoredWrite
from storage.bundle.layout import BlobOffsets
from storage.bundle.sections import file_of, list_section, table_section
from storage.records import codec
from storage.records.recording import Recording

FEWEST_EXCHANGES = 2000  # a smaller site is indexed in about the time that Chromium takes to start
MATCHING_FINDINGS = (members_in, Equivalents, probed_writes_in)  # each adds its own to an index's findings


def index_for_bundle(recording: Recording, offsets: BlobOffsets, checksums: Mapping[str, str]) -> bytes | None:
    """The file to keep in a bundle whose files have these checksums, unless the site is too small to need one."""
    if len(recording.exchanges) < FEWEST_EXCHANGES:
        return None
    return packed_index(recording, offsets, checksums)


def packed_index(recording: Recording, offsets: BlobOffsets, checksums: Mapping[str, str]) -> bytes:
    index = Index(recording)
    for add_to in MATCHING_FINDINGS:
        add_to(index)
    findings, numbering = index.findings, index.findings.numbering
    values = {name: value() for name, value in findings.values.items()}
    values[records.OUTLINE] = Outline(list(numbering.visits), list(numbering.starts), recording.learned.cookies)
    values[records.SCREENS] = _screens(recording)
    sections = {name: list_section([_as_json(value)]) for name, value in values.items()}
    sections |= {name: table_section(table.filed()) for name, table in findings.tables.items()}
    for name, catalogue in findings.catalogues.items():
        sections |= _catalogue_sections(name, catalogue.filed())
    digests = [*offsets.bodies, *offsets.variants, *offsets.observations]
    sections |= _catalogue_sections(records.BLOBS, {digest: [offsets.place_of(digest)] for digest in digests})
    for name, lines in {records.VISITS: _visits, records.ENTRIES: _entries, records.WRITES: _writes}.items():
        sections[name] = list_section(codec.dump(line).encode() for line in lines(index))
    return file_of(label_of(recording.name, checksums), sections)


def _as_json(value: object) -> bytes:
    return orjson.dumps(value, default=sorted)  # a set is sorted, so that two exports give the same bytes


def _catalogue_sections(name: str, filed: Mapping[Any, Sequence[object]]) -> dict[str, bytes]:
    """A list of all the records, and a table that gives each key's places there."""
    places = count()
    table = {key: [next(places) for _ in group] for key, group in filed.items()}
    lines = (_as_json(record) for group in filed.values() for record in group)
    return {name: table_section(table), records.records_of(name): list_section(lines)}


def _screens(recording: Recording) -> Screens:
    sizes = {visit.id: (visit.conditions.width, visit.conditions.height) for visit in recording.visits}
    usual = sizes[recording.visits[0].id]
    return Screens(usual, {visit: size for visit, size in sizes.items() if size != usual})


def _visits(index: Index) -> Iterator[StoredVisit]:
    first_write = 0
    for visit, timeline in index.timelines.items():
        steps = tuple(index.recording.steps.get(visit, ()))
        writes, leads = [each.number for each in timeline.writes], [each.number for each in timeline.leads]
        yield StoredVisit(timeline.visit, steps, timeline.root, first_write, writes, leads)
        first_write += len(writes)


def _writes(index: Index) -> Iterator[StoredWrite]:
    for timeline in index.timelines.values():
        for write, state in zip(timeline.made, timeline.states[1:], strict=True):
            yield StoredWrite(write, f"{state:x}")


def _entries(index: Index) -> Iterator[StoredEntry]:
    sockets = {message: socket for socket, messages in index.messages.filed().items() for message in messages}
    for entry in index.entries():
        yield StoredEntry(
            source=sockets.get(entry.number, entry.exchange),
            follows=entry.follows,
            **{name: getattr(entry, name) for name in records.PLAIN_FIELDS},
        )
