"""Where a user's work is kept: a database, blobs, and two readable files for each site."""

import re
import secrets
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Self

from sqlmodel import Session, SQLModel, col, delete, func, insert, select, update

from storage.database.assignments import AssignmentRepository
from storage.database.connection import Database
from storage.database.crowd import CampaignRepository, DraftRepository, PaymentRepository, WorkerRepository
from storage.database.repositories import MissRepository, ReportRepository, TaskRepository
from storage.database.tables import EventRow, ExchangeRow, SettingRow, SiteRow, StepRow, VisitRow
from storage.errors import WobrecError, unknown
from storage.files.blobs import Blobs, digest_of
from storage.files.stores import cache_folder, is_s3, store_at
from storage.files.text import decode
from storage.locations import EXAMPLE, Location
from storage.records import codec
from storage.records.demonstration import Demonstration, Step, TimedEvent
from storage.records.http import Exchange
from storage.records.recording import Conditions, Learned, Recording, Visit, VisitKind
from storage.records.tasks import Task

ADDING_SITE = "adding a site"  # the job of whoever has stored blobs for visits that have no row yet
SITE_NAME = re.compile(r"[^\W_](?:[\w.-]{0,78}\w)?")
# Windows takes these for devices, also before an extension, so no folder can have such a name.
DEVICE_NAME = re.compile(r"(con|prn|aux|nul|(com|lpt)[0-9¹²³])(\..*)?", re.IGNORECASE)


def check_site_name(name: str) -> str:
    if not SITE_NAME.fullmatch(name):
        raise WobrecError(f'"{name}" cannot name a site. Use up to 80 letters, digits, ".", "-" and "_".')
    return name


def check_new_site_name(name: str) -> str:
    """Stricter than `check_site_name`, which must pass every site that a workspace or a bundle has already."""
    if device := DEVICE_NAME.fullmatch(check_site_name(name)):
        raise WobrecError(
            f'"{name}" cannot name a site, because Windows keeps "{device[1]}" for a device. '
            f"Choose another, such as: --name site-{name}"
        )
    return name


class Workspace:
    """An open workspace. Its methods keep sites and visits, and its repositories all the other records.

    `folder` is local, for what only this machine needs. Another process can open `location`.
    """

    def __init__(self, location: str | Path) -> None:
        named = Location.parse(location)
        self.database = Database(named.database)
        files = named.files or self.setting("files")
        if not files:
            raise WobrecError(f"Say once where this workspace's files go, a folder or S3, as in {EXAMPLE}")
        if "://" in str(location) and self.setting("files") != files:
            self.put_setting("files", files)
        self.location = str(replace(named, files=files))
        if is_s3(files):
            self.folder = cache_folder() / "workspaces" / digest_of(files.encode())[:16]
        else:
            self.folder = Path(files)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.store = store_at(files)
        self.blobs = Blobs(self.store)
        self.tasks = TaskRepository(self.database)
        self.misses = MissRepository(self.database)
        self.reports = ReportRepository(self.database)
        self.campaigns = CampaignRepository(self.database)
        self.assignments = AssignmentRepository(self.database)
        self.workers = WorkerRepository(self.database)
        self.drafts = DraftRepository(self.database)
        self.payments = PaymentRepository(self.database)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def setting(self, name: str) -> str:
        with self.database.reading() as session:
            return row.value if (row := session.get(SettingRow, name)) else ""

    def put_setting(self, name: str, value: str, keep: bool = False) -> str:
        """With `keep`, a value that is there stays. Returns the one that holds."""
        with self.database.writing() as session:
            known = session.get(SettingRow, name) if keep else None
            return (known or session.merge(SettingRow(name=name, value=value))).value

    def sites(self) -> dict[str, str]:
        """Each site's start URL, by name."""
        with self.database.reading() as session:
            return dict(sorted(session.exec(select(SiteRow.name, SiteRow.url))))

    def start_url(self, site: str) -> str:
        with self.database.reading() as session:
            if SITE_NAME.fullmatch(site) and (row := session.get(SiteRow, site)):
                return row.url
        raise unknown("site", site, self.sites(), "wobrec site list")

    def add_site(
        self, recording: Recording, events: Callable[[str], Iterable[TimedEvent]], tasks: Iterable[Task]
    ) -> None:
        """A whole new site, in one transaction."""
        check_site_name(recording.name)
        with self.database.in_turn(ADDING_SITE):
            for digest in recording.digests():
                self.blobs.put(recording.blob(digest))
            self._add_rows(recording, events, tasks)

    def _add_rows(
        self, recording: Recording, events: Callable[[str], Iterable[TimedEvent]], tasks: Iterable[Task]
    ) -> None:
        site = recording.name
        with self.editing(site), self.database.writing() as session:
            session.add(SiteRow(name=site, url=recording.url))
            session.flush()  # fails if the name was taken meanwhile, before that site's files are replaced
            self.put_learned(site, recording.learned)
            self.store.put(_key(site, "rules.txt"), recording.rules.encode())
            for position, visit in enumerate(recording.visits, 1):
                session.add(VisitRow(id=visit.id, site=site, position=position, record=codec.dump(visit)))
            session.flush()
            _insert(
                session,
                ExchangeRow,
                ({"visit": each.visit, "record": codec.dump(each)} for each in recording.exchanges),
            )
            for visit in recording.visits:
                _insert_demonstration(session, visit, recording.steps[visit.id], events(visit.id))
            self.tasks.put_all(session, tasks)

    def remove_site(self, site: str) -> None:
        self.start_url(site)  # raises if there is no such site
        with self.editing(site):
            with self.database.writing() as session:
                session.exec(delete(SiteRow).where(col(SiteRow.name) == site))
            for key, _ in list(self.store.listing(f"sites/{site}")):
                self.store.delete(key)

    def add_visit(self, site: str, kind: VisitKind, url: str, conditions: Conditions, by: str = "") -> Visit:
        visit = Visit(f"v{secrets.token_hex(5)}", kind, url, conditions, by=by)
        with self.database.writing() as session:
            if not session.get(SiteRow, check_site_name(site)):
                session.add(SiteRow(name=check_new_site_name(site), url=url))
                session.flush()
            last = session.exec(select(func.max(VisitRow.position)).where(VisitRow.site == site)).one()
            session.add(VisitRow(id=visit.id, site=site, position=(last or 0) + 1, record=codec.dump(visit)))
        return visit

    def finish_visit(self, visit: Visit) -> Visit:
        return self.update_visit(replace(visit, finished=True))

    def update_visit(self, visit: Visit) -> Visit:
        with self.database.writing() as session:
            session.exec(update(VisitRow).where(col(VisitRow.id) == visit.id).values(record=codec.dump(visit)))
        return visit

    def visit(self, visit_id: str) -> Visit | None:
        with self.database.reading() as session:
            row = session.get(VisitRow, visit_id)
            return codec.parse(Visit, row.record) if row else None

    def sites_of(self, visit_ids: Iterable[str]) -> set[str]:
        """The sites that have these visits."""
        with self.database.reading() as session:
            return {row.site for each in visit_ids if (row := session.get(VisitRow, each))}

    def set_start_url(self, site: str, url: str) -> None:
        with self.database.writing() as session:
            session.exec(update(SiteRow).where(col(SiteRow.name) == site).values(url=url))

    def add_demonstration(self, visit: Visit, demonstration: Demonstration) -> None:
        with self.database.writing(appends_only=True) as session:
            _insert_demonstration(session, visit, demonstration.steps, demonstration.events)

    def discard_visit(self, visit: Visit) -> None:
        """Drop a visit that came to nothing, and its site if that has no other."""
        with self.database.writing() as session:
            site = session.exec(select(VisitRow.site).where(VisitRow.id == visit.id)).first()
            session.exec(delete(VisitRow).where(col(VisitRow.id) == visit.id))
            if not session.exec(select(VisitRow.id).where(VisitRow.site == site)).first():
                session.exec(delete(SiteRow).where(col(SiteRow.name) == site))

    def visits(self, site: str) -> list[Visit]:
        self.start_url(site)  # raises if there is no such site
        with self.database.reading() as session:
            rows = session.exec(select(VisitRow.record).where(VisitRow.site == site).order_by(col(VisitRow.position)))
            return [codec.parse(Visit, row) for row in rows]

    def add_exchanges(self, visit: Visit, exchanges: Iterable[Exchange]) -> None:
        rows = [{"visit": visit.id, "record": codec.dump(replace(each, visit=visit.id))} for each in exchanges]
        with self.database.writing(appends_only=True) as session:
            _insert(session, ExchangeRow, rows)

    def revise_exchanges(self, visit: Visit, revised: Callable[[Exchange], Exchange]) -> None:
        """Store each of an unfinished visit's exchanges as `revised` gives it."""
        with self.database.writing(appends_only=True) as session:  # only its own capture writes to these rows
            for row in session.exec(select(ExchangeRow).where(ExchangeRow.visit == visit.id)).all():
                row.record = codec.dump(revised(codec.parse(Exchange, row.record)))

    def exchange_counts(self, site: str) -> dict[str, int]:
        """How many exchanges each visit has."""
        query = select(VisitRow.id, func.count()).join(ExchangeRow).where(VisitRow.site == site).group_by(VisitRow.id)
        with self.database.reading() as session:
            return dict(session.exec(query).all())

    def put_step(self, visit: Visit, position: int, step: Step, total: int) -> None:
        """Store a step in place of any other at its position, and of a last one that it has absorbed."""
        absorbed = (col(StepRow.visit) == visit.id, col(StepRow.position) >= total)
        with self.database.writing(appends_only=True) as session:
            session.exec(delete(StepRow).where(*absorbed))
            session.merge(StepRow(visit=visit.id, position=position, record=codec.dump(step)))

    def add_events(self, visit: Visit, events: Iterable[TimedEvent]) -> None:
        self.add_demonstration(visit, Demonstration(events=tuple(events)))

    def steps(self, visit_id: str) -> tuple[Step, ...]:
        with self.database.reading() as session:
            rows = session.exec(select(StepRow.record).where(StepRow.visit == visit_id).order_by(col(StepRow.position)))
            return tuple(codec.parse(Step, row) for row in rows)

    def events(self, visit_id: str) -> tuple[TimedEvent, ...]:
        with self.database.reading() as session:
            rows = session.exec(select(EventRow.record).where(EventRow.visit == visit_id).order_by(col(EventRow.id)))
            return tuple(codec.parse(TimedEvent, row) for row in rows)

    def recording(self, site: str, only: Visit | None = None) -> Recording:
        """A site's visits that count, with their exchanges and steps; or just the visit `only`, finished or not."""
        visits = self.visits(site)
        visits = [each for each in visits if each.id == only.id] if only else [each for each in visits if each.counts]
        if not visits:
            raise WobrecError(f'"{site}" has no finished visit. Wait for one, or capture or import it again.')
        exchanges: dict[str, list[Exchange]] = {visit.id: [] for visit in visits}
        steps: dict[str, list[Step]] = {visit.id: [] for visit in visits}
        own = VisitRow.id == only.id if only else VisitRow.site == site
        with self.database.reading() as session:
            traffic = select(ExchangeRow.visit, ExchangeRow.record).join(VisitRow).where(own)
            for visit, record in session.exec(traffic.order_by(col(ExchangeRow.id))):
                exchanges.get(visit, []).append(codec.parse(Exchange, record))
            shown = select(StepRow.visit, StepRow.record).join(VisitRow).where(own)
            for visit, record in session.exec(shown.order_by(col(StepRow.position))):
                steps.get(visit, []).append(codec.parse(Step, record))
        ordered = [each for made in exchanges.values() for each in sorted(made, key=lambda each: each.started)]
        return Recording(
            name=site,
            url=self.start_url(site),
            visits=visits,
            exchanges=ordered,
            blob=self.blobs.get,
            steps={visit: tuple(its_steps) for visit, its_steps in steps.items()},
            learned=self.learned(site),
            rules=self.rules(site),
        )

    def site_file(self, site: str, name: str) -> str:
        """Where a person finds a site's `rules.txt` or `learned.json`."""
        return self.store.where(_key(site, name))

    def editing(self, site: str) -> AbstractContextManager[None]:
        """Hold this from reading a site's `rules.txt` or `learned.json` to writing it, so that no change is lost."""
        return self.database.in_turn(f"editing {site}")

    def rules(self, site: str) -> str:
        return decode(self.store.get(_key(site, "rules.txt")) or b"", self.site_file(site, "rules.txt")).text

    def add_rule(self, site: str, rule: str) -> None:
        with self.editing(site):
            lines = self.rules(site).splitlines()
            if rule not in lines:
                self.store.put(_key(site, "rules.txt"), "\n".join([*lines, rule, ""]).encode())

    def learned(self, site: str) -> Learned:
        text = self.store.get(_key(site, "learned.json"))
        return Learned() if text is None else codec.parse(Learned, text, self.site_file(site, "learned.json"))

    def put_learned(self, site: str, learned: Learned) -> None:
        self.store.put(_key(site, "learned.json"), codec.dump(learned, indent=2).encode())


def _key(site: str, name: str) -> str:
    return f"sites/{check_site_name(site)}/{name}"


def _insert(session: Session, table: type[SQLModel], rows: Iterable[Mapping[str, object]]) -> None:
    if listed := list(rows):
        session.connection().execute(insert(table), listed)


def _insert_demonstration(session: Session, visit: Visit, steps: Iterable[Step], events: Iterable[TimedEvent]) -> None:
    numbered = enumerate(map(codec.dump, steps))
    _insert(session, StepRow, ({"visit": visit.id, "position": place, "record": each} for place, each in numbered))
    _insert(session, EventRow, ({"visit": visit.id, "record": codec.dump(each)} for each in events))
