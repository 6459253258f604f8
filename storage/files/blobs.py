"""Bodies and pictures, each stored once under its SHA-256."""

import hashlib
from dataclasses import dataclass

from storage.errors import WobrecError
from storage.files.stores import Store

KEPT = "blobs"
TRASH = "trash"


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


EMPTY = digest_of(b"")


def key_of(digest: str, folder: str = KEPT) -> str:
    return f"{folder}/{digest[:2]}/{digest[2:]}"


@dataclass(frozen=True)
class Blobs:
    """Puts and gets blobs. One in the trash can still be read: a writer may have been about to refer to it."""

    store: Store

    def put(self, data: bytes) -> str:
        """Returns the digest. A stored copy that is damaged is replaced."""
        digest = digest_of(data)
        if data and self.store.get(key_of(digest)) != data:
            self.store.put(key_of(digest), data)
        return digest

    def is_whole(self, digest: str, folder: str = KEPT) -> bool:
        return digest_of(self.store.get(key_of(digest, folder)) or b"") == digest

    def get(self, digest: str) -> bytes:
        if digest == EMPTY:
            return b""
        for folder in (KEPT, TRASH, KEPT):  # it may be restored between two looks
            data = self.store.get(key_of(digest, folder))
            if data is not None and digest_of(data) == digest:
                return data
        raise WobrecError(
            f"{self.store.where(key_of(digest))} is missing or damaged. Restore it, or capture or import the same "
            "pages again. If they have changed since, first run: wobrec site remove SITE"
        )
