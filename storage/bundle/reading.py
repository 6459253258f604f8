"""Reading a bundle. It is only data: nothing in it is run, and each file is checked against the manifest."""

import hashlib
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO, TypeVar

from warcio.exceptions import ArchiveLoadFailed

from storage import codec
from storage.blobs import EMPTY, digest_of
from storage.bundle import FORMAT_VERSION
from storage.bundle.rows import from_row
from storage.bundle.traffic import read_body
from storage.demonstration import Demonstration, Step, TimedEvent
from storage.errors import WobrecError
from storage.recording import Learned, Recording, Visit
from storage.tasks import Task
from storage.traffic import Exchange

Record = TypeVar("Record")
FILE_LIMIT = 2**30
ZIP_HEADER_SIZE = 30


@dataclass(frozen=True)
class _Version:
    format: int


@dataclass(frozen=True)
class Manifest:
    counts: dict[str, int]
    splits: dict[str, int]
    files: dict[str, str]


class BundleFiles:
    """No file stays open, so it can be pickled and forked."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        if not path.exists():
            raise WobrecError(f"There is no bundle at {path}. Make one with: wobrec export {path}")
        self._visits: dict[str, dict[str, Visit]] = {}
        self._members: dict[str, zipfile.ZipInfo] | None = None
        if path.is_file():
            with self._explained("its index"), zipfile.ZipFile(path) as archive:
                self._members = {each.filename: each for each in archive.infolist()}
            # A folder that somebody zipped has its own name in front of every member's.
            root = min(
                (name for name in self._members if name.endswith("manifest.json")), key=len, default=""
            ).removesuffix("manifest.json")
            self._members = {name.removeprefix(root): each for name, each in self._members.items()}
        text, source = self._bytes("manifest.json"), f"{path}/manifest.json"
        if (version := codec.parse(_Version, text, source).format) > FORMAT_VERSION:
            raise WobrecError(
                f"{path} has format {version}, and this wobrec reads up to {FORMAT_VERSION}. Upgrade wobrec."
            )
        self.manifest = codec.parse(Manifest, text, source)

    def tasks(self) -> list[Task]:
        return [from_row(line, f"{self.path}/tasks.jsonl") for line in self.read("tasks.jsonl").splitlines() if line]

    def visits(self, site: str) -> dict[str, Visit]:
        if site not in self._visits:
            self._visits[site] = {visit.id: visit for visit in self._records(Visit, f"sites/{site}/visits.jsonl")}
        return self._visits[site]

    def recording(self, site: str) -> Recording:
        folder = f"sites/{site}"
        visits, exchanges = list(self.visits(site).values()), self._records(Exchange, f"{folder}/index.jsonl")
        blob = partial(
            self._body, f"{folder}/traffic.warc.gz", codec.parse(dict[str, int], self.read(f"{folder}/bodies.json"))
        )
        steps = {visit.id: self.steps(visit.id) for visit in visits}
        learned, rules = (
            codec.parse(Learned, self.read(f"{folder}/learned.json")),
            self.read(f"{folder}/rules.txt").decode(),
        )
        return Recording(site, visits[0].url, visits, exchanges, blob, steps, learned, rules)

    def steps(self, visit: str) -> tuple[Step, ...]:
        name = f"demonstrations/{visit}/steps.jsonl"
        return tuple(self._records(Step, name)) if name in self.manifest.files else ()

    def demonstration(self, visit: str) -> Demonstration:
        steps = self.steps(visit)
        return Demonstration(
            steps, tuple(self._records(TimedEvent, f"demonstrations/{visit}/events.jsonl")) if steps else ()
        )

    def read(self, name: str) -> bytes:
        data = self._bytes(name) if name in self.manifest.files else None
        if data is None or hashlib.sha256(data).hexdigest() != self.manifest.files[name]:
            raise self._damaged(name, "it does not match the manifest's checksum")
        return data

    def _records(self, kind: type[Record], name: str) -> list[Record]:
        return [codec.parse(kind, line, f"{self.path}/{name}") for line in self.read(name).splitlines()]

    def _bytes(self, name: str) -> bytes:
        with self._explained(name):
            if self._members is None:
                return self._inside(name).read_bytes()
            if self._members[name].file_size > FILE_LIMIT:
                raise self._damaged(name, f"it unpacks to more than {FILE_LIMIT >> 20} MB")
            with zipfile.ZipFile(self.path) as archive:
                return archive.read(self._members[name])

    def _body(self, name: str, offsets: dict[str, int], digest: str) -> bytes:
        if digest == EMPTY:
            return b""
        with self._explained(name), self._opened(name) as (file, start):
            body = read_body(file, start + offsets[digest])
        if digest_of(body) != digest:
            raise self._damaged(name, f"a body does not match its checksum {digest[:12]}")
        return body

    @contextmanager
    def _opened(self, name: str) -> Iterator[tuple[BinaryIO, int]]:
        """A file to seek in, and where in it the member starts."""
        member = self._members[name] if self._members is not None else None
        if member and member.compress_type != zipfile.ZIP_STORED:
            with zipfile.ZipFile(self.path) as archive, archive.open(member) as packed:
                yield packed, 0  # type: ignore[misc]
            return
        with (self.path if member else self._inside(name)).open("rb") as file:
            start = 0
            if member:
                file.seek(member.header_offset + ZIP_HEADER_SIZE - 4)
                start = member.header_offset + ZIP_HEADER_SIZE + sum(struct.unpack("<HH", file.read(4)))
            yield file, start

    def _inside(self, name: str) -> Path:
        path = (self.path / name).resolve()
        if not path.is_relative_to(self.path):
            raise self._damaged(name, "it leads out of the bundle")
        return path

    @contextmanager
    def _explained(self, name: str) -> Iterator[None]:
        try:
            yield
        except (KeyError, FileNotFoundError):
            if name == "manifest.json":
                raise WobrecError(
                    f"{self.path} is not a bundle: it has no manifest.json. Give what `wobrec export` wrote."
                ) from None
            raise self._damaged(name, "it is missing, or a part of it is") from None
        except (zipfile.BadZipFile, zlib.error, ArchiveLoadFailed, StopIteration, EOFError, struct.error):
            raise self._damaged(name, "it cannot be unpacked") from None

    def _damaged(self, name: str, cause: str) -> WobrecError:
        return WobrecError(f"In the bundle {self.path}, {name} is damaged: {cause}. Copy or export the bundle again.")
