"""The command line. Commands parse, call and print; each imports what it needs only when it runs.

`terminal` has what every command shares, with `options`, `warnings` and `verbose` beside it. Each other file holds
the commands that its first line names.
"""

import io
import json
import sys

import click

from wobrec.cli import (
    bundles,
    crowd,
    demo,
    doctor,
    environments,
    evaluating,
    exploring,
    importing,
    recording,
    replaying,
    reports,
    sites,
    tasks,
    training,
    workspaces,
)
from wobrec.cli.terminal import common_options


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="wobrec")
@common_options
def cli(**_: object) -> None:
    """Turn real websites into offline, scored tasks for web agents.

    Start with: wobrec demo
    """


COMMANDS = (
    recording.capture,
    importing.import_,
    recording.patch,
    exploring.explore,
    replaying.replay,
    replaying.serve,
    sites.sites,
    tasks.tasks,
    crowd.crowd,
    reports.reports,
    bundles.export,
    bundles.bundles,
    workspaces.workspaces,
    evaluating.eval_,
    evaluating.runs,
    training.train,
    environments.environments,
    demo.demo,
    doctor.doctor,
)
for each in COMMANDS:
    cli.add_command(each)


def main() -> None:
    """Runs the command line. Wrong usage is reported here, so that `--json` gets its object then too."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a site's text may not fit the console's code page
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        cli.main(prog_name="wobrec", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        if "--json" in sys.argv:
            click.echo(json.dumps({"error": error.format_message()}))
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit(1)
