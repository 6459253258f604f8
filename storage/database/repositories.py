"""The SQL for a workspace's tasks, misses and reports."""

from collections.abc import Iterable, Mapping

from sqlmodel import Session, col, delete, func, select, update

from storage.database.connection import Database
from storage.database.tables import AnnotationRow, MissAuthorRow, MissRow, ReportRow, TaskRow, WorkerRow
from storage.errors import unknown
from storage.records import codec
from storage.records.http import Miss
from storage.records.reports import Annotation, Report
from storage.records.tasks import Task, Verification


class TaskRepository:
    """Keeps tasks in the order in which they were added, each with its last verification."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, *tasks: Task) -> None:
        with self._database.writing() as session:
            self.put_all(session, tasks)

    def put_all(self, session: Session, tasks: Iterable[Task]) -> None:
        """Adds or replaces tasks, inside the caller's transaction."""
        last = session.exec(select(func.max(TaskRow.position))).one() or 0
        for position, task in enumerate(tasks, last + 1):
            if row := session.get(TaskRow, task.id):
                row.record = codec.dump(task)
            else:
                session.add(TaskRow(id=task.id, site=task.site, position=position, record=codec.dump(task)))

    def sites(self) -> dict[str, int]:
        """How many tasks each site has, in the order in which the sites got their first."""
        query = select(TaskRow.site, func.count()).group_by(TaskRow.site).order_by(func.min(TaskRow.position))
        with self._database.reading() as session:
            return dict(session.exec(query).all())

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

    def has(self, task_id: str) -> bool:
        with self._database.reading() as session:
            return session.get(TaskRow, task_id) is not None

    def remove(self, task_id: str) -> None:
        self.get(task_id)  # raises if there is none
        with self._database.writing() as session:
            session.exec(delete(TaskRow).where(col(TaskRow.id) == task_id))

    def verifications(self, site: str | None = None) -> dict[str, Verification]:
        query = select(TaskRow.id, TaskRow.verification)
        with self._database.reading() as session:
            rows = session.exec(query.where(TaskRow.site == site) if site else query)
            return {task: codec.parse(Verification, stored) for task, stored in rows if stored}

    def failing(self, site: str) -> set[str]:
        """The ids of the site's tasks that their last verification found fault with."""
        verifications = self.verifications(site).items()
        return {task for task, each in verifications if each.failure and not each.was_interrupted}

    def put_verifications(self, verifications: Mapping[str, Verification]) -> None:
        with self._database.writing() as session:
            for task, verification in verifications.items():
                session.exec(
                    update(TaskRow).where(col(TaskRow.id) == task).values(verification=codec.dump(verification))
                )


class MissRepository:
    """Counts misses under a key that leaves out noise, so that repeats add up."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, site: str, misses: Iterable[tuple[str, Miss]], author: str = "") -> None:
        """`author` is "worker:PSEUDONYM" if a worker met them, so that `forget` can take them out again."""
        with self._database.writing() as session:
            if author.startswith("worker:") and not session.get(WorkerRow, author.removeprefix("worker:")):
                return  # they were deleted while their browser was open
            for key, miss in misses:
                if row := session.get(MissRow, (site, key)):
                    row.count += 1
                else:
                    session.add(MissRow(site=site, key=key, count=1, record=codec.dump(miss)))
                    session.flush()
                if author:
                    share = session.get(MissAuthorRow, (site, key, author))
                    count = share.count + 1 if share else 1
                    session.merge(MissAuthorRow(site=site, key=key, author=author, count=count))

    def forget(self, author: str) -> None:
        """Takes an author's misses out of the counts. One that nobody else has met is deleted."""
        with self._database.writing() as session:
            for share in session.exec(select(MissAuthorRow).filter_by(author=author)).all():
                row = session.get_one(MissRow, (share.site, share.key))
                row.count -= share.count
                session.delete(share)
            session.flush()
            session.exec(delete(MissRow).where(col(MissRow.count) <= 0))

    def all(self, site: str) -> list[tuple[str, int, Miss]]:
        """Key, count and miss, most frequent first."""
        query = select(MissRow).where(MissRow.site == site).order_by(col(MissRow.count).desc(), MissRow.key)
        with self._database.reading() as session:
            return [(row.key, row.count, codec.parse(Miss, row.record)) for row in session.exec(query)]

    def remove(self, site: str, keys: Iterable[str]) -> None:
        with self._database.writing() as session:
            for key in keys:
                session.exec(delete(MissRow).where(col(MissRow.site) == site, col(MissRow.key) == key))


class ReportRepository:
    """Keeps reports, and one annotation of each by each author."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, report: Report) -> None:
        with self._database.writing() as session:
            session.merge(ReportRow(id=report.id, site=report.site, record=codec.dump(report)))

    def all(self) -> list[Report]:
        with self._database.reading() as session:
            reports = [codec.parse(Report, row) for row in session.exec(select(ReportRow.record))]
        return sorted(reports, key=lambda report: (report.site, report.id))

    def get(self, report_id: str) -> Report:
        with self._database.reading() as session:
            if row := session.get(ReportRow, report_id):
                return codec.parse(Report, row.record)
            raise unknown("report", report_id, session.exec(select(ReportRow.id)), "wobrec report list")

    def has(self, report_id: str) -> bool:
        with self._database.reading() as session:
            return session.get(ReportRow, report_id) is not None

    def remove(self, report_id: str) -> None:
        """Its annotations go with it."""
        with self._database.writing() as session:
            session.exec(delete(ReportRow).where(col(ReportRow.id) == report_id))

    def annotate(self, annotation: Annotation) -> None:
        with self._database.writing() as session:
            session.merge(AnnotationRow(report=annotation.report, author=annotation.by, record=codec.dump(annotation)))

    def annotations(self) -> list[Annotation]:
        with self._database.reading() as session:
            found = [codec.parse(Annotation, row) for row in session.exec(select(AnnotationRow.record))]
        return sorted(found, key=lambda annotation: (annotation.report, annotation.by))

    def withdraw(self, report_id: str, by: str) -> None:
        own = (col(AnnotationRow.report) == report_id, col(AnnotationRow.author) == by)
        with self._database.writing() as session:
            session.exec(delete(AnnotationRow).where(*own))
