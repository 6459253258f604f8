"""Naming a workspace: a folder, or a database URL with `?files=` for its folder or `s3://` prefix."""

import os
import tomllib
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from storage.errors import WobrecError
from storage.files.stores import is_s3
from storage.files.text import decode

DEFAULT_FOLDER = "wobrec-data"
EXAMPLE = "postgresql://user@host/database?files=s3://bucket/prefix"


def locate(given: str | Path | None = None) -> str:
    """The workspace named by the option, the environment or `wobrec.toml`, in that order."""
    if named := given or os.environ.get("WOBREC_WORKSPACE"):
        return str(named)
    settings = Path("wobrec.toml")
    if not settings.exists():
        return DEFAULT_FOLDER
    try:
        named = tomllib.loads(decode(settings.read_bytes(), settings).text).get("workspace")
        return os.fspath(named or DEFAULT_FOLDER)
    except (ValueError, TypeError) as error:
        raise WobrecError(f'Cannot read wobrec.toml: {error}. It should hold: workspace = "FOLDER"') from None


@dataclass(frozen=True)
class Location:
    """Where a workspace's database and files are. `files` is None if the database is to remember that."""

    database: URL
    files: str | None

    @classmethod
    def parse(cls, text: str | Path) -> "Location":
        if "://" not in str(text):
            folder = Path(text).expanduser().resolve()
            if folder.is_file():
                raise WobrecError(f"{folder} is a file, but a workspace is a folder. Name another with --workspace.")
            return cls(URL.create("sqlite", database=str(folder / "wobrec.sqlite")), str(folder))
        try:
            url = make_url(str(text).replace("postgres://", "postgresql://", 1))
        except (ArgumentError, ValueError):
            url = URL.create("none")
        if url.get_backend_name() not in ("sqlite", "postgresql") or not url.database:
            raise WobrecError(f"A workspace is a folder, or a database URL such as {EXAMPLE}")
        files = str(url.query.get("files", "")).rstrip("/") or None
        if files and not is_s3(files):
            files = str(Path(files).expanduser().resolve())
        if url.get_backend_name() == "sqlite":
            url = url.set(database=str(Path(url.database).resolve()))
        return cls(url.difference_update_query(["files"]), files)

    def __str__(self) -> str:
        """In full, password included, for another process to open."""
        return self.database.update_query_dict({"files": self.files or ""}).render_as_string(hide_password=False)
