"""Sites, visits, their traffic and demonstrations, misses, tasks, reports and the crowd."""

from typing import Any

from alembic import op
from sqlalchemy import Column, Double, ForeignKey, Integer, String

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
            Column("position", Integer, nullable=False, index=True),
            Column("verification", String),
        ],
        "report": [_required("id", primary=True), _owner("site", "name")],
        "annotation": [_owner("report", "id", primary=True), _required("author", primary=True)],
        "campaign": [_required("name", primary=True)],
    }
    op.create_table("site", _required("name", primary=True), _required("url"))
    for name, columns in tables.items():
        op.create_table(name, *columns, _required("record"))
    op.create_table("setting", _required("name", primary=True), _required("value"))
    op.create_table(
        "worker",
        _required("id", primary=True),
        _owner("campaign", "name"),
        *map(_required, ("recruiter", "participant", "submission", "state", "note", "code")),
        _required("mistakes", Integer),
    )
    op.create_table(
        "assignment",
        _required("id", primary=True),
        _owner("campaign", "name"),
        *(Column(name, String, nullable=False, index=True) for name in ("key", "state", "worker")),
        *map(_required, ("kind", "given", "result", "reason")),
        *(_required(name, Double) for name in ("created", "leased", "expires", "submitted")),
    )
    op.create_table(
        "payment",
        _required("key", primary=True),
        _owner("campaign", "name"),
        *map(_required, ("worker", "state")),
        _required("cents", Integer),
    )
