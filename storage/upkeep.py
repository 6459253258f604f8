"""Copying a workspace to another back end, and dropping the blobs that nothing refers to."""

import html
import json
import logging
import re
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache

from sqlmodel import SQLModel, insert, select

from storage.database.tables import ExchangeRow, SettingRow, StepRow, TaskRow, VisitRow
from storage.errors import WobrecError
from storage.files.blobs import EMPTY, KEPT, TRASH, key_of
from storage.workspace import ADDING_SITE, Workspace

log = logging.getLogger(__name__)

REFERENCE = re.compile(r'"(?:body|screenshot|dom|proof)":"([0-9a-f]{64})"')
GRACE_SECONDS = 3600  # far longer than a writer takes from storing a blob to referring to it
BATCH = 2000
THREADS = 8


@dataclass(frozen=True)
class Collected:
    """How many blobs were deleted, and how many wait in the trash."""

    deleted: int
    waiting: int


def referenced(workspace: Workspace) -> set[str]:
    """The digests of all the blobs that any record refers to."""
    digests: set[str] = set()
    with workspace.database.reading() as session:
        for column in (ExchangeRow.record, StepRow.record, VisitRow.record, TaskRow.verification):
            for record in session.exec(select(column).execution_options(yield_per=BATCH)):
                digests.update(REFERENCE.findall(record or ""))
    return digests - {EMPTY}


def collect_garbage(workspace: Workspace, is_unwanted: Callable[[str], bool] = lambda _key: False) -> Collected:
    """Unused blobs go to the trash, where they can still be read. They are deleted once no writer can want them.

    That is after a while, or at once if the caller knows that the blob at a key `is_unwanted`.
    """
    store = workspace.store
    used = referenced(workspace)
    for key, written in list(store.listing(KEPT)):
        being_written = ".part-" in key and time.time() - written < GRACE_SECONDS and not workspace.database.is_alone()
        if _digest_in(key) not in used and not being_written:
            store.move(key, TRASH + key.removeprefix(KEPT))
    trashed = list(store.listing(TRASH))
    deadline = float("inf") if workspace.database.is_alone() else time.time() - GRACE_SECONDS
    used = referenced(workspace)  # again, since a writer may have referred to a blob meanwhile
    deleted = waiting = 0
    for key, written in trashed:
        digest = _digest_in(key)
        if digest in used and workspace.blobs.is_whole(digest, TRASH):  # a damaged one could replace a healed one
            store.move(key, key_of(digest))
        elif written < deadline or is_unwanted(key):
            store.delete(key)
            deleted += 1
        else:
            waiting += 1
    log.debug("Deleted %d blobs; %d wait in case another process is about to use them", deleted, waiting)
    return Collected(deleted, waiting)


def purge_blobs(workspace: Workspace, texts: Collection[str] = ()) -> Collected:
    """Deletes the unused blobs without the usual wait, even while others have the workspace open.

    While a visit is being recorded, it may be about to refer to an unused blob. Then only those that hold one of
    `texts` are deleted at once.
    """
    spellings = {each.encode() for text in texts for each in (text, html.escape(text), json.dumps(text)[1:-1])}

    def holds_a_text(key: str) -> bool:
        data = (spellings and workspace.store.get(key)) or b""
        return any(spelling in data for spelling in spellings)

    @cache  # it is first asked when the unused blobs are in the trash, so that a later visit stores its own again
    def is_quiet() -> bool:
        with workspace.database.exclusively(ADDING_SITE) as is_not_adding:
            return is_not_adding and not _is_recording(workspace) and referenced(workspace) <= used

    used = referenced(workspace)
    return collect_garbage(workspace, lambda key: _digest_in(key) not in used and (is_quiet() or holds_a_text(key)))


def _is_recording(workspace: Workspace) -> bool:
    """Whether a visit may be under way. An attempt that failed stays unfinished, but gets its task when it ends."""
    visits = (visit for site in workspace.sites() for visit in workspace.visits(site))
    return any(not visit.finished and not visit.task for visit in visits)


def _digest_in(key: str) -> str:
    return "".join(key.split("/")[1:])


def copy_workspace(source: Workspace, target: Workspace) -> None:
    """Files first, and then all rows in one transaction, so that a copy cut short can simply be run again."""
    if target.sites() or target.setting("crowd secret"):
        raise WobrecError("The destination is not empty. Copy into a new folder or an empty database.")

    def copy_blob(digest: str) -> None:
        target.blobs.put(source.blobs.get(digest))

    with source.database.writing() as reading, ThreadPoolExecutor(THREADS) as threads:  # its writers wait meanwhile
        for _ in threads.map(copy_blob, referenced(source)):
            pass
        for key, _written in source.store.listing("sites"):
            target.store.put(key, source.store.get(key) or b"")
        with target.database.writing() as writing:
            for table in SQLModel.metadata.sorted_tables:
                # The destination numbers rows itself, in the same order.
                columns = [each for each in table.columns if each is not table.autoincrement_column]
                query = table.select().with_only_columns(*columns).order_by(*table.primary_key)
                if table.name == SettingRow.__tablename__:
                    query = query.where(table.c.name != "files")
                result = reading.connection().execute(query.execution_options(yield_per=BATCH))
                for rows in result.mappings().partitions():
                    writing.connection().execute(insert(table), [dict(row) for row in rows])
