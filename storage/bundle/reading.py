"""Reading a bundle. It is only data: nothing in it is run, and each file is checked against the manifest."""

import gzip
import hashlib
import io
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, TypeVar

from warcio.exceptions import ArchiveLoadFailed
from warcio.statusandheaders import StatusAndHeadersParserException
from zstandard import ZstdError

from storage.bundle import FORMAT_VERSION
from storage.bundle.exchanges import read_body, read_variant
from storage.bundle.layout import BlobOffsets, BlobPlace, Variant, VisitEvents, VisitSteps
from storage.bundle.sources import Unsafe, drop_cached_copy, pieces, source_at
from storage.bundle.task_lines import VerifiedTask, tasks_in, verified_in
from storage.errors import WobrecError
from storage.files.blobs import EMPTY, digest_of
from storage.files.stores import is_s3
from storage.records import codec
from storage.records.compression import BODY_LIMIT
from storage.records.demonstration import Step, TimedEvent
from storage.records.http import Exchange
from storage.records.manifest import Manifest
from storage.records.recording import Learned, Recording, Visit
from storage.records.tasks import Task

Record = TypeVar("Record")
FILE_LIMIT = 2**30
UNPACKING_FAULTS = (
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    zlib.error,
    ArchiveLoadFailed,
    StatusAndHeadersParserException,
    StopIteration,
    EOFError,
    struct.error,
    ValueError,
    NotImplementedError,
    ZstdError,
)


@dataclass(frozen=True)
class _Version:
    """The one field that the manifest of every format has."""

    format: int


class BundleFiles:
    """An open bundle, in a folder or a zip, here or on S3. Files are read only when they are asked for."""

    def __init__(self, location: str | Path) -> None:
        if "://" in str(location) and not is_s3(location):
            raise WobrecError(f"{location} is a URL, and only s3:// URLs load. Download the bundle first.")
        self.location = str(location) if is_s3(location) else str(Path(location).expanduser().resolve())
        self._visits: dict[str, dict[str, Visit]] = {}
        self._cached: dict[str, str] = {}  # the checksums of files that are read through the cache
        with self._explained("its index"):
            self._source = source_at(self.location)
        text = self._bytes("manifest.json")
        source = f"{location}/manifest.json"
        if (version := codec.parse(_Version, text, source).format) > FORMAT_VERSION:
            raise WobrecError(
                f"{location} has format {version}, and this wobrec reads up to {FORMAT_VERSION}. Upgrade wobrec."
            )
        self.manifest = codec.parse(Manifest, text, source)
        if is_s3(location):
            self._cached = self.manifest.files

    def tasks(self) -> list[Task]:
        return tasks_in(self.read("tasks.jsonl"), f"{self.location}/tasks.jsonl")

    def verified(self) -> dict[str, list[VerifiedTask]]:
        """The tasks with their flags, by site."""
        sites: dict[str, list[VerifiedTask]] = {}
        for each in verified_in(self.read("tasks.jsonl"), f"{self.location}/tasks.jsonl"):
            sites.setdefault(each.task.site, []).append(each)
        return sites

    def visits(self, site: str) -> dict[str, Visit]:
        if site not in self._visits:
            self._visits[site] = {visit.id: visit for visit in self.records(Visit, f"sites/{site}/visits.jsonl")}
        return self._visits[site]

    def home(self, task: Task) -> Visit:
        """The visit in which the task was demonstrated."""
        if visit := self.visits(task.site).get(task.visit):
            return visit
        raise self.damaged(f"sites/{task.site}/visits.jsonl", f"it lacks the visit of task {task.id}")

    def site(self, name: str) -> "BundledSite":
        return BundledSite(self, name)

    def demonstrations(self, site: str) -> "BundledDemonstrations":
        return BundledDemonstrations(self, site)

    def learned(self, site: str) -> Learned:
        return codec.parse(Learned, self.read(f"sites/{site}/learned.json"))

    def rules(self, site: str) -> str:
        return self.read(f"sites/{site}/rules.txt").decode(errors="replace")

    def exchange_count(self, site: str) -> int:
        return self._unpacked(f"sites/{site}/index.jsonl.gz").count(b"\n")

    def site_blob(self, site: str, place_of: Callable[[str], BlobPlace | None], digest: str) -> bytes:
        """A body or an observation. `place_of` says where each of the site's is."""
        if digest == EMPTY:
            return b""
        match place_of(digest):
            case BlobPlace("body", offset):
                return self.blob(f"sites/{site}/traffic.warc.gz", offset, digest, read_body)
            case BlobPlace("observation", offset):
                return self.blob(f"demonstrations/{site}/observations.gz", offset, digest, _one_member)
            case BlobPlace(variant=Variant() as variant) if (base := place_of(variant.base)) and base.kind == "body":
                unpack = partial(read_variant, variant=variant, base=self.site_blob(site, place_of, variant.base))
                return self.blob(f"sites/{site}/variants.zst", variant.offset, digest, unpack)
        raise WobrecError(f"In the bundle {self.location}, sites/{site} lacks the body {digest[:12]}. Export it again.")

    def recordings(self) -> Iterator[Recording]:
        return (self.site(name).recording for name in self.verified())

    def read(self, name: str) -> bytes:
        data = self._bytes(name) if name in self.manifest.files else None
        if data is None or hashlib.sha256(data).hexdigest() != self.manifest.files[name]:
            raise self.damaged(name, "it does not match the manifest's checksum")
        return data

    def check(self, name: str) -> None:
        """Raises unless a file matches its checksum. Unlike `read`, it takes a file of any size."""
        found = hashlib.sha256()
        with self._explained(name), self._source.open(name, self.manifest.files[name]) as (file, size):
            for piece in pieces(file, size):
                found.update(piece)
        if found.hexdigest() != self.manifest.files[name]:
            raise self.damaged(name, "it does not match the manifest's checksum")

    def records(self, kind: type[Record], name: str) -> list[Record]:
        return [codec.parse(kind, line, f"{self.location}/{name}") for line in self._unpacked(name).splitlines()]

    def blob(self, name: str, offset: int, digest: str, unpack: Callable[[IO[bytes]], bytes]) -> bytes:
        """Unpacks the part of a file that starts at `offset`, and checks it against its digest."""
        with self._explained(name), self._source.open(name, self.manifest.files[name]) as (file, _):
            file.seek(offset, io.SEEK_CUR)
            data = unpack(file)
        if digest_of(data) != digest:
            raise self.damaged(name, f"a part does not match its checksum {digest[:12]}")
        return data

    def _unpacked(self, name: str) -> bytes:
        data = self.read(name)
        with self._explained(name):
            return _one_member(io.BytesIO(data), FILE_LIMIT) if name.endswith(".gz") else data

    def _bytes(self, name: str) -> bytes:
        checksum = "" if name == "manifest.json" else self.manifest.files[name]
        with self._explained(name), self._source.open(name, checksum) as (file, size):
            if size > FILE_LIMIT:
                raise Unsafe(f"it is larger than {FILE_LIMIT >> 20} MB")
            return file.read(size)

    @contextmanager
    def _explained(self, name: str) -> Iterator[None]:
        """Turns whatever goes wrong in reading a file into an error that names it."""
        try:
            yield
        except (KeyError, FileNotFoundError):
            if name == "manifest.json":
                raise WobrecError(
                    f"{self.location} is not a bundle: it has no manifest.json. Give what `wobrec export` wrote."
                ) from None
            raise self.damaged(name, "it is missing, or a part of it is") from None
        except Unsafe as unsafe:
            raise self.damaged(name, str(unsafe)) from None
        except UNPACKING_FAULTS:
            raise self.damaged(name, "it cannot be unpacked") from None

    def damaged(self, name: str, cause: str) -> WobrecError:
        if name in self._cached:  # the damage may be only in our copy
            drop_cached_copy(self._cached[name])
        return WobrecError(f"In the bundle {self.location}, {name} is damaged: {cause}. Copy or export it again.")


def _one_member(file: IO[bytes], limit: int = BODY_LIMIT) -> bytes:
    """Unpacks the gzip member at the file's position, and none of those that follow it."""
    packed = iter(partial(file.read, 2**16), b"")
    stream = zlib.decompressobj(zlib.MAX_WBITS | 16)  # 16 asks for gzip's header
    plain = []
    room = limit + 1
    while not stream.eof:
        piece = stream.decompress(next(packed), room)
        plain.append(piece)
        room -= len(piece)
        if room == 0:
            raise Unsafe(f"it unpacks to more than {limit >> 20} MB")
    return b"".join(plain)


class BundledDemonstrations:
    """A site's `steps` by visit. The events, of which there are far more, are read when asked for."""

    def __init__(self, files: BundleFiles, name: str) -> None:
        self._files = files
        self._folder = f"demonstrations/{name}"
        self._events: dict[str, Sequence[TimedEvent]] | None = None
        self.steps = {each.visit: each.steps for each in files.records(VisitSteps, f"{self._folder}/steps.jsonl")}

    def events(self, visit: str) -> Sequence[TimedEvent]:
        if self._events is None:
            lines = self._files.records(VisitEvents, f"{self._folder}/events.jsonl")
            self._events = {each.visit: each.events for each in lines}
        return self._events.get(visit, ())


class BundledSite:
    """A site's recording and demonstrations. Bodies, observations and events are read when asked for."""

    def __init__(self, files: BundleFiles, name: str) -> None:
        self._demonstrations = files.demonstrations(name)
        self.offsets = codec.parse(BlobOffsets, files.read(f"sites/{name}/offsets.json"))
        visits = list(files.visits(name).values())
        steps: dict[str, Sequence[Step]] = {visit.id: () for visit in visits}
        steps |= self._demonstrations.steps
        exchanges = files.records(Exchange, f"sites/{name}/index.jsonl.gz")
        if not visits or not {each.visit for each in exchanges} <= steps.keys():
            raise WobrecError(f"In the bundle {files.location}, sites/{name} lacks a visit. Export it again.")
        blob = partial(files.site_blob, name, self.offsets.place_of)
        self.recording = Recording(
            name, visits[0].url, visits, exchanges, blob, steps, files.learned(name), files.rules(name)
        )

    def events(self, visit: str) -> Sequence[TimedEvent]:
        return self._demonstrations.events(visit)
