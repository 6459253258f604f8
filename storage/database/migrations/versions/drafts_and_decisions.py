"""Workers' drafts, the requester's decisions, who met each miss, and who has passed the quiz."""

from alembic import op
from sqlalchemy import Boolean, Column, Double, ForeignKey, ForeignKeyConstraint, Integer, String, false

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "draft",
        Column("worker", String, ForeignKey("worker.id", ondelete="CASCADE"), primary_key=True),
        Column("key", String, primary_key=True),
        Column("value", String, nullable=False),
    )
    op.create_table(
        "decision",
        Column("id", Integer, primary_key=True),
        Column("assignment", String, ForeignKey("assignment.id", ondelete="CASCADE"), nullable=False, index=True),
        Column("at", Double, nullable=False),
        *(Column(name, String, nullable=False) for name in ("action", "reason", "earlier_state", "earlier_reason")),
    )
    op.create_table(
        "miss_author",
        *(Column(name, String, primary_key=True) for name in ("site", "key", "author")),
        Column("count", Integer, nullable=False),
        ForeignKeyConstraint(["site", "key"], ["miss.site", "miss.key"], ondelete="CASCADE"),
    )
    op.add_column("worker", Column("passed_quiz", Boolean, nullable=False, server_default=false()))
    # Only those who had passed were ever given work.
    op.execute(
        "UPDATE worker SET passed_quiz = TRUE WHERE state = 'qualified' OR id IN (SELECT worker FROM assignment)"
    )
