"""The database's tables. A row has the columns that queries need, and its record as JSON."""

from sqlalchemy import Double, ForeignKeyConstraint
from sqlmodel import Field, SQLModel


class SiteRow(SQLModel, table=True):
    __tablename__ = "site"
    name: str = Field(primary_key=True)
    url: str


class VisitRow(SQLModel, table=True):
    __tablename__ = "visit"
    id: str = Field(primary_key=True)
    site: str = Field(foreign_key="site.name", ondelete="CASCADE", index=True)
    position: int
    record: str


class ExchangeRow(SQLModel, table=True):
    __tablename__ = "exchange"
    id: int | None = Field(default=None, primary_key=True)
    visit: str = Field(foreign_key="visit.id", ondelete="CASCADE", index=True)
    record: str


class StepRow(SQLModel, table=True):
    __tablename__ = "step"
    visit: str = Field(foreign_key="visit.id", ondelete="CASCADE", primary_key=True)
    position: int = Field(primary_key=True)
    record: str


class EventRow(SQLModel, table=True):
    __tablename__ = "event"
    id: int | None = Field(default=None, primary_key=True)
    visit: str = Field(foreign_key="visit.id", ondelete="CASCADE", index=True)
    record: str


class MissRow(SQLModel, table=True):
    __tablename__ = "miss"
    site: str = Field(foreign_key="site.name", ondelete="CASCADE", primary_key=True)
    key: str = Field(primary_key=True)
    count: int
    record: str


class MissAuthorRow(SQLModel, table=True):
    """How many of a miss's count are one worker's. A miss holds what was typed, so it is deleted with their work."""

    __tablename__ = "miss_author"
    __table_args__ = (ForeignKeyConstraint(["site", "key"], ["miss.site", "miss.key"], ondelete="CASCADE"),)
    site: str = Field(primary_key=True)
    key: str = Field(primary_key=True)
    author: str = Field(primary_key=True)
    count: int


class TaskRow(SQLModel, table=True):
    __tablename__ = "task"
    id: str = Field(primary_key=True)
    site: str = Field(foreign_key="site.name", ondelete="CASCADE", index=True)
    position: int = Field(index=True)
    record: str
    verification: str | None = None


class SettingRow(SQLModel, table=True):
    __tablename__ = "setting"
    name: str = Field(primary_key=True)
    value: str


class ReportRow(SQLModel, table=True):
    __tablename__ = "report"
    id: str = Field(primary_key=True)
    site: str = Field(foreign_key="site.name", ondelete="CASCADE", index=True)
    record: str


class AnnotationRow(SQLModel, table=True):
    __tablename__ = "annotation"
    report: str = Field(foreign_key="report.id", ondelete="CASCADE", primary_key=True)
    author: str = Field(primary_key=True)
    record: str


class CampaignRow(SQLModel, table=True):
    __tablename__ = "campaign"
    name: str = Field(primary_key=True)
    record: str


class WorkerRow(SQLModel, table=True):
    """`id` is a pseudonym. `participant` and `submission` are the recruiter's names, and are never exported."""

    __tablename__ = "worker"
    id: str = Field(primary_key=True)
    campaign: str = Field(foreign_key="campaign.name", ondelete="CASCADE", index=True)
    recruiter: str
    participant: str = ""
    submission: str = ""
    state: str = "new"
    note: str = ""
    code: str = ""
    mistakes: int = 0
    passed_quiz: bool = False


class DraftRow(SQLModel, table=True):
    """What a worker has typed and not yet handed in. `value` is JSON."""

    __tablename__ = "draft"
    worker: str = Field(foreign_key="worker.id", ondelete="CASCADE", primary_key=True)
    key: str = Field(primary_key=True)
    value: str


class AssignmentRow(SQLModel, table=True):
    """`key` says what it is for, so that none is made twice. `given` and `result` are JSON. Times are Unix seconds."""

    __tablename__ = "assignment"
    id: str = Field(primary_key=True)
    campaign: str = Field(foreign_key="campaign.name", ondelete="CASCADE", index=True)
    kind: str
    key: str = Field(index=True)
    given: str
    state: str = Field(default="open", index=True)
    worker: str = Field(default="", index=True)
    created: float = Field(sa_type=Double)
    leased: float = Field(default=0, sa_type=Double)
    expires: float = Field(default=0, sa_type=Double)
    submitted: float = Field(default=0, sa_type=Double)
    result: str = "{}"
    reason: str = ""


class DecisionRow(SQLModel, table=True):
    __tablename__ = "decision"
    id: int | None = Field(default=None, primary_key=True)
    assignment: str = Field(foreign_key="assignment.id", ondelete="CASCADE", index=True)
    at: float = Field(sa_type=Double)
    action: str
    reason: str
    earlier_state: str
    earlier_reason: str


class PaymentRow(SQLModel, table=True):
    """The intent is stored before any money moves. `key` says what it pays for."""

    __tablename__ = "payment"
    key: str = Field(primary_key=True)
    campaign: str = Field(foreign_key="campaign.name", ondelete="CASCADE", index=True)
    worker: str
    cents: int
    state: str
