import sqlite3
import stat

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlmodel import SQLModel, create_engine

from storage.errors import WobrecError
from storage.workspace import Workspace, locate


def test_the_migrations_build_the_tables_that_the_code_uses(workspace):
    with create_engine(f"sqlite:///{workspace.folder}/wobrec.sqlite").connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), SQLModel.metadata) == []


def test_a_workspace_from_a_newer_version_asks_for_an_upgrade(workspace):
    with sqlite3.connect(workspace.folder / "wobrec.sqlite") as connection:
        connection.execute("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(WobrecError, match="Upgrade wobrec"):
        Workspace(workspace.folder)


def test_a_body_is_stored_once_and_for_its_owner_only(workspace):
    assert workspace.blobs.get(workspace.blobs.put(b"tea")) == b"tea"
    workspace.blobs.put(b"tea")
    (blob,) = (path for path in workspace.blobs.folder.rglob("*") if path.is_file())
    assert stat.S_IMODE(blob.stat().st_mode) == 0o600


def test_the_option_outranks_the_environment_and_that_the_settings_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = [locate().name]
    (tmp_path / "wobrec.toml").write_text('workspace = "filed"')
    found.append(locate().name)
    monkeypatch.setenv("WOBREC_WORKSPACE", "set")
    assert [*found, locate().name, locate(tmp_path / "given").name] == ["wobrec-data", "filed", "set", "given"]
