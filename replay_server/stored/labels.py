"""The label of a stored index: all that it was made from. One with any other label is not used."""

import hashlib
import sys
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path

import replay_server
import storage
from replay_server.requests.keys import digest
from storage.bundle.layout import replay_files

# The code that decides what an index holds. Hashing it means that nobody has to remember to raise a version number.
SOURCES = {
    replay_server: ("ages.py", "facts.py", "requests/*.py", "index/*.py", "matching/*.py", "stored/*.py"),
    storage: ("records/*.py", "bundle/sections.py", "bundle/layout.py"),
}
PARSERS = ("lxml", "webencodings", "werkzeug")  # the libraries through which that code reads pages and headers


def label_of(site: str, checksums: Mapping[str, str]) -> str:
    """`checksums` are those of a bundle's files, by name. The site's rules are among them."""
    return digest(code_label(), [checksums.get(name) for name in replay_files(site)])


@cache
def code_label() -> str:
    code = hashlib.sha256()
    for package, patterns in SOURCES.items():
        folder = Path(package.__path__[0])
        for path in (path for pattern in patterns for path in sorted(folder.glob(pattern))):
            code.update(path.read_bytes())
    # Python's own version counts too, since keys rest on its URL parser and its Unicode tables.
    return digest(code.hexdigest(), sys.version_info[:2], sys.byteorder, [version(name) for name in PARSERS])
