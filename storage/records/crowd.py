"""The crowd's records: workers, their assignments, the requester's decisions, and payments."""

from dataclasses import dataclass, field
from typing import Any

DELETED = "deleted"  # stands where the id of a deleted worker stood


@dataclass(frozen=True)
class Worker:
    """A person or a model in one campaign.

    `id` is a pseudonym. `participant` and `submission` are the recruiter's names, and are never exported. `code` is
    the completion code, and `mistakes` counts the gold tasks that they got wrong.
    """

    id: str
    campaign: str
    recruiter: str
    participant: str = ""
    submission: str = ""
    state: str = "new"
    note: str = ""
    code: str = ""
    mistakes: int = 0
    passed_quiz: bool = False


@dataclass(frozen=True)
class Assignment:
    """One piece of work for one worker. Times are Unix seconds.

    `key` says what it is for, so that none is made twice. It has the form "SUBJECT" or "SUBJECT#TURN": "t1#2" is the
    second worker's turn at the task t1. `given` is its input, where "not" lists the workers who must not get it.
    """

    id: str
    campaign: str
    kind: str
    key: str
    given: dict[str, Any]
    created: float
    state: str = "open"
    worker: str = ""
    leased: float = 0.0
    expires: float = 0.0
    submitted: float = 0.0
    result: dict[str, Any] = field(default_factory=dict)
    reason: str = ""


@dataclass(frozen=True)
class Decision:
    """One line in the history of an assignment's review. `action` is "approved", "rejected" or "undone".

    `earlier_state` and `earlier_reason` are the assignment's just before.
    """

    assignment: str
    at: float
    action: str
    reason: str
    earlier_state: str
    earlier_reason: str


@dataclass(frozen=True)
class Payment:
    """Money for a worker. `key` says what it pays for, and `state` is "paid" or "unknown"."""

    key: str
    campaign: str
    worker: str
    cents: int
    state: str
