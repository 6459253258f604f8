"""Sites, visits, their traffic and demonstrations, misses and tasks."""

from typing import Any

from alembic import op
from sqlalchemy import Column, ForeignKey, Integer, String

revision = "1"
down_revision = None


def _owner(name: str, key: str, primary: bool = False) -> Column[Any]:
    owner = ForeignKey(f"{name}.{key}", ondelete="CASCADE")
    return Column(name, String, owner, nullable=False, primary_key=primary, index=not primary)


def _required(name: str, kind: Any = String, primary: bool = False) -> Column[Any]:
    return Column(name, kind, nullable=False, primary_key=primary)


def upgrade() -> None:
    tables = {
        "visit": [_required("id", primary=True), _owner("site", "name"), _required("position", Integer)],
        "exchange": [_required("id", Integer, primary=True), _owner("visit", "id")],
        "step": [_owner("visit", "id", primary=True), _required("position", Integer, primary=True)],
        "event": [_required("id", Integer, primary=True), _owner("visit", "id")],
        "miss": [_owner("site", "name", primary=True), _required("key", primary=True), _required("count", Integer)],
        "task": [
            _required("id", primary=True),
            _owner("site", "name"),
            _required("position", Integer),
            Column("verification", String),
        ],
    }
    op.create_table("site", _required("name", primary=True), _required("url"))
    for name, columns in tables.items():
        op.create_table(name, *columns, _required("record"))
