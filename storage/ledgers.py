"""A workspace's tasks and misses."""

from collections.abc import Iterable

from sqlmodel import col, delete, func, select

from storage import codec
from storage.database import Database
from storage.errors import unknown
from storage.tables import MissRow, TaskRow
from storage.tasks import Task, Verification
from storage.traffic import Miss


class TaskLedger:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, task: Task) -> None:
        with self._database.writing() as session:
            if row := session.get(TaskRow, task.id):
                row.record = codec.dump(task)
            else:
                last = session.exec(select(func.max(TaskRow.position))).one()
                session.add(TaskRow(id=task.id, site=task.site, position=(last or 0) + 1, record=codec.dump(task)))

    def all(self, site: str | None = None) -> list[Task]:
        query = select(TaskRow.record).order_by(col(TaskRow.position))
        with self._database.reading() as session:
            rows = session.exec(query.where(TaskRow.site == site) if site else query)
            return [codec.parse(Task, row) for row in rows]

    def get(self, task_id: str) -> Task:
        with self._database.reading() as session:
            if row := session.get(TaskRow, task_id):
                return codec.parse(Task, row.record)
            raise unknown("task", task_id, session.exec(select(TaskRow.id)), "wobrec task list")

    def remove(self, task_id: str) -> None:
        self.get(task_id)
        with self._database.writing() as session:
            session.exec(delete(TaskRow).where(col(TaskRow.id) == task_id))

    def verification(self, task_id: str) -> Verification | None:
        with self._database.reading() as session:
            stored = session.get_one(TaskRow, task_id).verification
            return codec.parse(Verification, stored) if stored else None

    def put_verification(self, task_id: str, verification: Verification) -> None:
        with self._database.writing() as session:
            session.get_one(TaskRow, task_id).verification = codec.dump(verification)


class MissLedger:
    """Misses are counted under a key that leaves out noise, so that repeats add up."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, site: str, misses: Iterable[tuple[str, Miss]]) -> None:
        with self._database.writing() as session:
            for key, miss in misses:
                if row := session.get(MissRow, (site, key)):
                    row.count += 1
                else:
                    session.add(MissRow(site=site, key=key, count=1, record=codec.dump(miss)))
                    session.flush()

    def all(self, site: str) -> list[tuple[str, int, Miss]]:
        """Key, count and miss, most frequent first."""
        query = select(MissRow).where(MissRow.site == site).order_by(col(MissRow.count).desc(), MissRow.key)
        with self._database.reading() as session:
            return [(row.key, row.count, codec.parse(Miss, row.record)) for row in session.exec(query)]

    def remove(self, site: str, keys: Iterable[str]) -> None:
        with self._database.writing() as session:
            for key in keys:
                session.exec(delete(MissRow).where(col(MissRow.site) == site, col(MissRow.key) == key))
