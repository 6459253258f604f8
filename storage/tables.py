"""The database's tables. A row has the columns that queries need, and its record as JSON."""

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


class TaskRow(SQLModel, table=True):
    __tablename__ = "task"
    id: str = Field(primary_key=True)
    site: str = Field(foreign_key="site.name", ondelete="CASCADE", index=True)
    position: int
    record: str
    verification: str | None = None
