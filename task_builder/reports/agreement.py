"""Counting errors, and how well a model's marks agree with the workers'."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import StatisticsError, correlation, fmean
from typing import Any

from storage.records.reports import ERROR_TYPES, Annotation, Report, Span
from task_builder.models.error_marking import marked_words

WORKERS = "workers"
ByReport = dict[str, list[Annotation]]


@dataclass(frozen=True)
class _Ratings:
    """One labeller's marks: whether each word is marked, the errors in each report, and their mean on each site."""

    words: list[float]
    reports: list[float]
    sites: list[float]


def statistics(reports: Sequence[Report], annotations: Sequence[Annotation]) -> dict[str, Any]:
    """Each model is one labeller, and the workers together are another: their marks on a report are averaged."""
    groups: dict[str, ByReport] = defaultdict(lambda: defaultdict(list))
    for each in annotations:
        groups[each.by if each.by.startswith("model:") else WORKERS][each.report].append(each)
    models = sorted(groups.keys() - {WORKERS}) if WORKERS in groups else []
    return {
        "reports": len(reports),
        "labellers": [_counts(name, list(marks.values())) for name, marks in sorted(groups.items())],
        "agreement": [{"model": name, **_agreement(reports, groups[name], groups[WORKERS])} for name in models],
    }


def _counts(name: str, reports: list[list[Annotation]]) -> dict[str, Any]:
    """One labeller's errors, averaged over the annotations of each report and then over the reports."""

    def mean(counted: Callable[[Sequence[Span]], float]) -> float:
        return fmean(fmean(counted(each.spans + each.unlocated) for each in marks) for marks in reports)

    def mean_of_type(number: int) -> float:
        return mean(lambda spans: sum(span.type == number for span in spans))

    by_type = {kind: mean_of_type(number) for number, kind in enumerate(ERROR_TYPES)}
    unlocated = sum(len(each.unlocated) for marks in reports for each in marks)
    counts = {"errors_per_report": mean(len), "share_with_error": mean(bool), "by_type": by_type}
    return {"by": name, "reports": len(reports), **counts, "unlocated": unlocated}


def _agreement(reports: Sequence[Report], by_model: ByReport, by_workers: ByReport) -> dict[str, Any]:
    """Pearson's r between a model and the workers, over the reports that both have marked."""
    shared = [report for report in reports if report.id in by_model and report.id in by_workers]
    model = _ratings(shared, by_model)
    workers = _ratings(shared, by_workers)
    return {
        "reports": len(shared),
        "word": _pearson(model.words, workers.words),
        "report": _pearson(model.reports, workers.reports),
        "site": _pearson(model.sites, workers.sites),
    }


def _ratings(reports: Sequence[Report], marks: ByReport) -> _Ratings:
    words: list[float] = []
    counts: list[float] = []
    by_site: dict[str, list[float]] = defaultdict(list)
    for report in reports:
        marked = [marked_words(report.text, each.spans) for each in marks[report.id]]
        words += [fmean(votes) for votes in zip(*marked, strict=True)]
        errors = fmean(len(each.spans + each.unlocated) for each in marks[report.id])
        counts.append(errors)
        by_site[report.site].append(errors)
    return _Ratings(words, counts, [fmean(own) for own in by_site.values()])


def _pearson(ours: list[float], theirs: list[float]) -> float | None:
    try:
        return correlation(ours, theirs)
    except StatisticsError:  # too few, or all alike
        return None
