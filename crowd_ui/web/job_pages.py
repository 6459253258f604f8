"""Starting a job from a form, following it, and fetching its files."""

from dataclasses import asdict

from flask import abort, current_app, redirect, render_template, request, send_from_directory, url_for
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import MultiDict

from crowd_ui.studio.jobs import Job, Jobs, Work


def _jobs() -> Jobs:
    found: Jobs = current_app.extensions["jobs"]
    found.withdraw_outdated()
    return found


def start_job(work: Work, title: str, site: str = "", task: str = "") -> ResponseReturnValue:
    """Starts what the posted form asks for, and goes to its page."""
    started = _jobs().start(work, title, site, request.path, request.form.to_dict(flat=False), task)
    return redirect(url_for(".job", job_id=started.id), 303)


def opening_form(**defaults: str) -> MultiDict[str, str]:
    """The form as it was posted, or as a job was started from it, or else the `defaults`."""
    if request.method == "POST":
        return request.form
    earlier = _jobs().get(request.args.get("again", ""))
    return MultiDict(earlier.form if earlier and earlier.form_path == request.path else defaults)


def _job_named(job_id: str) -> Job:
    if (found := _jobs().get(job_id)) is None:
        abort(404, "That job is forgotten, as after a restart of the server. What it had recorded is kept.")
    return found


def jobs() -> ResponseReturnValue:
    return render_template("jobs.html", jobs=_jobs().all())


def job(job_id: str) -> ResponseReturnValue:
    found = _job_named(job_id)
    if request.method == "POST":
        found.stopping.set()
        return redirect(request.path, 303)
    return render_template("job.html", job=found, result=found.result)


def job_progress(job_id: str) -> ResponseReturnValue:
    found = _job_named(job_id)
    return {"state": found.state, **asdict(found.progress)}


def job_file(job_id: str, name: str) -> ResponseReturnValue:
    """Only what the result names. An export holds the sites' own pages, so it is never shown on this origin."""
    found = _job_named(job_id)
    result = found.result
    if result and name == result.download:
        response = send_from_directory(found.folder, name, mimetype="application/octet-stream", as_attachment=True)
    elif result and any(name == item.picture for items in result.lists.values() for item in items):
        response = send_from_directory(found.folder, name, mimetype="image/jpeg")
    else:
        abort(404, "The job has no such file.")
    response.headers["Cache-Control"] = "no-store"
    return response
