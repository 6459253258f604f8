"""The requester's pages about a campaign's workers and their pay."""

from flask import Response, flash, redirect, render_template, request
from flask.typing import ResponseReturnValue

from crowd_ui import payments
from crowd_ui.campaigns import Campaign
from crowd_ui.forgetting import forget
from crowd_ui.web.review_pages import campaign_or_404
from crowd_ui.web.security import board
from crowd_ui.workers import find_worker, set_state, unblock
from storage.errors import WobrecError
from storage.files.spreadsheets import as_csv


def workers(name: str) -> ResponseReturnValue:
    campaign = campaign_or_404(name)
    error = ""
    if request.method == "POST":
        try:
            flash(_act_on_worker(campaign, request.form["worker"], request.form["action"]))
            return redirect(request.path, 303)
        except WobrecError as refusal:
            error = str(refusal)
    ledger = payments.ledger(board(), campaign)
    if "csv" in request.args:
        headers = {"Content-Disposition": "attachment; filename=workers.csv"}
        return Response(as_csv(ledger.rows_with_totals()), mimetype="text/csv", headers=headers)
    warnings = {
        each.worker.id: payments.warning_on_deleting(campaign, each.worker, account) for each, account in ledger.lines
    }
    page = render_template("workers.html", campaign=campaign, ledger=ledger, warnings=warnings, error=error)
    return page, 422 if error else 200


def _act_on_worker(campaign: Campaign, worker_id: str, action: str) -> str:
    """Returns what happened."""
    worker = find_worker(board().workspace, worker_id)
    if worker is None or worker.campaign != campaign.name:
        raise WobrecError("That worker is not in this campaign, so nothing was done. They may have been deleted.")
    if action == "block":
        set_state(board(), worker.id, "blocked", "by the requester")
        return f"{worker.id} is blocked. They keep what they have earned."
    if action == "unblock":
        unblock(board(), worker.id)
        return f"{worker.id} is unblocked" + ("." if worker.passed_quiz else ", and gets the quiz again.")
    if action != "forget":
        raise WobrecError("Press Block, Unblock or Delete.")
    account = payments.account_of(board(), campaign, worker)
    forgotten = forget(board(), worker.id)
    visits = forgotten.visits + forgotten.other_visits
    said = [f"The worker is deleted. Visits deleted: {visits}. Tasks deleted: {forgotten.tasks}."]
    if owed := account.owed + account.waiting:
        said.append(f"They were still owed {campaign.money(owed)}.")
    if forgotten.is_pending:
        said.append("Some of their pictures go once the visits that are being recorded have ended.")
    return " ".join(said)


def pay(name: str) -> ResponseReturnValue:
    """Shows what is owed, and pays it if that is still the amount that the requester saw."""
    campaign = campaign_or_404(name)
    error = ""
    if request.method == "POST":
        try:
            flash(_settle(campaign) if "key" in request.form else _pay(campaign))
            return redirect(request.path, 303)
        except WobrecError as refusal:
            error = str(refusal)
    try:
        owed = payments.bill(board(), campaign)
    except WobrecError as refusal:
        error = f"{error} What is owed cannot be worked out. {refusal}".strip()
        return render_template("pay.html", campaign=campaign, owed=None, error=error), 502
    return render_template("pay.html", campaign=owed.campaign, owed=owed, error=error), 422 if error else 200


def _settle(campaign: Campaign) -> str:
    was_paid = request.form["outcome"] == "paid"
    key = request.form["key"]
    stored = board().workspace.payments
    if not any(each.key == key and each.state != "paid" for each in stored.all(campaign.name)):
        raise WobrecError("That payment is no longer in doubt, so nothing was changed.")
    stored.settle(key, paid=was_paid)
    return "It is noted as paid." if was_paid else "It is noted as not paid, and is owed again."


def _pay(campaign: Campaign) -> str:
    owed = payments.bill(board(), campaign)
    money = owed.campaign.money
    if request.form.get("cents", type=int) != owed.cents:
        raise WobrecError(f"Nothing was paid now, because what is owed has changed. It is {money(owed.cents)}.")
    paid = payments.pay(board().workspace, owed)
    if paid.failed:
        failures = " ".join(f"{key}: {error}" for key, error in paid.failed.items())
        raise WobrecError(f"Only {money(paid.cents)} of {money(owed.cents)} was paid. {failures}")
    return f"{money(paid.cents)} is paid." if campaign.study else f"{money(paid.cents)} is noted as paid."
