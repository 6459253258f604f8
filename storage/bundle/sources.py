"""Getting at a bundle's files, in a folder or a zip, here or on S3."""

import hashlib
import io
import logging
import shutil
import struct
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, Protocol

from filelock import FileLock

from storage.errors import WobrecError
from storage.files.local import whole_file
from storage.files.stores import cache_folder, is_s3

log = logging.getLogger(__name__)

ZIP_HEADER_SIZE = 30
ZIP_ENCRYPTED = 1
RATIO_LIMIT = 500
RATIO_FLOOR = 2**24  # smaller members may unpack at any ratio
Opened = AbstractContextManager[tuple[IO[bytes], int]]


class Unsafe(Exception):
    """Says what is wrong with a file."""


class Source(Protocol):
    """Where a bundle's files come from."""

    def open(self, name: str, checksum: str = "") -> Opened:
        """A file to seek in, at the place where the named one starts; and the named one's size."""


def source_at(location: str) -> Source:
    if is_s3(location):
        return _source_on_s3(location)
    path = Path(location)
    if not path.exists():
        raise WobrecError(f"There is no bundle at {path}. Check the path, or make one with `wobrec export`.")

    def inside(name: str) -> IO[bytes]:
        file = (path / name).resolve()
        if not file.is_relative_to(path):
            raise Unsafe("it leads out of the bundle")
        if not file.is_file():
            raise FileNotFoundError(name)
        return file.open("rb")

    return _Zip(lambda: path.open("rb")) if path.is_file() else _Folder(inside)


def _source_on_s3(url: str) -> Source:
    """Needs only the right to get objects, and no credentials where everybody has it."""
    from storage.files.s3 import Denied, S3Store  # boto3 is slow to import
    from storage.files.uploading import SPARE

    store = S3Store(url, may_be_public=True)
    with suppress(Denied):  # a real refusal comes again for the manifest
        if store.has(""):
            return _Cached(_Zip(lambda: store.open("")))
    return _Cached(_Folder(store.open), spare=_Folder(lambda name: store.open(f"{SPARE}/{name}")))


class _Folder:
    """Files that are opened one by one, by name."""

    def __init__(self, opener: Callable[[str], IO[bytes]]) -> None:
        self._opener = opener

    @contextmanager
    def open(self, name: str, checksum: str = "") -> Iterator[tuple[IO[bytes], int]]:
        with self._opener(name) as file:
            size = file.seek(0, io.SEEK_END)
            file.seek(0)
            yield file, size


class _Zip:
    """The members of a zip. The index is read once, and no file stays open, so it can be used after a fork."""

    def __init__(self, opener: Callable[[], IO[bytes]]) -> None:
        self._opener = opener
        with opener() as file, zipfile.ZipFile(file) as archive:
            members = archive.infolist()
        # A folder that somebody zipped has its own name in front of every member's.
        manifests = (each.filename for each in members if each.filename.endswith("manifest.json"))
        root = min(manifests, key=len, default="").removesuffix("manifest.json")
        self._members = {each.filename.removeprefix(root): each for each in members}

    @contextmanager
    def open(self, name: str, checksum: str = "") -> Iterator[tuple[IO[bytes], int]]:
        member = self._members[name]
        if member.file_size > max(RATIO_FLOOR, RATIO_LIMIT * member.compress_size):
            raise Unsafe(f"it unpacks to more than {RATIO_LIMIT} times its size")
        if member.flag_bits & ZIP_ENCRYPTED or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Unsafe("it is encrypted, or packed by another method than deflate")
        with self._opener() as file:
            # The header ends with the lengths of the name and of the extra field, which come before the data.
            file.seek(member.header_offset + ZIP_HEADER_SIZE - 4)
            file.seek(sum(struct.unpack("<HH", file.read(4))), io.SEEK_CUR)
            stored = member.compress_type == zipfile.ZIP_STORED
            yield (file if stored else zipfile.ZipExtFile(file, "r", member)), member.file_size  # type: ignore[misc]


def pieces(file: IO[bytes], size: int) -> Iterator[bytes]:
    """The next `size` bytes of a file, a few megabytes at a time."""
    while size > 0 and (piece := file.read(min(size, 2**23))):
        size -= len(piece)
        yield piece


def _cached_copy(checksum: str) -> Path:
    return cache_folder() / "files" / checksum


def drop_cached_copy(checksum: str) -> None:
    """Makes the next reader fetch a file again."""
    with suppress(OSError):
        _cached_copy(checksum).unlink()


class _Cached:
    """Files are kept by checksum, so bundles and processes share them, and none is ever stale.

    `spare` has the files that an unfinished `--overwrite` has already replaced.
    """

    def __init__(self, remote: Source, spare: Source | None = None) -> None:
        self._remote = remote
        self._spare = spare

    def open(self, name: str, checksum: str = "") -> Opened:
        if not checksum:
            return self._remote.open(name)
        path = _cached_copy(checksum)
        if not path.exists():
            with FileLock(cache_folder() / "locks" / checksum[:2]):
                if not path.exists():
                    self._fetch(name, checksum, path)
        return _Folder(lambda _: path.open("rb")).open(name)

    def _fetch(self, name: str, checksum: str, path: Path) -> None:
        log.debug("Fetching %s, which is not in the cache", name)
        try:
            _download(self._remote, name, checksum, path)
        except Unsafe:
            if self._spare:
                with suppress(FileNotFoundError, WobrecError):
                    _download(self._spare, name, checksum, path)
                    return
            raise


def _download(source: Source, name: str, checksum: str, path: Path) -> None:
    with source.open(name) as (file, size), whole_file(path) as copy:
        if size > shutil.disk_usage(path.parent).free:
            raise WobrecError(f"{name} does not fit in {path.parent}. Empty it, or set WOBREC_CACHE.")
        found = hashlib.sha256()
        for piece in pieces(file, size):
            found.update(piece)
            copy.write(piece)
        if found.hexdigest() != checksum:
            raise Unsafe("it does not match the manifest's checksum")
