"""Where files are kept under keys: a local folder, or a prefix on S3."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from platformdirs import user_cache_path

from storage.files.local import replace_file, when_free, write_whole


class Store(Protocol):
    """Bytes under keys such as "blobs/ab/cd"."""

    def where(self, key: str) -> str:
        """A key's path or URL, for messages."""

    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, data: bytes) -> None: ...

    def move(self, key: str, to: str) -> None:
        """It counts as written now. A key that is gone is no error."""

    def delete(self, key: str) -> None: ...

    def listing(self, prefix: str) -> Iterator[tuple[str, float]]:
        """The keys under a folder-like prefix, each with the time at which it was written."""


def is_s3(location: object) -> bool:
    return str(location).startswith("s3://")


def store_at(location: str | Path) -> Store:
    if is_s3(location):
        from storage.files.s3 import S3Store  # boto3 is slow to import

        return S3Store(str(location))
    return FolderStore(Path(location))


def cache_folder() -> Path:
    return Path(os.environ.get("WOBREC_CACHE") or user_cache_path("wobrec"))


@dataclass(frozen=True)
class FolderStore:
    """A `Store` in a local folder."""

    folder: Path

    def where(self, key: str) -> str:
        return str(self.folder / key)

    def get(self, key: str) -> bytes | None:
        try:
            return when_free((self.folder / key).read_bytes)
        except FileNotFoundError:
            return None

    def put(self, key: str, data: bytes) -> None:
        write_whole(self.folder / key, data)

    def move(self, key: str, to: str) -> None:
        (self.folder / to).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileNotFoundError):
            os.utime(self.folder / key)
            replace_file(self.folder / key, self.folder / to)

    def delete(self, key: str) -> None:
        when_free(lambda: (self.folder / key).unlink(missing_ok=True))

    def listing(self, prefix: str) -> Iterator[tuple[str, float]]:
        for path in (self.folder / prefix).rglob("*"):
            with suppress(FileNotFoundError):
                if path.is_file():
                    yield path.relative_to(self.folder).as_posix(), path.stat().st_mtime
