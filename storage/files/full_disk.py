"""Reporting a full disk. The system's error for a failed write names no file, so the writer has to."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from storage.errors import WobrecError, first_line

NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
NEARLY_NOTHING = 2**16  # bytes; a failed write may have given back the little that it had taken


class DiskFull(WobrecError, OSError):
    """There was no room for a file. It is an OSError too, for programs that catch those."""


def disk_full(path: object) -> DiskFull:
    error = DiskFull(f"There is no room on the disk for {path}. Free some space, and try again.")
    error.errno = errno.ENOSPC
    return error


@contextmanager
def writing_to(path: str | Path) -> Iterator[None]:
    """Raises `DiskFull` for `path` if the block finds no room. A file that grows too large is named too."""
    try:
        yield
    except DiskFull:
        raise
    except OSError as error:
        if error.errno in NO_ROOM:
            raise disk_full(path) from None
        if error.errno == errno.EFBIG:
            error.filename = error.filename or os.fspath(path)
        raise


def is_full(folder: str | Path) -> bool:
    """For a failure whose own words do not say why, as SQLite's and Chromium's do not."""
    try:
        return shutil.disk_usage(folder).free < NEARLY_NOTHING
    except OSError:
        return False


def in_words(error: OSError) -> str:
    """A system error as a message for the user."""
    if isinstance(error, WobrecError):
        return str(error)
    if error.errno in NO_ROOM:
        # Our own files are named by their writers. What is left is mostly libraries' temporary files.
        folder = tempfile.tempdir or "the temporary folder"  # looking it up would need room too
        return str(disk_full(error.filename or f"a file, probably in {folder}"))
    cause = error.strerror or first_line(error)
    return f"Cannot use {error.filename or 'a file'}: {cause}. Check the path, its permissions and the disk."
