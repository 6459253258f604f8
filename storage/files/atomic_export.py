"""Putting an export in its place, here or on S3, whole or not at all."""

import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from storage.errors import WobrecError
from storage.files.blobs import digest_of
from storage.files.full_disk import writing_to
from storage.files.local import files_in, replace_file
from storage.files.ownership import list_files_in_seal, objection_to_file, objection_to_folder, require_replaceable
from storage.files.stores import cache_folder, is_s3

ZIP_DATE = (1980, 1, 1, 0, 0, 0)
PACKED = (".gz", ".zst", ".idx")


@contextmanager
def delivered(out: str | Path, overwrite: bool = False) -> Iterator[Path]:
    """Yields a path at which to make a file or a folder, with room beside it for scratch files.

    `overwrite` replaces only an export of ours that holds nothing else. That is checked before the work, and again
    after it, since an export can take hours.
    """
    if "://" in str(out) and not is_s3(out):
        raise WobrecError(f"Cannot write to {out}. Give a path, or an s3:// URL.")
    destination = _on_s3(str(out), overwrite) if is_s3(out) else _on_disk(out, overwrite)
    with destination as made:
        yield made
        list_files_in_seal(made)


@contextmanager
def claimed(place: Path | str) -> Iterator[None]:
    """Keeps this user's other commands from writing to a path or a URL."""
    name = os.fsencode(place.resolve() if isinstance(place, Path) else place)
    try:
        lock = FileLock(cache_folder() / "locks" / digest_of(name)[:16], 0, thread_local=False).acquire()
    except Timeout:
        raise WobrecError(f"Another command is writing {place}. Wait for it, or choose another name.") from None
    with lock:
        yield


@contextmanager
def _on_disk(out: str | Path, overwrite: bool) -> Iterator[Path]:
    path = Path(out).expanduser().resolve()
    # Its name is fixed, so that what a killed export left is cleared by the next.
    scratch = path.with_name(f".{path.name}.part")

    def clear_scratch() -> None:
        if (scratch / "old").exists() and not path.exists():
            replace_file(scratch / "old", path)
        shutil.rmtree(scratch, ignore_errors=True)

    with claimed(path), writing_to(path):
        clear_scratch()
        if path.exists():
            require_replaceable(out, overwrite, lambda: _objection_to(path))
        scratch.mkdir(parents=True)
        try:
            yield scratch / "new"
            if path.exists():
                require_replaceable(out, overwrite, lambda: _objection_to(path))
                replace_file(path, scratch / "old")
            replace_file(scratch / "new", path)
        finally:
            clear_scratch()


def _objection_to(path: Path) -> str | None:
    if path.is_file():
        with path.open("rb") as file:
            return objection_to_file(file)
    inside = (each for each in path.rglob("*") if each.is_symlink() or not each.is_dir())
    names = [each.relative_to(path).as_posix() for each in inside]
    return objection_to_folder(names, lambda name: (path / name).open("rb"))


@contextmanager
def _on_s3(url: str, overwrite: bool) -> Iterator[Path]:
    from storage.files.s3 import S3Store  # boto3 is slow to import
    from storage.files.uploading import replaceable_keys, upload

    store = S3Store(url)
    with claimed(store.where("")), tempfile.TemporaryDirectory(prefix="wobrec-export-") as temporary:
        replaceable_keys(store, overwrite)
        made = Path(temporary, "new")
        with writing_to(temporary):
            yield made
        upload(store, made, replaceable_keys(store, overwrite))


def zip_folder(folder: Path, out: Path) -> None:
    with zipfile.ZipFile(out, "w") as archive:
        for name, member in files_in(folder):
            entry = zipfile.ZipInfo(name, ZIP_DATE)
            entry.file_size = member.stat().st_size
            # What is compressed already is stored, which also lets a reader seek in it.
            entry.compress_type = zipfile.ZIP_STORED if member.suffix in PACKED else zipfile.ZIP_DEFLATED
            with member.open("rb") as source, archive.open(entry, "w") as target:
                shutil.copyfileobj(source, target)
