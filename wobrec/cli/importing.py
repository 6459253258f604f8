"""`import`: taking other files into a workspace."""

import zipfile
from pathlib import Path

import click

from storage.errors import WobrecError
from wobrec.cli.terminal import Result, Terminal, command, count, encoding_option


@click.command("import")
@click.argument("file")
@click.option("--name", help="The site to add it to [default: the file's name].")
@click.option(
    "--screen", type=(click.IntRange(50, 4000),) * 2, metavar="WIDTH HEIGHT", help="For pages [default: MiniWoB's]."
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
    path = Path(file)
    site = name or path.resolve().name.partition(".")[0].replace(" ", "-")
    if file.startswith("s3://") or _is_bundle(path):
        return _bundle(terminal, file, name)
    if (path / "run.json").is_file():
        return _run(terminal, path)
    if path.is_dir() or (file == "miniwob" and not path.exists()):
        return _dialogues(terminal, path, site) or _pages(terminal, path if path.is_dir() else None, site, screen)
    return _traffic(terminal, path, site, encoding)


def _is_bundle(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return any(name.endswith("tasks.jsonl") for name in archive.namelist())
    except (zipfile.BadZipFile, OSError):
        return (path / "tasks.jsonl").is_file()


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


def _dialogues(terminal: Terminal, path: Path, site: str) -> Result | None:
    from task_builder.dialogues.weblinx import demonstration_folders, import_weblinx

    if not (folders := demonstration_folders(path)):
        return None
    visits = import_weblinx(terminal.workspace, folders, site)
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
    from recorder.loop import run
    from replay_server.learning.learning import learn
    from storage.formats.reading import import_file

    imported = import_file(terminal.workspace, path, site, encoding)
    try:
        run(learn(terminal.workspace, site, [imported.visit.id]))
    except WobrecError as error:
        imported.warnings.append(f"Its pages were not calibrated: {error}")
    terminal.say(f'Imported {count(imported.exchanges, "exchange")} into "{site}".')
    for fault, number in imported.faults.items():
        terminal.say(f"{count(number, 'request')} will be misses: {fault} in the file.")
    for warning in imported.warnings:
        terminal.say(f"Warning: {warning}")
    facts = {"exchanges": imported.exchanges, "unusable": dict(imported.faults), "warnings": imported.warnings}
    return {"site": site, "visit": imported.visit.id, **facts}
