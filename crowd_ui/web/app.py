"""Putting the application together."""

import secrets

from flask import Flask, render_template
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from crowd_ui.assignments import Board
from crowd_ui.kinds import KINDS
from crowd_ui.kinds.base import PROBLEMS
from crowd_ui.studio.jobs import Jobs
from crowd_ui.studio.reach import Reach
from crowd_ui.web import authoring_pages, requester_pages, worker_pages
from crowd_ui.web.security import protect, requester_token
from storage.errors import WobrecError
from storage.records.reports import ERROR_TYPES


def create_app(board: Board, url: str, reach: Reach | None = None) -> Flask:
    app = Flask(__name__)
    app.secret_key = board.workspace.put_setting("crowd secret", secrets.token_hex(32), keep=True)
    requester_token(board.workspace)
    app.config["PUBLIC_URL"] = url
    app.extensions["board"] = board
    app.extensions["jobs"] = Jobs(board.workspace)
    app.extensions["reach"] = reach or Reach()
    app.jinja_env.globals.update(kinds=KINDS, problems=PROBLEMS, error_types=ERROR_TYPES)
    app.before_request(authoring_pages.admit_large_forms)
    protect(app)
    for pages in (worker_pages.pages, requester_pages.pages, authoring_pages.pages):
        app.register_blueprint(pages)

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> ResponseReturnValue:
        return render_template("message.html", title=error.name, text=error.description), error.code or 500

    @app.errorhandler(WobrecError)
    def failed(error: WobrecError) -> ResponseReturnValue:
        app.logger.warning("%s", error)  # it may name paths and hosts, which are not for workers
        text = "The server cannot do that just now. What you have submitted is safe. Reload the page in a minute."
        return render_template("message.html", title="Try again soon", text=text), 503

    return app
