"""The routes of the studio, where the requester makes campaigns, recordings, tasks and exports."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from crowd_ui.web import campaign_page, drafting_pages, export_page, job_pages, live_pages, site_pages, task_pages
from crowd_ui.web.fields import LABELS
from crowd_ui.web.requester_pages import require_login
from crowd_ui.web.security import is_requester
from crowd_ui.web.wording import in_page_words, sides_of
from storage.errors import WobrecError
from task_builder.value_files.rows import FILE_LIMIT

GET, POST, BOTH = ["GET"], ["POST"], ["GET", "POST"]
ROUTES = (
    ("/new-campaign", campaign_page.new_campaign, BOTH),
    ("/sites", site_pages.sites, BOTH),
    ("/sites/<site>", site_pages.site, GET),
    ("/sites/<site>/visits/<visit_id>", drafting_pages.visit, BOTH),
    ("/sites/<site>/explore", live_pages.explore, BOTH),
    ("/author/<name>", drafting_pages.author, BOTH),
    ("/tasks/<task_id>", task_pages.task, GET),
    ("/tasks/<task_id>/edit", task_pages.edit, BOTH),
    ("/tasks/<task_id>/verify", task_pages.verify, POST),
    ("/tasks/<task_id>/try", task_pages.try_task, POST),
    ("/tasks/<task_id>/remove", task_pages.remove, BOTH),
    ("/tasks/<task_id>/expand", live_pages.expand, BOTH),
    ("/tasks/<task_id>/values.csv", live_pages.suggested_values, GET),
    ("/export", export_page.export, BOTH),
    ("/jobs", job_pages.jobs, GET),
    ("/jobs/<job_id>", job_pages.job, BOTH),
    ("/jobs/<job_id>/progress", job_pages.job_progress, GET),
    ("/jobs/<job_id>/files/<name>", job_pages.job_file, GET),
)
LARGE_FORMS = ("authoring.expand", "authoring.edit")

pages = Blueprint("authoring", __name__, url_prefix="/requester")
pages.before_request(require_login)
pages.add_app_template_filter(in_page_words)
pages.add_app_template_filter(sides_of)
for path, view, methods in ROUTES:
    pages.add_url_rule(path, view_func=view, methods=methods)


@pages.app_template_global()
def label_of(field: str) -> str:
    return LABELS[field]


@pages.errorhandler(WobrecError)
def explain(error: WobrecError) -> ResponseReturnValue:
    return render_template("message.html", title="That did not work", text=in_page_words(str(error))), 400


def admit_large_forms() -> None:
    """Lets the requester, and nobody else, send a file. It must run before the form is read for its token."""
    if request.endpoint in LARGE_FORMS and is_requester():
        request.max_content_length = request.max_form_memory_size = 2 * FILE_LIMIT
