"""Laying a bundle out in a folder, one site at a time, so that memory does not grow with its size."""

import gzip
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from storage.bundle import FORMAT_VERSION
from storage.bundle.card import Card, Credit
from storage.bundle.exchanges import write_traffic
from storage.bundle.layout import BlobOffsets, Site, VisitEvents, VisitSteps, index_file, replay_files
from storage.bundle.task_lines import VerifiedTask, to_row, write_split_tables
from storage.files.local import files_in, sha256_of
from storage.records import codec
from storage.records.manifest import Manifest
from storage.records.recording import Recording

# Gives a site's stored index, if it is to have one, from its recording, its offsets and its files' checksums.
Indexer = Callable[[Recording, BlobOffsets, Mapping[str, str]], bytes | None]


class BundleWriter:
    """Writes a bundle into a new folder: `add` each site, then `finish`."""

    def __init__(self, folder: Path, indexer: Indexer | None = None) -> None:
        self.card = Card()
        self._indexer = indexer
        self._folder = folder
        self._exchanges = 0
        folder.mkdir()

    def add(self, site: Site, verified: Sequence[VerifiedTask]) -> None:
        recording = site.recording
        folder = f"sites/{recording.name}"
        self._append(
            f"{folder}/index.jsonl.gz", [gzip.compress(b"".join(_lines(recording.exchanges)), compresslevel=6, mtime=0)]
        )
        self._append(f"{folder}/visits.jsonl", _lines(recording.visits))
        self._append(f"{folder}/learned.json", [codec.dump(recording.learned, indent=2).encode()])
        self._append(f"{folder}/rules.txt", [recording.rules.encode()])
        with (
            (self._folder / folder / "traffic.warc.gz").open("wb") as file,
            (self._folder / folder / "variants.zst").open("wb") as variants_file,
        ):
            bodies, variants = write_traffic(recording, file, variants_file)
        offsets = BlobOffsets(bodies, variants, self._add_demonstrations(site))
        self._append(f"{folder}/offsets.json", _lines([offsets]))
        if self._indexer:
            checksums = {name: sha256_of(self._folder / name) for name in replay_files(recording.name)}
            if stored := self._indexer(recording, offsets, checksums):
                self._append(index_file(recording.name), [stored])
        self._append("tasks.jsonl", (to_row(*each) for each in verified))
        self._exchanges += len(recording.exchanges)
        self.card.add(recording, verified)

    def finish(self, left_out: int = 0, credit: Credit | None = None) -> None:
        """Writes the split tables, the cards and the manifest. `left_out` counts the tasks that failed."""
        card = self.card
        credit = credit or Credit()
        write_split_tables(self._folder)
        self._append("README.md", [card.markdown(left_out, credit).encode()])
        files = {name: sha256_of(path) for name, path in files_in(self._folder)}
        self._append("croissant.json", [json.dumps(card.croissant(files["tasks.jsonl"], credit), indent=1).encode()])
        files["croissant.json"] = sha256_of(self._folder / "croissant.json")
        counts = {"tasks": card.splits.total(), "sites": len(card.sources), "exchanges": self._exchanges}
        manifest = Manifest(FORMAT_VERSION, counts, dict(sorted(card.splits.items())), dict(sorted(files.items())))
        self._append("manifest.json", [codec.dump(manifest, indent=1).encode()])

    def _add_demonstrations(self, site: Site) -> dict[str, int]:
        """Returns each observation's offset in `observations.gz`, by its digest."""
        recording = site.recording
        offsets = {}
        folder = f"demonstrations/{recording.name}"
        shown = [VisitSteps(each.id, tuple(recording.steps[each.id])) for each in recording.visits]
        shown = [each for each in shown if each.steps]
        self._append(f"{folder}/steps.jsonl", _lines(shown))
        self._append(
            f"{folder}/events.jsonl", _lines(VisitEvents(each.visit, tuple(site.events(each.visit))) for each in shown)
        )
        with (self._folder / folder / "observations.gz").open("wb") as file:
            for digest in recording.observations():
                offsets[digest] = file.tell()
                file.write(gzip.compress(recording.blob(digest), compresslevel=6, mtime=0))
        return offsets

    def _append(self, name: str, pieces: Iterable[bytes]) -> None:
        path = self._folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.writelines(pieces)


def _lines(records: Iterable[object]) -> Iterable[bytes]:
    return (codec.dump(record).encode() + b"\n" for record in records)
