"""A bundle's descriptions of itself: a data card for people, and Croissant metadata for tools."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from storage.bundle.rows import Proven
from storage.recording import Recording

MADE_BY = {
    "window": "a person, in a window",
    "script": "a script",
    "expansion": "scripted: another demonstration, repeated with other values",
    "crowd": "a person, in the crowd's pages",
    "model": "a model",
}
# Tells Hugging Face's loader which file is the table.
FRONT_MATTER = "---\nconfigs:\n- config_name: default\n  data_files: tasks.jsonl\n---\n"
TEXT_COLUMNS = ("id", "site", "split", "query", "template", "kind", "check", "visit", "campaign", "provenance")
CROISSANT_TERMS = (
    "citeAs column extract field fileProperty fileObject fileSet format includes isLiveDataset jsonPath key md5 "
    "parentField path recordSet references regex repeated replace samplingRate separator source subField transform"
)


class Card:
    def __init__(self) -> None:
        self.sources: list[str] = []
        self.splits: Counter[str] = Counter()
        self._makers: Counter[str] = Counter()
        self._flags: Counter[str] = Counter()
        self._last_day = ""

    def add(self, recording: Recording, proven: Sequence[Proven]) -> None:
        kinds = {visit.id: visit.kind for visit in recording.visits}
        days = sorted(
            datetime.fromtimestamp(each.conditions.clock, UTC).date().isoformat() for each in recording.visits
        )
        dates = " to ".join(dict.fromkeys((days[0], days[-1])))
        url = recording.visits[0].url.replace("|", "%7C").replace("`", "%60")
        self._last_day = max(self._last_day, days[-1])
        self.sources.append(f"| {recording.name} | `{url}` | {dates} | {len(proven)} |")
        self.splits.update(task.split or "train" for task, _ in proven)
        self._makers.update(MADE_BY.get(kinds[task.visit], "none: the page scores itself") for task, _ in proven)
        self._flags.update(flag.partition(" of ")[0] for _, flags in proven for flag in flags)

    def markdown(self, left_out: int) -> str:
        lines = [FRONT_MATTER, "# Offline web tasks", ""]
        lines.append("Made with wobrec. Open it with `wobrec.load(PATH)`, or run `wobrec eval PATH --agent oracle`.")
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
        return "\n".join([*lines, ""])

    def croissant(self, tasks_checksum: str) -> dict[str, Any]:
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
            "version": "1.0.0",
            "datePublished": self._last_day,
            "distribution": [table | {"encodingFormat": "application/jsonlines", "sha256": tasks_checksum}],
            "recordSet": [{"@type": "cr:RecordSet", "@id": "tasks", "name": "tasks", "field": fields}],
        }
