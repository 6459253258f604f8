"""`site`: looking at recordings, their misses and their rules."""

import shlex
from collections import Counter
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from storage.errors import WobrecError, unknown
from wobrec.cli import options
from wobrec.cli.terminal import Result, Terminal, command, count
from wobrec.cli.warnings import Warnings

if TYPE_CHECKING:
    from storage.records.http import Miss

SHOWN_FIELDS = 5  # of those in which a miss differs from the nearest recording
SHOWN_REQUESTS = 50  # for each step


@click.group("site")
def sites() -> None:
    """List, inspect and remove recorded sites."""


def describe_miss(site: str, miss: "Miss", trial: str | None = "untested") -> str:
    """A miss in a few lines: the request, the nearest recording, how they differ, and a rule that would join them."""
    lines = [f"{miss.request.method} {miss.request.url[:160]} ({miss.reason})"]
    if miss.nearest:
        lines.append(f"nearest: {miss.nearest[:160]}")
    lines += [f"{each.field}: sent {each.sent!r}, recorded {each.recorded!r}" for each in miss.differing[:SHOWN_FIELDS]]
    if miss.rule:
        lead = "the live site gives the same answer" if trial == "holds" else "untested; if that changes nothing"
        lines.append(f"{lead}: wobrec site rule {site} {shlex.quote(miss.rule)}")
    elif trial == "would lie":
        lines.append("no rule is offered, because the live site answers the two differently")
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
@click.option("--offline", is_flag=True, help="Do not try the offered rules on the live site.")
@options.trust
@command
def misses(terminal: Terminal, site: str, offline: bool, ca_file: Path | None, insecure: bool) -> Result:
    """List requests that had no recording, most frequent first.

    Where the site is up, a rule is tried on it before it is offered.

    Example: wobrec site misses shop
    """
    from recorder.loop import run
    from recorder.trust import Trust
    from replay_server.index.index import Index
    from replay_server.live.patching import open_misses
    from replay_server.live.trying_rules import try_rules

    workspace = terminal.workspace
    index = Index(workspace.recording(site))
    found = open_misses(workspace, site, index)
    all_misses = [miss for _, _, miss in found]
    trials = {} if offline else run(try_rules(workspace, index, all_misses, Trust(ca_file, insecure)))
    listed = []
    described: Counter[str] = Counter()  # one request that missed in several states reads the same
    for _, number, miss in found:
        trial = trials.get(miss.rule, "untested") if miss.rule else None
        offered = replace(miss, rule=None) if trial == "would lie" else miss
        listed.append({"count": number, **offered.summary(), "rule_trial": trial})
        if miss.needed:
            described[describe_miss(site, offered, trial)] += number
    for description, number in described.most_common():
        terminal.say(f"{number}x {description}")
    unneeded = sum(not miss.needed for miss in all_misses)
    terminal.say(f"{count(len(described), 'miss')} that pages needed; {unneeded} from beacons and trackers.")
    if described:
        terminal.say(f"Fill them from the live site with: wobrec patch {site}")
    return {"misses": listed}


@sites.command()
@click.argument("site")
@click.argument("words", nargs=-1, required=True, metavar="REQUEST")
@click.option("--data", metavar="BODY", help="A form's or a JSON body [default: a recorded one].")
@click.option("--visit", help="The visit whose request a number names [default: the latest].")
@command
def explain(terminal: Terminal, site: str, words: tuple[str, ...], data: str | None, visit: str | None) -> Result:
    """Say why a request is a read, a write or inert, and what it would match. Nothing is sent.

    REQUEST is a path or a URL, with its method unless that is GET, or a number from `site show`.

    Example: wobrec site explain shop 'POST /api/basket'
    """
    from replay_server.index.index import Index
    from replay_server.live.explaining import explain_request, request_from

    index = Index(terminal.workspace.recording(site))
    if visit and visit not in index.timelines:
        raise unknown("visit", visit, index.timelines, f"wobrec site show {site}")
    told = explain_request(request_from(" ".join(words), data, index, visit), index, visit)
    terminal.say(f"{told.request.method} {told.request.url[:200]}\nRole: {told.role}, because {told.why}.")
    terminal.say(f"Consent: needed, because {told.consent}." if told.consent else "Consent: not needed.")
    for name, reason in told.ignored.items():
        terminal.say(f"Need not match: {name} ({reason})")
    for name, how in told.may_vary.items():
        terminal.say(f"May vary: {name} ({how})")
    for match in told.matches[:SHOWN_REQUESTS]:
        state = "in any state" if match.in_any_state else f"after {', '.join(match.after) or 'no write'}"
        difference = f", {match.difference}" if match.difference else ""
        terminal.say(f"Matches #{match.number} of visit {match.visit} (status {match.status}), {state}{difference}")
    if told.miss:
        terminal.say(f"It would miss: {describe_miss(site, told.miss)}")
    return {
        "method": told.request.method,
        "url": told.request.url,
        "role": told.role,
        "why": told.why,
        "affects": told.affects,
        "consent": told.consent,
        "ignored": told.ignored,
        "may_vary": told.may_vary,
        "matches": [asdict(match) for match in told.matches],
        "miss": told.miss and told.miss.summary(),
    }


@sites.command()
@click.argument("site")
@click.argument("line", nargs=-1, required=True)
@command
def rule(terminal: Terminal, site: str, line: tuple[str, ...]) -> Result:
    """Add a line to a site's rules file.

    Example: wobrec site rule shop 'ignore GET /search query.from'
    """
    from replay_server.requests.rules import FIELD_STARTS, parse_rule

    workspace = terminal.workspace
    words = " ".join(line).split()
    parsed = parse_rule(" ".join(words))
    text = str(parsed)
    workspace.start_url(site)  # raises if there is no such site
    workspace.add_rule(site, text)
    terminal.say(f"Added to {workspace.site_file(site, 'rules.txt')}: {text}")
    warnings = Warnings(terminal)
    if parsed.field and not parsed.field.startswith(FIELD_STARTS):
        warnings.add(f'No field is named "{parsed.field}". Write it as a miss does, such as query.{parsed.field}.')
    return {"rule": text, "rules_file": workspace.site_file(site, "rules.txt"), **warnings.report()}
