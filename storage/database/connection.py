"""Opening the database, migrating it, and its transactions. Only here do SQLite and PostgreSQL differ."""

import hashlib
import logging
import secrets
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout
from sqlalchemy import URL, Connection, Engine, event, inspect, text
from sqlalchemy.exc import DBAPIError, IntegrityError
from sqlmodel import Session, create_engine

from storage.errors import WobrecError, first_line, missing_extra
from storage.files.full_disk import disk_full, is_full

log = logging.getLogger(__name__)

REVISION = "2"
BUSY_SECONDS = 60


class Database:
    """Hands out transactions and locks. Writers take turns, so a transaction may read, decide and write."""

    def __init__(self, url: URL) -> None:
        self._name = f"wobrec {secrets.token_hex(6)}"
        self.file = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        self._shown = str(self.file or url.set(query={}))
        self._engine = _sqlite(url, self.file) if self.file else _postgresql(url, self._name)
        self._writer = self._engine.execution_options(writing=True)
        # SQLite's own wait is by ever longer sleeps, so a process's threads queue here first.
        self._turn: AbstractContextManager[object] = threading.RLock() if self.file else nullcontext()
        self._job_queues: dict[str, threading.Lock] = {}
        self._migrate()

    @contextmanager
    def reading(self) -> Iterator[Session]:
        with self._explained(), Session(self._engine) as session:
            yield session

    @contextmanager
    def writing(self, appends_only: bool = False) -> Iterator[Session]:
        """On PostgreSQL, writers that only add rows of their own need not wait for each other."""
        with self._turn, self._explained(), Session(self._writer, expire_on_commit=False) as session, session.begin():
            if not self.file and not appends_only:
                session.connection().execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _lock_key("")})
            yield session

    @contextmanager
    def exclusively(self, job: str) -> Iterator[bool]:
        """Whether this process got a job that only one may do at a time. A process that dies lets go of it."""
        if self.file:
            lock = _job_lock(self.file, job)
            try:
                lock.acquire(timeout=0)
            except Timeout:
                yield False
                return
            try:
                yield True
            finally:
                lock.release()
        else:
            with self._explained(), self._engine.connect() as connection:
                yield bool(connection.scalar(text("SELECT pg_try_advisory_xact_lock(:key)"), {"key": _lock_key(job)}))

    @contextmanager
    def in_turn(self, job: str) -> Iterator[None]:
        """As `exclusively`, but waits for whoever has the job. It must not be nested, or held across an `await`."""
        # Threads queue here first, so that those who wait do not use up the pool's connections.
        with self._job_queues.setdefault(job, threading.Lock()):
            if self.file:
                with _job_lock(self.file, job):
                    yield
            else:
                with self._explained(), self._engine.connect() as connection:
                    connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _lock_key(job)})
                    yield

    def is_alone(self) -> bool:
        """Whether nobody else has the workspace open."""
        if not self.file:
            others = "datname = current_database() AND application_name LIKE 'wobrec %' AND application_name <> :own"
            with self.reading() as session:
                count = text(f"SELECT count(*) FROM pg_stat_activity WHERE {others}")
                return not session.connection().scalar(count, {"own": self._name})
        self._engine.dispose()
        try:
            with closing(sqlite3.connect(self.file, timeout=0, isolation_level=None)) as probe:
                probe.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
        except sqlite3.OperationalError:
            return False
        return True

    def compact(self) -> None:
        """Rewrites the database, so that its files keep no bytes of deleted rows. Writers wait meanwhile."""
        # A table that is in use is skipped, since waiting for it would also hold up all who ask after us.
        statements = ["VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"] if self.file else ["VACUUM (FULL, SKIP_LOCKED)"]
        with self._turn, self._explained(), self._engine.connect() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT")
            connection.detach()  # so that the pool does not hand it out again with other settings
            for statement in statements:
                connection.exec_driver_sql(statement)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turns the database's errors into ours."""
        try:
            yield
        except IntegrityError as error:
            cause = first_line(error.orig or error)
            raise WobrecError(
                f"The site was changed or removed while this command ran ({cause}). Run it again."
            ) from None
        except DBAPIError as error:
            if self.file:
                raise _unusable(self.file, error) from None
            cause = first_line(error.orig or error)
            raise WobrecError(f"Cannot use {self._shown}: {cause}. Check the URL, and that the server is up.") from None

    def _migrate(self) -> None:
        with self.reading() as session:
            connection = session.connection()
            known = inspect(connection).has_table("alembic_version")
            if known and connection.scalar(text("SELECT version_num FROM alembic_version")) == REVISION:
                return
        log.debug("Migrating the database to revision %s", REVISION)
        # Alembic is slow to import, and most commands find nothing to migrate.
        from alembic import command, config, util

        settings = config.Config()
        settings.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
        with self.writing() as session:
            settings.attributes["connection"] = session.connection()
            try:
                command.upgrade(settings, "head")
            except util.CommandError:
                raise WobrecError(f"{self._shown} was written by a newer wobrec. Upgrade wobrec to open it.") from None


def _lock_key(job: str) -> int:
    """A job's name as a number that fits PostgreSQL's 64-bit advisory locks."""
    return int(hashlib.sha256(f"wobrec {job}".encode()).hexdigest()[:15], 16)


def _job_lock(database: Path, job: str) -> BaseFileLock:
    return FileLock(database.with_name("locks") / str(_lock_key(job)), mode=0o600, thread_local=False)


def _postgresql(url: URL, name: str) -> Engine:
    arguments = {"application_name": name, "connect_timeout": 10}
    try:
        return create_engine(url.set(drivername="postgresql+psycopg"), pool_pre_ping=True, connect_args=arguments)
    except ImportError:
        raise missing_extra("psycopg", "postgres") from None


def _sqlite(url: URL, file: Path) -> Engine:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not file.exists():  # closing a file drops the locks that this process holds on it
        file.touch(mode=0o600)
    # Switching a new file to WAL does not wait for other processes that are doing the same.
    with FileLock(file.with_name("locks") / "opening", mode=0o600):
        engine = create_engine(url, connect_args={"timeout": BUSY_SECONDS}, max_overflow=-1)
        event.listen(engine, "connect", _configure)
        event.listen(engine, "begin", _begin)
        try:
            engine.connect().close()
        except DBAPIError as error:
            raise _unusable(file, error) from None
    return engine


def _unusable(file: Path, error: DBAPIError) -> WobrecError:
    """SQLite says "disk I/O error" if it has no room for the index of its log, which even a reader needs."""
    if getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL or is_full(file.parent):
        return disk_full(file)
    return WobrecError(f"Cannot use {file}: {first_line(error.orig or error)}. Check the disk and the file.")


def _configure(connection: Any, _record: object) -> None:
    connection.isolation_level = None
    for pragma in ("journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin(connection: Connection) -> None:
    if connection.get_execution_options().get("isolation_level") == "AUTOCOMMIT":
        return
    # SQLite's busy timeout does not cover a reader that turns into a writer, so writers take the lock at once.
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writing") else "BEGIN")
