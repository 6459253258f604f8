"""`export` and `eval`."""

from pathlib import Path
from statistics import fmean
from typing import Any

import click

from wobrec.cli import options
from wobrec.cli.terminal import Failed, Result, Terminal, command, count


@click.command()
@click.argument("out", type=options.PATH)
@click.option("--format", "form", type=click.Choice(["folder", "zip"]), help="[default: zip if OUT ends in .zip]")
@click.option("--site", "sites", multiple=True, help="Only this site's tasks.")
@click.option("--splits", default="train=0.8,validation=0.1,test=0.1", show_default=True)
@click.option("--split-by", type=click.Choice(["query", "template", "site"]), default="query", show_default=True)
@click.option("--split-seed", type=int, default=0, show_default=True)
@click.option("--secret", "secrets", multiple=True, help="Also replace this text wherever it occurs.")
@click.option("--overwrite", is_flag=True, help="Replace a bundle that is there.")
@options.jobs
@command
def export(
    terminal: Terminal, out: Path, form: str | None, sites: tuple[str, ...], overwrite: bool, jobs: int, **given: Any
) -> Result:
    """Verify the tasks, and write those that pass as a bundle.

    Example: wobrec export flights.wob
    """
    from recorder.loop import run
    from task_builder import export as exporting
    from task_builder.splits import Splitter, parse_shares

    splitter = Splitter(given["split_by"], parse_shares(given["splits"]), given["split_seed"])
    as_zip = form == "zip" if form else out.suffix.lower() == ".zip"
    with terminal.progress("Verifying") as progress:
        done = run(
            exporting.export(
                terminal.workspace,
                out,
                sites,
                splitter,
                given["secrets"],
                as_zip=as_zip,
                overwrite=overwrite,
                jobs=jobs,
                progress=progress,
            )
        )
    for task, reason in done.left_out.items():
        terminal.say(f"Left out {task}: {reason}")
    result = {
        "tasks": len(done.tasks),
        "left_out": [{"task": task, "reason": reason} for task, reason in done.left_out.items()],
    }
    if not done.tasks:
        raise Failed("No task passed verification, so nothing was written. See: wobrec task show ID", result)
    terminal.say(f"Wrote {count(len(done.tasks), 'verified task')} to {out}.")
    if done.replaced:
        terminal.say(
            f"Replaced by stand-ins: {', '.join(count(number, kind) for kind, number in done.replaced.items())}."
        )
    return result | {"bundle": str(out), "replaced": dict(done.replaced)}


@click.command("eval")
@click.argument("bundle", type=options.PATH)
@click.option("--agent", required=True, help="oracle, noop or random.")
@click.option("--split", help="Only this split's tasks.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="The first seed.")
@click.option("--repeats", type=click.IntRange(1), default=1, show_default=True, help="Episodes for each task.")
@options.jobs
@command
def eval_(
    terminal: Terminal, bundle: Path, agent: str, split: str | None, seed: int, repeats: int, jobs: int
) -> Result:
    """Run an agent on a bundle's tasks, offline.

    Example: wobrec eval flights.wob --agent oracle
    """
    from dataclasses import asdict

    from recorder.loop import run
    from wobrec.bundle import load
    from wobrec.evaluation import evaluate

    with terminal.progress(agent) as progress:
        played = run(evaluate(load(bundle), agent, split, range(seed, seed + repeats), jobs, progress))
    success, reward = fmean(each.success for each in played), fmean(each.reward for each in played)
    missed, lost = sum(each.missed for each in played), sum(bool(each.lost) for each in played)
    notes = f"; {missed} met a miss" * bool(missed) + f"; {lost} crashed or hung" * bool(lost)
    terminal.say(
        f"{agent}: success rate {success:.2f}, mean reward {reward:.2f}, over {count(len(played), 'episode')}{notes}."
    )
    scores = {"episodes": len(played), "success_rate": success, "mean_reward": reward}
    return {"agent": agent, **scores, "with_misses": missed, "lost": lost, "results": [asdict(each) for each in played]}
