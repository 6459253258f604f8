"""Gathering what a check needs to see of an episode, and asking it for the score."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from recorder.browser.devices import Impossible
from recorder.browser.devtools import BrowserLost, DevToolsError
from recorder.browser.locate import Located, frames_for, locate
from replay_server.browser.session import OfflineDriver
from replay_server.episodes.episode import Episode
from replay_server.matching.matching import Asked
from replay_server.requests.fields import parse
from replay_server.requests.roles import opens_page
from storage.errors import WobrecError, first_line
from storage.records import codec
from storage.records.demonstration import Element, Step
from storage.records.http import Request
from storage.records.tasks import Task, Trigger
from task_builder.checks.base import PageProtocol, Score, check_of
from task_builder.checks.view import Answer, EpisodeView, Sighted, Submission
from task_builder.running.traffic import Traffic

READY_TRIES = 50
READY_WAIT_MS = 100
PAGE_TEXT = """[
    document.body?.innerText ?? "",
    ...[...document.querySelectorAll("textarea, input:not([type=hidden])")].map((field) => field.value),
].join("\\n")"""
UNDECIDED = "Undecided: the recording does not cover all that the episode did, and cannot tell whether it was right."
GAVE_UP = "The agent said that the task cannot be done, and it can."

# With "done", only the agent ends an episode. Otherwise its check does too, as soon as the outcome is plain.
Until = Literal["done"] | None


def checked_until(until: object) -> Until:
    if until is not None and until != "done":
        raise WobrecError(f'until={until!r} is not known. Give until="done", or leave it out.')
    return None if until is None else "done"


class Judge:
    """Scores one episode, whoever's browser it runs in."""

    def __init__(self, task: Task, episode: Episode, until: Until = None) -> None:
        self._until = checked_until(until)
        self.check = check_of(task)
        self.episode = episode
        self._query = task.query
        self._judge = self.check.start_judging()
        self._slots = tuple(task.slots.values())
        self._traffic = Traffic(episode, self.check)

    @property
    def start_url(self) -> str:
        protocol = self.check.page_protocol
        return protocol.url if protocol else self.episode.start_url

    def note(self, submission: Submission) -> None:
        """Keep a request of the agent's."""
        self._traffic.note(submission)

    def score_at(
        self,
        url: str,
        answers: Sequence[Answer] = (),
        page_report: Any = None,
        page_text: str | None = None,
        has_stopped: bool = False,
    ) -> Score:
        """`has_stopped` says that the agent will do no more, which `answers` imply.

        This blocks while a model judges or the live site is asked, so such a check is not scored on the event loop.
        """
        score = self._judge(self.view_at(url, answers, page_report, page_text))
        if has_stopped or answers:
            score = replace(score, done=True)
        elif self._until == "done" and self.check.page_protocol is None:  # a page that has ended cannot go on
            score = replace(score, done=False)
        return self._as_told(score)

    def view_at(
        self,
        url: str,
        answers: Sequence[Answer] = (),
        page_report: Any = None,
        page_text: str | None = None,
        whole: bool = False,
    ) -> EpisodeView:
        """The `whole` view also has the requests that the check does not care about."""
        return EpisodeView(
            query=self._query,
            url=url,
            sent=self._traffic.sent(every=whole),
            left_recording=self.episode.progress.left is not None,
            fields_of=self.episode.fields_of,
            answers=answers,
            page_report=page_report,
            slots=self._slots,
            served=self._traffic.responses(),
            page_text=page_text,
            has_missed=self._has_missed(),
            witness=self._traffic.witness,
            as_demonstrated=self._traffic.as_demonstrated,
        )

    def _has_missed(self) -> bool:
        """Whether a page, data or a write had no recording."""
        return any(self._may_have_stopped_it(miss.request) for _, miss in list(self.episode.misses) if miss.needed)

    def _may_have_stopped_it(self, missed: Request) -> bool:
        """A missing picture keeps no agent from its goal, and nor does data that the demonstration did without."""
        call = parse(missed)
        if self.episode.index.role_of(call, missed) == "asset":
            return False
        was_never_answered = (self.episode.visit.id, call.origin) in self.episode.index.unanswered
        return opens_page(missed) or not was_never_answered

    def _as_told(self, score: Score) -> Score:
        """Holds every kind of check, those of other packages too, to what `Score` promises."""
        explanation = score.explanation or f'The "{self.check.kind}" check {"passed" if score.success else "failed"}.'
        if score.undecided:
            score = replace(score, reward=0.0, success=False)
            explanation = f"{explanation} {UNDECIDED}"
        return replace(score, explanation=explanation if score.done else "")


class BrowserJudge(Judge):
    """Scores an episode in our own browser. Set `trigger` before each action, to say what causes the next requests."""

    def __init__(self, task: Task, driver: OfflineDriver, until: Until = None) -> None:
        super().__init__(task, driver.episode, until)
        self.driver = driver
        self.trigger: Trigger | None = None
        self._protocol = self.check.page_protocol
        driver.episode.listeners.append(self._hear)

    async def begin(self, seed: int) -> str:
        """Call it once the first page has loaded. Returns the query."""
        return await self._start_page(self._protocol, seed) if self._protocol else self._query

    async def score(self, has_stopped: bool = False) -> Score:
        """The score as the episode stands, with no answer given."""
        if self._protocol is None:
            page_text = await self._page_text() if self.check.reads_page else None
            return await self._score_here((), page_text, has_stopped)
        url = self.driver.window.tabs[0].main.url
        report = None
        with suppress(DevToolsError):  # a dialog is open, or the agent has left the page
            report = await self._evaluate(self._protocol.outcome)
        return self.score_at(url, page_report=report, has_stopped=has_stopped)

    async def finish(self, steps: Sequence[Step]) -> Score:
        """The final score, for steps that end an episode: `answer`, `done` or `infeasible`."""
        picks = [each for each in steps if each.kind == "answer"]
        takes_answer = self.check.ending != "action"
        if any(each.kind == "infeasible" for each in steps):
            if self.check.ending == "answer":
                return await self.answer([Step("answer", value="N/A")])
            return Score(done=True, explanation=GAVE_UP)
        if takes_answer:
            picks = picks or [Step("answer", value=each.value) for each in steps if each.value]
        elif self._until == "done":
            picks = []
        if picks:
            return await self.answer(picks)
        async with self.driver.watchdog():
            return await self.score(has_stopped=True)

    async def answer(self, picks: Sequence[Step]) -> Score:
        """The score for these `answer` steps. Raises Impossible if the task takes no answer of that form."""
        if self.check.ending == "action":
            raise Impossible("This task takes no answer. Carry it out on the page.")
        if self.check.ending == "report" and not all(map(_is_text, picks)):
            raise Impossible("This task takes a few sentences. Write them with answer(text=...).")
        async with self.driver.watchdog():
            answers = [await self._answer_of(pick) for pick in picks]
            page_text = await self._page_text()
        return await self._score_here(answers, page_text, has_stopped=True)

    async def whole_view(self) -> EpisodeView:
        """All of the episode as it stands, from which verification makes its attacks."""
        return self.view_at(self.driver.window.tab.main.url, page_text=await self._page_text(), whole=True)

    async def _score_here(self, answers: Sequence[Answer], page_text: str | None, has_stopped: bool) -> Score:
        scoring = partial(self.score_at, self.driver.window.tab.main.url, answers, None, page_text, has_stopped)
        asks_model = self.check.is_model_judged and bool(answers)
        may_ask_site = self.check.watches_writes and self.episode.live is not None
        return await asyncio.to_thread(scoring) if asks_model or may_ask_site else scoring()

    async def _page_text(self) -> str:
        tab = self.driver.window.tab
        texts = []
        for frame in tab.live_frames():
            with suppress(DevToolsError):  # the frame has just gone, or is behind a dialog
                texts.append(str(await tab.evaluate(frame.page_world, PAGE_TEXT)))
        return "\n".join(texts)

    def _hear(self, asked: Asked) -> None:
        if self.trigger:
            self.note(Submission(asked.call, self.trigger, self.episode.ticks))

    async def _start_page(self, protocol: PageProtocol, seed: int) -> str:
        """Start a page that makes its own query, and wait for that."""
        try:
            await self._evaluate(protocol.start(seed))
            for attempt in range(READY_TRIES):
                await self.driver.do([], READY_WAIT_MS if attempt else 0)
                if (query := await self._evaluate(protocol.query)) is not None:
                    return str(query)
        except DevToolsError as error:
            raise BrowserLost(f"The page does not follow the MiniWoB protocol: {first_line(error)}") from None
        raise BrowserLost("The page never set WOB_TASK_READY.")

    async def _evaluate(self, script: str) -> Any:
        tab = self.driver.window.tabs[0]
        return await tab.evaluate(tab.main.page_world, script)

    async def _answer_of(self, pick: Step) -> Answer:
        located = None if _is_text(pick) else await locate(self.driver.window.tab, pick)
        sighted = [await self._sight(element, located) for element in self.check.watched_elements]
        if located is None:
            return Answer(pick.value, sighted)
        picked = await located.ask("picked")
        return Answer(None, sighted, picked["text"], f"{picked['element']['context']} | {picked['element']['card']}")

    async def _sight(self, element: Element, pick: Located | None) -> Sighted | None:
        """The text of an element that the check watches, and that of the pick if one contains the other."""
        tab = self.driver.window.tab
        for frame in frames_for(tab, element):
            picked = pick.uid if pick and pick.frame is frame else None
            if found := await tab.ask(frame, "relate", picked, codec.plain(element)):
                return Sighted(found["expected"], found["picked"])
        return None


def _is_text(pick: Step) -> bool:
    """Whether the answer is written out, and points at no element."""
    return pick.uid is None and pick.element is None and pick.x is None
