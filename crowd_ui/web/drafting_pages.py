"""Making a task of a visit."""

import asyncio
from dataclasses import replace

from flask import abort, redirect, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import MultiDict

from crowd_ui.assignments import Assignment
from crowd_ui.kinds.demonstrate import draft_of, verified_task
from crowd_ui.web import fields
from crowd_ui.web.fields import BadField, form_page
from crowd_ui.web.security import board
from replay_server.index.index import Index
from storage.errors import WobrecError
from storage.records.recording import Visit
from task_builder.authoring.drafts import Draft
from task_builder.authoring.suggestion import loads_its_target, suggest

OTHERS_SHOWN = 12


def author(name: str) -> ResponseReturnValue:
    """Where the requester's streamed browser leads when it ends."""
    ended = board().get(name)
    if ended and ended.kind == "try" and "task" in ended.given:
        return redirect(url_for(".task", task_id=ended.given["task"], tried=ended.id), 303)
    visit = board().workspace.visit(ended.result.get("visit", "")) if ended else None
    if not ended or not visit or "site" not in ended.given:
        abort(404, "There is no such recording.")
    return _drafting_page(ended.given["site"], visit, ended)


def visit(site: str, visit_id: str) -> ResponseReturnValue:
    found = next((each for each in board().workspace.visits(site) if each.id == visit_id and each.counts), None)
    if found is None or not board().workspace.steps(found.id):
        abort(404, "This site has no such visit with steps.")
    recorded = next((each for each in board().mentioning(found.id) if each.result.get("picked")), None)
    return _drafting_page(site, found, recorded)


def _drafting_page(site: str, visit: Visit, recorded: Assignment | None) -> ResponseReturnValue:
    """`recorded` is the assignment in which the visit was made, which may hold a picked answer."""
    workspace = board().workspace
    refusal = None
    if request.method == "POST":
        try:
            # On this thread's own loop, so that the streamed browsers do not wait for it.
            made = verified_task(workspace, site, _draft(visit, recorded), provenance="made by the requester")
            task, _ = asyncio.run(made)
            return redirect(url_for(".task", task_id=task.id), 303)
        except WobrecError as error:
            refusal = error
    index = Index(workspace.recording(site, only=visit))
    template, slots = suggest(index, visit.id)
    proposed = {"template": template, "values": "\n".join(f"{slot.name}={slot.value}" for slot in slots)}
    if loads_its_target(index, visit.id, template, slots):
        proposed["allow_url"] = "on"
    return form_page(
        "author.html",
        refusal,
        form=MultiDict(proposed),
        site=site,
        visit=visit,
        result=recorded.result if recorded else {},
        steps=[*workspace.steps(visit.id), *filter(None, [visit.last])],
        others={slot.name: slot.values[:OTHERS_SHOWN] for slot in slots if slot.values},
        tasks=[task for task in workspace.tasks.all(site) if task.visit == visit.id],
    )


def _draft(visit: Visit, recorded: Assignment | None) -> Draft:
    template, values = fields.text("template"), _slot_values()
    draft = draft_of(recorded, template, values) if recorded else Draft(template, values, visit=visit.id)
    draft = replace(
        draft,
        paraphrases=fields.lines("paraphrases"),
        allow_url=fields.is_ticked("allow_url"),
        date_order=fields.date_order(),
    )
    goal, expect = fields.text("goal"), fields.text("expect")
    if goal == "expect" and not expect:
        raise BadField("expect", "write the answer out, or choose another way to solve the task.")
    if goal != "expect" and expect:
        raise BadField("expect", "choose “Giving this answer” to use it, or clear it.")
    if goal == "infeasible":
        return replace(draft, infeasible=True, picked=None)
    if selector := fields.text("answer"):
        draft = replace(draft, answer=selector, picked=None)
    return replace(draft, expect=expect or None)


def _slot_values() -> dict[str, str]:
    """Reads lines such as "city=Oslo"."""
    values: dict[str, str] = {}
    for line in fields.lines("values"):
        slot, equals, value = line.partition("=")
        if not equals or slot.strip() in values:
            raise BadField("values", f'"{slot}" is given twice or has no value. Write each once, as name=value.')
        values[slot.strip()] = value.strip()
    return values
