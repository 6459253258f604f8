"""Tells what kind of thing `wobrec import` was given, and imports captured traffic."""

import logging
import zipfile
from enum import Enum
from pathlib import Path

from recorder.loop import run
from replay_server.learning.learning import learn
from storage.errors import WobrecError
from storage.formats.reading import Imported, import_file
from storage.workspace import Workspace
from task_builder.dialogues.weblinx import demonstration_folders

log = logging.getLogger(__name__)


class SourceKind(Enum):
    BUNDLE = "a bundle"
    RUN = "a run of `wobrec eval`"
    DIALOGUES = "WebLINX demonstrations"
    PAGES = "a folder of pages"
    MINIWOB = "the installed MiniWoB package"
    TRAFFIC = "captured traffic"


def kind_of(source: str) -> SourceKind:
    """Goes by what the file or folder holds. Which format traffic is in, `storage.formats` finds out later."""
    path = Path(source)
    if source.startswith("s3://") or _is_bundle(path):
        kind = SourceKind.BUNDLE
    elif (path / "run.json").is_file():
        kind = SourceKind.RUN
    elif path.is_dir():
        kind = SourceKind.DIALOGUES if demonstration_folders(path) else SourceKind.PAGES
    elif source == "miniwob" and not path.exists():
        kind = SourceKind.MINIWOB
    else:
        kind = SourceKind.TRAFFIC
    log.debug("Importing the source as %s", kind.value)
    return kind


def site_name_for(path: Path) -> str:
    """The site that a file goes to when none is named: "my shop.har.gz" goes to "my-shop"."""
    return path.resolve().name.partition(".")[0].replace(" ", "-")


def import_traffic(workspace: Workspace, path: Path, site: str, encoding: str | None) -> Imported:
    """Adds the file as a visit, and learns from it. If learning fails, the visit is kept, with a warning."""
    imported = import_file(workspace, path, site, encoding)
    try:
        run(learn(workspace, site, [imported.visit.id]))
    except WobrecError as error:
        imported.warnings.append(f"Its pages were not calibrated: {error}")
    return imported


def _is_bundle(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return any(name.endswith("tasks.jsonl") for name in archive.namelist())
    except (zipfile.BadZipFile, OSError):
        return (path / "tasks.jsonl").is_file()
