"""What a worker has typed into a form and not yet submitted. The page posts it as they type."""

from collections.abc import Mapping

from flask import request

from crowd_ui.web.security import board

QUIZ = "quiz"  # the key of the quiz's draft; any other key is an assignment's id


def keep_draft(worker_id: str, key: str) -> None:
    """Stores the form that this request posts."""
    fields = {name: value for name, value in request.form.items() if name != "csrf"}
    board().workspace.drafts.put(worker_id, key, fields)


def stored_draft(worker_id: str, key: str) -> Mapping[str, str]:
    return board().workspace.drafts.get(worker_id, key) or {}


def drop_draft(worker_id: str, key: str) -> None:
    board().workspace.drafts.remove(worker_id, key)
