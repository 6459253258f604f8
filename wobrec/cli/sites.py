"""`site`: looking at recordings, their misses and their rules."""

import shlex
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import click

from storage.errors import WobrecError
from wobrec.cli.terminal import Result, Terminal, command, count

if TYPE_CHECKING:
    from storage.records.http import Miss

SHOWN_FIELDS = 5  # of those in which a miss differs from the nearest recording
SHOWN_REQUESTS = 50  # for each step


@click.group("site")
def sites() -> None:
    """List, inspect and remove recorded sites."""


def describe_miss(site: str, miss: "Miss") -> str:
    """A miss in a few lines: the request, the nearest recording, how they differ, and a rule that would join them."""
    lines = [f"{miss.request.method} {miss.request.url[:160]} ({miss.reason})"]
    if miss.nearest:
        lines.append(f"nearest: {miss.nearest[:160]}")
    lines += [f"{each.field}: sent {each.sent!r}, recorded {each.recorded!r}" for each in miss.differing[:SHOWN_FIELDS]]
    if miss.rule:
        lines.append(f"if that does not change the answer: wobrec site rule {site} {shlex.quote(miss.rule)}")
    return "\n    ".join(lines)


@sites.command("list")
@command
def list_sites(terminal: Terminal) -> Result:
    """List the recorded sites."""
    workspace = terminal.workspace
    rows = [
        {
            "name": name,
            "url": url,
            "visits": len(workspace.visits(name)),
            "exchanges": sum(workspace.exchange_counts(name).values()),
            "tasks": len(workspace.tasks.all(name)),
        }
        for name, url in workspace.sites().items()
    ]
    terminal.table(rows, "No sites yet. Record one with: wobrec capture URL")
    return {"sites": rows}


@sites.command()
@click.argument("site")
@click.option("--visit", help="The visit whose steps and requests to show [default: the latest].")
@command
def show(terminal: Terminal, site: str, visit: str | None) -> Result:
    """Show a site's visits, one visit's steps and requests, and what was learned.

    Example: wobrec site show shop
    """
    from replay_server.index.index import Index
    from storage.errors import unknown
    from storage.records import codec

    workspace = terminal.workspace
    recording = workspace.recording(site)
    counts = workspace.exchange_counts(site)
    index = Index(recording)
    visit = visit or recording.visits[-1].id
    if visit not in index.timelines:
        raise unknown("visit", visit, index.timelines, f"wobrec site show {site}")
    visits = [
        {
            "id": each.id,
            "kind": each.kind,
            "recorded": datetime.fromtimestamp(each.conditions.clock, UTC).isoformat(timespec="seconds"),
            "exchanges": counts.get(each.id, 0),
            "steps": len(recording.steps[each.id]),
            "finished": each.finished,
        }
        for each in recording.visits
    ]
    terminal.say(f"{site}: {recording.url}\n")
    terminal.table(visits)
    steps = [str(step) for step in recording.steps[visit]]
    requests = [
        {
            "number": number,
            "step": entry.step,
            "role": entry.role,
            "method": entry.call.method,
            "url": entry.exchange.request.url,
        }
        for number, entry in enumerate(index.timelines[visit].entries, 1)
    ]
    terminal.say(f"\nVisit {visit}, without its assets:")
    _show_steps(terminal, steps, requests)
    learned = recording.learned
    terminal.say(
        f"\nLearned: {count(len(learned.noise), 'noise field')}, {count(len(learned.tokens), 'token')}. "
        f"See {workspace.site_file(site, 'learned.json')}"
    )
    terminal.say(f"Rules: {workspace.site_file(site, 'rules.txt')}")
    return {
        "name": site,
        "url": recording.url,
        "exchanges": sum(counts.values()),
        "visits": visits,
        "steps": steps,
        "requests": requests,
        "learned": codec.plain(learned),
        "rules_file": workspace.site_file(site, "rules.txt"),
    }


def _show_steps(terminal: Terminal, steps: list[str], requests: list[dict[str, Any]]) -> None:
    """Each step with the requests that it caused, and then those that no step caused."""

    def lines_for(step: int | None) -> list[str]:
        made = [each for each in requests if each["step"] == step and each["role"] != "asset"][:SHOWN_REQUESTS]
        return [f"      #{each['number']} {each['role']} {each['method']} {each['url'][:110]}" for each in made]

    for place, step in enumerate(steps):
        terminal.say("\n".join([f"  {step}", *lines_for(place)]))
    if outside := lines_for(None):
        terminal.say("\n".join(["  outside any step", *outside]))


@sites.command()
@click.argument("site")
@click.option("--yes", is_flag=True, help="Remove its tasks too, without asking.")
@command
def remove(terminal: Terminal, site: str, yes: bool) -> Result:
    """Remove a site, with its visits and tasks.

    Example: wobrec site remove shop --yes
    """
    tasks = len(terminal.workspace.tasks.all(site))
    if tasks and not yes:
        raise WobrecError(
            f'"{site}" has {count(tasks, "task")}, which would go with it. Pass --yes to remove them too.'
        )
    terminal.workspace.remove_site(site)
    terminal.say(f'Removed "{site}".')
    return {"removed": site}


@sites.command()
@click.argument("site")
@command
def misses(terminal: Terminal, site: str) -> Result:
    """List requests that had no recording, most frequent first.

    Example: wobrec site misses shop
    """
    from replay_server.index.index import Index
    from replay_server.live.patching import open_misses

    workspace = terminal.workspace
    found = [(number, miss) for _, number, miss in open_misses(workspace, site, Index(workspace.recording(site)))]
    needed = [(number, miss) for number, miss in found if miss.needed]
    for number, miss in needed:
        terminal.say(f"{number}x {describe_miss(site, miss)}")
    unneeded = len(found) - len(needed)
    terminal.say(f"{count(len(needed), 'miss')} that pages needed; {unneeded} from beacons and trackers.")
    if needed:
        terminal.say(f"Fill them from the live site with: wobrec patch {site}")
    return {"misses": [{"count": number, **miss.summary()} for number, miss in found]}


@sites.command()
@click.argument("site")
@click.argument("line", nargs=-1, required=True)
@command
def rule(terminal: Terminal, site: str, line: tuple[str, ...]) -> Result:
    """Add a line to a site's rules file.

    Example: wobrec site rule shop 'ignore GET /search query.from'
    """
    from replay_server.requests.rules import parse_rule

    workspace = terminal.workspace
    words = " ".join(line).split()
    text = str(parse_rule(" ".join(words)))
    workspace.start_url(site)  # raises if there is no such site
    workspace.add_rule(site, text)
    terminal.say(f"Added to {workspace.site_file(site, 'rules.txt')}: {text}")
    return {"rule": text, "rules_file": workspace.site_file(site, "rules.txt")}
