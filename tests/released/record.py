"""Made promises.json, workspace.zip and bundle.zip, with the release's code first on the path.

It is kept to show how. From the folder above this one: python -m released.record PART...
"""

import inspect
import json
import pkgutil
import shutil
import sys
import tempfile
from pathlib import Path

import click

import wobrec
from wobrec.cli import cli
from wobrec.sample_site import running

from . import program
from .clients import Shell, Visitor, services, until
from .shapes import parameters_of, printed_keys

PROMISES = program.HERE / "promises.json"
# Beside `wobrec.__all__`: what the manual names, and the classes of what `Bundle` returns.
NAMES = (
    "wobrec.environment:Environment",
    "wobrec.environment:AsyncEnvironment",
    "wobrec.vector:VectorEnvironment",
    "wobrec.hosting:HostedEpisode",
    "wobrec.sample_site:running",
)
INTERNAL = ("index", "route")


def stored(shell):
    with running() as url, services(shell):
        _, answer = program.add_tasks(shell, url)
        shell("report write", answer)
        shell("report annotate")
    shell("site rule", "flights", "ignore GET /flights query.source")
    shell("export", "bundle.zip")
    shell("crowd create", "pilot", "--site", "flights", "--kind", "propose", "--kind", "demonstrate", "--count", 8)

    def judged(assignment):
        until(lambda: assignment in [each["id"] for each in shell("crowd review", "pilot")["queue"]])
        return assignment

    with shell.serving("crowd serve") as served:
        first, second, third = (Visitor(served["url"]).join(served["invite_url"]) for _ in range(3))
        judged(first.propose(url, "What is the cheapest fare to {city}?"))
        judged(second.propose(url, "How many flights go to {city}?"))
        refused = judged(third.propose(url, "Is it nice in {city}?"))
        shell("crowd review", "pilot", "--reject", refused, "--reason", "The site cannot answer it")
        assert shell("crowd pay", "pilot", "--yes")["cents"] == 60
        judged(first.propose(url, "When is the first flight to {city}?"))
        second.post("/done")
    unpaid = next(each for each in shell("crowd workers", "pilot")["workers"] if not each["earned"])
    shell("crowd workers", "pilot", "--block", unpaid["worker"])
    shutil.copy(shell.folder / "bundle.zip", program.BUNDLE)
    shutil.rmtree(shell.folder / "wobrec-data/certificates")  # private keys, which are made anew when needed
    shutil.make_archive(program.HERE / "workspace", "zip", shell.folder / "wobrec-data")
    links = {"invite": served["invite_url"], "requester": served["requester_url"]}
    links = {name: link.removeprefix(served["url"]) for name, link in links.items()}
    return {"stored": program.describe_stored(shell), "links": links}


def commands(command=cli, name=""):
    options = [each for each in command.params if isinstance(each, click.Option)]
    flags = {flag: 0 if each.is_flag else each.nargs for each in options for flag in each.opts + each.secondary_opts}
    flags.pop("--version", None)
    choices = [choice for each in options if isinstance(each.type, click.Choice) for choice in each.type.choices]
    found = {name: {"flags": flags, "choices": choices}}
    for word, inner in getattr(command, "commands", {}).items():
        found |= commands(inner, f"{name} {word}".strip())
    return found


def signatures():
    found = {}
    for name in (*(f"wobrec:{each}" for each in wobrec.__all__), *NAMES):
        thing = pkgutil.resolve_name(name)
        found[name] = None if thing is wobrec.WobrecError else parameters_of(thing)
        for member, value in vars(thing).items() if inspect.isclass(thing) else ():
            if not member.startswith("_") and member not in INTERNAL:
                if inspect.isfunction(value):
                    found[f"{name}.{member}"] = parameters_of(value)
                elif isinstance(value, property):
                    found[f"{name}.{member}"] = None
    return found


def record(part, shell):
    if part == "stored":
        return stored(shell)
    if part == "names":
        return {"commands": commands(), "signatures": signatures()}
    if part == "demo":
        shell("demo")
    else:
        program.PARTS[part](shell)
    return {f"keys of {part}": printed_keys(shell.printed)}


if __name__ == "__main__":
    for part in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder:
            recorded = record(part, Shell(Path(folder)))
        promises = json.loads(PROMISES.read_text()) if PROMISES.exists() else {}
        # A line for each command or name.
        sections = (
            f"{json.dumps(title)}: {{\n"
            + ",\n".join(f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in section.items())
            + "\n}"
            for title, section in sorted((promises | recorded).items())
        )
        PROMISES.write_text("{\n" + ",\n".join(sections) + "\n}\n")
