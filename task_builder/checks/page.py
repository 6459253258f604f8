"""The page check: a MiniWoB page sets its own query and reports its own reward."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

from recorder.browser.page_scripts import invocation, source
from task_builder.checks.base import Check, PageProtocol, Score, explain
from task_builder.checks.view import EpisodeView

EXPECTED = "the page to report a reward of 1"


@dataclass(frozen=True)
class PageCheck(Check):
    """The page at `url` sets its own query and reports its own reward, by the MiniWoB protocol."""

    url: str
    kind: Literal["page"] = "page"

    def judge(self, view: EpisodeView) -> Score:
        if view.url.partition("#")[0] != self.url:
            return Score(-1.0, False, True, -1.0, explanation=explain(EXPECTED, view.url, "the agent left the page"))
        done, reward, raw = view.page_report or (False, 0, 0)
        if not done:
            return Score()
        explanation = explain(
            EXPECTED, f"a reward of {raw}", "" if raw == 1 else "the page did not give its full reward"
        )
        return Score(max(-1.0, min(float(reward), 1.0)), raw == 1, True, float(raw), explanation=explanation)

    def describe(self) -> list[str]:
        return [f"Check: the reward that {self.url} reports."]

    def goal(self) -> object:
        return self.url

    @property
    def page_protocol(self) -> PageProtocol:
        return PageProtocol(self.url, partial(protocol_call, "start"), protocol_call("query"), protocol_call("outcome"))


def protocol_call(function: str, *arguments: object) -> str:
    script = source("miniwob").rstrip().removesuffix(";")
    return invocation(f"{script}.{function}", *arguments)
