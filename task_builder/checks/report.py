"""The report check: a model marks the errors in a free-text answer. Unlike the other checks, it can be wrong."""

import asyncio
from collections.abc import Sequence
from statistics import fmean

from recorder.browser.devices import Impossible
from recorder.browser.devtools import BrowserLost
from replay_server.offline import OfflineDriver
from storage.demonstration import Step
from storage.reports import Report
from storage.tasks import FormCheck, ReportCheck
from task_builder.checks.answer import led_to
from task_builder.checks.form import FormJudge
from task_builder.checks.judge import Score
from task_builder.model import Model, ModelFailed, Unreadable
from task_builder.reports.errors import mark_errors, marked_words, tells_of

UNLOCATED_COST = 0.25


class ReportJudge(FormJudge):
    def __init__(self, driver: OfflineDriver, check: ReportCheck, query: str) -> None:
        super().__init__(driver, FormCheck(check.targets, allow_url=True))
        self._report = check
        self._query = query

    async def begin(self, seed: int) -> None:
        self._model = await asyncio.to_thread(Model)

    async def score(self) -> Score:
        return Score()

    async def answer(self, picks: Sequence[Step]) -> Score:
        if any(pick.uid or pick.element or pick.x is not None for pick in picks):
            raise Impossible("This task takes a few sentences. Write them with answer(text=...).")
        check, label = self._report, self._model.label
        report = Report("", "", self._query, check.data, " ".join(pick.value for pick in picks), "")
        if not tells_of(report) or not led_to(check, self.driver.window.tab.main.url, self.driver.episode, self.sent):
            return Score(done=True, judged_by=label)
        try:
            marks, on_topic = await asyncio.to_thread(mark_errors, self._model, report)
        except (ModelFailed, Unreadable) as error:  # not the agent's fault, so the episode is lost and not failed
            raise BrowserLost(f"The judge failed. {error}") from None
        clean = 1 - fmean(marked_words(report.text, marks.spans)) - UNLOCATED_COST * len(marks.unlocated)
        success = on_topic and not marks.spans and not marks.unlocated
        return Score(max(0.0, clean) * on_topic, success, True, judged_by=label)
