"""The SQL for assignments. The rules about who gets which are in `crowd_ui.assignments`."""

import json
import secrets
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from sqlmodel import Session, and_, col, delete, func, or_, select, update

from storage.database.connection import Database
from storage.database.tables import AssignmentRow, DecisionRow, DraftRow, ReportRow, TaskRow, WorkerRow
from storage.records import codec
from storage.records.crowd import Assignment, Decision
from storage.records.tasks import Task, Verification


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

    def followers(self, assignment: Assignment) -> list[Assignment]:
        """Those that were opened because of this one. Their keys start with its id."""
        return self.all(under=f"{assignment.id}/", campaign=assignment.campaign)

    def mentioning(self, name: str) -> list[Assignment]:
        """Those whose input or result has this id of a task, a report, a visit or a worker, oldest first."""
        quoted = json.dumps(name)
        columns = (col(AssignmentRow.given), col(AssignmentRow.result))
        query = select(AssignmentRow).where(or_(*(each.contains(quoted, autoescape=True) for each in columns)))
        query = query.order_by(col(AssignmentRow.created), AssignmentRow.id)
        return [_record_of(row) for row in self._session.exec(query)]

    def task(self, task_id: str) -> tuple[Task, Verification | None] | None:
        """A task that an assignment is about, with its last verification, or None if it was removed."""
        row = self._session.get(TaskRow, task_id)
        if row is None:
            return None
        return codec.parse(Task, row.record), codec.parse(Verification, row.verification) if row.verification else None

    def has_report(self, report_id: str) -> bool:
        return self._session.get(ReportRow, report_id) is not None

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
        """How many of each kind are in each state. A lease that has run out counts as open, or if gold as expired."""
        query = select(AssignmentRow.kind, AssignmentRow.state, func.count()).where(AssignmentRow.campaign == campaign)
        counts: dict[str, Counter[str]] = {}
        for kind, state, number in self._session.exec(query.group_by(AssignmentRow.kind, AssignmentRow.state)):
            counts.setdefault(kind, Counter())[state] = number
        for each in self.all(["leased"], campaign=campaign):
            if each.expires < time.time() and counts.get(each.kind, Counter())["leased"]:
                counts[each.kind] -= Counter(leased=1)
                counts[each.kind]["expired" if each.given.get("gold") else "open"] += 1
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

    def blank_decisions(self, assignment: Assignment) -> None:
        """Removes their reasons, which may quote the work."""
        own = col(DecisionRow.assignment) == assignment.id
        self._session.exec(update(DecisionRow).where(own).values(reason="", earlier_reason=""))

    def count_mistakes(self, worker_id: str, change: int) -> None:
        if worker := self._session.get(WorkerRow, worker_id):
            worker.mistakes = max(0, worker.mistakes + change)


def _record_of(row: AssignmentRow) -> Assignment:
    return Assignment(**row.model_dump() | {"given": json.loads(row.given), "result": json.loads(row.result)})
