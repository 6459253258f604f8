"""The requester's sites and tasks, and recording and authoring with no crowd."""

import secrets

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from crowd_ui.assignments import Assignment
from crowd_ui.campaigns import SOLO, Campaign, put_campaign
from crowd_ui.kinds.demonstrate import draft_of, verified_task
from crowd_ui.web.requester_pages import explain, require_login
from crowd_ui.web.security import board
from crowd_ui.workers import REQUESTER
from recorder.capture import complete_url, name_for
from recorder.conditions import DEVICES
from recorder.loop import run
from replay_server.index.index import Index
from storage.errors import WobrecError
from storage.workspace import check_new_site_name
from task_builder.authoring.suggestion import suggest

pages = Blueprint("authoring", __name__, url_prefix="/requester")
pages.before_request(require_login)
pages.register_error_handler(WobrecError, explain)
PAGE_SIZE = 200
RECORDINGS_SHOWN = 10


@pages.route("/sites", methods=["GET", "POST"])
def sites() -> ResponseReturnValue:
    if request.method == "POST":
        return redirect(url_for("worker.assignment", name=_start_recording().id), 303)
    workspace = board().workspace
    newest_first = [each for each in reversed(board().all(worker=REQUESTER)) if "visit" in each.result]
    return render_template(
        "sites.html",
        sites=workspace.sites(),
        tasks=workspace.tasks.sites(),
        devices=DEVICES,
        recorded=newest_first[:RECORDINGS_SHOWN],
    )


def _start_recording() -> Assignment:
    """Leases the requester an assignment for the posted address, in place of any that they hold."""
    workspace = board().workspace
    url = complete_url(request.form["url"])
    device = request.form["device"] if request.form.get("device") in DEVICES else "desktop"
    site = request.form.get("name", "").strip() or name_for(url)
    if site not in workspace.sites():
        check_new_site_name(site)
    solo = Campaign(SOLO, lease_minutes=120)
    put_campaign(workspace, solo)
    for earlier in board().all(["leased"], worker=REQUESTER):
        board().release(earlier, reoffer=False)
    board().offer(SOLO, [("record", secrets.token_hex(8), {"site": site, "url": url, "device": device})])
    return board().lease(solo, REQUESTER, ["record"], limited=False)


@pages.get("/sites/<site>")
def site(site: str) -> ResponseReturnValue:
    workspace = board().workspace
    first = max(0, request.args.get("first", 0, int))
    url = workspace.start_url(site)
    verifications = workspace.tasks.verifications(site)
    failing = {task_id for task_id, verification in verifications.items() if verification.failure}
    # Those that need attention come first.
    tasks = sorted(workspace.tasks.all(site), key=lambda task: not task.held and task.id not in failing)
    misses = [(count, miss) for _, count, miss in workspace.misses.all(site) if miss.needed][:PAGE_SIZE]
    more = first + PAGE_SIZE if first + PAGE_SIZE < len(tasks) else None
    return render_template(
        "site.html",
        site=site,
        url=url,
        tasks=tasks[first : first + PAGE_SIZE],
        more=more,
        verifications=verifications,
        misses=misses,
    )


@pages.route("/author/<name>", methods=["GET", "POST"])
def author(name: str) -> ResponseReturnValue:
    """Makes a task of one of the requester's recordings."""
    workspace = board().workspace
    recorded = board().get(name)
    error = ""
    visit = workspace.visit(recorded.result.get("visit", "")) if recorded else None
    if not recorded or not visit:
        abort(404, "There is no such recording.")
    site = recorded.given["site"]
    if request.method == "POST":
        template = request.form["template"]
        lines = request.form.get("values", "")
        try:
            draft = draft_of(recorded, template, _slot_values(lines))
            task, failure = run(verified_task(workspace, site, draft, provenance="made by the requester"))
            flash(f"Task {task.id} fails verification: {failure}" if failure else f"Task {task.id} is verified.")
            return redirect(url_for(".site", site=site), 303)
        except WobrecError as refusal:
            error = str(refusal)
    else:
        template, slots = suggest(Index(workspace.recording(site, only=visit)), visit.id)
        lines = "\n".join(f"{slot.name}={slot.value}" for slot in slots)
    steps = [*workspace.steps(visit.id), *filter(None, [visit.last])]
    return render_template(
        "author.html", shown=recorded, visit=visit, steps=steps, template=template, values=lines, error=error
    )


def _slot_values(lines: str) -> dict[str, str]:
    """Reads lines such as "city=Oslo"."""
    values = {}
    for line in lines.splitlines():
        slot, _, value = line.partition("=")
        if slot.strip():
            values[slot.strip()] = value.strip()
    return values
