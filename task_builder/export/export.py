"""Exporting: only tasks that pass verification, and nothing that review has withdrawn, go into a bundle."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from replay_server.stored.writing import index_for_bundle
from storage.bundle.card import Credit
from storage.bundle.reading import BundleFiles
from storage.bundle.task_lines import VerifiedTask
from storage.bundle.writing import BundleWriter
from storage.errors import WobrecError
from storage.files.atomic_export import delivered, zip_folder
from storage.formats.archiving import write_har, write_wacz
from storage.records.tasks import Task
from storage.workspace import Workspace
from task_builder.export.splits import Splitter
from task_builder.export.training_data import write_chat, write_parquet
from task_builder.export.withdrawal import published_without, withdrawn_by_review
from task_builder.privacy.personal_data import Personal
from task_builder.privacy.redaction import Published
from task_builder.text.templates import Template
from task_builder.text.words import fold
from task_builder.verification.verifier import OnProgress, Verifier

log = logging.getLogger(__name__)

# Other formats are made from a finished bundle, so that they hold only what is verified and free of secrets.
CONVERSIONS: dict[str, Callable[[BundleFiles, Path], None]] = {
    "zip": lambda files, out: zip_folder(Path(files.location), out),
    "wacz": lambda files, out: write_wacz(files.recordings(), out),
    "har": lambda files, out: write_har(files.recordings(), out),
    "parquet": write_parquet,
    "chat": write_chat,
}


@dataclass(frozen=True)
class Selection:
    """Which tasks to export. An empty list selects all."""

    sites: Sequence[str] = ()
    templates: Sequence[str] = ()
    splits: Sequence[str] = ()
    campaigns: Sequence[str] = ()

    @cached_property
    def _wordings(self) -> list[str]:
        return [fold(Template.parse(each).text) for each in self.templates]

    def takes(self, task: Task) -> bool:
        asked = ((self._wordings, fold(task.template)), (self.splits, task.split), (self.campaigns, task.campaign))
        return all(not wanted or value in wanted for wanted, value in asked)


@dataclass
class Exported:
    """What an export wrote. `left_out` has each failed or held task's reason."""

    tasks: int = 0
    left_out: dict[str, str] = field(default_factory=dict)
    replaced: Counter[str] = field(default_factory=Counter)
    personal: Personal = field(default_factory=Personal)

    def note(self, site: Published, tasks: Sequence[VerifiedTask]) -> None:
        """Counts a site that was written, and searches it for personal data."""
        self.tasks += len(tasks)
        self.replaced += site.replaced
        self.personal.search(site.recording)
        self.personal.search_texts((each.task.query for each in tasks), site.recording.name)


class NothingVerified(WobrecError):
    """Every selected task failed or was held, for the reasons in `left_out`."""

    def __init__(self, left_out: dict[str, str]) -> None:
        super().__init__("No task passed verification, so nothing was written. See: wobrec task show ID")
        self.left_out = left_out


async def export(
    verifier: Verifier,
    out: str | Path,
    form: str,
    selection: Selection,
    splitter: Splitter,
    overwrite: bool = False,
    progress: OnProgress = lambda *_: None,
    credit: Credit | None = None,
) -> Exported:
    """Verifies the selected tasks, and writes those that pass as a "folder" or as one of the `CONVERSIONS`."""
    sizes = _task_counts(verifier.workspace, selection)
    exported = Exported()
    withdrawn = withdrawn_by_review(verifier.workspace)
    done = 0
    with delivered(out, overwrite) as made:
        folder = made if form == "folder" else made.with_name("bundle")
        writer = BundleWriter(folder, index_for_bundle if form in ("folder", "zip") else None)
        for site, size in sizes.items():
            published = published_without(withdrawn, verifier.workspace, site, verifier.secrets)
            tasks = [replace(task, split=task.split or splitter.split_of(task)) for task in published.tasks]
            tasks = [task for task in tasks if selection.takes(task)]
            ids = {task.id for task in tasks if not task.held and task.id not in withdrawn.tasks}
            # Other machines would verify against the site with its withdrawn visits.
            own_verifier = replace(verifier, ray=None) if site in withdrawn.sites else verifier
            results = await own_verifier.verify_site(published, ids, progress, done, sum(sizes.values()))
            verified = []
            for task in tasks:
                if reason := withdrawn.tasks.get(task.id) or task.held or results[task.id].failure:
                    exported.left_out[task.id] = reason
                else:
                    verified.append(VerifiedTask(task, results[task.id].flags))
            log.debug("Site %s: %d tasks, %d selected, %d verified", site, size, len(tasks), len(verified))
            if verified:
                writer.add(published, verified)
                exported.note(published, verified)
            done += size
        if exported.left_out and not exported.tasks:
            raise NothingVerified(exported.left_out)
        if not exported.tasks:
            raise WobrecError("No task fits that selection. See: wobrec task list")
        writer.finish(len(exported.left_out), credit)
        if form != "folder":
            CONVERSIONS[form](BundleFiles(folder), made)
    return exported


def _task_counts(workspace: Workspace, selection: Selection) -> dict[str, int]:
    """How many tasks each selected site has."""
    for site in selection.sites:
        workspace.start_url(site)  # raises if there is no such site
    counts = workspace.tasks.sites()
    selected = {site: size for site, size in counts.items() if not selection.sites or site in selection.sites}
    if not selected:
        raise WobrecError("There are no tasks to export. Add one with: wobrec task add SITE --template ...")
    return selected
