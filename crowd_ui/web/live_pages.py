"""The forms that send work to a live site: expanding a task, and exploring."""

import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from flask import Response, current_app, request
from flask.typing import ResponseReturnValue

from crowd_ui.studio import work
from crowd_ui.studio.reach import Reach
from crowd_ui.web import fields
from crowd_ui.web.fields import BadField, form_page
from crowd_ui.web.job_pages import opening_form, start_job
from crowd_ui.web.security import board
from crowd_ui.web.task_pages import task_named
from recorder.browser.patience import WAIT_SECONDS
from storage.errors import WobrecError
from storage.files.spreadsheets import as_csv
from storage.files.text import is_utf8
from storage.records import codec
from storage.records.tasks import Task
from task_builder.authoring.stored_tasks import locales_of, suggested_rows
from task_builder.expansion import rows as expanding
from task_builder.exploration import exploration
from task_builder.value_files.rows import ValueRow, read_value_file

ROWS_SHOWN = 5


@dataclass(frozen=True)
class Upload:
    """A file of values as it was read. The form carries it on, since no page can choose a file again."""

    name: str
    rows: list[ValueRow]
    notes: list[str]

    @property
    def sample(self) -> list[ValueRow]:
        """The first rows, and the first that could show a wrong encoding."""
        telling = [row for row in self.rows[ROWS_SHOWN:] if not "".join(row.values.values()).isascii()]
        return [*self.rows[:ROWS_SHOWN], *telling[:2]]


def _reach() -> Reach:
    found: Reach = current_app.extensions["reach"]
    return found


def _live_options(site: str) -> dict[str, Any]:
    """What expanding and exploring share. A reset changes the site, so it runs only with consent."""
    allow_writes = fields.is_ticked("allow_writes")
    return {
        "allow_writes": allow_writes,
        "reset": _reach().resets.get(site) if allow_writes else None,
        "ignore_robots": fields.is_ticked("ignore_robots"),
        "rate": fields.number("rate", 0.01, 1000, 0) or None,
        "wait": fields.number("wait", 1, 3600, WAIT_SECONDS),
        "trust": _reach().trust_for(board().workspace, site),
    }


def expand(task_id: str) -> ResponseReturnValue:
    """A file is first read and shown, so that a wrong reading is seen before anything is sent."""
    task = task_named(task_id)
    form = opening_form()
    upload = refusal = None
    try:
        has_new_file = bool(request.files.get("file"))
        if form.get("upload") and not has_new_file:
            upload = _carried(form["upload"], task)
        if request.method == "POST" and upload and fields.text("step") == "start":
            settings = expanding.Settings(**_live_options(task.site))
            title = f"Expanding “{task.query}”"
            return start_job(partial(work.expand, task.id, upload.rows, settings), title, task.site, task.id)
        if request.method == "POST":
            upload = _uploaded(task)
    except WobrecError as error:
        refusal = error
    return form_page(
        "expand.html",
        refusal,
        form=form,
        task=task,
        site=task.site,
        upload=upload,
        carried=codec.dump(upload) if upload else "",
        has_reset=task.site in _reach().resets,
    )


def _carried(text: str, task: Task) -> Upload:
    upload = codec.parse(Upload, text)
    if not upload.rows or any(row.values.keys() != task.slots.keys() for row in upload.rows):
        raise BadField("file", "the task's slots have changed since it was read. Choose it again.")
    return upload


def _uploaded(task: Task) -> Upload:
    if not task.slots:
        raise WobrecError("This task has no slots to fill. Make one whose query has some.")
    if not (file := request.files.get("file")):
        raise BadField("file", "choose a CSV, JSON Lines or xlsx file with a column for each slot.")
    name = file.filename or "The file"
    locales = locales_of(board().workspace, task)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "values")  # its own name is the browser's to choose
        file.save(path)
        try:
            read = read_value_file(path, task.types, fields.date_order(), fields.text("encoding") or None, locales)
        except WobrecError as error:
            raise BadField("file", str(error).replace(str(path), name)) from None
    notes = [note.replace(str(path), name) for note in read.notes]
    if read.encoding and not is_utf8(read.encoding):
        notes.append(f"It is not UTF-8, and was read as {read.encoding}. If the rows look wrong, give its --encoding.")
    return Upload(name, read.rows, notes)


def suggested_values(task_id: str) -> ResponseReturnValue:
    text = as_csv(suggested_rows(board().workspace, task_named(task_id)))
    headers = {"Content-Disposition": "attachment; filename=values.csv"}
    return Response(text.encode("utf-8-sig"), mimetype="text/csv", headers=headers)


def explore(site: str) -> ResponseReturnValue:
    url = board().workspace.start_url(site)
    minutes = exploration.Settings.minutes
    refusal = None
    if request.method == "POST":
        try:
            settings = exploration.Settings(fields.number("minutes", 0.1, 100_000, minutes), **_live_options(site))
            return start_job(partial(work.explore, site, settings), f"Exploring {site}", site)
        except WobrecError as error:
            refusal = error
    form = opening_form(minutes=str(minutes))
    return form_page("explore.html", refusal, form=form, site=site, url=url, has_reset=site in _reach().resets)
