"""Counting errors, and how well a model's marks agree with the workers'."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import StatisticsError, correlation, fmean
from typing import Any

from storage.records.reports import ERROR_TYPES, Annotation, Report
from task_builder.models.error_marking import marked_words

WORKERS = "workers"


def statistics(reports: Sequence[Report], annotations: Sequence[Annotation]) -> dict[str, Any]:
    """Each model is one labeller, and the workers together are another: their marks on a report are averaged."""
    groups: dict[str, dict[str, list[Annotation]]] = defaultdict(lambda: defaultdict(list))
    for each in annotations:
        groups[each.by if each.by.startswith("model:") else WORKERS][each.report].append(each)
    models = sorted(groups.keys() - {WORKERS}) if WORKERS in groups else []
    return {
        "reports": len(reports),
        "labellers": [_counts(name, list(marks.values())) for name, marks in sorted(groups.items())],
        "agreement": [{"model": name, **_agreement(reports, groups[name], groups[WORKERS])} for name in models],
    }


def _counts(name: str, reports: list[list[Annotation]]) -> dict[str, Any]:
    def mean(counted: Any) -> float:
        return fmean(fmean(counted(each.spans + each.unlocated) for each in marks) for marks in reports)

    by_type = {
        kind: mean(lambda spans, number=number: sum(span.type == number for span in spans))
        for number, kind in enumerate(ERROR_TYPES)
    }
    unlocated = sum(len(each.unlocated) for marks in reports for each in marks)
    counts = {"errors_per_report": mean(len), "share_with_error": mean(bool), "by_type": by_type}
    return {"by": name, "reports": len(reports), **counts, "unlocated": unlocated}


def _agreement(reports: Sequence[Report], *sides: dict[str, list[Annotation]]) -> dict[str, Any]:
    """Pearson's r of whether a word is marked, of the errors in a report, and of their mean on a site."""
    shared = [report for report in reports if all(report.id in side for side in sides)]
    words, counts, sites = [], [], []
    for side in sides:
        marks = ([marked_words(report.text, each.spans) for each in side[report.id]] for report in shared)
        words.append([fmean(votes) for own in marks for votes in zip(*own, strict=True)])
        counts.append([fmean(len(each.spans + each.unlocated) for each in side[report.id]) for report in shared])
        by_site: dict[str, list[float]] = defaultdict(list)
        for report, count in zip(shared, counts[-1], strict=True):
            by_site[report.site].append(count)
        sites.append([fmean(own) for own in by_site.values()])
    return {"reports": len(shared), "word": _pearson(*words), "report": _pearson(*counts), "site": _pearson(*sites)}


def _pearson(ours: list[float], theirs: list[float]) -> float | None:
    try:
        return correlation(ours, theirs)
    except StatisticsError:  # too few, or all alike
        return None
