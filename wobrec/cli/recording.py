"""`capture` and `patch`: recording live sites."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from wobrec.cli import options
from wobrec.cli.exploring import report_account
from wobrec.cli.terminal import Result, Terminal, command, count
from wobrec.cli.warnings import Warnings

HOLES_NAMED = 8
# Each flag, and the options of Playwright's `new_context` that say the same.
SCRIPT_OPTIONS = {
    "device": ("viewport", "user_agent", "is_mobile"),
    "locale": ("locale",),
    "time_zone": ("timezone_id",),
    "storage_state": ("storage_state",),
}


@click.command()
@click.argument("url")
@click.option("--name", help="The site to add this visit to [default: from the host].")
@options.script
@click.option("--crawl", type=click.IntRange(0), default=0, metavar="N", help="Also record what lies within N clicks.")
@click.option("--crawl-pages", type=click.IntRange(1), default=200, show_default=True, help="The most pages to crawl.")
@options.rate
@options.wait
@click.option("--no-witness", is_flag=True, help="Do not read the pages again afterwards to tell searches from writes.")
@click.option(
    "--proxy-only", is_flag=True, help="Open no browser. Start a proxy that records your own browser or a phone."
)
@options.host
@click.option("--port", type=options.PORT, default=0, help="The port for --proxy-only [default: any free one].")
@click.option("--storage-state", type=options.PATH, help="Start from cookies and storage saved by Playwright.")
@options.device
@click.option("--locale", default="en-US", show_default=True, help="The language and region that pages are told.")
@click.option("--time-zone", help="Such as Europe/Oslo [default: this machine's].")
@options.trust
@command
def capture(
    terminal: Terminal, url: str, name: str | None, script: Path | None, proxy_only: bool, **given: Any
) -> Result | None:
    """Record a visit to a live site.

    A window opens; close it, or press Ctrl-C, to save. The same --name adds a visit to that site.

    Example: wobrec capture https://example.com --name example
    """
    from recorder.capture import complete_url, name_for
    from recorder.conditions import conditions_now
    from recorder.scripting.options import conditions_for, trust_for
    from recorder.scripting.script import Script
    from recorder.trust import Trust
    from replay_server.live import capturing

    if proxy_only and (script or given["crawl"] or given["storage_state"]):
        raise click.UsageError("--proxy-only opens no browser, so it takes no --script, --crawl or --storage-state.")
    url = complete_url(url)
    conditions = conditions_now(given["device"], given["storage_state"], given["locale"], given["time_zone"])
    trust = Trust(given["ca_file"], given["insecure"])
    site = name or name_for(url)
    warnings = Warnings(terminal)
    loaded = Script.load(script, warnings.add) if script else None
    if loaded:
        asked = _without_overridden(terminal.resources.enter_context(loaded.started()), warnings)
        conditions = conditions_for(asked, conditions)
        trust = trust_for(asked, trust)
    limits = {name: given[name] for name in ("crawl", "crawl_pages", "rate", "wait")}
    plan = capturing.CapturePlan(url, site, conditions, loaded, trust, witness=not given["no_witness"], **limits)
    workspace = terminal.workspace
    status = capturing.Status()

    def ready(port: int, certificate: str) -> None:
        proxy = f"http://{given['host']}:{port}"
        terminal.say(f"Set your browser's proxy to {proxy}. For HTTPS, have it trust {certificate}. Ctrl-C saves.")
        terminal.emit({"site": site, "proxy": proxy, "port": port, "certificate": certificate})

    with terminal.live_line(lambda: str(status)):
        if proxy_only:
            captured = capturing.capture_own_browser(workspace, plan, status, (given["host"], given["port"]), ready)
        else:
            captured = capturing.capture(workspace, plan, status)
    visit = captured.visit.id
    exchanges = workspace.exchange_counts(site)[visit]
    steps = status.steps()
    terminal.say(f'Saved visit {visit} of "{site}": {count(exchanges, "exchange")}, {count(steps, "step")}.')
    if captured.holes:
        warnings.add(
            f"The site had not answered {count(len(captured.holes), 'request')} when the visit moved on, so a replay "
            f"cannot either: {', '.join(captured.holes[:HOLES_NAMED])}. If the page needs one, capture again, and "
            "wait for it or allow more time with --wait."
        )
    crawled = {"crawl": report_account(terminal, captured.crawl)} if captured.crawl else {}
    if script:
        terminal.say(f"Result: {captured.result!r}")
    suggestion = f", or wobrec task suggest {site}" if steps else ""
    terminal.say(f"Next: wobrec replay {site}{suggestion}")
    summary = {"site": site, "visit": visit, "exchanges": exchanges, "steps": steps, "result": captured.result}
    return None if proxy_only else summary | crawled | warnings.report()


def _without_overridden(asked: dict[str, Any], warnings: Warnings) -> dict[str, Any]:
    """A script's options, less those that a flag on the command line sets."""
    context = click.get_current_context()
    kept = dict(asked)
    for flag, names in SCRIPT_OPTIONS.items():
        if context.get_parameter_source(flag) is not ParameterSource.DEFAULT:
            for name in names:
                kept.pop(name, None)
    if "storage_state" in asked.keys() - kept.keys():  # the script's run warns of the others
        warnings.add("The script's storage_state is ignored, because --storage-state is given.")
    return kept


@click.command()
@click.argument("site")
@click.option(
    "--from",
    "run_folder",
    type=options.PATH,
    help="The folder of a run of `wobrec eval`, whose misses are fetched too.",
)
@options.allow_writes
@options.rate
@options.wait
@options.trust
@command
def patch(
    terminal: Terminal,
    site: str,
    run_folder: Path | None,
    allow_writes: bool,
    rate: float | None,
    wait: float,
    ca_file: Path | None,
    insecure: bool,
) -> Result:
    """Record a site's misses (requests that had no recording) from the live site.

    Example: wobrec patch shop
    """
    from recorder.loop import run
    from recorder.trust import Trust
    from replay_server.live import patching

    if run_folder:
        from wobrec.evaluation.harvest import add_misses
        from wobrec.evaluation.trajectories import RunFolder

        terminal.workspace.start_url(site)  # raises if there is no such site
        add_misses(terminal.workspace, RunFolder(run_folder), site)
    patched = run(patching.patch(terminal.workspace, site, Trust(ca_file, insecure), allow_writes, rate, wait))
    terminal.say(f"Filled {count(len(patched.filled), 'miss')}.")
    for miss, reason in patched.skipped:
        terminal.say(f"Left {miss.request.method} {miss.request.url[:100]}: {reason}.")
    skipped = [{"method": miss.request.method, "url": miss.request.url, "reason": why} for miss, why in patched.skipped]
    return {"patched": len(patched.filled), "skipped": skipped}
