"""Bodies and pictures, each stored once under its SHA-256."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from storage.errors import WobrecError
from storage.files import write_whole


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


EMPTY = digest_of(b"")


@dataclass(frozen=True)
class Blobs:
    folder: Path

    def put(self, data: bytes) -> str:
        digest = digest_of(data)
        if data and not self._path(digest).exists():
            write_whole(self._path(digest), data)
        return digest

    def get(self, digest: str) -> bytes:
        if digest == EMPTY:
            return b""
        try:
            return self._path(digest).read_bytes()
        except FileNotFoundError:
            raise WobrecError(f"{self._path(digest)} is missing. Restore it, or capture the site again.") from None

    def _path(self, digest: str) -> Path:
        return self.folder / digest[:2] / digest[2:]
