"""`demo`: the whole pipeline on the sample site, through the public commands."""

from pathlib import Path
from typing import Any

import click

from storage.errors import WobrecError
from wobrec.cli import options
from wobrec.cli.crowd import serve_crowd
from wobrec.cli.terminal import Result, Terminal, command, invoke

FORM = "Find flights from {origin} to {destination} on {day:date}"
QUESTION = "What is the cheapest fare from {origin} to {destination} on {day:date}?"
CROWD_KINDS = ("propose", "demonstrate", "fill", "check", "dialogue")


@click.command()
@click.option(
    "--out", type=options.PATH, default="wobrec-demo", show_default=True, help="For the workspace and the bundle."
)
@click.option("--crowd", is_flag=True, help="Serve a ready campaign on the sample site instead.")
@click.option("--port", type=options.PORT, default=0, help="For --crowd [default: any free one].")
@command
def demo(terminal: Terminal, out: Path, crowd: bool, port: int) -> Result | None:
    """Capture a sample site, make tasks, export them and run agents offline.

    Example: wobrec demo --crowd
    """
    import shlex
    import shutil

    from crowd_ui.serving import Hosting
    from wobrec.sample_site import journey, running

    workspace = out / "wobrec-data"
    bundle = out / "flights.wob"
    values = out / "trips.csv"
    _prepare(out, workspace)
    shutil.rmtree(workspace, ignore_errors=True)

    def wobrec(*words: object) -> dict[str, Any]:
        terminal.say(f"\n$ wobrec {shlex.join(map(str, words))}")
        return invoke(terminal, [*map(str, words), "--workspace", str(workspace)])

    with running() as url:
        terminal.say(f"The sample site is up at {url}")
        trip = wobrec("capture", url, "--name", "flights", "--script", journey.__file__)["result"]
        slots = [word for name in ("origin", "destination", "day") for word in ("--slot", f"{name}={trip[name]}")]
        form = wobrec("task", "add", "flights", "--template", FORM, *slots)["task"]
        wobrec("task", "add", "flights", "--template", QUESTION, *slots, "--answer", ".cheapest .fare")
        if crowd:
            wobrec(
                "crowd",
                "create",
                "sample",
                "--allow-writes",
                "--site",
                "flights",
                *(f"--kind={kind}" for kind in CROWD_KINDS),
            )
            terminal.say(f"\nAfterwards: wobrec export crowd.wob --workspace {shlex.quote(str(workspace))}\n")
            serve_crowd(Terminal(terminal.as_json, str(workspace), terminal.resources), Hosting(port=port))
            return None
        values.write_text(f"origin,destination,day\nOslo,Lima,{trip['day']}\nDenver,Tokyo,{trip['day']}\n")
        wobrec("task", "expand", form, "--values", values)
    terminal.say("\nThe site is switched off. Everything from here on is offline.")
    tasks = wobrec("export", bundle, "--overwrite")["tasks"]
    scores = {
        agent: wobrec("eval", bundle, "--agent", agent, "--out", out / "runs" / agent) for agent in ("oracle", "random")
    }
    terminal.say(
        f"\nTry next:\n    wobrec replay flights --workspace {shlex.quote(str(workspace))}    browse the recording\n"
        "    wobrec capture https://example.com    record a site of your own\n"
        f"    python -c 'import wobrec; print(wobrec.load(\"{bundle.as_posix()}\").tasks[0].query)'"
    )
    kept = ("episodes", "success_rate", "mean_reward")
    summary = {agent: {key: score[key] for key in kept} for agent, score in scores.items()}
    return {"bundle": str(bundle.resolve()), "workspace": str(workspace.resolve()), "tasks": tasks, **summary}


def _prepare(out: Path, workspace: Path) -> None:
    """The demo replaces its files each time, so this refuses a folder in which they are, or may be, the user's."""
    from storage.workspace import Workspace

    marker = out / ".wobrec-demo"
    if not marker.exists() and any((out / name).exists() for name in ("wobrec-data", "flights.wob", "trips.csv")):
        raise WobrecError(f"{out} holds files that the demo would replace. Choose another folder with --out.")
    if workspace.exists():
        with Workspace(workspace) as earlier:
            has_other_sites = any(site != "flights" for site in earlier.sites())
            has_credited_visits = any(visit.by for site in earlier.sites() for visit in earlier.visits(site))
        if has_other_sites or has_credited_visits:
            raise WobrecError(f"{workspace} holds work of your own. Choose another folder with --out.")
    out.mkdir(parents=True, exist_ok=True)
    marker.touch()
