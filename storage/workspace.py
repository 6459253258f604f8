"""Where a user's work is kept: a database, blobs, and two readable files for each site."""

import os
import re
import secrets
import shutil
import tomllib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Self

from sqlmodel import col, delete, func, insert, select

from storage import codec
from storage.blobs import Blobs
from storage.database import Database
from storage.demonstration import Demonstration, Step, TimedEvent
from storage.errors import WobrecError, unknown
from storage.files import write_whole
from storage.ledgers import MissLedger, TaskLedger
from storage.recording import Conditions, Learned, Recording, Visit, VisitKind
from storage.tables import EventRow, ExchangeRow, SiteRow, StepRow, VisitRow
from storage.traffic import Exchange

SITE_NAME = re.compile(r"[^\W_](?:[\w.-]{0,78}\w)?")


def locate(given: Path | None = None) -> Path:
    """The workspace named by the option, the environment or `wobrec.toml`, in that order."""
    if named := given or os.environ.get("WOBREC_WORKSPACE"):
        return Path(named).expanduser()
    settings = Path("wobrec.toml")
    try:
        folder = tomllib.loads(settings.read_text("utf-8-sig")).get("workspace") if settings.exists() else None
        return Path(folder or "wobrec-data").expanduser()
    except (ValueError, TypeError) as error:
        raise WobrecError(f'Cannot read wobrec.toml: {error}. It should hold: workspace = "FOLDER"') from None


def check_site_name(name: str) -> str:
    if not SITE_NAME.fullmatch(name):
        raise WobrecError(f'"{name}" cannot name a site. Use up to 80 letters, digits, ".", "-" and "_".')
    return name


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        if folder.is_file():
            raise WobrecError(f"{folder} is a file, but a workspace is a folder. Name another with --workspace.")
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._database = Database(self.folder / "wobrec.sqlite")
        self.blobs = Blobs(self.folder / "blobs")
        self.tasks = TaskLedger(self._database)
        self.misses = MissLedger(self._database)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    def sites(self) -> dict[str, str]:
        """Each site's start URL, by name."""
        with self._database.reading() as session:
            return {row.name: row.url for row in session.exec(select(SiteRow).order_by(SiteRow.name))}

    def start_url(self, site: str) -> str:
        sites = self.sites()
        if site not in sites:
            raise unknown("site", site, sites, "wobrec site list")
        return sites[site]

    def remove_site(self, site: str) -> None:
        self.start_url(site)
        with self._database.writing() as session:
            session.exec(delete(SiteRow).where(col(SiteRow.name) == site))
        shutil.rmtree(self.rules_path(site).parent, ignore_errors=True)

    def add_visit(self, site: str, kind: VisitKind, url: str, conditions: Conditions) -> Visit:
        visit = Visit(f"v{secrets.token_hex(5)}", kind, url, conditions)
        with self._database.writing() as session:
            if not session.get(SiteRow, check_site_name(site)):
                session.add(SiteRow(name=site, url=url))
                session.flush()
            last = session.exec(select(func.max(VisitRow.position)).where(VisitRow.site == site)).one()
            session.add(VisitRow(id=visit.id, site=site, position=(last or 0) + 1, record=codec.dump(visit)))
        return visit

    def finish_visit(self, visit: Visit) -> Visit:
        visit = replace(visit, finished=True)
        with self._database.writing() as session:
            row = session.get_one(VisitRow, visit.id)
            row.record = codec.dump(visit)
            if row.position == 1:
                session.get_one(SiteRow, row.site).url = visit.url
        return visit

    def discard_visit(self, visit: Visit) -> None:
        """Drop a visit that came to nothing, and its site if that has no other."""
        with self._database.writing() as session:
            site = session.get_one(VisitRow, visit.id).site
            session.exec(delete(VisitRow).where(col(VisitRow.id) == visit.id))
            if not session.exec(select(VisitRow.id).where(VisitRow.site == site)).first():
                session.exec(delete(SiteRow).where(col(SiteRow.name) == site))

    def visits(self, site: str) -> list[Visit]:
        self.start_url(site)
        with self._database.reading() as session:
            rows = session.exec(select(VisitRow.record).where(VisitRow.site == site).order_by(col(VisitRow.position)))
            return [codec.parse(Visit, row) for row in rows]

    def add_exchanges(self, visit: Visit, exchanges: Iterable[Exchange]) -> None:
        rows = [{"visit": visit.id, "record": codec.dump(replace(each, visit=visit.id))} for each in exchanges]
        if rows:
            with self._database.writing() as session:
                session.exec(insert(ExchangeRow), params=rows)

    def exchange_counts(self, site: str) -> dict[str, int]:
        """How many exchanges each visit has."""
        query = select(VisitRow.id, func.count()).join(ExchangeRow).where(VisitRow.site == site).group_by(VisitRow.id)
        with self._database.reading() as session:
            return dict(session.exec(query).all())

    def put_step(self, visit: Visit, position: int, step: Step, total: int) -> None:
        """Store a step in place of any other at its position, and of a last one that it has absorbed."""
        absorbed = (col(StepRow.visit) == visit.id, col(StepRow.position) >= total)
        with self._database.writing() as session:
            session.exec(delete(StepRow).where(*absorbed))
            session.merge(StepRow(visit=visit.id, position=position, record=codec.dump(step)))

    def add_events(self, visit: Visit, events: Iterable[TimedEvent]) -> None:
        with self._database.writing() as session:
            session.add_all(EventRow(visit=visit.id, record=codec.dump(event)) for event in events)

    def demonstration(self, visit_id: str) -> Demonstration:
        with self._database.reading() as session:
            events = session.exec(select(EventRow.record).where(EventRow.visit == visit_id).order_by(col(EventRow.id)))
            return Demonstration(self._steps(visit_id), tuple(codec.parse(TimedEvent, row) for row in events))

    def _steps(self, visit_id: str) -> tuple[Step, ...]:
        with self._database.reading() as session:
            rows = session.exec(select(StepRow.record).where(StepRow.visit == visit_id).order_by(col(StepRow.position)))
            return tuple(codec.parse(Step, row) for row in rows)

    def recording(self, site: str, only: Visit | None = None) -> Recording:
        visits = [visit for visit in self.visits(site) if only is None or visit.id == only.id]
        exchanges: list[Exchange] = []
        with self._database.reading() as session:
            for visit in visits:
                query = select(ExchangeRow.record).where(ExchangeRow.visit == visit.id).order_by(col(ExchangeRow.id))
                exchanges += sorted((codec.parse(Exchange, row) for row in session.exec(query)), key=_start_of)
        steps = {visit.id: self._steps(visit.id) for visit in visits}
        url = self.start_url(site)
        return Recording(site, url, visits, exchanges, self.blobs.get, steps, self.learned(site), self.rules(site))

    def rules_path(self, site: str) -> Path:
        return self.folder / "sites" / check_site_name(site) / "rules.txt"

    def rules(self, site: str) -> str:
        path = self.rules_path(site)
        return path.read_text("utf-8-sig", errors="replace") if path.exists() else ""

    def add_rule(self, site: str, rule: str) -> None:
        lines = self.rules(site).splitlines()
        if rule not in lines:
            write_whole(self.rules_path(site), "\n".join([*lines, rule, ""]).encode())

    def learned_path(self, site: str) -> Path:
        return self.rules_path(site).with_name("learned.json")

    def learned(self, site: str) -> Learned:
        path = self.learned_path(site)
        return codec.parse(Learned, path.read_bytes(), str(path)) if path.exists() else Learned()

    def put_learned(self, site: str, learned: Learned) -> None:
        write_whole(self.learned_path(site), codec.dump(learned, indent=2).encode())


def _start_of(exchange: Exchange) -> float:
    return exchange.started
