"""Writing files whole or not at all."""

import hashlib
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

from storage.errors import WobrecError
from storage.files.full_disk import writing_to

Outcome = TypeVar("Outcome")
IN_USE_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6)  # seconds


def files_in(folder: Path) -> list[tuple[str, Path]]:
    """Each file with its name inside the folder, in a fixed order."""
    return sorted((path.relative_to(folder).as_posix(), path) for path in folder.rglob("*") if path.is_file())


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def when_free(action: Callable[[], Outcome]) -> Outcome:
    """Tries for a few seconds. Windows refuses to replace or delete an open file, or to open one being replaced."""
    for pause in IN_USE_PAUSES:
        with suppress(PermissionError):
            return action()
        time.sleep(pause)
    return action()


def replace_file(source: Path, target: Path) -> None:
    """Renames a file over any that is at `target`, or a folder to a free name."""
    try:
        when_free(lambda: source.replace(target))
    except PermissionError as error:
        raise WobrecError(
            f"Cannot move {source} to {target}: {error.strerror}. "
            "Close any program that has either open, and check their permissions."
        ) from None


def write_whole(path: Path, data: bytes) -> None:
    with whole_file(path) as file:
        file.write(data)


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """Yields a temporary file, which takes the place of `path` if the block ends without an error."""
    with writing_to(path):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".part-")
        try:
            with os.fdopen(descriptor, "wb") as part:
                yield part
            replace_file(Path(name), path)
        finally:
            Path(name).unlink(missing_ok=True)
