"""Options that several commands take."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

PATH = click.Path(path_type=Path)
PORT = click.IntRange(0, 65535)

script = click.option(
    "--script",
    type=PATH,
    help="A Playwright script (from `playwright codegen`, or with run(page, url)), or JSON from Chrome's Recorder.",
)
visit = click.option(
    "--visit", help="The visit to start from. Its responses are preferred [default: the site's first]."
)
host = click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
rate = click.option(
    "--rate",
    type=click.FloatRange(0, min_open=True),
    help="Requests a second to one host [default: 2, or 100 on loopback].",
)
wait = click.option(
    "--wait",
    type=click.FloatRange(1, 3600),
    default=20,
    show_default=True,
    metavar="SECONDS",
    help="The longest to wait for one request that a page needs.",
)
allow_writes = click.option(
    "--allow-writes",
    is_flag=True,
    help="Allow requests that may change the live site, such as a login or a form that saves.",
)
reset = click.option(
    "--reset", metavar="COMMAND", help="A shell command that puts the live site back as it was recorded."
)
exported_secrets = click.option(
    "--secret",
    "secrets",
    multiple=True,
    help="With --live: repeat a --secret of the export, so that the site gets the real text.",
)
until = click.option(
    "--until",
    type=click.Choice(["done"]),
    help="Go on until the agent says that it has finished [default: stop once the check is decided].",
)
jobs = click.option(
    "--jobs", type=click.IntRange(1, 64), default=4, show_default=True, help="How many episodes or visits run at once."
)


def trust(function: Callable[..., Any]) -> Callable[..., Any]:
    ca_file = click.option("--ca-file", type=PATH, help="Also trust this PEM certificate authority.")
    return ca_file(click.option("--insecure", is_flag=True, help="Do not verify the site's certificates.")(function))


def live(*modes: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """`--live` with these choices, `--allow-writes` and `--reset`."""
    meanings = {
        "fill": "'fill' fetches whatever the recording lacks from the live site",
        "only": "'only' uses the live site for everything",
    }
    mode = click.option("--live", type=click.Choice(modes), help="; ".join(meanings[each] for each in modes) + ".")
    return lambda function: mode(allow_writes(reset(function)))


ray = click.option("--ray", metavar="ADDRESS", help="Spread the work over this Ray cluster.")
overwrite = click.option("--overwrite", is_flag=True, help="Replace an earlier export. Nothing else is replaced.")
model = click.option("--model", help="The model's name [default: WOBREC_MODEL, or the endpoint's only one].")
device = click.option(
    "--device",
    type=click.Choice(["desktop", "phone", "tablet"]),
    default="desktop",
    show_default=True,
    help="The screen size and input to emulate.",
)
