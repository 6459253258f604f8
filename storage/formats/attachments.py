"""The bodies that Playwright keeps outside a HAR, in files that its entries name with `_file`."""

import posixpath
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from storage.records.compression import BODY_LIMIT


@dataclass
class Attachments:
    """`missing` has the names that could not be read."""

    open_file: Callable[[str], IO[bytes]]
    missing: list[str] = field(default_factory=list)

    def read(self, name: str) -> bytes | None:
        try:
            with self.open_file(name) as file:
                body = file.read(BODY_LIMIT + 1)
        except (OSError, KeyError, zipfile.BadZipFile):
            body = None
        if body is None or len(body) > BODY_LIMIT:
            self.missing.append(name)
            return None
        return body


def attached_in(archive: zipfile.ZipFile, har: str) -> Attachments:
    return Attachments(lambda name: archive.open(posixpath.join(posixpath.dirname(har), name)))


def attached_beside(har: Path) -> Attachments:
    folder = har.parent.resolve()

    def open_file(name: str) -> IO[bytes]:
        # Someone else's HAR must not pull the user's own files, such as ../notes or .ssh/id_rsa, into a recording.
        path = (folder / name).resolve()
        allowed = path.is_relative_to(folder) and not any(part[0] == "." for part in path.relative_to(folder).parts)
        if not allowed or not path.is_file():
            raise FileNotFoundError(name)
        return path.open("rb")

    return Attachments(open_file)
