"""A worker's pages, in order: invitation and consent, tutorial, assignments, completion code."""

import json
import time
from typing import Any

from flask import Blueprint, abort, flash, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from werkzeug import Response

from crowd_ui.assignments import HANDED_IN, SUBJECT_GONE, SUBMITTABLE, Assignment, Unavailable
from crowd_ui.campaigns import SOLO, Campaign, all_campaigns, campaign_named
from crowd_ui.forgetting import forget
from crowd_ui.kinds import CAMPAIGN_KINDS, KINDS
from crowd_ui.payments import account_of
from crowd_ui.qualification import quiz_for
from crowd_ui.recruiters import RECRUITERS
from crowd_ui.recruiters.base import Refused
from crowd_ui.streaming.halves import has_begun
from crowd_ui.web.drafts import QUIZ, drop_draft, keep_draft, stored_draft
from crowd_ui.web.security import board, own_assignment, own_workers, remember_workers, same_secret
from crowd_ui.workers import enrol, set_state
from storage.errors import WobrecError
from storage.records.crowd import Worker

pages = Blueprint("worker", __name__)
PAGE_OF_STATE = {"new": "tutorial", "retrying": "tutorial", "qualified": "home", "finished": "done", "blocked": "done"}


@pages.url_defaults
def _name_campaign(endpoint: str, values: dict[str, Any]) -> None:
    """A browser that has joined several campaigns may have a tab on each, so its links say which is meant."""
    is_campaigns_page = endpoint.removeprefix("worker.") in PAGE_OF_STATE.values()
    if is_campaigns_page and "campaign" in g and session.get("also"):
        values.setdefault("campaign", g.campaign)


def _go(page: str, **values: str) -> Response:
    return redirect(url_for(f"worker.{page}", **values), 303)  # type: ignore[arg-type]


def _worker(page: str | None = None) -> tuple[Worker, Campaign]:
    """The worker who is asking, and their campaign. With `page`, one who belongs on another page is sent there."""
    named = request.values.get("campaign")
    workers = own_workers()
    worker = next((each for each in workers if named in (None, each.campaign)), None)
    if worker is None:
        abort(403, "Open the invitation link that you were given.")
    g.campaign = worker.campaign
    g.other_campaigns = [each.campaign for each in workers if each is not worker]
    if page and PAGE_OF_STATE[worker.state] != page:
        abort(_go(PAGE_OF_STATE[worker.state]))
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
    known = next((each for each in own_workers() if each.campaign == campaign.name), None)
    if known and recruiter == "invite":
        return _enter_as(known)
    try:
        participant, submission = RECRUITERS[recruiter]().admit(campaign, request.args)
    except Refused as refusal:
        abort(403, str(refusal))
    if request.method == "GET":
        return render_template("consent.html", campaign=campaign)
    return _enter_as(enrol(workspace, campaign, recruiter, participant, submission))


def _enter_as(worker: Worker) -> Response:
    """The browser keeps who it is in other campaigns, and so their work and their codes."""
    remember_workers([worker, *(each for each in own_workers() if each.campaign != worker.campaign)])
    g.campaign = worker.campaign
    return _go("home")


@pages.route("/tutorial", methods=["GET", "POST"])
def tutorial() -> ResponseReturnValue:
    worker, campaign = _worker("tutorial")
    quiz = quiz_for(worker.id)
    if request.method == "GET":
        draft = stored_draft(worker.id, QUIZ)
        return render_template("tutorial.html", quiz=quiz, worker=worker, campaign=campaign, draft=draft)
    if not _is_current_try(worker):
        return _go("tutorial")
    drop_draft(worker.id, QUIZ)
    if quiz.passed(request.form):
        set_state(board(), worker.id, "qualified")
    elif worker.state == "new":
        set_state(board(), worker.id, "retrying")
    else:
        set_state(board(), worker.id, "blocked", "did not qualify")
    return _go("home")


def _is_current_try(worker: Worker) -> bool:
    """The quiz's form names the try that it was shown for, so that one sent twice uses only one."""
    return request.form.get("try", worker.state) == worker.state


@pages.post("/tutorial/draft")
def quiz_draft() -> ResponseReturnValue:
    worker, _ = _worker()
    if PAGE_OF_STATE[worker.state] == "tutorial" and _is_current_try(worker):
        keep_draft(worker.id, QUIZ)
    return "", 204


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
    account = account_of(board(), campaign, worker)
    return render_template("home.html", campaign=campaign, choices=choices, done=done, held=held, account=account)


def _assignment(name: str) -> tuple[Assignment, Campaign]:
    if (found := own_assignment(name)) is None:
        abort(404, "This is not one of your assignments.")
    g.campaign = found.campaign
    return found, campaign_named(board().workspace, found.campaign)


@pages.route("/work/<name>", methods=["GET", "POST"])
def assignment(name: str) -> ResponseReturnValue:
    found, campaign = _assignment(name)
    kind = KINDS[found.kind]
    error = ""
    found = board().end_if_gone(found)
    if found.state not in SUBMITTABLE:
        if found.campaign == SOLO:
            return redirect(
                url_for("authoring.author", name=name) if "visit" in found.result else url_for("authoring.sites")
            )
        was_cut_short = found.reason == SUBJECT_GONE
        handed_in = found.state in HANDED_IN
        return render_template("submitted.html", assignment=found, handed_in=handed_in, was_cut_short=was_cut_short)
    if request.method == "POST":
        try:
            kind.submit(board(), campaign, found, request.form)
            return _go("assignment", name=name)
        except WobrecError as refusal:
            error = str(refusal)
            keep_draft(found.worker, found.id)
    report = board().workspace.reports.get(found.given["report"]) if "report" in found.given else None
    page = render_template(
        f"{kind.page}.html",
        assignment=found,
        kind=kind,
        campaign=campaign,
        error=error,
        draft=stored_draft(found.worker, found.id),
        query=kind.query(board().workspace, found),
        report=report,
        data=report and json.loads(report.data),
    )
    return page, 422 if error else 200


@pages.post("/work/<name>/draft")
def assignment_draft(name: str) -> ResponseReturnValue:
    found, campaign = _assignment(name)
    if found.state in SUBMITTABLE:
        keep_draft(found.worker, found.id)
        if found.expires - time.time() < campaign.lease_seconds / 2:  # who is typing is still at work
            board().extend(found, campaign)
    return "", 204


@pages.post("/work/<name>/skip")
def skip(name: str) -> ResponseReturnValue:
    found, _ = _assignment(name)
    _give_up(found)
    if found.campaign == SOLO and "task" in found.given:
        return redirect(url_for("authoring.task", task_id=found.given["task"]), 303)
    return redirect(url_for("authoring.sites"), 303) if found.campaign == SOLO else _go("home")


def _give_up(held: Assignment) -> None:
    """Half of a dialogue that has begun is not offered again, since its other half is used up."""
    board().release(held, reoffer=held.campaign != SOLO and not has_begun(held))


@pages.route("/done", methods=["GET", "POST"])
def done() -> ResponseReturnValue:
    worker, campaign = _worker("done" if request.method == "GET" else None)
    if request.method == "POST":
        return _finish(worker, campaign)
    count = len(board().all(HANDED_IN, worker=worker.id))
    recruiter = RECRUITERS[worker.recruiter]()
    code = parting = ""
    if count:
        code, link = recruiter.completion(campaign, worker)
    else:
        parting, link = recruiter.parting(campaign, worker, "no work" if worker.passed_quiz else "screened out")
    return render_template(
        "done.html",
        worker=worker,
        campaign=campaign,
        account=account_of(board(), campaign, worker),
        count=count,
        code=code,
        parting=parting,
        link=link,
    )


def _finish(worker: Worker, campaign: Campaign) -> ResponseReturnValue:
    """A worker who has a task open is asked first, because finishing gives it up."""
    for held in board().all(["leased"], worker=worker.id):
        if request.form.get("give_up") != held.id:
            return render_template("finishing.html", campaign=campaign, held=held)
        _give_up(held)
    if worker.state == "qualified":
        set_state(board(), worker.id, "finished")
    return _go("done")


@pages.post("/resume")
def resume() -> ResponseReturnValue:
    worker, _ = _worker()
    if worker.state == "finished":
        set_state(board(), worker.id, "qualified")
    return _go("home")


@pages.post("/forget")
def forget_me() -> ResponseReturnValue:
    worker, _ = _worker()
    forget(board(), worker.id)
    remember_workers(own_workers())
    return render_template(
        "message.html", title="Deleted", text="Your work, and the link to who you are, have been deleted."
    )
