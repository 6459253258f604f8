"""`export` and `bundle`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wobrec.cli import options
from wobrec.cli.auditing import audit
from wobrec.cli.terminal import Failed, Result, Terminal, command, count

if TYPE_CHECKING:
    from storage.bundle.card import Credit
    from task_builder.privacy.personal_data import Personal

FORMATS = ("folder", "zip", "wacz", "har", "parquet", "chat", "weblinx", "factgenie")
ENDINGS = {".zip": "zip", ".wacz": "wacz", ".har": "har", ".parquet": "parquet", ".jsonl": "chat"}
EXAMPLES_SHOWN = 5
WITH_CARD = ("folder", "zip")


def _credit_options(function: Callable[..., Any]) -> Callable[..., Any]:
    for option in (
        click.option("--organization", "organizations", multiple=True, help="An organization that made the bundle."),
        click.option("--creator", "people", multiple=True, help="A person who made the bundle, for its data card."),
        click.option("--url", default="", help="Where the bundle will be published, for its data card."),
        click.option("--license", default="", help="The bundle's licence, best as a URL, for its data card."),
    ):
        function = option(function)
    return function


def _credit(given: Mapping[str, Any]) -> "Credit":
    from storage.bundle.card import Credit

    return Credit(given["license"], given["url"], given["people"], given["organizations"])


def _say_missing(terminal: Terminal, credit: "Credit") -> None:
    if credit.missing:
        flags = ", ".join(f"--{name}" for name in credit.missing)
        terminal.say(f"croissant.json lacks what Croissant requires of a published dataset. Give: {flags}.")


@click.command()
@click.argument("out")
@click.option(
    "--format", "form", type=click.Choice(FORMATS), help="What to write [default: by OUT's ending, or else a folder]."
)
@click.option("--site", "sites", multiple=True, help="Only this site's tasks.")
@click.option("--template", "templates", multiple=True, help="Only this template's tasks.")
@click.option("--split", "only_splits", multiple=True, help="Only this split's tasks.")
@click.option("--campaign", "campaigns", multiple=True, help="Only this campaign's tasks.")
@click.option(
    "--splits", default="train=0.8,validation=0.1,test=0.1", show_default=True, help="Each split's share of the tasks."
)
@click.option(
    "--split-by",
    type=click.Choice(["query", "template", "site"]),
    default="query",
    show_default=True,
    help="Tasks that have this in common go into the same split.",
)
@click.option("--split-seed", type=int, default=0, show_default=True, help="Another seed gives other splits.")
@click.option(
    "--secret", "secrets", multiple=True, help="A text to keep out of the export. It is replaced, as passwords are."
)
@_credit_options
@options.overwrite
@options.jobs
@options.ray
@command
def export(terminal: Terminal, out: str, form: str | None, overwrite: bool, **given: Any) -> Result:
    """Verify the tasks, and write those that pass as a bundle, to a path or an s3:// URL.

    Example: wobrec export flights.wob
    """
    from recorder.loop import run
    from task_builder.export import export as exporting
    from task_builder.export.collected import export_collected
    from task_builder.export.splits import Splitter, parse_shares
    from task_builder.verification.verifier import Verifier

    form = form or ENDINGS.get(Path(out).suffix.lower(), "folder")
    credit = _credit(given)
    if credit.croissant() and form not in WITH_CARD:
        raise click.UsageError(f"--format {form} has no data card, so it takes no licence, URL or creator.")
    if form in ("weblinx", "factgenie"):
        if given["templates"] or given["only_splits"] or given["campaigns"]:
            raise click.UsageError(f"--format {form} is not made from tasks, so only --site selects.")
        made = export_collected(terminal.workspace, out, form, given["sites"], given["secrets"], overwrite)
        terminal.say(f"Wrote {', '.join(count(number, name[:-1]) for name, number in made.counts.items())} to {out}.")
        return {**made.counts, "out": out, **_privacy(terminal, made.replaced, made.personal)}
    splitter = Splitter(given["split_by"], parse_shares(given["splits"]), given["split_seed"])
    selection = exporting.Selection(given["sites"], given["templates"], given["only_splits"], given["campaigns"])
    verifier = Verifier(terminal.workspace, given["jobs"], given["ray"], given["secrets"])
    try:
        with terminal.progress("Exporting") as progress:
            done = run(exporting.export(verifier, out, form, selection, splitter, overwrite, progress, credit))
    except exporting.NothingVerified as error:
        raise Failed(str(error), {"tasks": 0, "left_out": _left_out(terminal, error.left_out)}) from None
    left_out = _left_out(terminal, done.left_out)
    terminal.say(f"Wrote {count(done.tasks, 'verified task')} to {out}.")
    if form in WITH_CARD:
        _say_missing(terminal, credit)
    privacy = _privacy(terminal, done.replaced, done.personal)
    return {"tasks": done.tasks, "left_out": left_out, "bundle": out, **privacy}


def _privacy(terminal: Terminal, replaced: Mapping[str, int], personal: "Personal") -> Result:
    """Says what was replaced and what was left in, in the same way for every format."""
    if replaced:
        terminal.say(f"Replaced by stand-ins: {', '.join(count(number, kind) for kind, number in replaced.items())}.")
    for noun, found in (("e-mail address", personal.addresses), ("phone number", personal.phones)):
        if found:
            terminal.say(
                f"Left in, and perhaps personal: {count(len(found), noun)}, such as "
                f"{', '.join(list(found)[:EXAMPLES_SHOWN])}. --secret TEXT replaces one."
            )
    return {"replaced": dict(replaced), "personal": vars(personal)}


def _left_out(terminal: Terminal, reasons: dict[str, str]) -> list[dict[str, str]]:
    for task, reason in reasons.items():
        terminal.say(f"Left out {task}: {reason}")
    return [{"task": task, "reason": reason} for task, reason in reasons.items()]


@click.group("bundle")
def bundles() -> None:
    """Check, describe, audit and merge bundles."""


bundles.add_command(audit)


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
    from storage.bundle.reading import BundleFiles
    from task_builder.export.bundles import template_rows

    files = BundleFiles(bundle)
    manifest = files.manifest
    rows = template_rows(files)
    terminal.say(f"Format {manifest.format}: {', '.join(count(n, name[:-1]) for name, n in manifest.counts.items())}.")
    terminal.say(f"Splits: {', '.join(f'{name} {number}' for name, number in manifest.splits.items())}.")
    terminal.table(rows[:100])
    return {"format": manifest.format, **manifest.counts, "splits": manifest.splits, "templates": rows}


@bundles.command()
@click.argument("paths", nargs=-1, required=True, metavar="BUNDLE...")
@click.option("--out", required=True, help="The new bundle: a folder, a .zip or an s3:// URL.")
@_credit_options
@options.overwrite
@command
def merge(terminal: Terminal, paths: tuple[str, ...], out: str, overwrite: bool, **given: Any) -> Result:
    """Join bundles into one.

    Example: wobrec bundle merge shop.wob flights.wob --out all.wob
    """
    from task_builder.export.bundles import merge_bundles

    credit = _credit(given)
    merged = merge_bundles(paths, out, credit, overwrite)
    for name, origin in merged.renamed.items():
        terminal.say(f'{origin} is another recording, and is now "{name}".')
    terminal.say(f"Wrote {count(merged.tasks, 'task')} to {out}.")
    _say_missing(terminal, credit)
    return {"tasks": merged.tasks, "bundle": out, "renamed": merged.renamed}
