"""Exporting dialogues and reports, which are worth having whether or not a task came of them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from storage.files.atomic_export import delivered
from storage.records import codec
from storage.records.recording import Recording
from storage.records.reports import Annotation, Report
from storage.workspace import Workspace
from task_builder.dialogues.demonstrations import as_dialogues
from task_builder.dialogues.weblinx_writing import write_weblinx
from task_builder.export.withdrawal import Withdrawn, published_without, withdrawn_by_review
from task_builder.privacy.personal_data import Personal
from task_builder.privacy.redaction import Published
from task_builder.reports.factgenie import write_factgenie


@dataclass
class Collected:
    """An export of dialogues or reports. `counts` says how many of which."""

    counts: dict[str, int] = field(default_factory=dict)
    replaced: Counter[str] = field(default_factory=Counter)
    personal: Personal = field(default_factory=Personal)


def export_collected(
    workspace: Workspace, out: str | Path, form: str, sites: Sequence[str], secrets: Sequence[str], overwrite: bool
) -> Collected:
    """Writes these sites' dialogues if `form` is "weblinx", or else their reports, without secrets."""
    sites = sites or [site for site in workspace.sites() if any(visit.counts for visit in workspace.visits(site))]
    withdrawn = withdrawn_by_review(workspace)
    published = (published_without(withdrawn, workspace, site, secrets) for site in sites)
    with delivered(out, overwrite) as made:
        if form == "weblinx":
            return _export_dialogues(workspace, published, withdrawn, made)
        return _export_reports(workspace, published, withdrawn, made)


def _export_dialogues(
    workspace: Workspace, sites: Iterator[Published], withdrawn: Withdrawn, folder: Path
) -> Collected:
    collected = Collected()

    def searched() -> Iterator[Recording]:
        for site in sites:
            left_out = workspace.tasks.failing(site.recording.name) | withdrawn.tasks.keys()
            shipping = [task for task in site.tasks if not task.held and task.id not in left_out]
            recording = as_dialogues(site.recording, shipping)
            if dialogues := [visit for visit in recording.visits if visit.utterances]:
                collected.replaced += site.replaced
                collected.personal.search_visits(recording, dialogues)
                yield recording

    collected.counts["dialogues"] = write_weblinx(searched(), folder)
    return collected


def _export_reports(workspace: Workspace, sites: Iterator[Published], withdrawn: Withdrawn, folder: Path) -> Collected:
    reports = [report for report in workspace.reports.all() if report.id not in withdrawn.reports]
    annotations = workspace.reports.annotations()
    collected = Collected()
    kept: list[Report] = []
    marks: list[Annotation] = []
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
