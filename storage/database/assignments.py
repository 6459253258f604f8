"""The SQL for assignments. The rules about who gets which are in `crowd_ui.assignments`."""

import json
import secrets
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from sqlmodel import Session, and_, col, delete, func, or_, select

from storage.database.connection import Database
from storage.database.tables import AssignmentRow, DecisionRow, DraftRow, WorkerRow
from storage.records.crowd import Assignment, Decision


class AssignmentRepository:
    """Opens transactions on the assignments, in which a caller may read, decide and write."""

    def __init__(self, database: Database) -> None:
        self._database = database

    @contextmanager
    def reading(self) -> Iterator["AssignmentTransaction"]:
        with self._database.reading() as session:
            yield AssignmentTransaction(session)

    @contextmanager
    def writing(self) -> Iterator["AssignmentTransaction"]:
        with self._database.writing() as session:
            yield AssignmentTransaction(session)


class AssignmentTransaction:
    """The queries and changes that one transaction can make."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def get(self, assignment_id: str) -> Assignment | None:
        row = self._session.get(AssignmentRow, assignment_id)
        return _record_of(row) if row else None

    def all(self, states: Collection[str] = (), under: str = "", **equal: str) -> list[Assignment]:
        """Oldest first. `under` is the start of their keys, and `equal` has the values of other columns."""
        query = select(AssignmentRow).filter_by(**equal).order_by(col(AssignmentRow.created), AssignmentRow.id)
        if states:
            query = query.where(col(AssignmentRow.state).in_(states))
        if under:
            query = query.where(col(AssignmentRow.key).startswith(under, autoescape=True))
        return [_record_of(row) for row in self._session.exec(query)]

    def has_key(self, campaign: str, key: str) -> bool:
        query = select(AssignmentRow.id).filter_by(campaign=campaign, key=key)
        return self._session.exec(query).first() is not None

    def has_result_with(self, text: str, campaign: str, kind: str, states: Collection[str]) -> bool:
        query = select(AssignmentRow.id).filter_by(campaign=campaign, kind=kind)
        query = query.where(col(AssignmentRow.state).in_(states), col(AssignmentRow.result).contains(text))
        return self._session.exec(query).first() is not None

    def keys_of(self, worker: str, states: Collection[str]) -> list[str]:
        query = select(AssignmentRow.key).where(AssignmentRow.worker == worker, col(AssignmentRow.state).in_(states))
        return list(self._session.exec(query))

    def free(self, campaign: str, kinds: Collection[str], limit: int) -> Iterator[tuple[str, str, str]]:
        """The id, the key and the JSON input of those that are open or whose lease has run out, oldest first.

        A gold task is made for one worker, so it never becomes free. Whole rows are not read, as most are passed over.
        """
        lapsed = and_(
            AssignmentRow.state == "leased",
            AssignmentRow.expires < time.time(),
            ~col(AssignmentRow.key).startswith("gold/"),
        )
        query = select(AssignmentRow.id, AssignmentRow.key, AssignmentRow.given).where(
            AssignmentRow.campaign == campaign,
            col(AssignmentRow.kind).in_(kinds),
            or_(AssignmentRow.state == "open", lapsed),
        )
        query = query.order_by(col(AssignmentRow.created), AssignmentRow.key).limit(limit)
        return iter(self._session.exec(query).all())

    def counts(self, campaign: str) -> dict[str, Counter[str]]:
        """How many of each kind are in each state."""
        query = select(AssignmentRow.kind, AssignmentRow.state, func.count()).where(AssignmentRow.campaign == campaign)
        counts: dict[str, Counter[str]] = {}
        for kind, state, number in self._session.exec(query.group_by(AssignmentRow.kind, AssignmentRow.state)):
            counts.setdefault(kind, Counter())[state] = number
        return counts

    def add(
        self, campaign: str, kind: str, key: str, given: Mapping[str, object], created: float | None = None
    ) -> Assignment:
        """Adds an open one. Its place in the queue is that of the time `created`, or else the last."""
        row = AssignmentRow(
            id=f"a{secrets.token_hex(8)}",
            campaign=campaign,
            kind=kind,
            key=key,
            given=json.dumps(given),
            created=time.time() if created is None else created,
        )
        self._session.add(row)
        return _record_of(row)

    def update(self, assignment: Assignment) -> None:
        columns = vars(assignment) | {"given": json.dumps(assignment.given), "result": json.dumps(assignment.result)}
        self._session.get_one(AssignmentRow, assignment.id).sqlmodel_update(columns)

    def remove_draft(self, assignment: Assignment) -> None:
        self._session.exec(delete(DraftRow).filter_by(worker=assignment.worker, key=assignment.id))

    def add_decision(self, decision: Decision) -> None:
        self._session.add(DecisionRow(**vars(decision)))

    def decisions(self, **equal: str) -> list[Decision]:
        """Those on the assignments whose columns have the given values, oldest first."""
        assignments = select(AssignmentRow.id).filter_by(**equal)
        query = select(DecisionRow).where(col(DecisionRow.assignment).in_(assignments)).order_by(col(DecisionRow.id))
        return [Decision(**row.model_dump(exclude={"id"})) for row in self._session.exec(query)]

    def count_mistake(self, worker_id: str) -> None:
        if worker := self._session.get(WorkerRow, worker_id):
            worker.mistakes += 1


def _record_of(row: AssignmentRow) -> Assignment:
    return Assignment(**row.model_dump() | {"given": json.loads(row.given), "result": json.loads(row.result)})
