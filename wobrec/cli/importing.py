"""`import`: taking other files into a workspace."""

from pathlib import Path

import click

from wobrec.cli.terminal import Result, Terminal, command, count, encoding_option


@click.command("import")
@click.argument("file")
@click.option("--name", help="The site to add it to [default: the file's name].")
@click.option(
    "--screen",
    type=(click.IntRange(50, 4000),) * 2,
    metavar="WIDTH HEIGHT",
    help="The screen size for a folder of MiniWoB-style pages [default: 160 210].",
)
@encoding_option
@command
def import_(
    terminal: Terminal, file: str, name: str | None, screen: tuple[int, int] | None, encoding: str | None
) -> Result:
    """Add a HAR, WARC, WACZ or mitmproxy file to a site.

    FILE may also be a bundle; a run of `wobrec eval`, for its successes; WebLINX demonstrations; "miniwob", for the
    installed package; or a folder of pages that follow its protocol.

    Example: wobrec import shop.har --name shop
    """
    from wobrec.importing import SourceKind, kind_of, site_name_for

    path = Path(file)
    site = name or site_name_for(path)
    match kind_of(file):
        case SourceKind.BUNDLE:
            return _bundle(terminal, file, name)
        case SourceKind.RUN:
            return _run(terminal, path)
        case SourceKind.DIALOGUES:
            return _dialogues(terminal, path, site)
        case SourceKind.PAGES:
            return _pages(terminal, path, site, screen)
        case SourceKind.MINIWOB:
            return _pages(terminal, None, site, screen)
        case SourceKind.TRAFFIC:
            return _traffic(terminal, path, site, encoding)


def _bundle(terminal: Terminal, location: str, name: str | None) -> Result:
    from storage.bundle.handling import import_bundle
    from storage.bundle.reading import BundleFiles

    files = BundleFiles(location)
    tasks = import_bundle(terminal.workspace, files, name)
    sites = list(dict.fromkeys(task.site for task in tasks))
    terminal.say(f"Imported {count(len(tasks), 'task')} on {count(len(sites), 'site')}.")
    return {"sites": sites, "exchanges": files.manifest.counts.get("exchanges"), "tasks": [task.id for task in tasks]}


def _run(terminal: Terminal, path: Path) -> Result:
    from wobrec.evaluation.harvest import add_successes
    from wobrec.evaluation.trajectories import RunFolder

    added = add_successes(terminal.workspace, RunFolder(path))
    terminal.say(f"Added {count(added, 'successful episode')} as demonstrations, credited to the agent.")
    return {"demonstrations": added}


def _dialogues(terminal: Terminal, path: Path, site: str) -> Result:
    from task_builder.dialogues.weblinx import demonstration_folders, import_weblinx

    visits = import_weblinx(terminal.workspace, demonstration_folders(path), site)
    terminal.say(
        f'Imported {count(len(visits), "dialogue")} into "{site}". They hold no traffic, so they do not replay.'
    )
    return {"site": site, "exchanges": 0, "dialogues": len(visits)}


def _pages(terminal: Terminal, folder: Path | None, site: str, screen: tuple[int, int] | None) -> Result:
    from task_builder.miniwob_import import import_pages

    tasks = import_pages(terminal.workspace, folder, site, screen)
    terminal.say(f'Imported {count(len(tasks), "page")} as tasks of "{site}". Next: wobrec export {site}.wob')
    exchanges = sum(terminal.workspace.exchange_counts(site).values())
    return {"site": site, "exchanges": exchanges, "tasks": [task.id for task in tasks]}


def _traffic(terminal: Terminal, path: Path, site: str, encoding: str | None) -> Result:
    from wobrec.importing import import_traffic

    imported = import_traffic(terminal.workspace, path, site, encoding)
    terminal.say(f'Imported {count(imported.exchanges, "exchange")} into "{site}".')
    for fault, number in imported.faults.items():
        terminal.say(f"{count(number, 'request')} will be misses: {fault} in the file.")
    for warning in imported.warnings:
        terminal.say(f"Warning: {warning}")
    facts = {"exchanges": imported.exchanges, "unusable": dict(imported.faults), "warnings": imported.warnings}
    return {"site": site, "visit": imported.visit.id, **facts}
