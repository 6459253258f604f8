"""A worker's pages, in order: invitation and consent, tutorial, assignments, completion code."""

import json

from flask import Blueprint, abort, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from crowd_ui.assignments import HANDED_IN, SUBMITTABLE, Assignment, Unavailable
from crowd_ui.campaigns import SOLO, Campaign, all_campaigns, campaign_named
from crowd_ui.forgetting import forget
from crowd_ui.kinds import CAMPAIGN_KINDS, KINDS
from crowd_ui.qualification import quiz_for
from crowd_ui.recruiters import RECRUITERS
from crowd_ui.recruiters.base import Refused
from crowd_ui.web.security import board, own_assignment, same_secret
from crowd_ui.workers import enrol, find_worker, set_state
from storage.errors import WobrecError
from storage.records.crowd import Worker

pages = Blueprint("worker", __name__)
PAGE_OF_STATE = {"new": "tutorial", "retrying": "tutorial", "qualified": "home", "finished": "done", "blocked": "done"}


def _go(page: str, **values: str) -> ResponseReturnValue:
    return redirect(url_for(f"worker.{page}", **values), 303)  # type: ignore[arg-type]


def _worker(page: str | None = None) -> tuple[Worker, Campaign]:
    """The worker who is asking, and their campaign. With `page`, one who belongs on another page is sent there."""
    worker = find_worker(board().workspace, session.get("worker", ""))
    if worker is None:
        abort(403, "Open the invitation link that you were given.")
    if page and PAGE_OF_STATE[worker.state] != page:
        abort(redirect(url_for(f"worker.{PAGE_OF_STATE[worker.state]}"), 303))
    return worker, campaign_named(board().workspace, worker.campaign)


@pages.get("/")
def front() -> ResponseReturnValue:
    return _go("home")


@pages.route("/join/<invite>", methods=["GET", "POST"], defaults={"recruiter": "invite"})
@pages.route("/join/<invite>/<recruiter>", methods=["GET", "POST"])
def join(invite: str, recruiter: str) -> ResponseReturnValue:
    workspace = board().workspace
    campaign = next((each for each in all_campaigns(workspace).values() if same_secret(invite, each.invite)), None)
    if campaign is None or campaign.name == SOLO or recruiter not in RECRUITERS:
        abort(404, "This invitation link is not known. Check that you have all of it.")
    if campaign.study and recruiter == "invite":
        abort(403, "This study is run through Prolific. Open it from there.")
    known = find_worker(workspace, session.get("worker", ""))
    if known and known.campaign == campaign.name and recruiter == "invite":
        return _go("home")
    try:
        participant, submission = RECRUITERS[recruiter]().admit(campaign, request.args)
    except Refused as refusal:
        abort(403, str(refusal))
    if request.method == "GET":
        return render_template("consent.html", campaign=campaign)
    session["worker"] = enrol(workspace, campaign, recruiter, participant, submission).id
    session.permanent = True
    return _go("home")


@pages.route("/tutorial", methods=["GET", "POST"])
def tutorial() -> ResponseReturnValue:
    worker, _ = _worker("tutorial")
    quiz = quiz_for(worker.id)
    if request.method == "GET":
        return render_template("tutorial.html", quiz=quiz)
    if quiz.passed(request.form):
        set_state(board(), worker.id, "qualified")
    elif worker.state == "new":
        set_state(board(), worker.id, "retrying")
        flash("Not all of those were right. Read the three points again; you have one more try.")
    else:
        set_state(board(), worker.id, "blocked", "did not qualify")
    return _go("home")


@pages.route("/work", methods=["GET", "POST"])
def home() -> ResponseReturnValue:
    worker, campaign = _worker("home")
    if request.method == "POST":
        choice = request.form.get("stage", "")  # scripts post to this route, so the field keeps its name
        try:
            leased = board().lease(campaign, worker.id, CAMPAIGN_KINDS.get(choice, []))
        except Unavailable as reason:
            flash(str(reason))
            return _go("home")
        return _go("assignment", name=leased.id)
    own = board().all(worker=worker.id)
    done = [each for each in own if each.state in HANDED_IN]
    free = board().free_kinds(
        campaign, worker.id, [kind for choice in campaign.kinds for kind in CAMPAIGN_KINDS[choice]]
    )
    choices = {choice: any(kind in free for kind in CAMPAIGN_KINDS[choice]) for choice in campaign.kinds}
    held = next((each for each in own if each.state == "leased"), None)
    return render_template("home.html", campaign=campaign, choices=choices, done=done, held=held)


def _assignment(name: str) -> tuple[Assignment, Campaign]:
    if (found := own_assignment(name)) is None:
        abort(404, "This is not one of your assignments.")
    return found, campaign_named(board().workspace, found.campaign)


@pages.route("/work/<name>", methods=["GET", "POST"])
def assignment(name: str) -> ResponseReturnValue:
    found, campaign = _assignment(name)
    kind = KINDS[found.kind]
    workspace = board().workspace
    error = ""
    found = board().end_if_gone(found)
    if found.state not in SUBMITTABLE:
        if found.campaign == SOLO:
            return redirect(
                url_for("authoring.author", name=name) if "visit" in found.result else url_for("authoring.sites")
            )
        return render_template("submitted.html", assignment=found, handed_in=found.state in HANDED_IN)
    if request.method == "POST":
        try:
            kind.submit(board(), campaign, found, request.form)
            return _go("assignment", name=name)
        except WobrecError as refusal:
            error = str(refusal)
    report = workspace.reports.get(found.given["report"]) if "report" in found.given else None
    facts = {"query": kind.query(workspace, found), "report": report, "data": report and json.loads(report.data)}
    page = render_template(f"{kind.page}.html", assignment=found, kind=kind, campaign=campaign, error=error, **facts)
    return page, 422 if error else 200


@pages.post("/work/<name>/skip")
def skip(name: str) -> ResponseReturnValue:
    found, _ = _assignment(name)
    board().release(found, reoffer=found.campaign != SOLO)
    return redirect(url_for("authoring.sites"), 303) if found.campaign == SOLO else _go("home")


@pages.route("/done", methods=["GET", "POST"])
def done() -> ResponseReturnValue:
    worker, campaign = _worker("done" if request.method == "GET" else None)
    if request.method == "POST":
        if worker.state == "qualified":
            set_state(board(), worker.id, "finished")
        return _go("done")
    count = len(board().all(HANDED_IN, worker=worker.id))
    code, link = RECRUITERS[worker.recruiter]().completion(campaign, worker) if count else ("", "")
    return render_template("done.html", worker=worker, count=count, code=code, link=link)


@pages.post("/forget")
def forget_me() -> ResponseReturnValue:
    worker, _ = _worker()
    forget(board(), worker.id)
    session.pop("worker")
    return render_template(
        "message.html", title="Deleted", text="Your work, and the link to who you are, have been deleted."
    )
