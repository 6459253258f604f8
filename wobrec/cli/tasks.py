"""`task`: authoring, expanding and verifying tasks."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from storage.errors import WobrecError
from wobrec.cli import options
from wobrec.cli.terminal import Failed, Result, Terminal, command, count, encoding_option

if TYPE_CHECKING:
    from storage.records.tasks import Task
    from task_builder.text.dates import DateOrder
    from task_builder.value_files.rows import ValueRow

NAMES_SHOWN = 12
REQUESTS_SHOWN = 15

date_order = click.option(
    "--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read a date such as 03/04/2027."
)


@click.group("task")
def tasks() -> None:
    """Make tasks from demonstrations, and verify them."""


def _slot_values(pairs: tuple[str, ...]) -> dict[str, str]:
    values: dict[str, str] = {}
    for name, equals, value in (pair.partition("=") for pair in pairs):
        if not equals or name.strip() in values:
            raise WobrecError(f'--slot "{name}" is given twice or has no value. Write each once, as --slot NAME=VALUE.')
        values[name.strip()] = value
    return values


def _describe_check(terminal: Terminal, task: "Task") -> None:
    from task_builder.authoring.descriptions import describe_check

    for line in describe_check(terminal.workspace, task):
        terminal.say(line)


@tasks.command()
@click.argument("site")
@click.option("--template", required=True, help='A sentence with slots: "Fly to {city} on {day:date}".')
@click.option("--slot", "slots", multiple=True, metavar="NAME=VALUE", help="The value that the demonstration used.")
@click.option(
    "--answer",
    metavar="CSS",
    help="Make it a question, whose answer is in this element of the demonstration's last page.",
)
@click.option("--all", "every", is_flag=True, help="If --answer matches several, require them all, not any one.")
@click.option("--expect", metavar="TEXT", help="The answer, if it is computed or is a part of --answer's text.")
@click.option("--infeasible", is_flag=True, help='The right answer is "N/A", or that it cannot be done.')
@click.option("--paraphrase", "paraphrases", multiple=True, help="Another wording, with the same slots.")
@click.option("--visit", help="The visit that demonstrates it [default: the latest].")
@click.option(
    "--request",
    "requests",
    type=int,
    multiple=True,
    metavar="N",
    help="Require the agent to send request #N, as numbered by `wobrec site show`.",
)
@click.option(
    "--field",
    "fields",
    multiple=True,
    help="Check this field of the request, such as form.count [default: those that wobrec finds].",
)
@click.option("--allow-url", is_flag=True, help="Accept loading the result's URL as a solution.")
@date_order
@command
def add(terminal: Terminal, site: str, template: str, slots: tuple[str, ...], **given: Any) -> Result:
    """Make a task from a site's latest visit.

    Example: wobrec task add trees --template "Show trees taller than {height}" --slot height=40
    """
    from recorder.loop import run
    from storage.records import codec
    from task_builder.authoring.drafts import Draft, add_task

    authored = run(add_task(terminal.workspace, site, Draft(template, _slot_values(slots), **given)))
    task, taken = authored.task, {each.number for each in authored.chosen}
    terminal.say(f'Task {task.id}: "{task.query}"')
    _describe_check(terminal, task)
    for doubt in authored.doubts:
        terminal.say(f"Please confirm: {doubt}")
    terminal.say(f"To change any of this: wobrec task edit {task.id}")
    requests = [
        {
            "number": each.number,
            "method": each.entry.call.method,
            "url": each.entry.exchange.request.url,
            "target": each.number in taken,
        }
        for each in authored.candidates
    ]
    if requests:
        terminal.say("The demonstration's requests; choose others with --request N and --field NAME:")
    for each in requests[-REQUESTS_SHOWN:]:
        terminal.say(f"  {'*' if each['target'] else ' '} #{each['number']} {each['method']} {str(each['url'])[:110]}")
    check = codec.plain(task.check)
    return {"task": task.id, "query": task.query, "check": check, "requests": requests, "doubts": authored.doubts}


@tasks.command()
@click.argument("task_id", metavar="ID")
@click.option("--print", "only_print", is_flag=True, help="Print the task as a file to change, and open no editor.")
@click.option("--file", "path", type=options.PATH, help="Take the task from this file, and open no editor.")
@command
def edit(terminal: Terminal, task_id: str, only_print: bool, path: Path | None) -> Result:
    """Change a task's wording and check, as a commented file in your editor. It is verified again on saving.

    Example: wobrec task edit t0123456789
    """
    from recorder.loop import run
    from storage.records import codec
    from task_builder.authoring import editing
    from task_builder.verification.verifier import Verifier

    workspace = terminal.workspace
    task = workspace.tasks.get(task_id)
    if only_print:
        text = editing.as_text(workspace, task)
        terminal.say(text)
        return {"task": task.id, "text": text}
    changed = _store_edit(terminal, task, path) if path else _edited_by_hand(terminal, task)
    terminal.say(f'Saved {changed.id}: "{changed.query}"')
    _describe_check(terminal, changed)
    with terminal.progress("Verifying") as progress:
        result = run(Verifier(workspace, jobs=1).verify([changed], progress))[changed.id]
    report = {"task": changed.id, "check": codec.plain(changed.check), "failure": result.failure, "flags": result.flags}
    if result.failure:
        raise Failed(
            f"It fails verification, and is left out of exports until it is edited again: {result.failure}", report
        )
    terminal.say("; ".join(["Verified", *result.flags]) + ".")
    return report


def _store_edit(terminal: Terminal, task: "Task", path: Path) -> "Task":
    from storage.files.text import decode
    from task_builder.authoring import editing

    changed = editing.edited(task, decode(path.read_bytes(), path).text)
    terminal.workspace.tasks.put(changed)
    return changed


def _edited_by_hand(terminal: Terminal, task: "Task") -> "Task":
    """The file is removed only once the task is stored, so that a slip or a full disk loses nothing."""
    from task_builder.authoring import editing

    with tempfile.NamedTemporaryFile(prefix=f"{task.id}-", suffix=".yaml", delete=False) as file:
        file.write(editing.as_text(terminal.workspace, task).encode())
    name = file.name
    try:
        click.edit(filename=name)
        changed = _store_edit(terminal, task, Path(name))
    except (WobrecError, click.ClickException) as error:
        raise WobrecError(f"{error} Your text is kept. Go on with: wobrec task edit {task.id} --file {name}") from None
    Path(name).unlink()
    return changed


@tasks.command()
@click.argument("site")
@click.option("--visit", help="The visit to look at [default: the latest].")
@click.option("--values-out", type=options.PATH, help="Write the values found to this CSV file, for `task expand`.")
@command
def suggest(terminal: Terminal, site: str, visit: str | None, values_out: Path | None) -> Result:
    """Propose a template and slots from a demonstration, with other values that its pages offer.

    Example: wobrec task suggest shop --values-out items.csv
    """
    import shlex
    from dataclasses import asdict

    from replay_server.index.index import Index
    from task_builder.authoring import suggestion
    from task_builder.authoring.drafts import demonstrated_visit

    index = Index(terminal.workspace.recording(site))
    visit_id = demonstrated_visit(index, visit)
    template, slots = suggestion.suggest(index, visit_id)
    line = ["wobrec", "task", "add", site, *(("--visit", visit) if visit else ()), "--template", template]
    line += [word for slot in slots for word in ("--slot", f"{slot.name}={slot.value}")]
    if suggestion.loads_its_target(index, visit_id, template, slots):
        line.append("--allow-url")
    terminal.say(f"Reword the template as you like, and run:\n\n    {shlex.join(line)}\n")
    for slot in (each for each in slots if each.values):
        more = ", ..." if len(slot.values) > NAMES_SHOWN else ""
        terminal.say(f"{slot.name} could be: {', '.join(slot.values[:NAMES_SHOWN])}{more}")
    if values_out:
        suggestion.write_values(slots, values_out)
        terminal.say(f"Wrote {values_out}.")
    return {"template": template, "slots": [asdict(slot) for slot in slots], "command": shlex.join(line)}


def _rows_of_file(
    terminal: Terminal, path: Path, task: "Task", order: "DateOrder | None", encoding: str | None
) -> tuple[list["ValueRow"], list[str]]:
    """Reads a value file, and tells the user how, before any of it is sent. Also returns the warnings."""
    from task_builder.authoring.stored_tasks import locales_of
    from task_builder.value_files.rows import read_value_file

    file = read_value_file(path, task.types, order, encoding, locales_of(terminal.workspace, task))
    if file.encoding:
        terminal.show_decoding(path, file.encoding, [" | ".join(row.values.values()) for row in file.rows])
    for note in file.notes:
        terminal.say(f"Warning: {note}")
    return file.rows, file.notes


@tasks.command()
@click.argument("task_id", metavar="ID")
@click.option("--values", "path", type=options.PATH, help="A CSV, JSON Lines or xlsx file with a column for each slot.")
@click.option(
    "--slot",
    "slots",
    multiple=True,
    metavar="NAME=VALUE",
    help="Give one row instead of a file. Other slots keep their values.",
)
@date_order
@encoding_option
@options.allow_writes
@click.option("--reset", metavar="COMMAND", help="A shell command that puts the site back before each row that writes.")
@click.option("--ignore-robots", is_flag=True, help="Ignore robots.txt. Only for a site of your own.")
@options.rate
@options.wait
@options.jobs
@options.ray
@options.trust
@command
def expand(terminal: Terminal, task_id: str, path: Path | None, slots: tuple[str, ...], **given: Any) -> Result:
    """Repeat a task's demonstration on the live site with other values, making a task of each row.

    Run it again to resume.

    Example: wobrec task expand t0123456789 --values cities.csv
    """
    from recorder.loop import run
    from recorder.trust import Trust
    from task_builder.authoring.stored_tasks import locales_of
    from task_builder.expansion.expansion import Expansion
    from task_builder.expansion.rows import Settings
    from task_builder.value_files.rows import row_by_hand

    if bool(path) == bool(slots):
        raise click.UsageError("Give either --values FILE or --slot NAME=VALUE.")
    task, order = terminal.workspace.tasks.get(task_id), given["date_order"]
    settings = Settings(
        jobs=given["jobs"],
        rate=given["rate"],
        allow_writes=given["allow_writes"],
        ignore_robots=given["ignore_robots"],
        trust=Trust(given["ca_file"], given["insecure"]),
        ray=given["ray"],
        wait=given["wait"],
        reset=given["reset"],
    )
    if path:
        rows, warnings = _rows_of_file(terminal, path, task, order, given["encoding"])
    else:
        rows, warnings = [row_by_hand(task, _slot_values(slots), order, locales_of(terminal.workspace, task))], []
    with terminal.progress("Recording") as progress:
        expansion = Expansion(terminal.workspace, task, settings, progress)
        for warning in expansion.warnings:
            terminal.say(f"Warning: {warning}")
            warnings.append(warning)
        expanded = run(expansion.run(rows))
    failures = [
        {
            "line": each.row.line,
            "values": each.row.values,
            "reason": each.reason,
            "screenshot": each.screenshot,
            "wrote": each.wrote,
        }
        for each in expanded.failures
    ]
    for each in expanded.failures:
        terminal.say(f"Line {each.row.line}: {each.reason}" + (f" See {each.screenshot}" if each.screenshot else ""))
    if not expanded.tasks:
        raise Failed(
            f"No row became a task. The first failed with: {expanded.failures[0].reason}",
            {"tasks": [], "failures": failures, "warnings": warnings},
        )
    terminal.say(f"{count(len(expanded.tasks), 'verified task')} from {count(len(rows), 'row')}.")
    return {"tasks": expanded.tasks, "failures": failures, "warnings": warnings}


@tasks.command()
@click.argument("ids", nargs=-1)
@click.option("--afresh", is_flag=True, help="Verify again even the tasks that have not changed.")
@options.jobs
@options.ray
@command
def verify(terminal: Terminal, ids: tuple[str, ...], afresh: bool, jobs: int, ray: str | None) -> Result:
    """Check offline that each task's demonstration passes, and that wrong attempts fail.

    It takes all tasks, or those named, and exits with 1 if any fails.

    Example: wobrec task verify --afresh
    """
    from recorder.loop import run
    from task_builder.verification.verifier import Verifier

    workspace = terminal.workspace
    chosen = [workspace.tasks.get(each) for each in ids] or workspace.tasks.all()
    with terminal.progress("Verifying") as progress:
        results = run(Verifier(workspace, jobs, ray, afresh=afresh).verify(chosen, progress))
    for name, result in results.items():
        if result.failure:
            terminal.say(f"{name}: fails: {result.failure}")
        elif result.flags:
            terminal.say(f"{name}: passes, but {'; '.join(result.flags)}")
    failed = sum(bool(result.failure) for result in results.values())
    rows = [
        {"id": name, "failure": each.failure, "flags": each.flags, "rewards": each.rewards}
        for name, each in results.items()
    ]
    report = {"verified": len(results) - failed, "failed": failed, "tasks": rows}
    if failed:
        raise Failed(
            f"{failed} of {count(len(results), 'task')} failed verification, and will be left out of exports.", report
        )
    terminal.say(f"{count(len(results), 'task')} verified.")
    return report


@tasks.command("list")
@click.option("--site", help="List only this site's tasks.")
@command
def list_tasks(terminal: Terminal, site: str | None) -> Result:
    """List tasks, with how their last verification went.

    Example: wobrec task list --site shop
    """
    from task_builder.verification.listing import task_rows

    rows = task_rows(terminal.workspace, site)
    terminal.table(rows, "No tasks yet. See: wobrec task suggest SITE")
    return {"tasks": rows}


@tasks.command()
@click.argument("task_id", metavar="ID")
@command
def show(terminal: Terminal, task_id: str) -> Result:
    """Show a task's query, demonstration, check and verification.

    Example: wobrec task show t0123456789
    """
    from storage.records import codec

    workspace = terminal.workspace
    task = workspace.tasks.get(task_id)
    verification = workspace.tasks.verifications(task.site).get(task_id)
    steps = [str(step) for step in workspace.steps(task.visit)]
    terminal.say(f'Task {task.id} on "{task.site}": "{task.query}"\nTemplate: {task.template}')
    terminal.say("\n".join(["Demonstration:", *(f"    {step}" for step in steps)]))
    _describe_check(terminal, task)
    outcome = "; ".join([verification.failure or "passed", *verification.flags]) if verification else "not run"
    terminal.say(f"Verification: {outcome}")
    return {**codec.plain(task), "steps": steps, "verification": verification and codec.plain(verification)}


@tasks.command()
@click.argument("task_id", metavar="ID")
@command
def remove(terminal: Terminal, task_id: str) -> Result:
    """Remove a task. Its visit stays.

    Example: wobrec task remove t0123456789
    """
    terminal.workspace.tasks.remove(task_id)
    terminal.say(f"Removed {task_id}.")
    return {"removed": task_id}
