"""Having a model write or mark many reports. Each is stored at once, and an unreadable reply costs only its own."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from replay_server.requests.keys import digest
from storage.records.reports import Annotation, Report
from storage.workspace import Workspace
from task_builder.models.client import Model, Unreadable
from task_builder.models.error_marking import mark_errors
from task_builder.reports.writing import write_report

log = logging.getLogger(__name__)


OnProgress = Callable[[int, int], None]


@dataclass
class Written:
    """The new reports, and the reason for each failure, by its task or site."""

    reports: list[Report] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)


@dataclass
class Marked:
    """The new annotations, and the reason for each failure, by its report."""

    annotations: list[Annotation] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)

    @property
    def spans(self) -> int:
        return sum(len(each.spans) for each in self.annotations)

    @property
    def unlocated(self) -> int:
        return sum(len(each.unlocated) for each in self.annotations)


def write_reports(
    workspace: Workspace,
    model: Model,
    subjects: Sequence[Report],
    *,
    prompt: str,
    prefix: str,
    on_report: Callable[[Report], None],
    progress: OnProgress,
) -> Written:
    """Writes a report on each of `data.subjects`, and passes it to `on_report` once it is stored."""
    written = Written()
    stored = {report.id: report for report in workspace.reports.all()}
    for done, subject in enumerate(subjects, 1):
        try:
            report = write_report(model, subject, prompt, prefix)
        except Unreadable as error:
            log.debug("No report on %s: the reply was unreadable", subject.task or subject.site)
            written.failures[subject.task or subject.site] = str(error)
        else:
            report = _beside_earlier(report, stored)
            workspace.reports.put(report)
            stored[report.id] = report
            written.reports.append(report)
            on_report(report)
        progress(done, len(subjects))
    return written


def _beside_earlier(report: Report, stored: Mapping[str, Report]) -> Report:
    """Marks point into a report's text, so another text on the same subject gets an id of its own."""
    earlier = stored.get(report.id)
    if earlier is None or earlier.text == report.text:
        return report
    log.debug("Report %s has another text already, so the new one is kept beside it", report.id)
    return replace(report, id=f"r{digest(report.id, report.text)[:10]}")


def mark_reports(workspace: Workspace, model: Model, ids: Sequence[str], progress: OnProgress) -> Marked:
    """Marks the errors in the reports with these ids, or in all if none is given."""
    reports = [workspace.reports.get(each) for each in ids] or workspace.reports.all()
    marked = Marked()
    for done, report in enumerate(reports, 1):
        try:
            annotation, _ = mark_errors(model, report)
        except Unreadable as error:
            log.debug("No marks on %s: the reply was unreadable", report.id)
            marked.failures[report.id] = str(error)
        else:
            workspace.reports.annotate(annotation)
            marked.annotations.append(annotation)
        progress(done, len(reports))
    return marked
