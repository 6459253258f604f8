"""One demonstration, many tasks: its steps run again on the live site with other values, and each run is recorded."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from recorder.browser.devtools import DevToolsError
from recorder.browser.driver import OPTIONAL_STEPS
from recorder.capture import CaptureSession, LiveVisit, capture_session
from recorder.loop import run
from recorder.proxy.politeness import Politeness
from recorder.trust import Trust
from replay_server.index.index import Index
from replay_server.learning.learning import learn
from replay_server.live.consent import Consent, ways_to_consent
from storage.errors import WobrecError
from storage.records.demonstration import Step
from storage.records.tasks import Task
from storage.workspace import Workspace
from task_builder.authoring.answer_elements import Found, in_place
from task_builder.authoring.binding import bind, substitute
from task_builder.authoring.drafts import slots_of, task_id
from task_builder.checks.answer import AnswerCheck
from task_builder.checks.form import FormCheck
from task_builder.expansion.derived_tasks import Parent, Unusable
from task_builder.expansion.inherited import Inherited
from task_builder.expansion.row_guard import RowGuard
from task_builder.parallel import share_out, spread
from task_builder.value_files.rows import ValueRow
from task_builder.verification.verifier import Verifier

LAST_QUIET_MS = 150
DEBOUNCE_MS = 600  # offline, a step waits for the suggestions that typing brings, so they must be recorded
NAMED_LIMIT = 8
ANSWER_WAITS_MS = (0, 500, 1500)


@dataclass(frozen=True)
class Settings:
    jobs: int = 4
    rate: float | None = None
    allow_writes: bool = False
    ignore_robots: bool = False
    trust: Trust = field(default_factory=Trust)
    ray: str | None = None
    sharers: int = 1  # processes that divide the rate limit among them


@dataclass(frozen=True)
class Failure:
    """`wrote` has the endpoints of the writes that the row had sent before it failed."""

    row: ValueRow
    reason: str
    screenshot: str | None
    wrote: tuple[str, ...] = ()


@dataclass
class Expanded:
    tasks: list[str] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)


class Expansion:
    def __init__(
        self, workspace: Workspace, task: Task, settings: Settings, progress: Callable[[int, int, str], None]
    ) -> None:
        if not isinstance(task.check, FormCheck | AnswerCheck) or not task.slots:
            raise WobrecError(f"Task {task.id} has no slots to fill. Add one whose template has some.")
        self._workspace = workspace
        self._task = task
        self._settings = settings
        self._progress = progress
        self._index = Index(workspace.recording(task.site))
        self._parent = Parent(task, self._index)
        self._consent = Consent(self._index, self._parent.slot_fields)
        self._inherited = Inherited(task, self._index)
        self._politeness = Politeness(settings.rate, settings.sharers)
        self._failures: dict[str, Failure] = {}

    async def run(self, rows: Sequence[ValueRow]) -> Expanded:
        """A row that is a task already is not run again, so an interrupted expansion resumes."""
        self._require_consent()
        workspace, site = self._workspace, self._task.site
        wanted = {self._id_of(row): row for row in rows}
        with workspace.database.exclusively(f"expanding {site}") as alone:
            if not alone:
                raise WobrecError(f'Another expansion of "{site}" is running. Wait for it to end.')
            self._discard_orphans()
            if left := self._left(list(wanted.values())):
                await (self._record_on_cluster(self._settings.ray, left) if self._settings.ray else self.record(left))
                self._discard_orphans()
                await learn(workspace, site)
        await self._verify({each: row for each, row in wanted.items() if each not in self._failures})
        return Expanded(
            [each for each in wanted if each not in self._failures],
            [self._failures[each] for each in wanted if each in self._failures],
        )

    def _id_of(self, row: ValueRow) -> str:
        task = self._task
        return task.id if row.values == task.slots else task_id(task.parent or task.id, sorted(row.values.items()))

    def _require_consent(self) -> None:
        writes = [each.call for each in self._consent.writes_in(self._index.timelines[self._task.visit])]
        if writes and not self._settings.allow_writes:
            named = ", ".join(list(dict.fromkeys(call.endpoint for call in writes))[:NAMED_LIMIT])
            raise WobrecError(
                f"Each row would send {named} to the live site, and nothing shows that this leaves it unchanged. "
                + ways_to_consent(writes, self._task.site)
            )

    def _discard_orphans(self) -> None:
        """The visits of rows that were cut short."""
        used = {task.visit for task in self._workspace.tasks.all(self._task.site)}
        for visit in self._workspace.visits(self._task.site):
            if visit.kind == "expansion" and visit.id not in used:
                self._workspace.discard_visit(visit)

    def _left(self, rows: Sequence[ValueRow]) -> list[ValueRow]:
        known = {task.id for task in self._workspace.tasks.all(self._task.site)}
        return [row for row in rows if self._id_of(row) not in known]

    async def _record_on_cluster(self, address: str, rows: Sequence[ValueRow]) -> None:
        def note(failures: dict[str, Failure]) -> None:
            self._failures |= failures
            self._progress(len(rows) - len(self._left(rows)) + len(self._failures), len(rows), "Recording")

        jobs = self._settings.jobs
        batch = partial(
            _record_batch, self._workspace.location, self._task, replace(self._settings, jobs=1, sharers=jobs)
        )
        await spread(address, batch, rows, jobs, note)

    async def record(self, rows: Sequence[ValueRow]) -> dict[str, Failure]:
        slots, steps = slots_of(self._task), self._index.recording.steps[self._task.visit]
        bound, done = bind(slots, steps), 0
        plans = [(row, substitute(steps, slots, bound, row.values)) for row in self._left(rows)]
        async with capture_session(self._workspace, self._settings.trust) as recording:

            async def record(plan: tuple[ValueRow, list[Step]]) -> None:
                nonlocal done
                await self._record_row(recording, *plan)
                done += 1
                self._progress(done, len(rows), "Recording")

            await share_out(plans, [record] * self._settings.jobs)
        return self._failures

    async def _record_row(self, recording: CaptureSession, row: ValueRow, steps: list[Step]) -> None:
        home, picture = self._index.recording.visit(self._task.visit), b""
        guard = RowGuard(
            self._parent, self._inherited, row, self._consent, self._politeness, self._settings.allow_writes
        )
        try:
            async with recording.visit(self._task.site, "expansion", home.url, home.conditions, guard.admit) as live:
                live.tap.keep = partial(guard.note_answer, self._workspace.blobs.get)
                await self._obey_robots(live)
                try:
                    url, answers = await self._perform(live, steps, row, guard)
                finally:
                    with suppress(DevToolsError, WobrecError, TimeoutError):
                        picture = await asyncio.wait_for(live.driver.window.tab.draw(picture=True), 5)
            own = Index(self._workspace.recording(self._task.site, only=live.visit))
            self._workspace.tasks.put(self._parent.variant(self._id_of(row), row.values, own, url, answers))
        except _Forbidden:
            raise
        except WobrecError as error:
            reason = guard.objection or str(error)
            if guard.withheld:
                named = ", ".join(dict.fromkeys(call.endpoint for call in guard.withheld[:NAMED_LIMIT]))
                reason += f" Held back: {named}. {ways_to_consent(guard.withheld, self._task.site)}"
            self._fail(row, reason, picture, guard.wrote)

    async def _obey_robots(self, live: LiveVisit) -> None:
        if not self._settings.ignore_robots:
            await self._politeness.read_robots(live.visit.url, live.tap)
            entries = self._index.timelines[self._task.visit].entries
            for url in (
                each.exchange.request.url
                for each in entries
                if each.role in ("read", "write") and each.step is not None
            ):
                if not self._politeness.allows(url):
                    raise _Forbidden(
                        f"The site's robots.txt disallows {url[:150]}. If the site is yours, pass --ignore-robots."
                    )

    async def _perform(
        self, live: LiveVisit, steps: list[Step], row: ValueRow, guard: RowGuard
    ) -> tuple[str, list[Found]]:
        driver, check = live.driver, self._task.check
        driver.words_may_differ = True
        for place, step in enumerate(steps):
            await guard.check_field(driver.window.tab, place, step)
            quiet_ms = DEBOUNCE_MS * (step.kind in ("text_input", "type"))
            if (error := await live.repeat(step, quiet_ms)) and step.kind not in OPTIONAL_STEPS:
                raise Unusable(f'"{step}" failed: {error}')
        await driver.settler.settle(self._parent.final_wait_ms + LAST_QUIET_MS)
        guard.raise_objection()
        if not isinstance(check, AnswerCheck):
            return "", []
        for wait in ANSWER_WAITS_MS:
            if wait:
                await driver.settler.settle(wait)
            with suppress(DevToolsError):
                if answers := [
                    each
                    for each in await in_place(driver.window.tab, check, row.values)
                    if each.text or not check.texts[0]
                ]:
                    return driver.window.tab.main.url, answers
        raise Unusable("The page shows no result where the answer stood.")

    async def _verify(self, rows: dict[str, ValueRow]) -> None:
        workspace, verifier = self._workspace, Verifier(self._workspace, self._settings.jobs, self._settings.ray)
        tasks = [workspace.tasks.get(each) for each in rows]
        results = await verifier.verify(tasks, lambda done, total: self._progress(done, total, "Verifying"))
        if failed := [task for task in tasks if results[task.id].failure]:
            # Other values can lead to endpoints that the demonstration's calibration never saw.
            await learn(workspace, self._task.site, [task.visit for task in failed])
            results |= await verifier.verify(failed)
        for task in failed:
            if reason := results[task.id].failure:
                last = next(
                    (step.screenshot for step in reversed(workspace.steps(task.visit)) if step.screenshot),
                    None,
                )
                self._fail(
                    rows[task.id],
                    f"Task {task.id} failed verification: {reason}",
                    workspace.blobs.get(last) if last else b"",
                    self._writes_of(task),
                )

    def _writes_of(self, task: Task) -> list[str]:
        visit = self._workspace.visit(task.visit)
        if visit is None or visit.kind != "expansion":
            return []
        own = Index(self._workspace.recording(task.site, only=visit))
        return [each.call.endpoint for each in self._consent.writes_in(own.timelines[visit.id])]

    def _fail(self, row: ValueRow, reason: str, picture: bytes, wrote: Sequence[str]) -> None:
        wrote = tuple(dict.fromkeys(wrote))
        if wrote:
            reason += f" This row has already written to the site: {', '.join(wrote[:NAMED_LIMIT])}."
        store, key = self._workspace.store, f"sites/{self._task.site}/failures/{self._id_of(row)}.jpg"
        if picture:
            store.put(key, picture)
        self._failures[self._id_of(row)] = Failure(row, reason, store.where(key) if picture else None, wrote)


def _record_batch(location: str, task: Task, settings: Settings, rows: Sequence[ValueRow]) -> dict[str, Failure]:
    with Workspace(location) as workspace:
        return run(Expansion(workspace, task, settings, lambda *_: None).record(rows))


class _Forbidden(WobrecError):
    """It stops the whole expansion, not one row."""
