"""Telling a gap in the recording, which excuses a worker, from a miss that their own mistake caused."""

from collections.abc import Iterable, Sequence

from replay_server.requests.fields import parse
from storage.records.http import SAFE_METHODS, Miss, Request
from storage.records.tasks import Target
from task_builder.checks.fields import value_of, wrong_names
from task_builder.checks.submissions import aims_at
from task_builder.checks.view import Submission
from task_builder.text.words import fold


def met_a_gap(misses: Iterable[Miss], targets: Sequence[Target]) -> bool:
    """Whether the recording lacked anything but an answer to the task's own form, sent with a wrong value."""
    return any(miss.needed and not _is_filled_wrongly(miss.request, targets) for miss in misses)


def _is_filled_wrongly(request: Request, targets: Sequence[Target]) -> bool:
    # Another search may be a fair way to the goal, so only a form that saves something counts.
    if request.method in SAFE_METHODS:
        return False
    saving = [target for target in targets if target.status and (target.record or not target.replaces)]
    sent = Submission(parse(request), "submit", step=0, change="write", request=request)
    aimed = [target for target in saving if aims_at(sent, target, allow_url=False)]
    return bool(aimed) and all(_has_wrong_value(sent, target) for target in aimed)


def _has_wrong_value(sent: Submission, target: Target) -> bool:
    """The right words in the worker's own case fail the check, but are not held against them."""
    names = (name for name in wrong_names(target, sent) if name in target.pairs)
    return any(fold(value_of(sent, name)) != fold(target.pairs[name]) for name in names)
