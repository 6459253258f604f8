"""`explore`: recording around a site's tasks."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from storage.errors import WobrecError
from wobrec.cli import options
from wobrec.cli.terminal import Failed, Result, Terminal, command, count

if TYPE_CHECKING:
    from replay_server.live.exploring.account import Account

EXAMPLES = 3  # of what was skipped for one reason
EXAMPLE_LENGTH = 120


@click.command()
@click.argument("site")
@options.reset
@options.allow_writes
@click.option(
    "--minutes",
    type=click.FloatRange(0, 100_000, min_open=True),
    default=10,
    show_default=True,
    metavar="N",
    help="How long to go on. The next run resumes.",
)
@click.option("--ignore-robots", is_flag=True, help="For a site of your own.")
@options.rate
@options.wait
@options.trust
@command
def explore(terminal: Terminal, site: str, ca_file: Path | None, insecure: bool, **given: Any) -> Result:
    """Record what agents may ask for when they leave the demonstrated path.

    It only reads, unless it has both --reset and --allow-writes. With --allow-writes alone it may log in.

    Example: wobrec explore shop --reset ./reseed.sh --allow-writes
    """
    from recorder.trust import Trust
    from replay_server.live.exploring.account import Account
    from task_builder.exploration import exploration

    if math.isnan(given["minutes"]):
        raise click.UsageError("--minutes takes a number above 0.")
    if given["reset"] is not None and not given["reset"].strip():
        raise click.UsageError("--reset takes the command that puts the site back, and this one is empty.")
    workspace, account = terminal.workspace, Account()
    settings = exploration.Settings(trust=Trust(ca_file, insecure), **given)
    try:
        with terminal.live_line(lambda: str(account)):
            exploration.explore(workspace, site, settings, account)
    except (WobrecError, KeyboardInterrupt) as error:
        if not account.requests:
            raise
        message = str(error) or "Interrupted. What had finished is kept, and the next run resumes."
        raise Failed(message, {"site": site, **report_account(terminal, account)}) from None
    result = {"site": site, **report_account(terminal, account)}
    if not (settings.reset and settings.allow_writes):
        written = "Nothing but a login was allowed to write." if settings.allow_writes else "Nothing was written."
        terminal.say(
            f"{written} Other routes to a task's effect, wrong writes, repairs and free fields are recorded "
            "only with --reset COMMAND and --allow-writes."
        )
    return result


def report_account(terminal: Terminal, account: "Account") -> Result:
    """Say what an exploration or a crawl reached, and what it skipped and why."""
    terminal.say(
        f"Recorded {count(account.pages, 'new page')} in {count(len(account.states), 'state')}, took "
        f"{count(len(account.routes), 'route')} and filled {count(account.misses_filled, 'miss')}: "
        f"{count(account.requests, 'request')} and {account.megabytes:.1f} MB in {account.minutes:.1f} minutes."
    )
    skipped = []
    for reason, cases in sorted(account.skipped.items(), key=lambda pair: -len(pair[1])):
        examples = list(cases)[:EXAMPLES]
        terminal.say(f"Skipped {len(cases):,}, because {reason}:")
        for example in examples:
            terminal.say(f"    {example[:EXAMPLE_LENGTH]}")
        skipped.append({"reason": reason, "count": len(cases), "examples": examples})
    return {
        "pages": account.pages,
        "states": list(account.states),
        "routes": account.routes,
        "misses_filled": account.misses_filled,
        "requests": account.requests,
        "megabytes": round(account.megabytes, 2),
        "minutes": round(account.minutes, 2),
        "resets": account.resets,
        "skipped": skipped,
    }
