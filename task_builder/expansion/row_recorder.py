"""Repeating a demonstration's steps on the live site with each row's values, and recording the visits."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial

from recorder.browser.devtools import DevToolsError
from recorder.browser.driver import OPTIONAL_STEPS
from recorder.capture import CaptureSession, LiveVisit, capture_session
from recorder.proxy.politeness import Politeness
from replay_server.index.index import Index
from replay_server.learning.learning import learn
from replay_server.live.consent import HARMLESS, Consent, ways_to_consent
from replay_server.live.expecting import expected_from, require_answers
from replay_server.live.holes import HoleRepair
from replay_server.live.repeating import DEBOUNCE_MS, Repeater
from replay_server.live.resetting import reset_site, site_alone
from replay_server.live.suggestions import record_suggestions
from replay_server.live.witnessing import witness
from replay_server.requests import roles
from storage.errors import WobrecError
from storage.files.full_disk import DiskFull
from storage.records.demonstration import TYPING_STEPS, Step
from storage.records.recording import Visit
from storage.records.tasks import Task
from storage.workspace import Workspace
from task_builder.authoring.answer_elements import Found, in_place
from task_builder.authoring.binding import bind
from task_builder.authoring.drafts import slots_of
from task_builder.authoring.substitution import substitute
from task_builder.checks.answer import AnswerCheck
from task_builder.checks.base import check_of
from task_builder.checks.stated import check_for_row, page_part, require_row_answer
from task_builder.expansion.derived_tasks import Parent, Unusable
from task_builder.expansion.inherited import Inherited
from task_builder.expansion.row_guard import RowGuard
from task_builder.expansion.rows import NAMED_LIMIT, Failure, OnProgress, Settings, failure_of, id_of_row, rows_left
from task_builder.expansion.variants import index_of_row, writes_among
from task_builder.parallel import share_out
from task_builder.value_files.rows import ValueRow

log = logging.getLogger(__name__)

LAST_QUIET_MS = 150  # without traffic, after the last step
ANSWER_WAITS_MS = (0, 500, 1500)  # before each look for the answer
PICTURE_SECONDS = 5


class _Forbidden(WobrecError):
    """robots.txt forbids the demonstration's requests. This stops the whole expansion, not one row."""


class _NotAlone(Exception):
    """A row met a request that it may send only while no other row runs."""


@dataclass(frozen=True)
class _RowSteps:
    row: ValueRow
    steps: list[Step]


class RowRecorder:
    """Stores a visit and an unverified task for each row that the site accepts."""

    def __init__(self, workspace: Workspace, task: Task, index: Index, settings: Settings) -> None:
        self._workspace = workspace
        self._task = task
        self._index = index
        self._settings = settings
        self._parent = Parent(task, index)
        self._inherited = Inherited(task, index)
        self._politeness = Politeness(settings.rate, settings.sharers)
        self._expected = expected_from(index.timelines[task.visit])
        self._is_site_changed = True  # the demonstration may have changed it
        self.consent = Consent(index)

    @property
    def writes_for_others_to_see(self) -> bool:
        """Whether the demonstration did more than log in or out. Then one row's pages could show another's writes."""
        writes = self.consent.writes_in(self._index.timelines[self._task.visit])
        return any(not roles.is_about_session(each.call) for each in writes)

    @property
    def may_send_variants(self) -> bool:
        """Whether the demonstration has a request that witnesses cleared, which a row may send with another choice."""
        entries = self._index.timelines[self._task.visit].entries
        return any(each.effect and each.effect.kind in HARMLESS for each in entries)

    async def record(self, rows: Sequence[ValueRow], progress: OnProgress) -> dict[str, Failure]:
        """Returns the failures, by the ids that their tasks would have had."""
        slots = slots_of(self._task, self._index)
        steps = self._index.recording.steps[self._task.visit]
        bound = bind(slots, steps)
        # Every row's steps are made first, so that a value that cannot be written stops the run before it starts.
        planned = [
            _RowSteps(row, substitute(steps, slots, bound, row.values))
            for row in rows_left(self._workspace, self._task, rows)
        ]
        failures: dict[str, Failure] = {}
        done = 0
        one_at_a_time: list[_RowSteps] = []
        recording = capture_session(self._workspace, self._settings.trust, wait=self._settings.wait)
        async with self._from_a_reset_site(), recording as session:

            async def record_one(each: _RowSteps, alone: bool) -> None:
                nonlocal done
                if failure := await self._record_row(session, each.row, each.steps, alone):
                    failures[id_of_row(self._task, each.row)] = failure
                done += 1
                progress(done, len(rows), "Recording")

            async def record_among_others(each: _RowSteps) -> None:
                if not one_at_a_time:  # what one row has met, the rest are likely to meet too
                    with suppress(_NotAlone):
                        await record_one(each, alone=False)
                        return
                one_at_a_time.append(each)

            if self._settings.jobs == 1 or self.writes_for_others_to_see:
                one_at_a_time += planned
            else:
                await share_out(planned, [record_among_others] * self._settings.jobs)
            log.debug("%d of %d rows run one at a time", len(one_at_a_time), len(planned))
            for each in sorted(one_at_a_time, key=lambda each: each.row.line):
                await self._put_back()
                await record_one(each, alone=True)
        return failures

    @asynccontextmanager
    async def _from_a_reset_site(self) -> AsyncIterator[None]:
        """With a reset command, the rows have the site to themselves, and leave it reset."""
        if self._settings.reset is None:
            yield
            return
        async with site_alone(self._index.recording.url):
            await self._put_back()
            try:
                yield
            finally:
                await self._put_back()

    async def _put_back(self) -> None:
        if self._settings.reset is not None and self._is_site_changed:
            self._is_site_changed = False  # a reset that fails is not tried again on the way out
            await reset_site(self._settings.reset)

    async def _record_row(
        self, session: CaptureSession, row: ValueRow, steps: list[Step], alone: bool
    ) -> Failure | None:
        site = self._task.site
        home = self._index.recording.visit(self._task.visit)
        allowed = self._settings.allow_writes
        guard = RowGuard(self._parent, self._inherited, row, self._index, self._politeness, allowed, alone)
        picture = b""
        failure: WobrecError | None = None
        wrote: dict[str, str] = {}
        try:
            require_row_answer(check_of(self._task), self._task.slots, row.expect)
            visiting = session.visit(site, "expansion", home.url, home.conditions, guard.admit, expected=self._expected)
            async with visiting as live:
                live.tap.keep = partial(guard.note_answer, self._workspace.blobs.get)
                await self._obey_robots(live)
                try:
                    with HoleRepair(session, site, live) as holes:
                        await self._repeat_steps(live, steps, guard)
                        url, answers = await self._find_answers(live, row)
                        guard.raise_objection()
                        require_answers(live)
                        await holes.repair(self._politeness)
                except WobrecError as error:  # what the row has sent by now is witnessed all the same
                    failure = error
                picture = await _picture_of(live)
                if guard.variants or check_of(self._task).needs_witnesses:
                    await witness(session, site, live, self._politeness)
                if guard.variants:
                    wrote = writes_among(guard.variants, self._workspace.recording(site, only=live.visit))
                    guard.wrote += wrote
                if failure and not wrote:
                    raise failure
                await record_suggestions(session, site, live, self._politeness, row.values.values())
            if not failure and (allowed or not wrote):
                own = index_of_row(self._workspace.recording(site, only=live.visit))
                task = self._parent.variant(id_of_row(self._task, row), row.values, own, url, answers)
                self._workspace.tasks.put(replace(task, check=check_for_row(check_of(task), row.expect)))
        except (_Forbidden, DiskFull):  # the other rows would fare no better
            raise
        except WobrecError as error:
            failure = error
        finally:
            self._is_site_changed |= bool(guard.wrote)
        if wrote and not allowed:
            await self._keep_as_evidence(live.visit)
            named = ", ".join(f"{endpoint} ({why})" for endpoint, why in wrote.items())
            raise WobrecError(
                f"The row on line {row.line} wrote to the site, so the expansion was stopped. It sent {named}, with "
                "another choice than the demonstration's, which had changed nothing. Look at the site, and pass "
                "--allow-writes to go on."
            )
        if failure is None:
            return None
        if guard.needs_to_be_alone:
            raise _NotAlone
        reason = guard.objection or str(failure)
        if guard.withheld:
            named = ", ".join(dict.fromkeys(call.endpoint for call in guard.withheld[:NAMED_LIMIT]))
            reason += f" Held back: {named}. {ways_to_consent(guard.withheld, site)}"
        return failure_of(self._workspace, self._task, row, reason, picture, guard.wrote)

    async def _keep_as_evidence(self, visit: Visit) -> None:
        """An expansion's visit with no task is discarded. This one has to stay, or the next run would write again."""
        if stored := self._workspace.visit(visit.id):
            self._workspace.update_visit(replace(stored, kind="patch"))
            await learn(self._workspace, self._task.site)

    async def _obey_robots(self, live: LiveVisit) -> None:
        if self._settings.ignore_robots:
            return
        await self._politeness.read_robots(live.visit.url, live.tap)
        for entry in self._index.timelines[self._task.visit].entries:
            url = entry.exchange.request.url
            if entry.role in ("read", "write") and entry.step is not None and not self._politeness.allows(url):
                raise _Forbidden(
                    f"The site's robots.txt disallows {url[:150]}. If the site is yours, pass --ignore-robots."
                )

    async def _repeat_steps(self, live: LiveVisit, steps: list[Step], guard: RowGuard) -> None:
        driver = live.driver
        driver.words_may_differ = True
        repeater = Repeater(live, self._index, self._task.visit)
        for place, step in enumerate(steps):
            await guard.check_field(driver.window.tab, place, step)
            # Offline, a step waits for the suggestions that typing brings, so they must be recorded.
            quiet_ms = DEBOUNCE_MS if step.kind in TYPING_STEPS else 0
            error = await repeater.repeat(place, step, quiet_ms)
            if error and step.kind not in OPTIONAL_STEPS:
                raise Unusable(f'"{step}" failed: {error}')
        await driver.settler.settle(self._parent.final_wait_ms + LAST_QUIET_MS)
        guard.raise_objection()
        require_answers(live)

    async def _find_answers(self, live: LiveVisit, row: ValueRow) -> tuple[str, list[Found]]:
        """The last page's address, and what stands where the answer stood. Both are empty if no answer is asked for."""
        check = page_part(check_of(self._task))
        if not isinstance(check, AnswerCheck):
            return "", []
        for wait in ANSWER_WAITS_MS:
            if wait:
                await live.driver.settler.settle(wait)
            tab = live.driver.window.tab
            with suppress(DevToolsError):
                found = await in_place(tab, check, row.values)
                if answers := [each for each in found if each.text or not check.texts[0]]:
                    return tab.main.url, answers
        raise Unusable("The page shows no result where the answer stood.")


async def _picture_of(live: LiveVisit) -> bytes:
    with suppress(DevToolsError, WobrecError, TimeoutError):
        return await asyncio.wait_for(live.driver.window.tab.draw(picture=True), PICTURE_SECONDS)
    return b""
