"""The form that starts an export."""

from functools import partial
from typing import get_args

from flask import request
from flask.typing import ResponseReturnValue

from crowd_ui.campaigns import crowd_campaigns
from crowd_ui.studio import work
from crowd_ui.web import fields
from crowd_ui.web.fields import BadField, form_page
from crowd_ui.web.job_pages import opening_form, start_job
from crowd_ui.web.security import board
from storage.bundle.card import Credit
from storage.errors import WobrecError
from task_builder.export.export import Selection
from task_builder.export.splits import DEFAULT_SHARES, SplitBy, Splitter, parse_shares

FORMATS = {
    "zip": "A bundle, which agents can run (.zip)",
    "parquet": "Demonstrations as a table (.parquet)",
    "chat": "Demonstrations as chats (.jsonl)",
    "wacz": "A web archive (.wacz)",
    "har": "The traffic (.har)",
    "weblinx": "Dialogues, for WebLINX (.zip)",
    "factgenie": "Reports and their marks, for factgenie (.zip)",
}


def export() -> ResponseReturnValue:
    workspace = board().workspace
    refusal = None
    if request.method == "POST":
        try:
            plan = _plan()
            return start_job(partial(work.export, plan), f"Exporting {', '.join(plan.selection.sites) or 'all sites'}")
        except WobrecError as error:
            refusal = error
    return form_page(
        "export.html",
        refusal,
        form=opening_form(splits=DEFAULT_SHARES, sites=request.args.get("site", "")),
        formats=FORMATS,
        sites=workspace.sites(),
        tasks=workspace.tasks.sites(),
        campaigns=crowd_campaigns(workspace),
    )


def _plan() -> work.ExportPlan:
    form = fields.text("format")
    if form not in FORMATS:
        raise BadField("format", "choose one of those listed.")
    campaigns = fields.lines("campaign")
    if campaigns and form in work.COLLECTED_FORMS:
        raise BadField("campaign", "this format is not made from tasks, so only sites select. Choose “Any”.")
    credit = Credit(fields.text("license"), fields.text("home"), fields.lines("people"), fields.lines("organizations"))
    if credit.croissant() and form != "zip":
        raise BadField("format", "only a bundle has a data card. Choose it, or clear the data card's fields.")
    try:
        shares = parse_shares(fields.text("splits") or DEFAULT_SHARES)
    except WobrecError as error:
        raise BadField("splits", str(error)) from None
    split_by: SplitBy = next((each for each in get_args(SplitBy) if each == fields.text("split_by")), "query")
    selection = Selection(sites=request.form.getlist("sites"), campaigns=campaigns)
    return work.ExportPlan(form, selection, Splitter(split_by, shares), fields.lines("secrets"), credit)
