"""Who is asking, and what keeps the pages safe on the open internet."""

import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Mapping
from urllib.parse import urlsplit

from flask import Flask, Response, abort, current_app, request, session

from crowd_ui.assignments import Assignment, Board
from crowd_ui.kinds import KINDS
from crowd_ui.workers import REQUESTER, find_worker
from storage.files.blobs import digest_of
from storage.workspace import Workspace

BODY_LIMIT = 2**17
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; "
    "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}
TOKEN_SETTING = "requester token"


class RateLimit:
    """A burst, and then so many a second, for each key."""

    def __init__(self, burst: int, rate: float) -> None:
        self._burst, self._rate = burst, rate
        self._due: OrderedDict[str, float] = OrderedDict()
        self._lock = threading.Lock()

    def allows(self, key: str) -> bool:
        with self._lock:
            now = time.monotonic()
            due = max(self._due.pop(key, now), now)
            allowed = (due - now) * self._rate < self._burst
            self._due[key] = due + allowed / self._rate
            if len(self._due) > 100_000:
                self._due.popitem(last=False)
            return allowed


def board() -> Board:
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


def own_assignment(assignment_id: str) -> Assignment | None:
    assignment = board().get(assignment_id)
    if assignment and assignment.worker == REQUESTER:
        return assignment if is_requester() else None
    worker = find_worker(board().workspace, session.get("worker", ""))
    return (
        assignment if assignment and worker and assignment.worker == worker.id and worker.state != "blocked" else None
    )


def socket_assignment(app: Flask, path: str, headers: Mapping[str, str]) -> Assignment | None:
    """The assignment that a WebSocket may drive: its owner's, asked for by one of our own pages."""
    if urlsplit(headers.get("origin", "")).netloc not in (
        headers.get("host", "?"),
        urlsplit(app.config["PUBLIC_URL"]).netloc,
    ):
        return None
    with app.test_request_context(headers={"Cookie": headers.get("cookie", "")}):
        assignment = own_assignment(path.removeprefix("/stream/"))
    usable = assignment and assignment.state in ("leased", "expired") and KINDS[assignment.kind].browser
    return (
        assignment if usable and assignment and app.extensions["limits"]["worker"].allows(assignment.worker) else None
    )


def protect(app: Flask) -> None:
    # Many workers may share one address, so strangers get a wider limit than one worker does.
    limits = app.extensions["limits"] = {
        "worker": RateLimit(120, 10),
        "stranger": RateLimit(1000, 20),
        "login": RateLimit(10, 0.1),
    }
    secure = app.config["PUBLIC_URL"].startswith("https:")
    app.config.update(
        MAX_CONTENT_LENGTH=BODY_LIMIT, SESSION_COOKIE_NAME="wobrec_crowd", SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=secure, SESSION_REFRESH_EACH_REQUEST=False,
    )  # fmt: skip
    app.jinja_env.globals["csrf"] = lambda: session.setdefault("csrf", secrets.token_urlsafe(24))

    @app.before_request
    def guard() -> None:
        if request.endpoint == "static":
            return
        who = "login" if request.endpoint == "requester.enter" else "worker" if "worker" in session else "stranger"
        if not limits[who].allows(session["worker"] if who == "worker" else request.remote_addr or ""):
            abort(429, "That was too many requests. Wait a moment, and reload the page.")
        if request.method == "POST" and not same_secret(request.form.get("csrf", ""), session.get("csrf", "")):
            abort(403, "That form has expired, or cookies are off. Go back, reload the page and try again.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(HEADERS | ({"Strict-Transport-Security": "max-age=31536000"} if secure else {}))
        response.headers.setdefault("Cache-Control", "no-store")
        return response
