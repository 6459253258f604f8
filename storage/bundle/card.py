"""A bundle's data card."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from storage.recording import Visit
from storage.tasks import Task, Verification

MADE_BY = {
    "window": "a person, in a window",
    "script": "a script",
    "expansion": "scripted: another demonstration, repeated with other values",
}


def data_card(proven: Sequence[tuple[Task, Verification]], visits: Mapping[str, Sequence[Visit]], left_out: int) -> str:
    kinds = {visit.id: visit.kind for own in visits.values() for visit in own}
    lines = [
        "# Offline web tasks",
        "",
        "Made with wobrec. Open it with `wobrec.load(PATH)`, or run `wobrec eval PATH --agent oracle`.",
    ]
    lines += ["", "## Sources", "", "| site | start URL | recorded | tasks |", "|---|---|---|---|"]
    for site, own in visits.items():
        days = sorted({datetime.fromtimestamp(visit.conditions.clock, UTC).date().isoformat() for visit in own})
        dates = " to ".join(dict.fromkeys((days[0], days[-1])))
        url = own[0].url.replace("|", "%7C").replace("`", "%60")
        lines.append(f"| {site} | `{url}` | {dates} | {sum(task.site == site for task, _ in proven)} |")
    sections = {
        "Splits": Counter(task.split for task, _ in proven),
        "Demonstrations": Counter(MADE_BY.get(kinds[task.visit], "none: the page scores itself") for task, _ in proven),
        "Flags": Counter(flag.partition(" of ")[0] for _, proof in proven for flag in proof.flags),
    }
    for title, counts in sections.items():
        lines += (
            ["", f"## {title}", "", *(f"- {name}: {number}" for name, number in sorted(counts.items()))]
            if counts
            else []
        )
    lines += ["", "## Verification", ""]
    lines.append(
        f"{len(proven)} tasks passed, and {left_out} failed and were left out. "
        "Offline, each demonstration solved its task "
        "under three seeds, while doing nothing and a wrong attempt did not."
    )
    return "\n".join([*lines, ""])
