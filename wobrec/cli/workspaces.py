"""`workspace`: moving and tidying."""

import click

from wobrec.cli.terminal import Result, Terminal, command, count


@click.group("workspace")
def workspaces() -> None:
    """Copy a workspace to another back end, and free its space."""


@workspaces.command()
@click.argument("destination")
@command
def copy(terminal: Terminal, destination: str) -> Result:
    """Copy everything into an empty workspace. The original stays.

    Example: wobrec workspace copy 'postgresql://me@db/wobrec?files=s3://bucket/wobrec'
    """
    from storage.upkeep import copy_workspace
    from storage.workspace import Workspace

    with Workspace(destination) as target:
        copy_workspace(terminal.workspace, target)
        sites = len(target.sites())
        tasks = sum(target.tasks.sites().values())
    terminal.say(f"Copied {count(sites, 'site')} and {count(tasks, 'task')}. Name the copy with --workspace to use it.")
    return {"sites": sites, "tasks": tasks}


@workspaces.command()
@command
def gc(terminal: Terminal) -> Result:
    """Delete the bodies and pictures that nothing refers to. Others may be writing meanwhile."""
    from storage.upkeep import collect_garbage

    collected = collect_garbage(terminal.workspace)
    terminal.say(f"Deleted {count(collected.deleted, 'blob')}.")
    if collected.waiting:
        terminal.say(f"The workspace is in use, so {collected.waiting:,} wait in the trash. Run this again in an hour.")
    return {"deleted": collected.deleted, "waiting": collected.waiting}
