"""`bundle audit`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from storage.errors import WobrecError
from wobrec.cli import options
from wobrec.cli.terminal import Result, Terminal, command, count

if TYPE_CHECKING:
    from storage.bundle.reading import BundleFiles
    from storage.records.tasks import Task
    from task_builder.auditing.coverage import Coverage
    from wobrec.auditing import Audit

ROWS_SHOWN = 100


@click.command()
@click.argument("bundle")
@click.option("--live", is_flag=True, help="Also play the same attempts offline and on the live site.")
@options.allow_writes
@options.reset
@options.exported_secrets
@click.option("--limit", type=click.IntRange(1), help="Audit this many tasks, drawn at random [default: all].")
@click.option("--keep-card", is_flag=True, help="Leave the bundle's data card as it is.")
@options.jobs
@command
def audit(
    terminal: Terminal, bundle: str, live: bool, limit: int | None, keep_card: bool, jobs: int, **given: Any
) -> Result:
    """Measure how much of what an agent could click is served, and with --live whether verdicts agree.

    The bundle's data card then states the results.

    Example: wobrec bundle audit shop.wob --live
    """
    import random
    from dataclasses import asdict

    from recorder.loop import run
    from wobrec import auditing
    from wobrec.contents import BundleContents
    from wobrec.envs.live import LiveOptions

    if not live and (given["allow_writes"] or given["reset"]):
        raise click.UsageError("--allow-writes and --reset are for the live site. Add --live.")
    if given["allow_writes"] and not given["reset"]:
        raise click.UsageError("Each attempt must find the site as it was recorded, so --allow-writes needs --reset.")
    chosen = LiveOptions("only", workspace=terminal.workspace_at_hand(), **given) if live else LiveOptions()
    contents = BundleContents(bundle)
    tasks = contents.tasks
    if limit and limit < len(tasks):
        tasks = random.Random(0).sample(tasks, limit)
    with terminal.progress("Auditing") as progress:
        found = run(auditing.audit(contents, tasks, chosen, jobs, progress))
    rows = [_audit_row(task, found.coverage[task.id]) for task in tasks if task.id in found.coverage]
    terminal.table([_shown_audit_row(row) for row in rows[:ROWS_SHOWN]])
    result: Result = {"coverage": found.share, "solved_by_avoiding_misses": found.given_away, "tasks": rows}
    for task, reason in found.failures.items():
        terminal.say(f"Could not audit {task}: {reason}")
    sections = found.sections(len(contents.tasks))
    for text in sections.values():
        terminal.say(text)
    if live:
        result |= _agreement(terminal, found)
        for row in rows:
            row["attempts"] = [asdict(each) for each in found.compared.get(row["task"], ())]
    is_revised = not keep_card and _revise_card(terminal, contents.files, sections)
    return result | {"failures": found.failures, "card_revised": is_revised}


def _audit_row(task: "Task", coverage: "Coverage") -> Result:
    return {
        "task": task.id,
        "query": task.query,
        "coverage": coverage.share,
        "choices": coverage.choices,
        "served": coverage.served,
        "route_chance": coverage.route_chance,
        "blind_chance": coverage.blind_chance,
        "solved_by_avoiding_misses": coverage.is_solved_by_avoiding_misses,
    }


def _shown_audit_row(row: Result) -> Result:
    return {
        "task": row["task"],
        "served": f"{row['served']} of {row['choices']}",
        "solved by avoiding misses": "yes" if row["solved_by_avoiding_misses"] else "no",
        "query": row["query"],
    }


def _agreement(terminal: Terminal, found: "Audit") -> Result:
    counts = found.agreement
    for task, attempts in found.compared.items():
        for each in attempts:
            if {each.offline, each.live} == {"success", "failure"}:
                terminal.say(f"{task}: {each.attempt} is a {each.offline} offline, and a {each.live} live.")
    if counts["not_played"]:
        terminal.say(
            f"{count(counts['not_played'], 'attempt')} met a refusal or no answer on the live site. Check that it is "
            "running. A task that writes needs --allow-writes and --reset."
        )
    return {"agreement": counts["same"] / counts["attempts"] if counts["attempts"] else None, "live": counts}


def _revise_card(terminal: Terminal, files: "BundleFiles", sections: Mapping[str, str]) -> bool:
    """If the card cannot be written, the audit's results are still printed."""
    from storage.bundle.revising import revise_card

    try:
        revise_card(files, sections)
    except (WobrecError, OSError) as error:
        terminal.say(f"The data card is left as it was. {error}")
        return False
    terminal.say("The data card now states this.")
    return True
