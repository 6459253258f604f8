"""The requester's login, and their pages about the crowd."""

from datetime import UTC, datetime

from flask import Blueprint, Response, abort, current_app, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from crowd_ui.campaigns import crowd_campaigns
from crowd_ui.payments import ledger
from crowd_ui.web import money_pages, review_pages
from crowd_ui.web.security import TOKEN_SETTING, board, is_requester, same_secret, token_mark
from storage.errors import WobrecError
from task_builder.export.withdrawal import withdrawn_by_review
from task_builder.reports.agreement import statistics

pages = Blueprint("requester", __name__, url_prefix="/requester")
REPORTS_SHOWN = 200
JPEG_START = b"\xff\xd8"


@pages.app_template_filter()
def when(moment: float) -> str:
    """A time in Unix seconds, as pages show it."""
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%d %H:%M UTC")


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


@pages.get("/")
def overview() -> ResponseReturnValue:
    campaigns = [
        (each, board().progress(name), ledger(board(), each))
        for name, each in crowd_campaigns(board().workspace).items()
    ]
    return render_template("overview.html", campaigns=campaigns, url=current_app.config["PUBLIC_URL"])


pages.add_url_rule("/campaigns/<name>/review", view_func=review_pages.review, methods=["GET", "POST"])
pages.add_url_rule("/campaigns/<name>/decisions", view_func=review_pages.decisions)
pages.add_url_rule("/campaigns/<name>/workers", view_func=money_pages.workers, methods=["GET", "POST"])
pages.add_url_rule("/campaigns/<name>/pay", view_func=money_pages.pay, methods=["GET", "POST"])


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
        "reports.html",
        reports=found[:REPORTS_SHOWN],
        total=len(found),
        annotations=marks,
        figures=statistics(found, marks),
        withdrawn=withdrawn_by_review(board().workspace).reports,
    )
