"""Putting an export in its place, here or on S3, whole or not at all."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from storage.blobs import digest_of
from storage.errors import WobrecError
from storage.files import files_in
from storage.stores import cache_folder, is_s3

ZIP_DATE = (1980, 1, 1, 0, 0, 0)
# Every folder that we export has one of these, which is written last. Other folders are never overwritten.
SEALS = ("manifest.json", "export.json")


@contextmanager
def delivered(out: str | Path, overwrite: bool = False) -> Iterator[Path]:
    """Yields a path at which to make a file or a folder, with room beside it for scratch files."""
    if is_s3(out):
        with (
            tempfile.TemporaryDirectory(prefix="wobrec-export-") as temporary,
            _uploaded(str(out), overwrite, Path(temporary, "new")) as made,
        ):
            yield made
        return
    if "://" in str(out):
        raise WobrecError(f"Cannot write to {out}. Give a path, or an s3:// URL.")
    with claimed(Path(out).expanduser().resolve()) as path:
        # Its name is fixed, so that what a killed export left is cleared by the next.
        scratch = path.with_name(f".{path.name}.part")
        if (scratch / "old").exists() and not path.exists():
            (scratch / "old").rename(path)
        if path.exists():
            is_ours = _is_export(path) if path.is_file() else any((path / seal).is_file() for seal in SEALS)
            _allow(out, overwrite, is_ours)
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(parents=True)
        try:
            yield scratch / "new"
            if path.exists():
                path.rename(scratch / "old")
            (scratch / "new").rename(path)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def claimed(path: Path) -> Iterator[Path]:
    """Keeps this user's other commands from writing there."""
    try:
        lock = FileLock(
            cache_folder() / "locks" / digest_of(bytes(path.resolve()))[:16], 0, thread_local=False
        ).acquire()
    except Timeout:
        raise WobrecError(f"Another command is writing {path}. Wait for it, or choose another name.") from None
    with lock:
        yield path


def _is_export(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(16).startswith((b"PK", b"PAR1", b'{"log"', b'{"messages"'))


def _allow(out: object, overwrite: bool, is_ours: bool) -> None:
    if not overwrite:
        raise WobrecError(f"{out} exists. Choose another name, or pass --overwrite.")
    if not is_ours:
        raise WobrecError(f"{out} is not a bundle, so it will not be overwritten. Choose another name.")


@contextmanager
def _uploaded(url: str, overwrite: bool, made: Path) -> Iterator[Path]:
    from storage.s3 import S3Store

    store, unsealed = S3Store(url), "unfinished"
    old = {key for key, _ in store.listing("")} | ({""} if store.has("") else set())
    if old and unsealed not in old:
        _allow(url, overwrite, bool(old & {"", *SEALS}))
    yield made
    files = {"": made} if made.is_file() else dict(files_in(made))
    if made.is_dir():  # with no seal it is not taken for whole, and the marker lets the next export replace it
        store.put(unsealed, b"")
        for seal in old & set(SEALS):
            store.delete(seal)
    try:
        with ThreadPoolExecutor(8) as threads:
            for last in (False, True):
                list(threads.map(lambda key: store.upload(key, files[key]), (k for k in files if (k in SEALS) == last)))
    except BaseException:
        with suppress(WobrecError):
            for key in (*files.keys() - {""}, unsealed):
                store.delete(key)
        raise
    for key in (old | {unsealed}) - files.keys():
        store.delete(key)


def zip_folder(folder: Path, out: Path) -> None:
    with zipfile.ZipFile(out, "w") as archive:
        for name, member in files_in(folder):
            entry = zipfile.ZipInfo(name, ZIP_DATE)
            entry.file_size = member.stat().st_size
            # What is compressed already is stored, which also lets a reader seek in it.
            entry.compress_type = zipfile.ZIP_STORED if member.suffix == ".gz" else zipfile.ZIP_DEFLATED
            with member.open("rb") as source, archive.open(entry, "w") as target:
                shutil.copyfileobj(source, target)
