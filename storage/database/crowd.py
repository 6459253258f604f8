"""The SQL for campaigns, workers, drafts and payments. Each method is one transaction."""

import json
import secrets
from dataclasses import asdict
from typing import Any

from sqlmodel import col, delete, func, select, update

from storage.database.connection import Database
from storage.database.tables import AnnotationRow, AssignmentRow, CampaignRow, DraftRow, PaymentRow, WorkerRow
from storage.errors import unknown
from storage.records.crowd import DELETED, Payment, Worker


class CampaignRepository:
    """Keeps each campaign as JSON text, because its record is defined in `crowd_ui`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[str]:
        with self._database.reading() as session:
            return list(session.exec(select(CampaignRow.record)))

    def put(self, name: str, record: str) -> None:
        with self._database.writing() as session:
            session.merge(CampaignRow(name=name, record=record))


class WorkerRepository:
    """Keeps the workers of every campaign."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def enrol(self, newcomer: Worker) -> Worker:
        """Adds a worker. If the campaign knows the participant, that worker gets the new submission instead."""
        same = select(WorkerRow).filter_by(
            campaign=newcomer.campaign, recruiter=newcomer.recruiter, participant=newcomer.participant
        )
        with self._database.writing() as session:
            known = session.exec(same).first() if newcomer.participant else None
            if known is None:
                session.add(WorkerRow(**asdict(newcomer)))
                return newcomer
            known.submission = newcomer.submission
            return Worker(**known.model_dump())

    def get(self, worker_id: str) -> Worker | None:
        with self._database.reading() as session:
            row = session.get(WorkerRow, worker_id)
            return Worker(**row.model_dump()) if row else None

    def all(self, **equal: str) -> list[Worker]:
        """Those whose columns have the given values, in the order of their ids."""
        with self._database.reading() as session:
            rows = session.exec(select(WorkerRow).filter_by(**equal).order_by(WorkerRow.id))
            return [Worker(**row.model_dump()) for row in rows]

    def set_state(self, worker_id: str, state: str, note: str) -> None:
        """A worker who was blocked starts again with no mistakes."""
        with self._database.writing() as session:
            row = session.get(WorkerRow, worker_id)
            if row is None:
                raise unknown("worker", worker_id, session.exec(select(WorkerRow.id)), "wobrec crowd workers CAMPAIGN")
            if row.state == "blocked":
                row.mistakes = 0
            if state == "qualified":
                row.passed_quiz = True
            row.state = state
            row.note = note

    def remove(self, worker_id: str, author: str) -> None:
        """Deletes a worker, their drafts and assignments, and the annotations that they signed as `author`.

        In others' assignments `DELETED` takes the place of their id. Their payments keep only the amounts.
        """
        with self._database.writing() as session:
            for column in (col(AssignmentRow.given), col(AssignmentRow.result)):
                renamed = {column: func.replace(column, worker_id, DELETED)}
                session.exec(update(AssignmentRow).where(column.contains(worker_id)).values(renamed))
            for payment in session.exec(select(PaymentRow).filter_by(worker=worker_id)).all():
                payment.worker = DELETED
                payment.key = f"{DELETED}/{secrets.token_hex(6)}"
            session.exec(delete(AnnotationRow).where(col(AnnotationRow.author) == author))
            session.exec(delete(AssignmentRow).where(col(AssignmentRow.worker) == worker_id))
            session.exec(delete(WorkerRow).where(col(WorkerRow.id) == worker_id))


class DraftRepository:
    """Keeps one JSON value for each worker and key. The key is an assignment's id, or a name such as "quiz"."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, worker_id: str, key: str) -> Any:
        """The value, or None if there is none."""
        with self._database.reading() as session:
            row = session.get(DraftRow, (worker_id, key))
            return json.loads(row.value) if row else None

    def put(self, worker_id: str, key: str, value: object) -> bool:
        """Returns False, and stores nothing, if there is no such worker: a page may outlive its worker's deletion."""
        with self._database.writing() as session:
            if session.get(WorkerRow, worker_id) is None:
                return False
            session.merge(DraftRow(worker=worker_id, key=key, value=json.dumps(value)))
            return True

    def remove(self, worker_id: str, key: str) -> None:
        with self._database.writing() as session:
            session.exec(delete(DraftRow).filter_by(worker=worker_id, key=key))


class PaymentRepository:
    """Keeps each payment once under its key, so that a retry cannot pay twice."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self, campaign: str) -> list[Payment]:
        with self._database.reading() as session:
            rows = session.exec(select(PaymentRow).where(PaymentRow.campaign == campaign))
            return [Payment(**row.model_dump()) for row in rows]

    def add(self, payment: Payment) -> bool:
        """Returns False, and changes nothing, if its key is there already."""
        with self._database.writing() as session:
            if session.get(PaymentRow, payment.key):
                return False
            session.add(PaymentRow(**asdict(payment)))
            return True

    def settle(self, key: str, paid: bool) -> None:
        """Records the outcome of a payment in doubt. One that was not paid is deleted, and so is owed again."""
        with self._database.writing() as session:
            doubtful = {row.key: row for row in session.exec(select(PaymentRow).where(PaymentRow.state == "unknown"))}
            if key not in doubtful:
                raise unknown("payment in doubt", key, doubtful, "wobrec crowd pay CAMPAIGN")
            if paid:
                doubtful[key].state = "paid"
            else:
                session.delete(doubtful[key])
