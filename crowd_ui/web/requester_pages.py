"""The requester's login, and their pages about the crowd."""

import json

from flask import Blueprint, Response, abort, current_app, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from crowd_ui import assessing
from crowd_ui.assignments import ASSESSED, Assignment
from crowd_ui.campaigns import Campaign, all_campaigns, crowd_campaigns
from crowd_ui.forgetting import forget
from crowd_ui.kinds import KINDS
from crowd_ui.web.security import TOKEN_SETTING, board, is_requester, same_secret, token_mark
from crowd_ui.workers import figures, set_state
from storage.errors import WobrecError
from storage.files.spreadsheets import as_csv
from task_builder.reports.agreement import statistics

pages = Blueprint("requester", __name__, url_prefix="/requester")
REASON_LIMIT = 500
REPORTS_SHOWN = 200
JPEG_START = b"\xff\xd8"


@pages.before_request
def require_login() -> ResponseReturnValue | None:
    if request.endpoint != "requester.enter" and not is_requester():
        return render_template("login.html"), 401
    return None


@pages.errorhandler(WobrecError)
def explain(error: WobrecError) -> ResponseReturnValue:
    return render_template("message.html", title="That did not work", text=str(error)), 400


@pages.route("/enter", methods=["GET", "POST"])
def enter() -> ResponseReturnValue:
    if not same_secret(request.values.get("token", "").strip(), board().workspace.setting(TOKEN_SETTING)):
        return render_template("login.html", error="That is not the token that `wobrec crowd serve` printed."), 401
    session["requester"] = token_mark()
    return redirect(url_for(".overview"), 303)


@pages.post("/leave")
def leave() -> ResponseReturnValue:
    session.pop("requester")
    return redirect(url_for(".overview"), 303)


def _campaign(name: str) -> Campaign:
    return all_campaigns(board().workspace).get(name) or abort(404, "There is no such campaign.")


@pages.get("/")
def overview() -> ResponseReturnValue:
    campaigns = [(each, board().progress(name)) for name, each in crowd_campaigns(board().workspace).items()]
    return render_template("overview.html", campaigns=campaigns, url=current_app.config["PUBLIC_URL"])


@pages.route("/campaigns/<name>/workers", methods=["GET", "POST"])
def workers(name: str) -> ResponseReturnValue:
    if request.method == "POST":
        worker, action = request.form["worker"], request.form["action"]
        if action == "forget":
            forget(board(), worker)
        elif action == "block":
            set_state(board(), worker, "blocked", "by the requester")
        else:
            set_state(board(), worker, "qualified")
        return redirect(request.path, 303)
    rows = [each.row() for each in figures(board(), _campaign(name))]
    if "csv" in request.args:
        return Response(
            as_csv(rows), mimetype="text/csv", headers={"Content-Disposition": "attachment; filename=workers.csv"}
        )
    return render_template("workers.html", name=name, rows=rows)


@pages.route("/campaigns/<name>/review", methods=["GET", "POST"])
def review(name: str) -> ResponseReturnValue:
    if request.method == "POST":
        rejects = request.form["decision"] == "reject"
        reason = request.form.get("reason", "").strip()[:REASON_LIMIT]
        if rejects and not reason:
            flash("Give a reason for rejecting it. The worker will see it.")
        else:
            assessing.review(board(), request.form["assignment"], rejection=reason if rejects else "")
        return redirect(request.full_path, 303)
    # The doubtful come first.
    queue = sorted(board().all(ASSESSED, campaign=_campaign(name).name), key=lambda each: each.state == "accepted")
    if not queue:
        return render_template("review.html", name=name, queue=queue)
    place = request.args.get("place", 0, int) % len(queue)
    return render_template("review.html", name=name, queue=queue, place=place, **_work_to_show(queue[place]))


def _work_to_show(shown: Assignment) -> dict[str, object]:
    """What the review page shows of one assignment. Its visit, task or report may have been removed since."""
    workspace = board().workspace
    visit = workspace.visit(shown.result.get("visit", ""))
    steps = [*visit.timeline(workspace.steps(visit.id))] if visit else []
    if visit and visit.last:
        steps.append(visit.last)
    has_query = "task" not in shown.given or workspace.tasks.has(shown.given["task"])
    report = None
    if "report" in shown.given:
        report = next((each for each in workspace.reports.all() if each.id == shown.given["report"]), None)
    return {
        "shown": shown,
        "query": KINDS[shown.kind].query(workspace, shown) if has_query else "",
        "visit": visit,
        "steps": steps,
        "report": report,
        "data": json.loads(report.data) if report else None,
    }


@pages.get("/pictures/<digest>")
def picture(digest: str) -> ResponseReturnValue:
    """A screenshot. Other blobs are refused, since they hold the sites' own pages and scripts."""
    data = board().workspace.blobs.get(digest) if len(digest) == 64 and digest.isalnum() else b""
    if not data.startswith(JPEG_START):
        abort(404)
    return Response(data, mimetype="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})


@pages.get("/reports")
def reports() -> ResponseReturnValue:
    found = board().workspace.reports.all()
    marks = board().workspace.reports.annotations()
    return render_template(
        "reports.html", reports=found[:REPORTS_SHOWN], annotations=marks, figures=statistics(found, marks)
    )
