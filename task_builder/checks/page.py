"""The page check: a MiniWoB page sets its own query and reports its own reward."""

from contextlib import suppress
from typing import Any

from recorder.browser.devtools import BrowserLost, DevToolsError
from recorder.browser.page_scripts import invocation, source
from replay_server.offline import OfflineDriver
from storage.errors import first_line
from storage.tasks import PageCheck
from task_builder.checks.judge import Judge, Score

READY_TRIES = 50


class PageJudge(Judge):
    def __init__(self, driver: OfflineDriver, check: PageCheck) -> None:
        super().__init__(driver)
        self._check = check

    async def begin(self, seed: int) -> str | None:
        try:
            await self._ask("start", seed)
            for attempt in range(READY_TRIES):
                await self.driver.do([], 100 * bool(attempt))
                if (query := await self._ask("query")) is not None:
                    return str(query)
        except DevToolsError as error:
            raise BrowserLost(f"The page does not follow the MiniWoB protocol: {first_line(error)}") from None
        raise BrowserLost("The page never set WOB_TASK_READY.")

    async def score(self) -> Score:
        if self.driver.window.tabs[0].main.url.partition("#")[0] != self._check.url:
            return Score(-1.0, False, True, -1.0)
        with suppress(DevToolsError):  # a dialog is open
            return page_score(*await self._ask("outcome"))
        return Score()

    async def _ask(self, function: str, *arguments: object) -> Any:
        tab = self.driver.window.tabs[0]
        return await tab.evaluate(tab.main.page_world, protocol_call(function, *arguments))


def protocol_call(function: str, *arguments: object) -> str:
    return invocation(f"{source('miniwob').rstrip().removesuffix(';')}.{function}", *arguments)


def page_score(done: bool, reward: float, raw: float) -> Score:
    return Score(max(-1.0, min(float(reward), 1.0)), raw == 1, True, float(raw)) if done else Score()
