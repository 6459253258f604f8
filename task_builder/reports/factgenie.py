"""Reports and their spans as factgenie's inputs, outputs and campaign."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from storage.errors import WobrecError
from storage.files.local import write_whole
from storage.records import codec
from storage.records.reports import ERROR_TYPES, Annotation, Report

COLOURS = ("#ffbcbc", "#e9d2ff", "#fff79f", "#bbbbbb")


def write_factgenie(reports: Sequence[Report], annotations: Sequence[Annotation], folder: Path) -> None:
    """A site is a dataset, and the model that wrote a report is its set-up."""
    if not reports:
        raise WobrecError("There are no reports to export. Write some with: wobrec report write SITE")
    inputs: dict[str, dict[str, int]] = defaultdict(dict)
    places: dict[str, dict[str, object]] = {}
    versions: Counter[tuple[str, str, str]] = Counter()
    for report in reports:
        number = inputs[report.site].setdefault(report.data, len(inputs[report.site]))
        key = (report.site, report.data, report.by)
        versions[key] += 1
        setup = "".join(letter if letter.isalnum() else "-" for letter in report.by.lower())
        if versions[key] > 1:  # a set-up has only one output for each input
            setup += f"-{versions[key]}"
        places[report.id] = {"dataset": report.site, "split": "all", "setup_id": setup, "example_idx": number}
    for site, data in inputs.items():
        _put(folder / "data/inputs" / site / "all.jsonl", map(_as_object, data))
        outputs = (places[each.id] | {"output": each.text} for each in reports if each.site == site)
        _put(folder / "data/outputs" / site / "all.jsonl", outputs)
    listed = {"class": "basic.JSONLDataset", "description": "", "splits": ["all"], "enabled": True}
    _put(folder / "data/datasets.yml", [{site: listed | {"name": site} for site in inputs}])  # JSON is YAML
    _write_campaign(annotations, places, folder / "campaigns/wobrec")
    _put(folder / "export.json", [{"format": "factgenie", "reports": len(reports)}])


def _write_campaign(annotations: Sequence[Annotation], places: dict[str, dict[str, object]], campaign: Path) -> None:
    """`places` has the keys by which factgenie finds each report."""
    categories = [
        {"name": name, "description": f"The span {meaning}.", "color": colour}
        for (name, meaning), colour in zip(ERROR_TYPES.items(), COLOURS, strict=True)
    ]
    groups = sorted({each.by for each in annotations})
    _put(
        campaign / "metadata.json",
        [{"id": "wobrec", "mode": "external", "config": {"annotation_span_categories": categories}}],
    )
    marks = (
        places[each.report]
        | {"annotations": codec.plain(each.spans), "unlocated": codec.plain(each.unlocated)}
        | {"metadata": {"annotator_id": each.by, "annotator_group": groups.index(each.by)}}
        for each in annotations
        if each.report in places
    )
    _put(campaign / "files/annotations.jsonl", marks)


def _as_object(data: str) -> object:
    """The data as a JSON object, since factgenie can show nothing else."""
    value = json.loads(data)
    return value if isinstance(value, dict) else {"data": value}


def _put(path: Path, lines: Iterable[object]) -> None:
    write_whole(path, "".join(json.dumps(line) + "\n" for line in lines).encode())
