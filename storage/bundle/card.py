"""A bundle's descriptions of itself: a data card for people, and Croissant metadata for tools."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, is_dataclass
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Any, get_args, get_origin, get_type_hints

from storage.bundle.task_lines import TaskLine, VerifiedTask, split_table
from storage.errors import WobrecError
from storage.records.recording import Recording

MADE_BY = {
    "window": "a person, in a window",
    "script": "a script",
    "expansion": "scripted: another demonstration, repeated with other values",
    "crowd": "a person, in the crowd's pages",
    "model": "a model",
}
# The titles of the sections that an audit fills in.
COVERAGE = "Coverage"
AGREEMENT = "Agreement with the live site"
TEXT_COLUMNS = ("id", "site", "split", "query", "template", "kind", "check", "visit", "campaign", "provenance")
CROISSANT_TERMS = (
    "citeAs column extract field fileProperty fileObject fileSet format includes isLiveDataset jsonPath key md5 "
    "parentField path recordSet references regex repeated replace samplingRate separator source subField transform"
)


@dataclass(frozen=True)
class Credit:
    """What only a bundle's author knows of it. Croissant requires a licence, a URL and a creator."""

    license: str = ""
    url: str = ""
    people: tuple[str, ...] = ()
    organizations: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.url and not re.fullmatch(r"[a-z][a-z0-9+.-]*://\S+", self.url, re.IGNORECASE):
            raise WobrecError(f'"{self.url}" is not a URL. Give --url in full, such as https://example.org/tasks.')
        if not all(name.strip() for name in (*self.people, *self.organizations)):
            raise WobrecError("A creator's name is empty. Give one, or leave the option out.")

    @property
    def missing(self) -> list[str]:
        """Croissant's names of the required properties that were not given."""
        return [name for name in ("license", "url", "creator") if name not in self.croissant()]

    def croissant(self) -> dict[str, Any]:
        creators = [{"@type": "sc:Person", "name": name} for name in self.people]
        creators += [{"@type": "sc:Organization", "name": name} for name in self.organizations]
        properties = {"license": self.license.strip(), "url": self.url, "creator": creators}
        return {name: value for name, value in properties.items() if value}

    def markdown(self) -> list[str]:
        creators = ", ".join((*self.people, *self.organizations))
        facts = {"Created by": creators, "Published at": self.url, "Licence": self.license}
        lines = [f"- {label}: {_as_code(text)}" for label, text in facts.items() if text.strip()]
        return ["", "## Credit", "", *lines] if lines else []


def _features(record: type) -> list[dict[str, Any]]:
    """A record's columns, as Hugging Face declares them. Each is a text, a list of texts or a list of records."""
    features: list[dict[str, Any]] = []
    for name, kind in get_type_hints(record).items():
        if get_origin(kind) is tuple:
            item: type = get_args(kind)[0]
            features.append({"name": name, "list": _features(item) if is_dataclass(item) else "string"})
        else:
            features.append({"name": name, "dtype": "string"})
    return features


def _as_code(text: str) -> str:
    """So that Markdown shows it as it is."""
    return "`" + " ".join(text.replace("`", "'").split()) + "`"


class Card:
    """Counts what is in a bundle as its sites are added, and then writes the descriptions."""

    def __init__(self) -> None:
        self.sources: list[str] = []  # a row of a Markdown table for each site
        self.splits: Counter[str] = Counter()
        self._makers: Counter[str] = Counter()
        self._flags: Counter[str] = Counter()
        self._last_day = ""

    def add(self, recording: Recording, verified: Sequence[VerifiedTask]) -> None:
        kinds = {visit.id: visit.kind for visit in recording.visits}
        days = sorted(
            datetime.fromtimestamp(each.conditions.clock, UTC).date().isoformat() for each in recording.visits
        )
        dates = " to ".join(dict.fromkeys((days[0], days[-1])))  # a single day is named once
        url = recording.visits[0].url.replace("|", "%7C").replace("`", "%60")
        self._last_day = max(self._last_day, days[-1])
        self.sources.append(f"| {recording.name} | `{url}` | {dates} | {len(verified)} |")
        self.splits.update(task.split or "train" for task, _ in verified)
        self._makers.update(MADE_BY.get(kinds[task.visit], "none: the page scores itself") for task, _ in verified)
        # A flag that names another task, "... of ID", is counted without the id.
        self._flags.update(flag.partition(" of ")[0] for _, flags in verified for flag in flags)

    def _front_matter(self) -> str:
        """Tells Hugging Face's loader each split's file and each column's type. Its YAML may hold JSON."""
        tables = sorted({split_table(name) for name in self.splits})
        files = [{"split": PurePosixPath(table).stem, "path": table} for table in tables]
        lines = ["---", "configs:", "- config_name: default", "  field: tasks", "  data_files:"]
        lines += [f"  - {json.dumps(each, ensure_ascii=False)}" for each in files]
        lines += ["dataset_info:", "  features:", *(f"  - {json.dumps(each)}" for each in _features(TaskLine))]
        return "\n".join([*lines, "---", ""])

    def markdown(self, left_out: int, credit: Credit) -> str:
        lines = [self._front_matter(), "# Offline web tasks", ""]
        lines.append("Made with wobrec. Open it with `wobrec.load(PATH)`, or run `wobrec eval PATH --agent oracle`.")
        lines += credit.markdown()
        lines += ["", "## Sources", "", "| site | start URL | recorded | tasks |", "|---|---|---|---|", *self.sources]
        lines += ["", "The recorded pages remain their owners' work. This bundle grants no licence to them."]
        for title, counts in (("Splits", self.splits), ("Demonstrations", self._makers), ("Flags", self._flags)):
            if counts:
                lines += ["", f"## {title}", "", *(f"- {name}: {number}" for name, number in sorted(counts.items()))]
        lines += ["", "## Verification", ""]
        lines.append(
            f"{self.splits.total()} tasks passed, and {left_out} failed and were left out. Offline, each "
            "demonstration solved its task under three seeds, while doing nothing and a wrong attempt did not. "
            "The flags name any exception."
        )
        for title, flag in ((COVERAGE, ""), (AGREEMENT, " --live")):
            lines += ["", f"## {title}", "", f"Not measured. `wobrec bundle audit PATH{flag}` states it here."]
        return "\n".join([*lines, ""])

    def croissant(self, tasks_checksum: str, credit: Credit) -> dict[str, Any]:
        context: dict[str, Any] = {"@language": "en", "@vocab": "https://schema.org/", "sc": "https://schema.org/"}
        context |= {"cr": "http://mlcommons.org/croissant/", "rai": "http://mlcommons.org/croissant/RAI/"}
        context |= {"dct": "http://purl.org/dc/terms/", "conformsTo": "dct:conformsTo"}
        context |= {term: f"cr:{term}" for term in CROISSANT_TERMS.split()}
        context |= {term: {"@id": f"cr:{term}", "@type": "@json"} for term in ("data", "examples")}
        context["dataType"] = {"@id": "cr:dataType", "@type": "@vocab"}
        fields = [
            {"@type": "cr:Field", "@id": f"tasks/{name}", "name": name, "dataType": "sc:Text"}
            | {"source": {"fileObject": {"@id": "tasks.jsonl"}, "extract": {"column": name}}}
            for name in TEXT_COLUMNS
        ]
        table = {"@type": "cr:FileObject", "@id": "tasks.jsonl", "name": "tasks.jsonl", "contentUrl": "tasks.jsonl"}
        return {
            "@context": context,
            "@type": "sc:Dataset",
            "conformsTo": "http://mlcommons.org/croissant/1.0",
            "name": "offline-web-tasks",
            "description": f"{self.splits.total()} verified tasks for web agents, on {len(self.sources)} sites.",
            **credit.croissant(),
            "version": "1.0.0",
            "datePublished": self._last_day,
            "distribution": [table | {"encodingFormat": "application/jsonlines", "sha256": tasks_checksum}],
            "recordSet": [{"@type": "cr:RecordSet", "@id": "tasks", "name": "tasks", "field": fields}],
        }
