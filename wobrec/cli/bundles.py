"""`export` and `bundle`."""

from pathlib import Path
from typing import Any

import click

from wobrec.cli import options
from wobrec.cli.terminal import Failed, Result, Terminal, command, count

FORMATS = ("folder", "zip", "wacz", "har", "parquet", "chat", "weblinx", "factgenie")
ENDINGS = {".zip": "zip", ".wacz": "wacz", ".har": "har", ".parquet": "parquet", ".jsonl": "chat"}
SHOWN = 5


@click.command()
@click.argument("out")
@click.option("--format", "form", type=click.Choice(FORMATS), help="[default: by OUT's ending, or folder]")
@click.option("--site", "sites", multiple=True, help="Only this site's tasks.")
@click.option("--template", "templates", multiple=True, help="Only this template's tasks.")
@click.option("--split", "only_splits", multiple=True, help="Only this split's tasks.")
@click.option("--campaign", "campaigns", multiple=True, help="Only this campaign's tasks.")
@click.option("--splits", default="train=0.8,validation=0.1,test=0.1", show_default=True)
@click.option("--split-by", type=click.Choice(["query", "template", "site"]), default="query", show_default=True)
@click.option("--split-seed", type=int, default=0, show_default=True)
@click.option("--secret", "secrets", multiple=True, help="Also replace this text wherever it occurs.")
@options.overwrite
@options.jobs
@options.ray
@command
def export(terminal: Terminal, out: str, form: str | None, overwrite: bool, **given: Any) -> Result:
    """Verify the tasks, and write those that pass as a bundle, to a path or an s3:// URL.

    Example: wobrec export flights.wob
    """
    from recorder.loop import run
    from task_builder import export as exporting
    from task_builder.splits import Splitter, parse_shares
    from task_builder.verification import Verifier

    form = form or ENDINGS.get(Path(out).suffix.lower(), "folder")
    if form in ("weblinx", "factgenie"):
        if given["templates"] or given["only_splits"] or given["campaigns"]:
            raise click.UsageError(f"--format {form} is not made from tasks, so only --site selects.")
        counts = exporting.export_collected(terminal.workspace, out, form, given["sites"], given["secrets"], overwrite)
        terminal.say(f"Wrote {', '.join(count(number, name[:-1]) for name, number in counts.items())} to {out}.")
        return {**counts, "out": out}
    splitter = Splitter(given["split_by"], parse_shares(given["splits"]), given["split_seed"])
    selection = exporting.Selection(given["sites"], given["templates"], given["only_splits"], given["campaigns"])
    verifier = Verifier(terminal.workspace, given["jobs"], given["ray"], given["secrets"])
    try:
        with terminal.progress("Exporting") as progress:
            done = run(exporting.export(verifier, out, form, selection, splitter, overwrite, progress))
    except exporting.NothingProven as error:
        raise Failed(str(error), {"tasks": 0, "left_out": _left_out(terminal, error.left_out)}) from None
    left_out, personal = _left_out(terminal, done.left_out), vars(done.personal)
    terminal.say(f"Wrote {count(done.tasks, 'verified task')} to {out}.")
    if done.replaced:
        terminal.say(
            f"Replaced by stand-ins: {', '.join(count(number, kind) for kind, number in done.replaced.items())}."
        )
    for noun, found in (("e-mail address", personal["addresses"]), ("phone number", personal["phones"])):
        if found:
            terminal.say(
                f"Left in, and perhaps personal: {count(len(found), noun)}, such as "
                f"{', '.join(list(found)[:SHOWN])}. --secret TEXT replaces one."
            )
    return {
        "tasks": done.tasks,
        "left_out": left_out,
        "bundle": out,
        "replaced": dict(done.replaced),
        "personal": personal,
    }


def _left_out(terminal: Terminal, reasons: dict[str, str]) -> list[dict[str, str]]:
    for task, reason in reasons.items():
        terminal.say(f"Left out {task}: {reason}")
    return [{"task": task, "reason": reason} for task, reason in reasons.items()]


@click.group("bundle")
def bundles() -> None:
    """Check, describe and merge bundles."""


@bundles.command()
@click.argument("bundle")
@command
def check(terminal: Terminal, bundle: str) -> Result:
    """Check every file, record and body. Exits with 1 if any is damaged.

    Example: wobrec bundle check shop.wob
    """
    from storage.bundle.handling import faults_of
    from storage.bundle.reading import BundleFiles

    files = BundleFiles(bundle)
    if faults := faults_of(files):
        for fault in faults[1:]:
            terminal.say(fault)
        raise Failed(faults[0], {"ok": False, "faults": faults})
    terminal.say(f"{bundle} is whole: {count(len(files.manifest.files), 'file')} checked.")
    return {"ok": True, "files": len(files.manifest.files)}


@bundles.command()
@click.argument("bundle")
@command
def info(terminal: Terminal, bundle: str) -> Result:
    """Show a bundle's counts, splits and templates.

    Example: wobrec bundle info s3://bucket/shop.wob
    """
    from collections import Counter

    from storage.bundle.reading import BundleFiles

    files = BundleFiles(bundle)
    manifest, kinds = files.manifest, Counter((task.site, task.check.kind, task.template) for task in files.tasks())
    rows = [
        {"site": site, "check": kind.replace("report", "report (model-judged)"), "tasks": number, "template": template}
        for (site, kind, template), number in kinds.items()
    ]
    terminal.say(f"Format {manifest.format}: {', '.join(count(n, name[:-1]) for name, n in manifest.counts.items())}.")
    terminal.say(f"Splits: {', '.join(f'{name} {number}' for name, number in manifest.splits.items())}.")
    terminal.table(rows[:100])
    return {"format": manifest.format, **manifest.counts, "splits": manifest.splits, "templates": rows}


@bundles.command()
@click.argument("paths", nargs=-1, required=True, metavar="BUNDLE...")
@click.option("--out", required=True, help="The new bundle: a folder, a .zip or an s3:// URL.")
@options.overwrite
@command
def merge(terminal: Terminal, paths: tuple[str, ...], out: str, overwrite: bool) -> Result:
    """Join bundles into one.

    Example: wobrec bundle merge shop.wob flights.wob --out all.wob
    """
    from storage.bundle import handling
    from storage.bundle.reading import BundleFiles
    from storage.delivery import delivered, zip_folder

    sources = [BundleFiles(path) for path in paths]
    with delivered(out, overwrite) as made:
        folder = made.with_name("bundle") if out.lower().endswith(".zip") else made
        renamed = handling.merge(sources, folder)
        tasks = BundleFiles(folder).manifest.counts["tasks"]
        if folder != made:
            zip_folder(folder, made)
    for name, origin in renamed.items():
        terminal.say(f'{origin} is another recording, and is now "{name}".')
    terminal.say(f"Wrote {count(tasks, 'task')} to {out}.")
    return {"tasks": tasks, "bundle": out, "renamed": renamed}
