"""Making many tasks from one: asking for consent, having each row recorded, and verifying the new tasks."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from recorder.loop import run
from replay_server.index.index import Index
from replay_server.learning.learning import learn
from replay_server.live.consent import ways_to_consent
from storage.errors import WobrecError
from storage.records.tasks import Task
from storage.workspace import Workspace
from task_builder.checks.base import check_of
from task_builder.expansion.positions import choices_by_position
from task_builder.expansion.row_recorder import RowRecorder
from task_builder.expansion.rows import (
    NAMED_LIMIT,
    Expanded,
    Failure,
    OnProgress,
    Settings,
    failure_of,
    id_of_row,
    rows_left,
)
from task_builder.expansion.variants import index_of_row
from task_builder.parallel import spread
from task_builder.value_files.rows import ValueRow
from task_builder.verification.verifier import Verifier

log = logging.getLogger(__name__)


class Expansion:
    """One run of `task expand`."""

    def __init__(self, workspace: Workspace, task: Task, settings: Settings, progress: OnProgress) -> None:
        if not task.slots:
            raise WobrecError(f"Task {task.id} has no slots to fill. Add one whose template has some.")
        if check_of(task).page_protocol or check_of(task).is_model_judged:
            raise WobrecError(f"Task {task.id} cannot be expanded. Choose one that sends a form or gives an answer.")
        self._workspace = workspace
        self._task = task
        self._settings = settings
        self._progress = progress
        self._index = Index(workspace.recording(task.site))
        self._recorder = RowRecorder(workspace, task, self._index, settings)
        self._failures: dict[str, Failure] = {}

    @property
    def warnings(self) -> list[str]:
        """What the author should know before any row is sent."""
        return list(choices_by_position(self._task, self._index))

    async def run(self, rows: Sequence[ValueRow]) -> Expanded:
        """Records and verifies the rows. One that is a task already is not run again, so an expansion can resume."""
        self._require_consent()
        site = self._task.site
        wanted = {id_of_row(self._task, row): row for row in rows}
        with self._workspace.database.exclusively(f"expanding {site}") as alone:
            if not alone:
                raise WobrecError(f'Another expansion of "{site}" is running. Wait for it to end.')
            self._discard_orphans()
            left = rows_left(self._workspace, self._task, list(wanted.values()))
            log.debug("Recording %d of %d rows; the others are tasks already", len(left), len(wanted))
            if left:
                await self._record(left)
                self._discard_orphans()
                await learn(self._workspace, site)
        await self._verify({each: row for each, row in wanted.items() if each not in self._failures})
        return Expanded(
            tasks=[each for each in wanted if each not in self._failures],
            failures=[self._failures[each] for each in wanted if each in self._failures],
        )

    def _require_consent(self) -> None:
        consent = self._recorder.consent
        writes = consent.writes_in(self._index.timelines[self._task.visit])
        if writes and not self._settings.allow_writes:
            reasons = {each.call.endpoint: consent.why_needed(each.call, each.exchange.request) for each in writes}
            named = ", ".join(f"{endpoint} ({why})" for endpoint, why in list(reasons.items())[:NAMED_LIMIT])
            advice = ways_to_consent([each.call for each in writes], self._task.site)
            raise WobrecError(f"Each row would send {named} to the live site, which may change it. {advice}")

    def _discard_orphans(self) -> None:
        """Discards the visits of rows that were cut short."""
        used = {task.visit for task in self._workspace.tasks.all(self._task.site)}
        for visit in self._workspace.visits(self._task.site):
            if visit.kind == "expansion" and visit.id not in used:
                log.debug("Discarding visit %s, which became no task", visit.id)
                self._workspace.discard_visit(visit)

    async def _record(self, rows: Sequence[ValueRow]) -> None:
        if not self._settings.ray:
            self._failures |= await self._recorder.record(rows, self._progress)
            return

        def note(failures: dict[str, Failure]) -> None:
            self._failures |= failures
            recorded = len(rows) - len(rows_left(self._workspace, self._task, rows))
            self._progress(recorded + len(self._failures), len(rows), "Recording")

        # A process cannot know what the others are sending, so rows that may have to run alone get only one.
        runs_alone = self._recorder.writes_for_others_to_see or self._recorder.may_send_variants
        jobs = 1 if runs_alone or self._settings.reset else self._settings.jobs
        for_each_process = replace(self._settings, jobs=1, sharers=jobs)
        batch = partial(_record_batch, self._workspace.location, self._task, for_each_process)
        await spread(self._settings.ray, batch, rows, jobs, note)

    async def _verify(self, rows: dict[str, ValueRow]) -> None:
        workspace = self._workspace
        verifier = Verifier(workspace, self._settings.jobs, self._settings.ray)
        tasks = [workspace.tasks.get(each) for each in rows]
        results = await verifier.verify(tasks, lambda done, total: self._progress(done, total, "Verifying"))
        failed = [task for task in tasks if results[task.id].failure]
        if failed:
            # Other values can lead to endpoints that the demonstration's calibration never saw.
            log.debug("Learning from the visits of %d failed tasks, to verify them again", len(failed))
            await learn(workspace, self._task.site, [task.visit for task in failed])
            results |= await verifier.verify(failed)
        for task in failed:
            if cause := results[task.id].failure:
                reason = f"Task {task.id} failed verification: {cause}"
                self._failures[task.id] = failure_of(
                    workspace, self._task, rows[task.id], reason, self._last_picture(task), self._writes_of(task)
                )

    def _last_picture(self, task: Task) -> bytes:
        for step in reversed(self._workspace.steps(task.visit)):
            if step.screenshot:
                return self._workspace.blobs.get(step.screenshot)
        return b""

    def _writes_of(self, task: Task) -> list[str]:
        visit = self._workspace.visit(task.visit)
        if visit is None or visit.kind != "expansion":
            return []
        own = index_of_row(self._workspace.recording(task.site, only=visit))
        return [each.call.endpoint for each in self._recorder.consent.writes_in(own.timelines[visit.id])]


def _record_batch(location: str, task: Task, settings: Settings, rows: Sequence[ValueRow]) -> dict[str, Failure]:
    """Runs in a Ray worker's process."""
    with Workspace(location) as workspace:
        recorder = RowRecorder(workspace, task, Index(workspace.recording(task.site)), settings)
        return run(recorder.record(rows, lambda *_: None))
