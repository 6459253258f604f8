"""Telling an export of ours from a user's own files, so that `--overwrite` replaces only the first."""

import hashlib
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO

from storage.errors import WobrecError, missing_extra
from storage.files.local import files_in, sha256_of
from storage.records import codec
from storage.records.manifest import Manifest

Opener = Callable[[str], IO[bytes]]

# Each folder that we export has a seal: a file that lists the others, and is written last.
BUNDLE_SEAL = "manifest.json"
COLLECTION_SEAL = "export.json"
SEALS = (BUNDLE_SEAL, COLLECTION_SEAL)
# A bundle loads whatever these two say, so a change to them is an edit. Elsewhere it is damage, which an export mends.
CARDS = ("README.md", "croissant.json")
FILE_MANAGER_CACHES = (".DS_Store", "Thumbs.db")
# The files of a collection whose export.json has no list, as wobrec 0.1.0 wrote it.
UNLISTED_LAYOUTS = {
    "weblinx": r"splits\.json|demonstrations/[^/]+/((replay|metadata|form)\.json"
    r"|pages/page-\d+-0\.html|bboxes/bboxes-\d+\.json|screenshots/screenshot-\d+-0\.png)",
    "factgenie": r"data/datasets\.yml|data/(in|out)puts/[^/]+/all\.jsonl"
    r"|campaigns/wobrec/(metadata\.json|files/annotations\.jsonl)",
}
HAR_START = re.compile(rb'\{"log": \{"version": "[\d.]+", "creator": \{"name": "wobrec"')
CHAT_START = b'{"messages": [{"role": "system", "content": "You operate a web browser to carry out a task.'
STEP_COLUMNS = "task site split visit made_by query url kind action dom position box screenshot"
NOT_OURS = "is not a bundle or another export of wobrec's"
# What reading somebody else's file as one of ours can raise.
MISREADINGS = (ValueError, LookupError, TypeError, AttributeError, RuntimeError, zipfile.BadZipFile, zlib.error)


def list_files_in_seal(folder: Path) -> None:
    """Adds each file's checksum to a new collection's `export.json`. A bundle's manifest has them already."""
    seal = folder / COLLECTION_SEAL
    if seal.is_file():
        files = {name: sha256_of(path) for name, path in files_in(folder) if path != seal}
        seal.write_bytes(json.dumps(json.loads(seal.read_bytes()) | {"files": files}).encode())


def objection_to_folder(names: Collection[str], opener: Opener) -> str | None:
    """Why a folder with these files must not be replaced, or None if all of it is our export."""
    names = {name for name in names if name.rpartition("/")[2] not in FILE_MANAGER_CACHES}
    try:
        if BUNDLE_SEAL in names:
            return _objection_to_bundle(names - {BUNDLE_SEAL}, opener)
        if COLLECTION_SEAL in names:
            return _objection_to_collection(names - {COLLECTION_SEAL}, opener)
    except MISREADINGS:
        return NOT_OURS
    return NOT_OURS


def objection_to_file(file: IO[bytes]) -> str | None:
    """Why this file must not be replaced, or None if it is our export."""
    head = file.read(256)
    file.seek(0)
    try:
        if head.startswith(b"PK"):
            return _objection_to_zip(file)
        if head.startswith(b"PAR1"):
            is_ours = _is_table_of_steps(file)
        else:
            # Demonstrations without steps give an empty chat file, which passes too.
            is_ours = bool(HAR_START.match(head)) or all(line.startswith(CHAT_START) for line in file)
    except MISREADINGS:
        return NOT_OURS
    return None if is_ours else NOT_OURS


def _objection_to_bundle(names: set[str], opener: Opener) -> str | None:
    with opener(BUNDLE_SEAL) as file:
        text = file.read()
    try:
        listed = codec.parse(Manifest, text).files
    except WobrecError:
        return NOT_OURS
    if "tasks.jsonl" not in listed:
        return NOT_OURS
    cards = {name: listed[name] for name in CARDS if name in names and name in listed}
    return _added(names - listed.keys()) or _edited(cards, opener)


def _objection_to_collection(names: set[str], opener: Opener) -> str | None:
    with opener(COLLECTION_SEAL) as file:
        seal = json.load(file)
    layout = UNLISTED_LAYOUTS[seal["format"]]
    if "dialogues" not in seal and "reports" not in seal:
        return NOT_OURS
    if "files" not in seal:
        return _added({name for name in names if not re.fullmatch(layout, name)})
    listed = seal["files"]
    return _added(names - listed.keys()) or _edited({name: listed[name] for name in names}, opener)


def _objection_to_zip(file: IO[bytes]) -> str | None:
    with zipfile.ZipFile(file) as archive:
        names = {name for name in archive.namelist() if not name.endswith("/")}
        if "datapackage.json" not in names:
            return objection_to_folder(names, archive.open)
        package = json.loads(archive.read("datapackage.json"))  # a WACZ
    if not package["software"].startswith("wobrec "):
        return NOT_OURS
    listed = {resource["path"] for resource in package["resources"]}
    return _added(names - listed - {"datapackage.json", "datapackage-digest.json"})


def _is_table_of_steps(file: IO[bytes]) -> bool:
    try:
        from pyarrow import parquet
    except ImportError:
        raise missing_extra("pyarrow", "parquet") from None
    schema = parquet.read_schema(file)
    return bool(schema.names == STEP_COLUMNS.split() and list(schema.metadata or ()) == [b"huggingface"])


def _added(names: Collection[str]) -> str | None:
    """The objection to these files, which are not on our list, if there are any."""
    if not names:
        return None
    others = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
    return f"holds {min(names)}{others}, which wobrec did not write"


def _edited(checksums: dict[str, str], opener: Opener) -> str | None:
    """The objection to the first file that no longer has its checksum, if there is one."""

    def differs(name: str) -> bool:
        with opener(name) as file:
            return hashlib.sha256(file.read()).hexdigest() != checksums[name]

    names = sorted(checksums)
    with ThreadPoolExecutor(8) as threads:
        edited = [name for name, changed in zip(names, threads.map(differs, names), strict=True) if changed]
    return f"holds {edited[0]}, which was changed after the export" if edited else None


def require_replaceable(out: object, overwrite: bool, objection: Callable[[], str | None]) -> None:
    """Raises unless what is at `out` may be replaced."""
    if not overwrite:
        raise WobrecError(f"{out} exists. Choose another name, or pass --overwrite.")
    if reason := objection():
        raise WobrecError(f"{out} {reason}, so it will not be overwritten. Choose another name, or move that away.")
