"""Putting an export on S3, where no folder can be renamed, so that a failure leaves the old one whole.

A folder is replaced in five steps. A journal names the old and the new files. The new files are uploaded to
`INCOMING`. The old ones are copied to `SPARE`, where a bundle's readers look for a file that does not match its
manifest. The new files are copied into place, the seal last, and that commits. Then `_settle` clears up or, if the
seal never arrived, puts the old files back. What a killed export leaves is settled by the next one.
"""

import logging
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from storage.errors import WobrecError
from storage.files.blobs import digest_of
from storage.files.local import files_in, sha256_of
from storage.files.ownership import SEALS, objection_to_file, objection_to_folder, require_replaceable
from storage.files.s3 import S3Store
from storage.records import codec

log = logging.getLogger(__name__)

JOURNAL = ".replacing/journal.json"
INCOMING = ".replacing/new"
SPARE = ".replacing/old"
THREADS = 8


@dataclass(frozen=True)
class Journal:
    """A replacement under way. It is committed once the file `seal` has the SHA-256 `checksum`."""

    old: frozenset[str]
    new: frozenset[str]
    seal: str
    checksum: str


def replaceable_keys(store: S3Store, overwrite: bool) -> frozenset[str]:
    """The files that an export to this URL would replace, with "" for its own object. Raises if it may not."""
    if text := store.get(JOURNAL):
        journal = codec.parse(Journal, text, store.where(JOURNAL))
        if overwrite or not journal.old:
            _settle(store, journal)
    names = frozenset(key for key, _ in store.listing(""))
    if names:
        require_replaceable(store.where(""), overwrite, lambda: objection_to_folder(names, store.open))
    if not store.has(""):
        return names
    with store.open("") as file:
        require_replaceable(store.where(""), overwrite, lambda: objection_to_file(file))
    return names | {""}


def upload(store: S3Store, made: Path, old: frozenset[str]) -> None:
    """Puts a file or a folder in place of the `old` keys."""
    if made.is_file():
        store.upload("", made)
        _seals_last(store.delete, old - {""})
        return
    _upload_folder(store, dict(files_in(made)), old - {""})
    if "" in old:
        store.delete("")


def _upload_folder(store: S3Store, files: dict[str, Path], old: frozenset[str]) -> None:
    seal = next(name for name in SEALS if name in files)
    journal = Journal(old, frozenset(files), seal, sha256_of(files[seal]))
    store.put(JOURNAL, codec.dump(journal).encode())
    try:
        if old:
            _for_each(lambda name: store.upload(f"{INCOMING}/{name}", files[name]), files)
            _for_each(lambda name: store.copy(name, f"{SPARE}/{name}"), old & journal.new)
            _seals_last(lambda name: store.copy(f"{INCOMING}/{name}", name), files)
        else:
            _seals_last(lambda name: store.upload(name, files[name]), files)
    finally:
        with suppress(WobrecError):  # the journal stays for the next export
            _settle(store, journal)


def _settle(store: S3Store, journal: Journal) -> None:
    """Finishes a replacement that was committed, and undoes any other. It may be cut short and run again."""
    spares = [key for key, _ in store.listing(SPARE)]
    if digest_of(store.get(journal.seal) or b"") == journal.checksum:
        _for_each(store.delete, journal.old - journal.new)
    else:
        log.debug("Undoing the export to %s, whose seal never arrived", store.where(""))
        _for_each(lambda key: store.copy(key, key.removeprefix(f"{SPARE}/")), spares)
        _for_each(store.delete, journal.new - journal.old)
    _for_each(store.delete, [*spares, *(key for key, _ in store.listing(INCOMING))])
    store.delete(JOURNAL)


def _seals_last(action: Callable[[str], None], names: Iterable[str]) -> None:
    names = set(names)
    _for_each(action, names.difference(SEALS))
    _for_each(action, names.intersection(SEALS))


def _for_each(action: Callable[[str], None], names: Iterable[str]) -> None:
    with ThreadPoolExecutor(THREADS) as threads:
        list(threads.map(action, sorted(names)))
