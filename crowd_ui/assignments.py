"""Assignments in the database: offered, leased, submitted and judged. Each change is one transaction."""

import json
import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from sqlmodel import Session, and_, col, func, or_, select

from crowd_ui.campaigns import Campaign
from storage.database.tables import AssignmentRow, WorkerRow
from storage.errors import WobrecError
from storage.workspace import Workspace

Json = dict[str, Any]
# The clerk's verdicts. "wrong" counts against a worker; "unusable" and "late" do not.
JUDGED = ("accepted", "wrong", "unusable", "late")
PAID = (*JUDGED, "approved")
HANDED_IN = ("submitted", *PAID, "rejected")
GOLD_EVERY = 5
OFFERS_READ = 500


@dataclass(frozen=True)
class Assignment:
    """`given["not"]` lists the workers who must not get it."""

    id: str
    campaign: str
    kind: str
    key: str
    given: Json
    state: str
    worker: str
    created: float
    leased: float
    expires: float
    submitted: float
    result: Json
    reason: str

    @classmethod
    def of(cls, row: AssignmentRow) -> "Assignment":
        return cls(**row.model_dump() | {"given": json.loads(row.given), "result": json.loads(row.result)})


class Unavailable(WobrecError):
    """Tells a worker why there is nothing for them."""


class Board:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._database = workspace.database

    def offer(self, campaign: str, offers: Iterable[tuple[str, str, Mapping[str, object]]]) -> None:
        """Each is a kind, a key and what is given. One whose key exists is skipped, so this can be repeated."""
        with self._database.writing() as session:
            for kind, key, given in offers:
                if not session.exec(_in(campaign).where(AssignmentRow.key == key)).first():
                    _add(session, campaign, kind, key, json.dumps(given))

    def get(self, assignment_id: str) -> Assignment | None:
        with self._database.reading() as session:
            row = session.get(AssignmentRow, assignment_id) if assignment_id.isalnum() else None
            return Assignment.of(row) if row else None

    def all(self, states: Iterable[str] = (), under: str = "", **equal: str) -> list[Assignment]:
        """Oldest first. `under` is the start of their keys."""
        query = select(AssignmentRow).filter_by(**equal).order_by(col(AssignmentRow.created), AssignmentRow.id)
        query = query.where(col(AssignmentRow.state).in_(states)) if states else query
        query = query.where(col(AssignmentRow.key).startswith(under, autoescape=True)) if under else query
        with self._database.reading() as session:
            return list(map(Assignment.of, session.exec(query)))

    def progress(self, campaign: str) -> dict[str, Counter[str]]:
        """How many of each kind are in each state."""
        query = select(AssignmentRow.kind, AssignmentRow.state, func.count()).where(AssignmentRow.campaign == campaign)
        counts: dict[str, Counter[str]] = {}
        with self._database.reading() as session:
            for kind, state, number in session.exec(query.group_by(AssignmentRow.kind, AssignmentRow.state)):
                counts.setdefault(kind, Counter())[state] = number
        return counts

    def free_kinds(self, campaign: Campaign, worker: str, kinds: Iterable[str]) -> list[str]:
        with self._database.reading() as session:
            return [kind for kind in kinds if _first_free(session, campaign, worker, [kind])]

    def lease(self, campaign: Campaign, worker: str, kinds: list[str], limited: bool = True) -> Assignment:
        """A worker holds one assignment at a time, so asking again gives the same."""
        with self._database.writing() as session:
            own = session.exec(_in(campaign.name).where(AssignmentRow.worker == worker)).all()
            if held := next((each for each in own if each.state == "leased"), None):
                return Assignment.of(held)
            if limited and sum(each.state in HANDED_IN for each in own) >= campaign.per_worker:
                raise Unavailable("You have reached the limit for one worker. Thank you!")
            if not (row := _first_free(session, campaign, worker, kinds)):
                raise Unavailable("Nothing of that kind is free now. Others may have taken it; more may come.")
            if gold := _due_gold(
                session, campaign, worker, row.kind, [each for each in own if each.state in HANDED_IN]
            ):
                row = gold
            elif row.state == "leased":  # its holder keeps the old row, so that late work is still stored
                row.state = "expired"
                row = _again(session, row)
            row.state, row.worker, row.leased = "leased", worker, time.time()
            row.expires = row.leased + 60 * campaign.lease_minutes
            return Assignment.of(row)

    def release(self, assignment: Assignment, reoffer: bool = True) -> None:
        """Hand it back, for somebody else."""
        with self._database.writing() as session:
            row = session.get(AssignmentRow, assignment.id)
            if row and row.state == "leased":
                row.state = "returned"
                if reoffer and not assignment.given.get("gold"):
                    shunned = [*assignment.given.get("not", ()), row.worker]
                    _again(session, row).given = json.dumps(assignment.given | {"not": shunned})

    def extend(self, assignment: Assignment, campaign: Campaign) -> bool:
        """For a worker who is active, up to three leases' time. Returns whether it can still be submitted."""
        with self._database.writing() as session:
            row = session.get(AssignmentRow, assignment.id)
            if row and row.state == "leased":
                span = 60 * campaign.lease_minutes
                row.expires = max(row.expires, min(time.time() + span / 2, row.leased + 3 * span))
            return row is not None and row.state in ("leased", "expired")

    def submit(self, assignment: Assignment, result: Json, guard: Callable[[Session], None] = lambda _: None) -> None:
        """Only the first counts. `guard` may refuse it, in the same transaction."""
        with self._database.writing() as session:
            row = session.get(AssignmentRow, assignment.id)
            if row and row.state in ("leased", "expired"):
                guard(session)
                row.state = "submitted" if row.state == "leased" else "late"
                row.result, row.submitted = json.dumps(result), time.time()

    def mark(
        self, assignment: Assignment, state: str, reason: str = "", only_from: Iterable[str] = (), **found: object
    ) -> bool:
        """`found` is added to its result."""
        with self._database.writing() as session:
            row = session.get(AssignmentRow, assignment.id)
            if row is None or (only_from and row.state not in only_from):
                return False
            if state == "wrong" and assignment.given.get("gold") and (worker := session.get(WorkerRow, row.worker)):
                worker.mistakes += 1
            row.state, row.reason = state, reason.replace("\0", "")
            row.result = json.dumps(json.loads(row.result) | found)
            return True


def _in(campaign: str) -> Any:
    return select(AssignmentRow).where(AssignmentRow.campaign == campaign)


def _add(session: Session, campaign: str, kind: str, key: str, given: str) -> AssignmentRow:
    row = AssignmentRow(
        id=f"a{secrets.token_hex(8)}", campaign=campaign, kind=kind, key=key, given=given, created=time.time()
    )
    session.add(row)
    return row


def _again(session: Session, row: AssignmentRow) -> AssignmentRow:
    copy = _add(session, row.campaign, row.kind, row.key, row.given)
    copy.created = row.created
    return copy


def _first_free(session: Session, campaign: Campaign, worker: str, kinds: list[str]) -> AssignmentRow | None:
    lapsed = and_(
        AssignmentRow.state == "leased",
        AssignmentRow.expires < time.time(),
        ~col(AssignmentRow.key).startswith("gold/"),
    )
    free = select(AssignmentRow.id, AssignmentRow.key, AssignmentRow.given).where(
        AssignmentRow.campaign == campaign.name,
        col(AssignmentRow.kind).in_(kinds),
        or_(AssignmentRow.state == "open", lapsed),
    )
    # Keys are "SUBJECT#N", and nobody gets one subject twice.
    own = select(AssignmentRow.key).where(AssignmentRow.worker == worker, col(AssignmentRow.state).in_(HANDED_IN))
    met = {key.partition("#")[0] for key in session.exec(own)}
    for name, key, given in session.exec(
        free.order_by(col(AssignmentRow.created), AssignmentRow.key).limit(OFFERS_READ)
    ).all():
        if worker not in json.loads(given).get("not", ()) and key.partition("#")[0] not in met:
            return session.get(AssignmentRow, name)
    return None


def _due_gold(
    session: Session, campaign: Campaign, worker: str, kind: str, done: list[AssignmentRow]
) -> AssignmentRow | None:
    """A task with a known answer, which looks like any other: a worker's second of a kind, and then every fifth."""
    alike = [each for each in done if each.kind == kind]
    if kind not in ("check", "fill") or len(alike) % GOLD_EVERY != 1:
        return None
    met = {json.loads(each.given).get("task") for each in alike}
    for gold in campaign.gold:
        its_kind, _, task = gold.partition(":")
        if its_kind == kind and task not in met:
            return _add(session, campaign.name, kind, f"gold/{task}/{worker}", json.dumps({"task": task, "gold": True}))
    return None
