"""Checking bundles, merging them, and taking one back into a workspace."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from storage.bundle.card import Credit
from storage.bundle.layout import Site
from storage.bundle.reading import BundleFiles
from storage.bundle.task_lines import VerifiedTask
from storage.bundle.writing import BundleWriter, Indexer
from storage.errors import WobrecError
from storage.files.blobs import digest_of
from storage.records.demonstration import TimedEvent
from storage.records.recording import Recording
from storage.records.tasks import Task
from storage.workspace import Workspace, check_new_site_name, check_site_name

log = logging.getLogger(__name__)


def faults_of(files: BundleFiles) -> list[str]:
    """Checks every file against its checksum and, if they all pass, every record and every reference."""
    faults = []
    for name in files.manifest.files:
        try:
            files.check(name)
        except WobrecError as error:
            faults.append(str(error))
    if faults:
        return faults
    try:
        for name, verified in files.verified().items():
            site = files.site(name)
            site.events("")  # this reads the events of every visit
            for digest in site.recording.digests():
                site.recording.blob(digest)
            for task, _ in verified:
                files.home(task)
    except WobrecError as error:
        faults.append(str(error))
    return faults


@dataclass
class _Renamed:
    """A site under another name, whose visits and tasks get other ids, so that it can stand beside the original."""

    original: Site
    name: str

    def __post_init__(self) -> None:
        old = self.original.recording
        self._visits = {self._id(visit.id): visit.id for visit in old.visits}
        self.recording: Recording = replace(
            old,
            name=self.name,
            visits=[replace(each, id=self._id(each.id), task=each.task and self._id(each.task)) for each in old.visits],
            exchanges=[replace(each, visit=self._id(each.visit)) for each in old.exchanges],
            steps={self._id(visit): steps for visit, steps in old.steps.items()},
        )

    def events(self, visit: str) -> Sequence[TimedEvent]:
        return self.original.events(self._visits[visit])

    def task(self, task: Task) -> Task:
        parent = task.parent and self._id(task.parent)
        return replace(task, id=self._id(task.id), site=self.name, visit=self._id(task.visit), parent=parent)

    def _id(self, old: str) -> str:
        if self.name == self.original.recording.name:
            return old
        letter = old[0]  # it tells a visit's id from a task's
        return letter + digest_of(f"{self.name} {old}".encode())[:10]


@dataclass(frozen=True)
class _Group:
    """One recording of a site, the first bundle that has it, and its tasks from all the bundles, by id."""

    name: str
    files: BundleFiles
    tasks: dict[str, VerifiedTask]


def _group_alike(bundles: Sequence[BundleFiles]) -> list[_Group]:
    """Sites are alike if they have the same name, exchanges, visits and rules."""
    groups: dict[tuple[str, ...], _Group] = {}
    for files in bundles:
        for name, verified in files.verified().items():
            parts = ("index.jsonl.gz", "visits.jsonl", "rules.txt")
            checksums = [files.manifest.files.get(f"sites/{name}/{part}", "") for part in parts]
            group = groups.setdefault((name, *checksums), _Group(name, files, tasks={}))
            for each in verified:
                group.tasks.setdefault(each.task.id, each)
    return list(groups.values())


def merge(
    bundles: Sequence[BundleFiles], folder: Path, credit: Credit | None = None, indexer: Indexer | None = None
) -> dict[str, str]:
    """A site recorded alike in several is kept once. Returns the new names of those that only share a name."""
    groups = _group_alike(bundles)
    writer = BundleWriter(folder, indexer)
    renamed = {}
    written_names: set[str] = set()
    written_ids: set[str] = set()
    for group in groups:
        name = group.name
        if name in written_names or written_ids & group.tasks.keys():
            name = _unused_name(name, taken=written_names | {each.name for each in groups})
            log.debug("Site %s is written as %s, since another has its name or its task ids", group.name, name)
            renamed[name] = f"{group.name} of {group.files.location}"
        written_names.add(name)
        written_ids.update(group.tasks)
        site = _Renamed(group.files.site(group.name), name)
        writer.add(site, [VerifiedTask(site.task(task), flags) for task, flags in group.tasks.values()])
    writer.finish(credit=credit)
    return renamed


def _unused_name(name: str, taken: Collection[str]) -> str:
    return next(other for number in count(2) if (other := f"{name[:70]}-{number}") not in taken)


def import_bundle(workspace: Workspace, files: BundleFiles, new_name: str | None = None) -> list[Task]:
    """Each site arrives whole or not at all. Tasks keep their splits, and are verified again before any export.

    Importing a site again mends its damaged blobs, and changes nothing else.
    """
    sites = files.verified()
    present = workspace.sites()
    if new_name and len(sites) > 1:
        raise WobrecError(f"The bundle has {len(sites)} sites, so --name cannot name them. Leave it out.")
    if new_name and new_name not in present:
        check_new_site_name(new_name)
    taken = [name for name in sites if check_site_name(new_name or name) in present]
    mended = [_mend(workspace, _Renamed(files.site(name), new_name or name).recording) for name in taken]
    is_repair = any(mended) and len(taken) == len(sites)
    if taken and not is_repair:
        fix = "Choose another --name, or remove it" if len(sites) == 1 else "Remove it, or use another workspace"
        raise WobrecError(f'The site "{new_name or taken[0]}" exists. {fix}.')
    tasks = []
    for name, verified in sites.items():
        site = _Renamed(files.site(name), new_name or name)
        own = [site.task(task) for task, _ in verified if files.home(task)]
        if taken:
            own = [task for task in own if workspace.tasks.has(task.id)]
        else:
            workspace.add_site(site.recording, site.events, own)
        tasks += own
    return tasks


def _mend(workspace: Workspace, bundled: Recording) -> bool:
    """Restores the damaged blobs of the workspace's site, if it is the same recording. Returns whether any were."""
    if bundled.visits[0].id not in {visit.id for visit in workspace.visits(bundled.name)}:
        return False
    shared = bundled.digests() & workspace.recording(bundled.name).digests()
    damaged = [digest for digest in shared if not workspace.blobs.is_whole(digest)]
    for digest in damaged:
        workspace.blobs.put(bundled.blob(digest))
    return bool(damaged)
