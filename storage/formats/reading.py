"""Importing a capture file as a visit."""

import gzip
import itertools
import logging
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, cast

from storage.errors import WobrecError
from storage.files.text import is_utf8
from storage.formats.har import read_har, read_zipped_har
from storage.formats.source import DAMAGED_GZIP, CutOff, Source
from storage.formats.warc import read_wacz, read_warc
from storage.records.http import Exchange, header, media_type
from storage.records.recording import Conditions, Visit
from storage.workspace import Workspace, check_site_name

log = logging.getLogger(__name__)

Reader = Callable[[BinaryIO, Source], Iterator[Exchange]]
BATCH = 500


@dataclass
class Imported:
    """`exchanges` counts those that got a response; `faults` those that cannot be served, by kind."""

    visit: Visit
    exchanges: int = 0
    faults: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)


def import_file(workspace: Workspace, path: Path, site: str, encoding: str | None = None) -> Imported:
    with workspace.database.exclusively(f"importing {check_site_name(site)}") as alone:
        if not alone:
            raise WobrecError(f'Another import into "{site}" is running. Wait for it to end.')
        for visit in workspace.visits(site) if site in workspace.sites() else ():
            if visit.kind == "import" and not visit.finished:
                log.debug("Discarding visit %s, which a killed import left unfinished", visit.id)
                workspace.discard_visit(visit)
        return _import(workspace, path, site, encoding)


def _import(workspace: Workspace, path: Path, site: str, encoding: str | None) -> Imported:
    source = Source(workspace.blobs, path, encoding)
    exchanges = _read(path, source)
    batch = list(itertools.islice(exchanges, BATCH))
    if not batch:
        cause = source.warnings[0] if source.warnings else f"{path} holds no HTTP exchanges."
        raise WobrecError(f"{cause} Nothing was imported; save it again from the tool that made it.")
    first = next(filter(_is_page, batch), batch[0])
    clock = min(exchange.started for exchange in batch)
    conditions = Conditions(clock, user_agent=header(first.request.headers, "user-agent"))
    imported = Imported(workspace.add_visit(site, "import", source.start_url or first.request.url, conditions))
    try:
        while batch:
            workspace.add_exchanges(imported.visit, batch)
            imported.exchanges += sum(exchange.response is not None for exchange in batch)
            imported.faults.update(each.fault for each in batch if each.fault and each.fault != "open")
            batch = list(itertools.islice(exchanges, BATCH))
    except BaseException:
        workspace.discard_visit(imported.visit)
        raise
    if source.unreadable:
        source.warnings.append(f"{source.unreadable} entries of {path.name} are malformed, and were left out.")
    if source.encoding and not encoding and not is_utf8(source.encoding):
        source.warnings.append(
            f"{path.name} is not UTF-8, and was read as {source.encoding}. "
            "If its text is wrong, remove the site and import it again with --encoding."
        )
    return replace(imported, visit=workspace.finish_visit(imported.visit), warnings=source.warnings)


def _is_page(exchange: Exchange) -> bool:
    response = exchange.response
    if response is None or response.status != 200 or exchange.fault:
        return False
    return exchange.request.method == "GET" and "html" in media_type(response.headers)


class _Unzipped(gzip.GzipFile):
    def read(self, size: int | None = -1) -> bytes:
        """In small pieces, because a full read that meets a cut loses all that came before the cut too."""
        return self.read1(size or 0)


def _read(path: Path, source: Source) -> Iterator[Exchange]:
    if not path.is_file():
        raise WobrecError(f"There is no file at {path}. Give a HAR, WARC, WACZ or mitmproxy file.")
    with path.open("rb") as raw:
        zipped = raw.read(2) == b"\x1f\x8b"
        raw.seek(0)
        file = cast(BinaryIO, _Unzipped(fileobj=raw)) if zipped else raw
        try:
            head = file.read(1024)
            file.seek(0)
            reader = _reader(path, head)
            log.debug("Reading %s with %s, going by its first bytes", path.name, reader.__name__)
            yield from reader(file, source)
            file.read(1)  # warcio takes a cut in a gzip stream for its end, so ask again
        except (CutOff, zipfile.BadZipFile, *DAMAGED_GZIP) as error:
            source.warnings.append(f"{path.name} is cut off or damaged ({error}); only what is whole was read.")


def _read_zip(file: BinaryIO, source: Source) -> Iterator[Exchange]:
    """A WACZ, or a HAR that Playwright zipped with its bodies."""
    with zipfile.ZipFile(file) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
        hars = sorted(name for name in names if name.lower().endswith(".har"))
        if not hars or any(name.endswith((".warc", ".warc.gz")) for name in names):
            yield from read_wacz(archive, source)
        else:
            for name in hars:
                yield from read_zipped_har(archive, name, source)


def _reader(path: Path, head: bytes) -> Reader:
    if head.lstrip().startswith(b"WARC/"):
        return read_warc
    if head.startswith(b"PK\x03\x04"):
        return _read_zip
    if re.match(rb"\d+:", head):  # each flow starts with its length
        from storage.formats.mitmproxy_dumps import read_flows  # mitmproxy is slow to import

        return read_flows
    if re.match(rb"\W*\{", head):  # no letter comes before the brace, in any encoding
        return read_har
    raise WobrecError(f"{path} is not a HAR, WARC, WACZ or mitmproxy file. Export one of those from your tool.")
