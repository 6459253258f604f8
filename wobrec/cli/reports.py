"""`report`: model-written reports, and their errors."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wobrec.cli import options
from wobrec.cli.terminal import Failed, Result, Terminal, command, count, encoding_option

if TYPE_CHECKING:
    from task_builder.models.client import Model


@click.group("report")
def reports() -> None:
    """Have a model describe data from a site, and mark the errors."""


def _closed(terminal: Terminal, model: "Model", result: Result, failures: dict[str, str]) -> Result:
    for name, reason in failures.items():
        terminal.say(f"{name}: {reason}")
    terminal.say(f"{model.label} read {model.tokens['prompt']:,} tokens and wrote {model.tokens['completion']:,}.")
    result |= {"by": model.label, "failures": failures, "tokens": model.tokens}
    if failures and not result["reports"]:
        raise Failed(f"Nothing came of it. The first failure: {next(iter(failures.values()))}", result)
    return result


@reports.command()
@click.argument("sources", nargs=-1, required=True, metavar="TASK|SITE...")
@click.option("--request", type=click.IntRange(1), metavar="N", help="Describe the JSON response to request #N.")
@click.option("--prompt", type=options.PATH, help="A text file with {data}, and perhaps {query}.")
@encoding_option
@click.option("--prefix", default="Report:", show_default=True, help="What the reply is asked to start with.")
@options.model
@command
def write(
    terminal: Terminal, sources: tuple[str, ...], request: int | None, prompt: Path | None, **given: Any
) -> Result:
    """Describe the element that each answer task picks. A site stands for all its answer tasks.

    Example: wobrec report write flights
    """
    from recorder.loop import run
    from task_builder.models.client import Model, Unreadable
    from task_builder.reports.data import subjects
    from task_builder.reports.writing import PROMPT, write_report

    model, workspace, written, failures = Model(given["model"]), terminal.workspace, [], {}
    asked = terminal.read_text(prompt, given["encoding"]) if prompt else PROMPT
    with terminal.progress("Writing") as progress:
        found = run(subjects(workspace, sources, request))
        for done, about in enumerate(found, 1):
            try:
                workspace.reports.put(report := write_report(model, about, asked, given["prefix"]))
                written.append(report.id)
                terminal.say(f"{report.id}: {report.text}")
            except Unreadable as error:
                failures[about.task or about.site] = str(error)
            progress(done, len(found))
    return _closed(terminal, model, {"reports": written}, failures)


@reports.command()
@click.argument("ids", nargs=-1)
@options.model
@command
def annotate(terminal: Terminal, ids: tuple[str, ...], model: str | None) -> Result:
    """Have a model mark the errors in all reports, or in those named.

    Example: wobrec report annotate --model my-judge
    """
    from task_builder.models.client import Model, Unreadable
    from task_builder.models.error_marking import mark_errors

    judge, ledger, marked, failures = Model(model), terminal.workspace.reports, [], {}
    chosen = [ledger.get(each) for each in ids] or ledger.all()
    with terminal.progress("Marking") as progress:
        for done, report in enumerate(chosen, 1):
            try:
                marked.append(mark_errors(judge, report)[0])
                ledger.annotate(marked[-1])
            except Unreadable as error:
                failures[report.id] = str(error)
            progress(done, len(chosen))
    spans, unlocated = sum(len(each.spans) for each in marked), sum(len(each.unlocated) for each in marked)
    terminal.say(
        f"Marked {count(spans, 'span')} in {count(len(marked), 'report')}; {unlocated} more are not in the text."
    )
    return _closed(
        terminal, judge, {"reports": [each.report for each in marked], "spans": spans, "unlocated": unlocated}, failures
    )


@reports.command("list")
@command
def list_reports(terminal: Terminal) -> Result:
    """List reports. With --json, their data and spans too."""
    from storage.records import codec

    ledger = terminal.workspace.reports
    found = ledger.all()
    rows = [{"id": each.id, "site": each.site, "by": each.by, "text": each.text[:80]} for each in found]
    terminal.table(rows, "No reports yet. See: wobrec report write --help")
    return {"reports": list(map(codec.plain, found)), "annotations": list(map(codec.plain, ledger.annotations()))}


@reports.command()
@command
def stats(terminal: Terminal) -> Result:
    """Show errors for each report, and how well models agree with workers (Pearson's r)."""
    from task_builder.reports.agreement import statistics

    found = statistics(terminal.workspace.reports.all(), terminal.workspace.reports.annotations())
    absent = {
        "labellers": "No report is marked yet. Run: wobrec report annotate",
        "agreement": "Agreement needs marks by both a model and workers.",
    }
    for part, otherwise in absent.items():
        rows = [
            {k: round(v, 2) if isinstance(v, float) else v for k, v in row.items() if k != "by_type"}
            for row in found[part]
        ]
        terminal.table(rows, otherwise)
    return found


@reports.command()
@click.argument("report_id", metavar="ID")
@click.option("--query", help="What the agent is asked [default: the answer task's query].")
@command
def task(terminal: Terminal, report_id: str, query: str | None) -> Result:
    """Make a model-judged task, whose answer is a report on the same data.

    Example: wobrec report task r0123456789
    """
    from storage.errors import WobrecError
    from task_builder.reports.writing import report_task

    workspace = terminal.workspace
    report = workspace.reports.get(report_id)
    if not report.task:
        raise WobrecError(f"Report {report.id} is from no task. Write one with: wobrec report write TASK")
    workspace.tasks.put(made := report_task(report, workspace.tasks.get(report.task), query))
    terminal.say(f'Task {made.id}, model-judged: "{made.query}"')
    return {"task": made.id, "query": made.query}
