"""The requester's sites and tasks, and recording and authoring with no crowd."""

import secrets

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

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
from storage.workspace import check_site_name
from task_builder.authoring.suggestion import suggest

pages = Blueprint("authoring", __name__, url_prefix="/requester")
pages.before_request(require_login)
pages.register_error_handler(WobrecError, explain)
PAGE_SIZE = 200


@pages.route("/sites", methods=["GET", "POST"])
def sites() -> ResponseReturnValue:
    workspace = board().workspace
    if request.method == "POST":
        url, solo = complete_url(request.form["url"]), Campaign(SOLO, lease_minutes=120)
        device = request.form["device"] if request.form.get("device") in DEVICES else "desktop"
        given = {
            "site": check_site_name(request.form.get("name", "").strip() or name_for(url)),
            "url": url,
            "device": device,
        }
        put_campaign(workspace, solo)
        for earlier in board().all(["leased"], worker=REQUESTER):
            board().release(earlier, reoffer=False)
        board().offer(SOLO, [("record", secrets.token_hex(8), given)])
        return redirect(
            url_for("worker.assignment", name=board().lease(solo, REQUESTER, ["record"], limited=False).id), 303
        )
    recorded = [each for each in board().all(worker=REQUESTER) if "visit" in each.result][::-1]
    return render_template(
        "sites.html", sites=workspace.sites(), tasks=workspace.tasks.sites(), devices=DEVICES, recorded=recorded[:10]
    )


@pages.get("/sites/<site>")
def site(site: str) -> ResponseReturnValue:
    workspace, first = board().workspace, max(0, request.args.get("first", 0, int))
    url, proofs = workspace.start_url(site), workspace.tasks.verifications(site)
    tasks = sorted(
        workspace.tasks.all(site), key=lambda task: not (task.held or (task.id in proofs and proofs[task.id].failure))
    )
    misses = [(count, miss) for _, count, miss in workspace.misses.all(site) if miss.needed][:PAGE_SIZE]
    more = first + PAGE_SIZE if first + PAGE_SIZE < len(tasks) else None
    return render_template(
        "site.html", site=site, url=url, tasks=tasks[first : first + PAGE_SIZE], more=more, proofs=proofs, misses=misses
    )


@pages.route("/author/<name>", methods=["GET", "POST"])
def author(name: str) -> ResponseReturnValue:
    workspace, recorded, error = board().workspace, board().get(name), ""
    visit = workspace.visit(recorded.result.get("visit", "")) if recorded else None
    if not recorded or not visit:
        abort(404, "There is no such recording.")
    site = recorded.given["site"]
    if request.method == "POST":
        template, lines = request.form["template"], request.form.get("values", "")
        values = {
            slot.strip(): value.strip()
            for slot, _, value in (line.partition("=") for line in lines.splitlines())
            if slot.strip()
        }
        try:
            task, failure = run(
                verified_task(workspace, site, draft_of(recorded, template, values), provenance="made by the requester")
            )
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
