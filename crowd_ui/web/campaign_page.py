"""The form that creates a campaign."""

from flask import flash, redirect, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import MultiDict

from crowd_ui.campaigns import Campaign
from crowd_ui.planning import BadTerms, create_campaign
from crowd_ui.web import fields
from crowd_ui.web.fields import BadField, form_page
from crowd_ui.web.security import board
from recorder.capture import complete_url
from recorder.conditions import DEVICES
from storage.errors import WobrecError

KINDS_OFFERED = {
    "propose": "Propose questions and things to do",
    "demonstrate": "Demonstrate them on the live site",
    "check": "Check answers in the replay",
    "fill": "Do tasks in the replay",
    "dialogue": "Talk in pairs, one instructing the other",
    "annotate": "Mark the errors in reports",
}
USUAL_KINDS = ("propose", "demonstrate", "check", "fill")
USUAL_COUNT = 10
USUAL = Campaign("")
TERMS_WITH_DEFAULTS = ("least_values", "per_worker", "lease_minutes", "cents", "currency", "consent")


def new_campaign() -> ResponseReturnValue:
    if request.method != "POST":
        return _page(None)
    try:
        count = fields.whole_number("count", 1, 100_000, USUAL_COUNT)
        made = create_campaign(board().workspace, _terms(), _sites(), _gold(), count)
    except BadTerms as error:
        return _page(BadField(error.term, str(error)))
    except WobrecError as error:
        return _page(error)
    flash(f"Made “{made.name}”. Give its invite link to your workers.")
    return redirect(url_for("requester.overview"), 303)


def _page(refusal: WobrecError | None) -> ResponseReturnValue:
    usual = {name: str(getattr(USUAL, name)) for name in TERMS_WITH_DEFAULTS}
    form = MultiDict([*usual.items(), ("count", str(USUAL_COUNT)), *(("kinds", kind) for kind in USUAL_KINDS)])
    sites = board().workspace.sites()
    return form_page("new_campaign.html", refusal, form=form, offered=KINDS_OFFERED, sites=sites, devices=DEVICES)


def _terms() -> Campaign:
    kinds = tuple(kind for kind in KINDS_OFFERED if kind in request.form.getlist("kinds"))
    if not kinds:
        raise BadField("kinds", "choose at least one.")
    device = fields.text("device")
    return Campaign(
        fields.text("name"),
        kinds=kinds,
        allowed=tuple(host.lower() for host in fields.lines("allowed")),
        least_values=fields.whole_number("least_values", 1, 20, USUAL.least_values),
        per_worker=fields.whole_number("per_worker", 1, 100_000, USUAL.per_worker),
        lease_minutes=fields.number("lease_minutes", 1, 10_000, USUAL.lease_minutes),
        cents=fields.whole_number("cents", 0, 100_000, USUAL.cents),
        consent=fields.text("consent") or USUAL.consent,
        device=device if device in DEVICES else USUAL.device,
        allow_writes=fields.is_ticked("allow_writes"),
        currency=fields.text("currency").upper() or USUAL.currency,
    )


def _sites() -> list[str]:
    try:
        return [*request.form.getlist("sites"), *map(complete_url, fields.lines("addresses"))]
    except WobrecError as error:
        raise BadField("addresses", str(error)) from None


def _gold() -> tuple[str, ...]:
    for task_id in fields.lines("gold"):
        if not board().workspace.tasks.has(task_id):
            raise BadField("gold", f'there is no task "{task_id}". Copy the id from the task\'s page.')
    return fields.lines("gold")
