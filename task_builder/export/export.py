"""Exporting: only tasks that pass verification go into a bundle."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from storage.bundle.card import Credit
from storage.bundle.reading import BundleFiles
from storage.bundle.task_lines import VerifiedTask
from storage.bundle.writing import BundleWriter
from storage.errors import WobrecError
from storage.files.atomic_export import delivered, zip_folder
from storage.formats.archiving import write_har, write_wacz
from storage.records import codec
from storage.records.recording import Recording
from storage.records.reports import Annotation, Report
from storage.records.tasks import Task
from storage.workspace import Workspace
from task_builder.dialogues.weblinx import write_weblinx
from task_builder.export.splits import Splitter
from task_builder.export.training_data import write_chat, write_parquet
from task_builder.privacy.personal_data import Personal
from task_builder.privacy.redaction import Published
from task_builder.reports.factgenie import write_factgenie
from task_builder.text.spellings import fold
from task_builder.text.templates import Template
from task_builder.verification.verifier import OnProgress, Verifier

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
    """An empty list selects all."""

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
    """`left_out` has each failed or held task's reason."""

    tasks: int = 0
    left_out: dict[str, str] = field(default_factory=dict)
    replaced: Counter[str] = field(default_factory=Counter)
    personal: Personal = field(default_factory=Personal)


@dataclass
class Collected:
    """An export of dialogues or reports. `counts` says how many of which."""

    counts: dict[str, int] = field(default_factory=dict)
    replaced: Counter[str] = field(default_factory=Counter)
    personal: Personal = field(default_factory=Personal)


class NothingVerified(WobrecError):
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
    workspace, exported, done = verifier.workspace, Exported(), 0
    for site in selection.sites:
        workspace.start_url(site)
    sites = {site: n for site, n in workspace.tasks.sites().items() if not selection.sites or site in selection.sites}
    if not sites:
        raise WobrecError("There are no tasks to export. Add one with: wobrec task add SITE --template ...")
    with delivered(out, overwrite) as made:
        folder = made if form == "folder" else made.with_name("bundle")
        writer, total = BundleWriter(folder), sum(sites.values())
        for site, size in sites.items():
            published = Published(workspace, site, verifier.secrets)
            tasks = [replace(task, split=task.split or splitter.split_of(task)) for task in published.tasks]
            tasks = [task for task in tasks if selection.takes(task)]
            ids = {task.id for task in tasks if not task.held}
            results = await verifier.verify_site(published, ids, progress, done, total)
            exported.left_out |= {task.id: why for task in tasks if (why := task.held or results[task.id].failure)}
            if verified := [
                VerifiedTask(task, results[task.id].flags) for task in tasks if task.id not in exported.left_out
            ]:
                writer.add(published, verified)
                exported.tasks += len(verified)
                exported.replaced += published.replaced
                exported.personal.search(published.recording)
                exported.personal.search_texts((each.task.query for each in verified), site)
            done += size
        if exported.left_out and not exported.tasks:
            raise NothingVerified(exported.left_out)
        if not exported.tasks:
            raise WobrecError("No task fits that selection. See: wobrec task list")
        writer.finish(len(exported.left_out), credit)
        if form != "folder":
            CONVERSIONS[form](BundleFiles(folder), made)
    return exported


def export_collected(
    workspace: Workspace, out: str | Path, form: str, sites: Sequence[str], secrets: Sequence[str], overwrite: bool
) -> Collected:
    """Dialogues or reports, which are worth having whether or not a task came of them."""
    sites = sites or [site for site in workspace.sites() if any(visit.counts for visit in workspace.visits(site))]
    published = (Published(workspace, site, secrets) for site in sites)
    with delivered(out, overwrite) as made:
        if form == "weblinx":
            return _export_dialogues(published, made)
        return _export_reports(workspace, published, made)


def _export_dialogues(sites: Iterator[Published], folder: Path) -> Collected:
    collected = Collected()

    def searched() -> Iterator[Recording]:
        for site in sites:
            if dialogues := [visit for visit in site.recording.visits if visit.utterances]:
                collected.replaced += site.replaced
                collected.personal.search_visits(site.recording, dialogues)
                yield site.recording

    collected.counts["dialogues"] = write_weblinx(searched(), folder)
    return collected


def _export_reports(workspace: Workspace, sites: Iterator[Published], folder: Path) -> Collected:
    reports, annotations = workspace.reports.all(), workspace.reports.annotations()
    collected, kept, marks = Collected(), list[Report](), list[Annotation]()
    for site in sites:
        name = site.recording.name
        own = {each.id: site.record(each) for each in reports if each.site == name}
        own_marks = [site.record(each) for each in annotations if each.report in own]
        if own:
            collected.replaced += site.replaced
        for report in own.values():
            collected.personal.search_json(report.data, name)
            collected.personal.search_texts([report.text], name)
        for annotation in own_marks:
            collected.personal.search_json(codec.dump(annotation), name)
        kept += own.values()
        marks += own_marks
    write_factgenie(kept, marks, folder)
    collected.counts["reports"] = len(kept)
    return collected
