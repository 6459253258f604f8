"""`crowd`: campaigns, their server, their workers and their pay."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wobrec.cli import options
from wobrec.cli.terminal import Failed, Result, Terminal, command, count, encoding_option

if TYPE_CHECKING:
    from crowd_ui.assignments import Board
    from crowd_ui.campaigns import Campaign
    from crowd_ui.serving import Hosting

DEFAULT_KINDS = ("propose", "demonstrate", "fill", "check")
CAMPAIGN_KINDS = (*DEFAULT_KINDS, "dialogue", "annotate")
FLAGS_OF_TERMS = {"kinds": "--kind", "sites": "--site", "gold": "--gold", "currency": "--currency"}
yes = click.option("--yes", is_flag=True, help="Go ahead without asking.")


@click.group()
def crowd() -> None:
    """Have people write, demonstrate and check tasks in their browsers."""


def _opened(terminal: Terminal, name: str) -> tuple["Board", "Campaign"]:
    from crowd_ui.assignments import Board
    from crowd_ui.campaigns import campaign_named

    return Board(terminal.workspace), campaign_named(terminal.workspace, name)


def _confirm(question: str, agreed: bool, facts: Result) -> None:
    """Fails, reporting `facts`, unless --yes was passed or the user agrees at the terminal."""
    if not agreed and not (sys.stdin.isatty() and click.confirm(question, err=True)):
        raise Failed(f"{question} Nothing was done. Pass --yes to go ahead.", facts)


@crowd.command()
@click.argument("name")
@click.option("--site", "sites", multiple=True, help="A recorded site, or a URL [default: workers name public sites].")
@click.option(
    "--kind",
    "kinds",
    type=click.Choice(CAMPAIGN_KINDS),
    multiple=True,
    default=DEFAULT_KINDS,
    show_default=True,
    help="A kind of work to offer. Repeat it for several.",
)
@click.option(
    "--count",
    "wanted",
    type=click.IntRange(1, 100_000),
    default=10,
    show_default=True,
    help="How many proposals to ask for, and how many dialogues.",
)
@click.option(
    "--values",
    "least_values",
    type=click.IntRange(1, 20),
    default=2,
    show_default=True,
    help="The fewest rows of values that a worker must give with a proposed task.",
)
@click.option("--gold", multiple=True, metavar="TASK", help="A task whose answer you trust, to test workers with.")
@click.option(
    "--allow-host", "allowed", multiple=True, metavar="HOST[:PORT]", help="A private host that the browser may reach."
)
@click.option(
    "--per-worker", type=click.IntRange(1), default=20, show_default=True, help="The most assignments for one worker."
)
@click.option(
    "--lease-minutes",
    type=click.FloatRange(0, min_open=True),
    default=20,
    show_default=True,
    help="How long an assignment is reserved for the worker who took it.",
)
@click.option("--cents", type=click.IntRange(0), default=30, show_default=True, help="The pay for an assignment.")
@click.option(
    "--currency",
    default="USD",
    show_default=True,
    help="The currency of the pay. Prolific uses your account's instead.",
)
@click.option("--consent", type=options.PATH, help="A text file with your own consent text.")
@encoding_option
@options.device
@options.allow_writes
@command
def create(
    terminal: Terminal, sites: tuple[str, ...], gold: tuple[str, ...], wanted: int, consent: Path | None, **terms: Any
) -> Result:
    """Make a campaign.

    Example: wobrec crowd create pilot --site https://example.com
    """
    from crowd_ui.assignments import Board
    from crowd_ui.campaigns import Campaign
    from crowd_ui.planning import BadTerms, create_campaign

    encoding = terms.pop("encoding")
    if consent:
        terms["consent"] = "\n".join(terminal.read_text(consent, encoding).splitlines())
    terms |= {
        "allowed": tuple(host.lower() for host in terms["allowed"]),
        "kinds": tuple(dict.fromkeys(terms["kinds"])),
        "currency": terms["currency"].upper(),
    }
    try:
        campaign = create_campaign(terminal.workspace, Campaign(**terms), sites, gold, wanted)
    except BadTerms as error:
        flag = FLAGS_OF_TERMS.get(error.term)
        raise Failed(f"{error} See {flag}." if flag else str(error), {}) from None
    opened = {kind: states["open"] for kind, states in Board(terminal.workspace).progress(campaign.name).items()}
    listed = ", ".join(f"{number} to {kind}" for kind, number in opened.items())
    terminal.say(f'Made "{campaign.name}", with {listed}. Next: wobrec crowd serve')
    return {"campaign": campaign.name, "assignments": opened, "invite_path": f"/join/{campaign.invite}"}


@crowd.command()
@options.host
@click.option("--port", type=options.PORT, default=8000, show_default=True, help="The port; 0 picks a free one.")
@click.option("--url", default="", help="The public address, where a TLS proxy stands in front.")
@click.option(
    "--browsers",
    type=click.IntRange(1),
    default=10,
    show_default=True,
    help="How many workers can use a browser at once.",
)
@click.option(
    "--idle-seconds",
    type=click.FloatRange(1),
    default=300,
    show_default=True,
    help="Close a worker's browser after this long without use.",
)
@click.option("--new-token", is_flag=True, help="Replace the requester's link, and log the old one out.")
@click.option(
    "--reset",
    "resets",
    nargs=2,
    multiple=True,
    metavar="SITE COMMAND",
    help="A shell command that puts a site back, for expanding and exploring from the pages.",
)
@options.trust
@command
def serve(terminal: Terminal, new_token: bool, ca_file: Path | None, insecure: bool, **given: Any) -> None:
    """Serve the workers' and the requester's pages. An empty workspace will do.

    Example: wobrec crowd serve --port 8000 --url https://crowd.example.org
    """
    from crowd_ui.serving import Hosting
    from recorder.trust import Trust

    given["resets"] = dict(given["resets"])
    if not all(each.strip() for each in given["resets"].values()):
        raise click.UsageError("--reset takes a site's name and the command that puts it back, and one is empty.")
    serve_crowd(terminal, Hosting(**given, trust=Trust(ca_file, insecure)), new_token)


def serve_crowd(terminal: Terminal, hosting: "Hosting", new_token: bool = False) -> None:
    from crowd_ui import serving
    from crowd_ui.campaigns import crowd_campaigns
    from crowd_ui.web.security import requester_token

    workspace = terminal.workspace
    token = requester_token(workspace, new_token)

    def ready(url: str) -> None:
        invites = {name: f"{url}/join/{each.invite}" for name, each in crowd_campaigns(workspace).items()}
        requester_url = f"{url}/requester/enter?token={token}"
        terminal.say(f"Requester (keep this to yourself): {requester_url}")
        terminal.say("".join(f'Invite to "{name}": {link}\n' for name, link in invites.items()) + "Ctrl-C stops.")
        first_invite = next(iter(invites.values()), None)
        terminal.emit({"url": url, "requester_url": requester_url, "invite_url": first_invite, "invites": invites})

    serving.serve(workspace, hosting, ready)


@crowd.command()
@command
def status(terminal: Terminal) -> Result:
    """Show each campaign's progress, by kind of assignment."""
    from crowd_ui.assignments import Board
    from crowd_ui.campaigns import crowd_campaigns

    board = Board(terminal.workspace)
    found = {name: board.progress(name) for name in crowd_campaigns(terminal.workspace)}
    rows = [
        {"campaign": name, "kind": kind, "assignments": ", ".join(f"{n} {state}" for state, n in states.items())}
        for name, kinds in found.items()
        for kind, states in kinds.items()
    ]
    terminal.table(rows, "No campaigns yet. Make one with: wobrec crowd create NAME")
    return {"campaigns": found}


@crowd.command()
@click.argument("name", metavar="CAMPAIGN")
@click.option("--block", multiple=True, metavar="WORKER", help="Give this worker no more work.")
@click.option("--unblock", multiple=True, metavar="WORKER", help="Let this worker take work again.")
@command
def workers(terminal: Terminal, name: str, block: tuple[str, ...], unblock: tuple[str, ...]) -> Result:
    """List workers, with their accuracy and time, and what they have earned, been paid and are owed.

    Example: wobrec crowd workers pilot --block w0123456789ab
    """
    from crowd_ui import workers
    from crowd_ui.payments import ledger

    board, campaign = _opened(terminal, name)
    for worker in block:
        workers.set_state(board, worker, "blocked", "by the requester")
    for worker in unblock:
        workers.unblock(board, worker)
    accounts = ledger(board, campaign)
    terminal.table(accounts.rows(), "No workers yet.")
    earned, paid, owed = map(campaign.money, (accounts.earned, accounts.paid, accounts.owed))
    terminal.say(f"In all: {earned} earned, {paid} paid, {owed} owed.")
    return {"workers": accounts.rows(), "totals": accounts.totals()}


@crowd.command()
@click.argument("worker")
@yes
@command
def forget(terminal: Terminal, worker: str, yes: bool) -> Result:
    """Delete a worker's data, and the tasks made of it. WORKER is a pseudonym, or their id on Prolific.

    Example: wobrec crowd forget w0123456789ab
    """
    from crowd_ui import forgetting, workers
    from crowd_ui.assignments import Board
    from crowd_ui.campaigns import campaign_named
    from crowd_ui.payments import account_of, warning_on_deleting

    workspace = terminal.workspace
    board = Board(workspace)
    names = workers.pseudonyms(workspace, worker)
    warnings = []
    for found in filter(None, (workers.find_worker(workspace, name) for name in names)):
        campaign = campaign_named(workspace, found.campaign)
        if warning := warning_on_deleting(campaign, found, account_of(board, campaign, found)):
            warnings.append(warning)
    _confirm(" ".join([*warnings, f"Delete all that {worker} made, for good?"]), yes, {"warnings": warnings})
    forgotten = [forgetting.forget(board, name) for name in names]
    visits, tasks = sum(each.visits for each in forgotten), sum(each.tasks for each in forgotten)
    if yes and warnings:
        terminal.say(" ".join(warnings))
    terminal.say(f"Deleted {worker}, with {count(visits, 'visit')} and {count(tasks, 'task')}.")
    if others := sum(each.other_visits for each in forgotten):
        terminal.say(f"Also deleted: {count(others, 'visit')} by others that rested on their work.")
    if any(each.is_pending for each in forgotten):
        terminal.say("A visit is being recorded, so some pictures wait. Run `wobrec workspace gc` in an hour.")
    return {"forgotten": worker, "visits": visits, "tasks": tasks, "warnings": warnings}


@crowd.command()
@click.argument("name", metavar="CAMPAIGN")
@click.option("--accept", multiple=True, metavar="ASSIGNMENT", help="Accept this work.")
@click.option("--reject", multiple=True, metavar="ASSIGNMENT", help="Reject this work.")
@click.option("--reason", default="", help="Why they are rejected. The worker sees it.")
@click.option("--undo", multiple=True, metavar="ASSIGNMENT", help="Take your decision back.")
@click.option("--decided", is_flag=True, help="List what you have decided, and not what awaits you.")
@command
def review(
    terminal: Terminal,
    name: str,
    accept: tuple[str, ...],
    reject: tuple[str, ...],
    reason: str,
    undo: tuple[str, ...],
    decided: bool,
) -> Result:
    """List the work that you have not reviewed, or overrule its assessment. The requester's pages also play it.

    Example: wobrec crowd review pilot --reject a0123456789abcdef --reason 'Another day'
    """
    from crowd_ui import assessing
    from crowd_ui.assignments import ASSESSED, DECIDED
    from crowd_ui.payments import warning_on_rejecting

    if reject and not reason.strip():
        raise click.UsageError("--reject needs a --reason.")
    board, campaign = _opened(terminal, name)
    warnings = []
    for each in undo:
        assessing.undo(board, each)
    for each in (*accept, *reject):
        rejected = board.get(each) if each in reject else None
        if rejected and (warning := warning_on_rejecting(board, campaign, rejected)):
            warnings.append(warning)
            terminal.say(warning)
        assessing.review(board, each, rejection=reason if each in reject else "")

    def rows(states: tuple[str, ...]) -> list[dict[str, str]]:
        return [
            {"id": each.id, "kind": each.kind, "worker": each.worker, "verdict": each.state, "reason": each.reason}
            for each in board.all(states, campaign=campaign.name)
        ]

    queue, decisions = rows(ASSESSED), rows(DECIDED)
    if decided:
        terminal.table(decisions, "You have decided nothing.")
    else:
        terminal.table(queue, "Nothing awaits review.")
    return {"queue": queue, "decided": decisions, "warnings": warnings}


@crowd.command()
@click.argument("name", metavar="CAMPAIGN")
@click.option("--url", required=True, help="The server's public address.")
@click.option("--places", type=click.IntRange(1), required=True, help="How many participants.")
@click.option(
    "--minutes",
    type=click.IntRange(1),
    default=10,
    show_default=True,
    help="How long the study should take a participant.",
)
@click.option(
    "--cents", type=click.IntRange(1), default=200, show_default=True, help="The fixed reward for each participant."
)
@click.option(
    "--browsers",
    type=click.IntRange(1),
    default=10,
    show_default=True,
    help="The --browsers that you gave to `crowd serve`.",
)
@yes
@command
def publish(
    terminal: Terminal, name: str, url: str, places: int, minutes: int, cents: int, browsers: int, yes: bool
) -> Result:
    """Recruit on Prolific. It makes a draft, shows the cost, and asks before publishing.

    Example: wobrec crowd publish pilot --url https://crowd.example.org --places 30
    """
    from crowd_ui.recruiters.prolific import Prolific
    from crowd_ui.recruiters.studies import draft_study

    _, campaign = _opened(terminal, name)
    quote = draft_study(
        terminal.workspace, campaign, url=url, places=places, minutes=minutes, cents=cents, at_once=browsers
    )
    facts: Result = {"study": quote.campaign.study, "cents": quote.cents}
    facts |= {"currency": quote.campaign.currency, "warnings": quote.warnings}
    money = quote.campaign.money
    costs = f"{money(quote.cents)}, and later up to {money(quote.bonus_cents)} in bonuses"
    if yes and quote.warnings:
        terminal.say("\n".join(quote.warnings))
    _confirm(" ".join([*quote.warnings, f"Publish for {costs}, plus their fees?"]), yes, facts)
    Prolific().publish(quote.campaign)
    terminal.say(f"Published study {quote.campaign.study}.")
    return facts


@crowd.command()
@click.argument("name", metavar="CAMPAIGN")
@click.option(
    "--was-paid", multiple=True, metavar="KEY", help="Say that a payment whose outcome was unknown went through."
)
@click.option(
    "--was-not-paid", multiple=True, metavar="KEY", help="Say that it did not go through, so that it is owed again."
)
@yes
@command
def pay(terminal: Terminal, name: str, was_paid: tuple[str, ...], was_not_paid: tuple[str, ...], yes: bool) -> Result:
    """Show what is owed, and pay it. For invited workers it only notes that you have.

    Example: wobrec crowd pay pilot
    """
    from crowd_ui import payments

    board, campaign = _opened(terminal, name)
    for key in (*was_paid, *was_not_paid):
        terminal.workspace.payments.settle(key, paid=key in was_paid)
    owed = payments.bill(board, campaign)
    rows = [
        {"key": due.key, "through": due.worker.recruiter, "code": due.worker.code, "amount": due.cents / 100}
        for due in owed.dues
    ]
    terminal.table(rows, "Nothing is owed.")
    for key, reason in owed.review.items():
        terminal.say(f"Look at {key}: {reason}.")
    facts: Result = {"cents": owed.cents, "currency": owed.campaign.currency, "payments": rows, "review": owed.review}
    if not owed.dues:
        return facts
    money = owed.campaign.money
    _confirm(f"Pay {money(owed.cents)}, plus the platform's fees?", yes, facts)
    paid = payments.pay(terminal.workspace, owed)
    facts |= {"paid_cents": paid.cents, "failed": paid.failed}
    if paid.failed:
        lines = [f"Paid {money(paid.cents)} of {money(owed.cents)}."]
        lines += [f"{key}: {error}" for key, error in paid.failed.items()]
        lines.append("Run this again for the rest. Settle a payment in doubt with --was-paid or --was-not-paid.")
        raise Failed("\n".join(lines), facts)
    terminal.say(f"Paid {money(paid.cents)}.")
    return facts


@crowd.command()
@click.argument("name", metavar="CAMPAIGN")
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True, help="The most assignments to take.")
@options.model
@options.trust
@command
def autofill(
    terminal: Terminal, name: str, limit: int, model: str | None, ca_file: Path | None, insecure: bool
) -> Result:
    """Have a model propose and demonstrate, on the live sites. Its work is verified, and labelled as a model's.

    Example: wobrec crowd autofill pilot --limit 10
    """
    from crowd_ui.assignments import Assignment
    from crowd_ui.autofill import Autofill
    from recorder.loop import run
    from recorder.trust import Trust
    from task_builder.models.client import Model

    client = Model(model)
    rows = []

    def note(done: Assignment) -> None:
        rows.append({"kind": done.kind, "verdict": done.state, "reason": done.reason, "task": done.result.get("task")})
        terminal.say(
            f"{done.kind} {done.given.get('query') or done.result.get('template', '')}: {done.state}. {done.reason}"
        )

    board, campaign = _opened(terminal, name)
    run(Autofill(board, campaign, client, Trust(ca_file, insecure)).run(limit, note))
    tasks = [row["task"] for row in rows if row["task"] and row["verdict"] == "accepted"]
    terminal.say(f"{client.label} made {count(len(tasks), 'verified task')} in {count(len(rows), 'assignment')}.")
    return {"by": client.label, "tasks": tasks, "assignments": rows, "tokens": client.tokens}
