import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text
from sqlmodel import SQLModel

from storage.errors import WobrecError
from storage.workspace import Workspace


def test_the_migrations_build_the_tables_that_the_code_uses(workspace):
    with workspace.database.reading() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), SQLModel.metadata) == []


def test_a_workspace_from_a_newer_version_asks_for_an_upgrade(workspace):
    with workspace.database.writing() as session:
        session.connection().execute(text("UPDATE alembic_version SET version_num = '999'"))
    with pytest.raises(WobrecError, match="Upgrade wobrec"):
        Workspace(workspace.location)


def test_only_one_gets_an_exclusive_job(workspace):
    with Workspace(workspace.location) as other:
        with workspace.database.exclusively("job") as first, other.database.exclusively("job") as second:
            assert (first, second) == (True, False)
        with other.database.exclusively("job") as later:
            assert later
