"""Writing a bundle, whole or not at all."""

import hashlib
import json
import shutil
import tempfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Protocol

from storage import codec
from storage.bundle import FORMAT_VERSION
from storage.bundle.card import data_card
from storage.bundle.rows import to_row
from storage.bundle.traffic import write_traffic
from storage.demonstration import TimedEvent
from storage.errors import WobrecError
from storage.recording import Recording, Visit
from storage.tasks import Task, Verification

ZIP_DATE = (1980, 1, 1, 0, 0, 0)


class Site(Protocol):
    recording: Recording

    def events(self, visit: str) -> Sequence[TimedEvent]: ...


def check_destination(out: Path, overwrite: bool) -> None:
    if not out.exists():
        return
    if not overwrite:
        raise WobrecError(f"{out} exists. Choose another name, or pass --overwrite.")
    if not (out / "manifest.json").is_file() and not zipfile.is_zipfile(out):
        raise WobrecError(f"{out} is not a bundle, so it will not be overwritten. Choose another name.")


def write_bundle(
    sites: Callable[[str], Site], proven: Sequence[tuple[Task, Verification]], left_out: int, out: Path, as_zip: bool
) -> None:
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".wobrec-export-", dir=out.parent) as scratch:
        folder = Path(scratch, "bundle")
        _lay_out(sites, proven, left_out, folder)
        finished = _zipped(folder) if as_zip else folder
        if out.exists():
            out.rename(Path(scratch, "replaced"))
        finished.rename(out)


def _lay_out(
    sites: Callable[[str], Site], proven: Sequence[tuple[Task, Verification]], left_out: int, folder: Path
) -> None:
    visits: dict[str, Sequence[Visit]] = {}
    exchanges = 0
    for site in sorted({task.site for task, _ in proven}):
        source = sites(site)
        recording = source.recording
        visits[site], exchanges = recording.visits, exchanges + len(recording.exchanges)
        _write_site(recording, folder / "sites" / site)
        _write_demonstrations(source, folder / "demonstrations")
    _put(folder / "tasks.jsonl", (to_row(*each) for each in proven))
    _put(folder / "README.md", [data_card(proven, visits, left_out).encode()])
    manifest = {
        "format": FORMAT_VERSION,
        "counts": {"tasks": len(proven), "sites": len(visits), "exchanges": exchanges},
        "splits": dict(sorted(Counter(task.split for task, _ in proven).items())),
        "files": {name: _sha256(path) for name, path in _files(folder)},
    }
    _put(folder / "manifest.json", [json.dumps(manifest, indent=1).encode()])


def _write_site(recording: Recording, folder: Path) -> None:
    _put(folder / "index.jsonl", _lines(recording.exchanges))
    _put(folder / "visits.jsonl", _lines(recording.visits))
    _put(folder / "learned.json", [codec.dump(recording.learned, indent=2).encode()])
    _put(folder / "rules.txt", [recording.rules.encode()])
    with (folder / "traffic.warc.gz").open("wb") as file:
        _put(folder / "bodies.json", [json.dumps(write_traffic(recording, file)).encode()])


def _write_demonstrations(site: Site, folder: Path) -> None:
    recording = site.recording
    for visit in (each for each in recording.visits if recording.steps[each.id]):
        _put(folder / visit.id / "steps.jsonl", _lines(recording.steps[visit.id]))
        _put(folder / visit.id / "events.jsonl", _lines(site.events(visit.id)))
        for step in recording.steps[visit.id]:
            for digest, suffix in ((step.screenshot, "jpg"), (step.dom, "json")):
                if digest:
                    _put(folder / "observations" / f"{digest}.{suffix}", [recording.blob(digest)])


def _lines(records: Iterable[object]) -> Iterable[bytes]:
    return (codec.dump(record).encode() + b"\n" for record in records)


def _put(path: Path, pieces: Iterable[bytes]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.writelines(pieces)


def _files(folder: Path) -> list[tuple[str, Path]]:
    return sorted((path.relative_to(folder).as_posix(), path) for path in folder.rglob("*") if path.is_file())


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _zipped(folder: Path) -> Path:
    path = folder.with_suffix(".zip")
    with zipfile.ZipFile(path, "w") as archive:
        for name, member in _files(folder):
            entry = zipfile.ZipInfo(name, ZIP_DATE)
            # What is compressed already is stored, which also lets a reader seek in it.
            entry.compress_type = zipfile.ZIP_STORED if member.suffix in (".gz", ".jpg") else zipfile.ZIP_DEFLATED
            with member.open("rb") as source, archive.open(entry, "w", force_zip64=True) as target:
                shutil.copyfileobj(source, target)
    return path
