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


def _conclude(terminal: Terminal, model: "Model", result: Result, failures: dict[str, str]) -> Result:
    """Prints the failures and the tokens used, and adds them to the result. Fails if nothing but failures came."""
    for name, reason in failures.items():
        terminal.say(f"{name}: {reason}")
    terminal.say(f"{model.label} read {model.tokens['prompt']:,} tokens and wrote {model.tokens['completion']:,}.")
    result |= {"by": model.label, "failures": failures, "tokens": model.tokens}
    if failures and not result["reports"]:
        raise Failed(f"Nothing came of it. The first failure: {next(iter(failures.values()))}", result)
    return result


def _table_row(row: dict[str, Any]) -> dict[str, Any]:
    """A row of statistics, rounded, and without the counts by type, which only --json shows."""
    shown = {name: value for name, value in row.items() if name != "by_type"}
    return {name: round(value, 2) if isinstance(value, float) else value for name, value in shown.items()}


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
    from task_builder.models.client import Model
    from task_builder.reports.batches import write_reports
    from task_builder.reports.data import subjects
    from task_builder.reports.writing import PROMPT

    model = Model(given["model"])
    asked = terminal.read_text(prompt, given["encoding"]) if prompt else PROMPT
    with terminal.progress("Writing") as progress:
        written = write_reports(
            terminal.workspace,
            model,
            run(subjects(terminal.workspace, sources, request)),
            prompt=asked,
            prefix=given["prefix"],
            on_report=lambda report: terminal.say(f"{report.id}: {report.text}"),
            progress=progress,
        )
    return _conclude(terminal, model, {"reports": [report.id for report in written.reports]}, written.failures)


@reports.command()
@click.argument("ids", nargs=-1)
@options.model
@command
def annotate(terminal: Terminal, ids: tuple[str, ...], model: str | None) -> Result:
    """Have a model mark the errors in all reports, or in those named.

    Example: wobrec report annotate --model my-judge
    """
    from task_builder.models.client import Model
    from task_builder.reports.batches import mark_reports

    marker = Model(model)
    with terminal.progress("Marking") as progress:
        marked = mark_reports(terminal.workspace, marker, ids, progress)
    done = [each.report for each in marked.annotations]
    terminal.say(
        f"Marked {count(marked.spans, 'span')} in {count(len(done), 'report')}; "
        f"{marked.unlocated} more are not in the text."
    )
    result = {"reports": done, "spans": marked.spans, "unlocated": marked.unlocated}
    return _conclude(terminal, marker, result, marked.failures)


@reports.command("list")
@command
def list_reports(terminal: Terminal) -> Result:
    """List reports. With --json, their data and spans too."""
    from storage.records import codec

    stored = terminal.workspace.reports
    found = stored.all()
    rows = [{"id": each.id, "site": each.site, "by": each.by, "text": each.text[:80]} for each in found]
    terminal.table(rows, "No reports yet. See: wobrec report write --help")
    return {"reports": list(map(codec.plain, found)), "annotations": list(map(codec.plain, stored.annotations()))}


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
        terminal.table([_table_row(row) for row in found[part]], otherwise)
    return found


@reports.command()
@click.argument("report_id", metavar="ID")
@click.option("--query", help="What the agent is asked [default: the answer task's query].")
@command
def task(terminal: Terminal, report_id: str, query: str | None) -> Result:
    """Make a model-judged task, whose answer is a report on the same data.

    Example: wobrec report task r0123456789
    """
    from task_builder.reports.writing import add_report_task

    made = add_report_task(terminal.workspace, report_id, query)
    terminal.say(f'Task {made.id}, model-judged: "{made.query}"')
    return {"task": made.id, "query": made.query}
