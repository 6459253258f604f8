"""Opening the database, migrating it, and its transactions."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, event, inspect, text
from sqlalchemy.exc import DatabaseError, IntegrityError
from sqlmodel import Session, create_engine

from storage.errors import WobrecError

REVISION = "1"
BUSY_SECONDS = 60


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        path.touch(mode=0o600)
        self._engine = create_engine(URL.create("sqlite", database=str(path)), connect_args={"timeout": BUSY_SECONDS})
        event.listen(self._engine, "connect", _configure)
        event.listen(self._engine, "begin", _begin)
        self._writer = self._engine.execution_options(writing=True)
        self._migrate()

    @contextmanager
    def reading(self) -> Iterator[Session]:
        with self._explained(), Session(self._engine) as session:
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        with self._explained(), Session(self._writer) as session, session.begin():
            yield session

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except IntegrityError as error:
            raise WobrecError(f"The site was removed while this command ran ({error.orig}). Run it again.") from None
        except DatabaseError as error:
            raise WobrecError(f"Cannot use {self._path}: {error.orig}. Check the disk and the file.") from None

    def _migrate(self) -> None:
        with self.reading() as session:
            connection = session.connection()
            known = inspect(connection).has_table("alembic_version")
            if known and connection.scalar(text("SELECT version_num FROM alembic_version")) == REVISION:
                return
        # Alembic is slow to import, and most commands find nothing to migrate.
        from alembic import command, config, util

        settings = config.Config()
        settings.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
        with self.writing() as session:
            settings.attributes["connection"] = session.connection()
            try:
                command.upgrade(settings, "head")
            except util.CommandError:
                raise WobrecError(f"{self._path} was written by a newer wobrec. Upgrade wobrec to open it.") from None


def _configure(connection: Any, _record: object) -> None:
    connection.isolation_level = None
    for pragma in ("journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin(connection: Connection) -> None:
    # SQLite's busy timeout does not cover a reader that turns into a writer, so writers take the lock at once.
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writing") else "BEGIN")
