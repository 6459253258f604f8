"""Getting a site's index without holding up the environments that are running.

A bundle's own stored index is used if this code made it from these files. Otherwise a large site is indexed by another
process, since a thread would keep the interpreter's lock for seconds, and the result is kept in the cache.
`python -m wobrec.indexing BUNDLE SITE FILE` is that process.
"""

import gc
import logging
import os
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from replay_server.index.index import Index
from replay_server.stored.labels import label_of
from replay_server.stored.reading import PackedSite, if_current
from replay_server.stored.writing import FEWEST_EXCHANGES, packed_index
from storage.bundle.layout import index_file
from storage.bundle.reading import BundleFiles
from storage.files.local import write_whole
from storage.files.stores import cache_folder

log = logging.getLogger(__name__)


def index_of(files: BundleFiles, site: str, packed: PackedSite | None = None) -> Index:
    """`packed` is the site's stored index, if that has been read already."""
    packed = packed or stored_site(files, site)
    if packed is None and files.exchange_count(site) >= FEWEST_EXCHANGES:
        packed = _packed_apart(files, site)
    return packed.index() if packed else Index(files.site(site).recording)


def stored_site(files: BundleFiles, site: str) -> PackedSite | None:
    """The stored index from the bundle or else from the cache, if either has a current one."""
    if index_file(site) in files.manifest.files:
        if packed := if_current(files, site, files.read(index_file(site))):
            return packed
        log.debug("The stored index of site %s was made by other code or from other files", site)
    return _cached(files, site)


def _cache_path(files: BundleFiles, site: str) -> Path:
    return cache_folder() / "indexes" / label_of(site, files.manifest.files)


def _cached(files: BundleFiles, site: str) -> PackedSite | None:
    try:
        data = _cache_path(files, site).read_bytes()
    except OSError:
        return None
    return if_current(files, site, data)


def _packed_apart(files: BundleFiles, site: str) -> PackedSite | None:
    """None if that failed. Indexing the site here then either works, or raises the error that names the cause."""
    path = _cache_path(files, site)
    # It has to run this same code, wherever this process found that, and none from the current folder.
    command = [sys.executable, "-P", "-m", __name__, files.location, site, str(path)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    try:
        with FileLock(cache_folder() / "locks" / path.name):  # other processes wait for the first, and use its work
            if packed := _cached(files, site):
                return packed
            log.debug("Indexing site %s in another process", site)
            subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        log.debug("Site %s could not be indexed in another process: %s", site, type(error).__name__)
    return _cached(files, site)


def _pack_into(location: str, name: str, path: str) -> None:
    files = BundleFiles(location)
    site = files.site(name)
    write_whole(Path(path), packed_index(site.recording, site.offsets, files.manifest.files))


if __name__ == "__main__":
    gc.disable()  # nearly all that it makes is kept until it ends
    _pack_into(*sys.argv[1:])
