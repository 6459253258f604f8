"""The requester's sites with their tasks, visits and misses, and recording a visit."""

from collections import defaultdict

from flask import render_template, request
from flask.typing import ResponseReturnValue

from crowd_ui.assignments import Json
from crowd_ui.web import fields
from crowd_ui.web.fields import BadField, form_page
from crowd_ui.web.own_browser import open_browser
from crowd_ui.web.security import board
from crowd_ui.workers import REQUESTER
from recorder.capture import complete_url, name_for
from recorder.conditions import DEVICES
from storage.errors import WobrecError
from storage.records.recording import Visit
from storage.records.tasks import Task
from storage.workspace import check_new_site_name

PAGE_SIZE = 200
VISITS_SHOWN = 12
RECORDINGS_SHOWN = 6
DEMONSTRATING = ("script", "window", "crowd", "model")


def sites() -> ResponseReturnValue:
    refusal = None
    if request.method == "POST":
        try:
            return open_browser("record", _recording_asked_for())
        except WobrecError as error:
            refusal = error
    workspace = board().workspace
    recorded = [each for each in board().all(worker=REQUESTER, kind="record") if "visit" in each.result]
    cards = []
    for each in reversed(recorded[-RECORDINGS_SHOWN:]):
        if visit := workspace.visit(each.result["visit"]):
            cards += _visit_cards(each.given["site"], [visit], workspace.tasks.all(each.given["site"]))
    return form_page(
        "sites.html",
        refusal,
        status=400,
        form=request.args,
        sites=workspace.sites(),
        tasks=workspace.tasks.sites(),
        devices=DEVICES,
        visits=cards,
    )


def _recording_asked_for() -> Json:
    try:
        url = complete_url(fields.text("url"))
    except WobrecError as error:
        raise BadField("url", str(error)) from None
    site = fields.text("name") or name_for(url)
    try:
        if site not in board().workspace.sites():
            check_new_site_name(site)
    except WobrecError as error:
        raise BadField("name", str(error)) from None
    device = fields.text("device")
    return {"site": site, "url": url, "device": device if device in DEVICES else "desktop"}


def site(site: str) -> ResponseReturnValue:
    workspace = board().workspace
    first = max(0, request.args.get("first", 0, int))
    first_visit = max(0, request.args.get("first_visit", 0, int))
    url = workspace.start_url(site)
    verifications = workspace.tasks.verifications(site)
    failing = {task_id for task_id, verification in verifications.items() if verification.failure}
    # Those that need attention come first.
    tasks = sorted(workspace.tasks.all(site), key=lambda task: not task.held and task.id not in failing)
    misses = [(count, miss) for _, count, miss in workspace.misses.all(site) if miss.needed][:PAGE_SIZE]
    # Demonstrations come first, newest first. An attempt has no traffic, and so is no part of the recording.
    visits = [each for each in reversed(workspace.visits(site)) if each.counts and each.kind != "attempt"]
    visits.sort(key=lambda visit: visit.kind not in DEMONSTRATING)
    return render_template(
        "site.html",
        site=site,
        url=url,
        tasks=tasks[first : first + PAGE_SIZE],
        task_count=len(tasks),
        more=first + PAGE_SIZE if first + PAGE_SIZE < len(tasks) else None,
        verifications=verifications,
        misses=misses,
        visits=_visit_cards(site, visits[first_visit : first_visit + VISITS_SHOWN], tasks),
        visit_count=len(visits),
        more_visits=first_visit + VISITS_SHOWN if first_visit + VISITS_SHOWN < len(visits) else None,
    )


def _visit_cards(site: str, visits: list[Visit], tasks: list[Task]) -> list[dict[str, object]]:
    """Each visit with its last picture, and those of the `tasks` that it demonstrates."""
    by_visit = defaultdict(list)
    for task in tasks:
        by_visit[task.visit].append(task)
    cards: list[dict[str, object]] = []
    for visit in visits:
        steps = board().workspace.steps(visit.id)
        pictures = [step.screenshot for step in (*steps, visit.last) if step and step.screenshot]
        cards.append(
            {
                "site": site,
                "visit": visit,
                "picture": pictures[-1] if pictures else "",
                "tasks": by_visit[visit.id],
                "demonstrates": bool(steps) and visit.kind in DEMONSTRATING,
            }
        )
    return cards
