"""Who is asking, and what keeps the pages safe on the open internet."""

import logging
import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

from flask import Flask, Response, abort, current_app, request, session

from crowd_ui.assignments import SUBMITTABLE, Assignment, Board
from crowd_ui.kinds import KINDS
from crowd_ui.workers import REQUESTER, find_worker
from storage.files.blobs import digest_of
from storage.records.crowd import Worker
from storage.workspace import Workspace

log = logging.getLogger(__name__)

BODY_LIMIT = 2**17
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; "
    "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}
KEYS_REMEMBERED = 100_000
DRAFT_ENDPOINTS = ("worker.assignment_draft", "worker.quiz_draft")
TOKEN_SETTING = "requester token"


class RateLimit:
    """Allows each key a `burst` of requests, and then `rate` a second."""

    def __init__(self, burst: int, rate: float) -> None:
        self._burst = burst
        self._rate = rate
        self._due: OrderedDict[str, float] = OrderedDict()  # when each key's whole burst is available again
        self._lock = threading.Lock()

    def allows(self, key: str) -> bool:
        with self._lock:
            now = time.monotonic()
            due = max(self._due.pop(key, now), now)
            allowed = (due - now) * self._rate < self._burst
            self._due[key] = due + 1 / self._rate if allowed else due
            if len(self._due) > KEYS_REMEMBERED:
                self._due.popitem(last=False)
            return allowed


def board() -> Board:
    """The assignments of the application that is handling this request."""
    found: Board = current_app.extensions["board"]
    return found


def requester_token(workspace: Workspace, renew: bool = False) -> str:
    return workspace.put_setting(TOKEN_SETTING, secrets.token_urlsafe(24), keep=not renew)


def same_secret(given: str, known: str) -> bool:
    return bool(known) and secrets.compare_digest(given.encode(errors="replace"), known.encode())


def token_mark() -> str:
    """What a requester's cookie holds, so that a new token logs everyone out."""
    return digest_of(board().workspace.setting(TOKEN_SETTING).encode())


def is_requester() -> bool:
    return "requester" in session and same_secret(session["requester"], token_mark())


def own_workers() -> list[Worker]:
    """Who is asking: one worker for each campaign that this browser has joined, the last one opened first."""
    found = (find_worker(board().workspace, worker_id) for worker_id in _own_ids())
    return [worker for worker in found if worker]


def _own_ids() -> list[str]:
    return [session["worker"], *session.get("also", ())] if "worker" in session else []


def remember_workers(workers: Sequence[Worker]) -> None:
    """Makes these the browser's own. A page that names no campaign is about the first."""
    session.permanent = True
    session.pop("worker", None)
    if workers:
        session["worker"] = workers[0].id
    session["also"] = [worker.id for worker in workers[1:]]


def own_assignment(assignment_id: str) -> Assignment | None:
    """The assignment, if it belongs to whoever is asking and they are not blocked."""
    assignment = board().get(assignment_id)
    if assignment and assignment.worker == REQUESTER:
        return assignment if is_requester() else None
    if not assignment or assignment.worker not in _own_ids():
        return None
    worker = find_worker(board().workspace, assignment.worker)
    return assignment if worker and worker.state != "blocked" else None


def socket_assignment(app: Flask, path: str, headers: Mapping[str, str]) -> Assignment | None:
    """The assignment that a WebSocket may drive: its owner's, asked for by one of our own pages."""
    our_hosts = (headers.get("host", "?"), urlsplit(app.config["PUBLIC_URL"]).netloc)
    if urlsplit(headers.get("origin", "")).netloc not in our_hosts:
        log.debug("Refused a socket from another origin")
        return None
    with app.test_request_context(headers={"Cookie": headers.get("cookie", "")}):
        assignment = own_assignment(path.removeprefix("/stream/"))
    if not assignment or assignment.state not in SUBMITTABLE or not KINDS[assignment.kind].browser:
        return None
    return assignment if app.extensions["limits"]["worker"].allows(assignment.worker) else None


def _limit_for_request() -> tuple[str, str]:
    """The name of the rate limit that applies, and the key under which this request counts."""
    address = request.remote_addr or ""
    if request.endpoint == "requester.enter":
        return "login", address
    if "worker" in session:
        is_draft = request.endpoint in DRAFT_ENDPOINTS  # fast typing must not lock a worker out of their pages
        return "draft" if is_draft else "worker", session["worker"]
    return "stranger", address


def protect(app: Flask) -> None:
    """Adds rate limits, the check of form tokens, cookie settings and security headers."""
    # Many workers may share one address, so strangers get a wider limit than one worker does.
    limits = app.extensions["limits"] = {
        "worker": RateLimit(burst=120, rate=10),
        "draft": RateLimit(burst=120, rate=10),
        "stranger": RateLimit(burst=1000, rate=20),
        "login": RateLimit(burst=10, rate=0.1),
    }
    secure = app.config["PUBLIC_URL"].startswith("https:")
    app.config.update(
        MAX_CONTENT_LENGTH=BODY_LIMIT,
        SESSION_COOKIE_NAME="wobrec_crowd",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=secure,
        SESSION_REFRESH_EACH_REQUEST=False,
    )
    app.jinja_env.globals["csrf"] = lambda: session.setdefault("csrf", secrets.token_urlsafe(24))

    @app.before_request
    def guard() -> None:
        if request.endpoint == "static":
            return
        limit, key = _limit_for_request()
        if not limits[limit].allows(key):
            log.debug("Refused a request over the %s limit", limit)
            abort(429, "That was too many requests. Wait a moment, and reload the page.")
        if request.method == "POST" and not same_secret(request.form.get("csrf", ""), session.get("csrf", "")):
            abort(403, "That form has expired, or cookies are off. Go back, reload the page and try again.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        if secure:
            response.headers["Strict-Transport-Security"] = "max-age=31536000"
        response.headers.setdefault("Cache-Control", "no-store")
        return response
