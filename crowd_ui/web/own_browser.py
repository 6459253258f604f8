"""Opening the streamed browser for the requester."""

import secrets

from flask import redirect, url_for
from flask.typing import ResponseReturnValue

from crowd_ui.assignments import Json
from crowd_ui.campaigns import SOLO, Campaign, put_campaign
from crowd_ui.web.security import board
from crowd_ui.workers import REQUESTER

LEASE_MINUTES = 120


def open_browser(kind: str, given: Json) -> ResponseReturnValue:
    """Leases the requester an assignment, in place of any that they hold, and goes to its page."""
    solo = Campaign(SOLO, lease_minutes=LEASE_MINUTES, allow_writes=False)
    put_campaign(board().workspace, solo)
    for earlier in board().all(["leased"], worker=REQUESTER):
        board().release(earlier, reoffer=False)
    board().offer(SOLO, [(kind, secrets.token_hex(8), given)])
    leased = board().lease(solo, REQUESTER, [kind], limited=False)
    return redirect(url_for("worker.assignment", name=leased.id), 303)
