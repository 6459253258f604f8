"""The requester's review of a campaign: the queue, one piece of work, and the history of decisions."""

import json

from flask import abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from crowd_ui import assessing
from crowd_ui.assignments import ASSESSED, DECIDED, Assignment
from crowd_ui.campaigns import Campaign, all_campaigns
from crowd_ui.kinds import KINDS
from crowd_ui.payments import warning_on_rejecting
from crowd_ui.web.security import board
from storage.errors import WobrecError
from task_builder.authoring.descriptions import describe_check
from task_builder.export.withdrawal import withdrawn_with

REASON_LIMIT = 500
DECISIONS_SHOWN = 200


def campaign_or_404(name: str) -> Campaign:
    return all_campaigns(board().workspace).get(name) or abort(404, "There is no such campaign.")


def review(name: str) -> ResponseReturnValue:
    """Shows the work at a `place` in the queue, or one `assignment`. `last` names the one just decided."""
    campaign = campaign_or_404(name)
    if request.method == "GET":
        return _review_page(campaign, _own(campaign, request.args.get("assignment", "")))
    assignment = _own(campaign, request.form["assignment"])
    if assignment is None:
        return _review_page(campaign, None, "That work has been deleted, so nothing was decided."), 422
    try:
        _decide(campaign, assignment, request.form["decision"], request.form.get("reason", "").strip()[:REASON_LIMIT])
    except WobrecError as error:
        return _review_page(campaign, assignment, str(error)), 422
    if request.form["decision"] == "undo":
        return redirect(url_for(".review", name=name, assignment=assignment.id), 303)
    return redirect(url_for(".review", name=name, place=request.args.get("place", type=int), last=assignment.id), 303)


def _own(campaign: Campaign, assignment_id: str) -> Assignment | None:
    """The campaign's assignment with this id, if it has been assessed."""
    found = board().get(assignment_id)
    return found if found and found.campaign == campaign.name and found.state in (*ASSESSED, *DECIDED) else None


def _decide(campaign: Campaign, assignment: Assignment, decision: str, reason: str) -> None:
    if decision == "undo":
        if assignment.state in DECIDED:  # a second click finds it undone
            assessing.undo(board(), assignment.id)
        flash("Your decision was undone. This work awaits review again.")
    elif decision == "accept":
        assessing.review(board(), assignment.id)
    elif decision != "reject":
        raise WobrecError("Press Accept, Reject or Undo.")
    elif not reason:
        raise WobrecError("Nothing was rejected. Fill in “Reason for rejecting” first. The worker will see it.")
    else:
        warning = warning_on_rejecting(board(), campaign, assignment)
        assessing.review(board(), assignment.id, reason)
        if warning:
            flash(warning)


def _review_page(campaign: Campaign, shown: Assignment | None, error: str = "") -> str:
    # The doubtful come first.
    queue = sorted(board().all(ASSESSED, campaign=campaign.name), key=lambda each: each.state == "accepted")
    if shown is None and queue:
        shown = queue[request.args.get("place", 0, int) % len(queue)]
    last = _own(campaign, request.args.get("last", ""))
    return render_template(
        "review.html",
        campaign=campaign,
        name=campaign.name,
        queue=queue,
        place=next((place for place, each in enumerate(queue) if shown and each.id == shown.id), None),
        last=last if last and last.state in DECIDED and not error else None,
        error=error,
        **(_work_to_show(campaign, shown) if shown else {}),
    )


def _work_to_show(campaign: Campaign, shown: Assignment) -> dict[str, object]:
    """What the review page shows of one assignment. Its visit, task or report may have been removed since."""
    workspace = board().workspace
    visit = workspace.visit(shown.result.get("visit", ""))
    steps = [*visit.timeline(workspace.steps(visit.id))] if visit else []
    if visit and visit.last:
        steps.append(visit.last)
    task_id = shown.given.get("task") or shown.result.get("task", "")
    task = workspace.tasks.get(task_id) if workspace.tasks.has(task_id) else None
    report_id = shown.given.get("report", "")
    report = workspace.reports.get(report_id) if workspace.reports.has(report_id) else None
    return {
        "shown": shown,
        "query": task.query if task else shown.given.get("query", ""),
        "work": KINDS[shown.kind].title_for(shown),
        "visit": visit,
        "steps": steps,
        "task": task,
        "checked": describe_check(workspace, task) if task and not shown.result.get("explanation") else [],
        "report": report,
        "data": json.loads(report.data) if report else None,
        "dependent": withdrawn_with(workspace, [shown]),
        "paid_warning": warning_on_rejecting(board(), campaign, shown),
        "history": board().decisions(id=shown.id),
    }


def decisions(name: str) -> ResponseReturnValue:
    """Lists the decisions, latest first. Each assignment's latest can be undone."""
    campaign = campaign_or_404(name)
    first = max(0, request.args.get("first", 0, int))
    history = board().decisions(campaign=name)[::-1]
    latest = {decision.assignment: decision for decision in reversed(history)}
    rows = [(decision, board().get(decision.assignment)) for decision in history[first : first + DECISIONS_SHOWN]]
    more = first + DECISIONS_SHOWN if first + DECISIONS_SHOWN < len(history) else None
    # Decisions that are older than their history have no time.
    older = [] if more else [each for each in board().all(DECIDED, campaign=name) if each.id not in latest]
    return render_template(
        "decisions.html", campaign=campaign, rows=[*rows, *((None, each) for each in older)], latest=latest, more=more
    )
