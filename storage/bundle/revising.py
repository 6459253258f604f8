"""Writing what was measured after the export into a bundle's data card."""

import re
import shutil
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from storage.bundle.reading import BundleFiles
from storage.errors import WobrecError
from storage.files.atomic_export import delivered, zip_folder
from storage.files.local import sha256_of
from storage.files.stores import is_s3
from storage.records import codec


def revise_card(files: BundleFiles, sections: Mapping[str, str]) -> None:
    """Gives each section, by its title, this text. The bundle is replaced whole, and not if anybody has edited it."""
    if is_s3(files.location):
        raise WobrecError("A bundle on S3 is not rewritten. Audit it before it is published.")
    path = Path(files.location)
    with delivered(path, overwrite=True) as made:
        if BundleFiles(path).manifest != files.manifest:
            raise WobrecError(f"{path} has been exported again meanwhile. Audit it again.")
        folder = made.with_name("bundle") if path.is_file() else made
        if path.is_file():
            with zipfile.ZipFile(path) as archive:
                archive.extractall(folder)
        else:
            shutil.copytree(path, folder)
        card = folder / "README.md"
        card.write_bytes(_with_sections(files.read("README.md").decode(), sections).encode())
        manifest = replace(files.manifest, files=files.manifest.files | {"README.md": sha256_of(card)})
        (folder / "manifest.json").write_bytes(codec.dump(manifest, indent=1).encode())
        if path.is_file():
            zip_folder(folder, made)


def _with_sections(card: str, sections: Mapping[str, str]) -> str:
    for title, text in sections.items():
        section = f"## {title}\n\n{text}\n"
        found = re.search(rf"^## {re.escape(title)}\n\n.*\n", card, re.MULTILINE)
        card = card[: found.start()] + section + card[found.end() :] if found else f"{card}\n{section}"
    return card
