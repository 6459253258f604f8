"""One task: reading, editing, verifying, trying and removing it."""

import asyncio

from flask import abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import MultiDict

from crowd_ui.assignments import SUBMITTABLE
from crowd_ui.kinds.trying import Try
from crowd_ui.web import fields
from crowd_ui.web.fields import BadField, form_page
from crowd_ui.web.own_browser import open_browser
from crowd_ui.web.security import board
from storage.errors import WobrecError
from storage.records.tasks import Task
from task_builder.authoring import editing
from task_builder.authoring.descriptions import describe_check
from task_builder.authoring.stored_tasks import doubts_about
from task_builder.checks.base import check_of
from task_builder.verification.verifier import Verifier


def task_named(task_id: str) -> Task:
    tasks = board().workspace.tasks
    if not task_id.isprintable() or not tasks.has(task_id):  # PostgreSQL refuses a NUL
        abort(404, "There is no such task. It may have been removed.")
    return tasks.get(task_id)


def task(task_id: str) -> ResponseReturnValue:
    workspace = board().workspace
    shown = task_named(task_id)
    visit = workspace.visit(shown.visit)
    tried = board().get(request.args.get("tried", ""))
    if tried and (tried.given.get("task") != shown.id or "reward" not in tried.result):
        tried = None
    return render_template(
        "task.html",
        task=shown,
        sentences=describe_check(workspace, shown),
        doubts=doubts_about(workspace, shown),
        verification=workspace.tasks.verifications(shown.site).get(shown.id),
        can_be_tried=check_of(shown).page_protocol is None,
        tried=tried,
        attempt=workspace.visit(tried.result["visit"]) if tried else None,
        visit=visit,
        steps=[*workspace.steps(visit.id), *filter(None, [visit.last])] if visit else [],
    )


def edit(task_id: str) -> ResponseReturnValue:
    workspace = board().workspace
    stored = task_named(task_id)
    refusal = None
    if request.method == "POST":
        try:
            changed = editing.edited(stored, fields.text("check"))
        except WobrecError as error:
            refusal = BadField("check", str(error))
        else:
            workspace.tasks.put(changed)
            return _verified(changed, afresh=False)
    return form_page(
        "edit.html",
        refusal,
        task=stored,
        form=MultiDict({"check": editing.as_yaml(stored)}),
        sentences=describe_check(workspace, stored),
        guide=editing.GUIDE,
        guide_note=editing.GUIDE_NOTE,
    )


def verify(task_id: str) -> ResponseReturnValue:
    return _verified(task_named(task_id), afresh=True)


def _verified(chosen: Task, afresh: bool) -> ResponseReturnValue:
    """Verifies on this thread's own loop, so that the streamed browsers do not wait, and goes to the result."""
    asyncio.run(Verifier(board().workspace, jobs=1, afresh=afresh).verify([chosen]))
    return redirect(url_for(".task", task_id=chosen.id), 303)


def try_task(task_id: str) -> ResponseReturnValue:
    chosen = task_named(task_id)
    check = check_of(chosen)
    if check.page_protocol:
        raise WobrecError("This task's page sets its own query and score, so it cannot be tried here.")
    return open_browser(Try.name, {"task": chosen.id, "ending": check.ending})


def remove(task_id: str) -> ResponseReturnValue:
    chosen = task_named(task_id)
    offers = [each for each in board().mentioning(chosen.id) if each.kind != Try.name]
    if request.method != "POST":
        in_hand = [each for each in offers if each.state in SUBMITTABLE]
        return render_template("remove.html", task=chosen, in_hand=len(in_hand))
    board().workspace.tasks.remove(chosen.id)
    board().refresh_offers(offers)
    flash(f"Removed “{chosen.query[:200]}”.")
    return redirect(url_for(".site", site=chosen.site), 303)
