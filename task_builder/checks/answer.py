"""The answer check: the element that the agent picks, or its text, on a page that the query leads to."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from recorder.browser.locate import Located, frames_for, locate
from replay_server.fields import parse
from replay_server.offline import OfflineDriver
from storage import codec
from storage.demonstration import Element, Step
from storage.tasks import AnswerCheck, FormCheck
from storage.traffic import Request
from task_builder.checks.form import FormJudge
from task_builder.checks.judge import Score
from task_builder.spellings import normalise_answer


@dataclass(frozen=True)
class Sighted:
    """An expected element's text on the present page, and the text of a pick that is it, wraps it or is inside it."""

    expected: str
    picked: str | None


def is_right(recorded: str, sighted: Sighted | None, text: str | None) -> bool:
    if sighted is None or normalise_answer(sighted.expected) != normalise_answer(recorded):
        return False
    given = sighted.picked if text is None else text
    return given is not None and normalise_answer(given) == normalise_answer(recorded)


class AnswerJudge(FormJudge):
    def __init__(self, driver: OfflineDriver, check: AnswerCheck) -> None:
        super().__init__(driver, FormCheck(check.targets, allow_url=True))
        self._answer = check

    async def score(self) -> Score:
        return Score()

    async def answer(self, picks: Sequence[Step]) -> Score:
        check, tab = self._answer, self.driver.window.tab
        matched: list[set[int]] = []
        for pick in picks:
            worded = pick.uid is None and pick.element is None and pick.x is None
            located = None if worded else await locate(tab, pick)
            for text in self._texts(pick.value) if worded else [None]:
                sightings = [await self._sight(element, located) for element in check.elements]
                matched.append(
                    {place for place, each in enumerate(sightings) if is_right(check.texts[place], each, text)}
                )
        covered = set().union(*matched)
        complete = len(covered) == len(check.elements) if check.every else len(matched) == 1
        success = complete and all(matched) and await self._led_here()
        return Score(float(success), success, True)

    def _texts(self, text: str) -> list[str]:
        return [line for line in text.splitlines() if line.strip()] if self._answer.every else [text]

    async def _sight(self, element: Element, pick: Located | None) -> Sighted | None:
        tab = self.driver.window.tab
        for frame in frames_for(tab, element):
            if found := await tab.ask(
                frame, "relate", pick.uid if pick and pick.frame is frame else None, codec.plain(element)
            ):
                return Sighted(found["expected"], found["picked"])
        return None

    async def _led_here(self) -> bool:
        check, episode = self._answer, self.driver.episode
        here, there = urlsplit(self.driver.window.tab.main.url), urlsplit(check.url)
        fields = [
            episode.index.reducer.reduce(parse(Request("GET", url.geturl())), episode.present).fields
            for url in (here, there)
        ]
        if check.targets:
            paths = [{name: value for name, value in each.items() if name.startswith("path.")} for each in fields]
            return paths[0] == paths[1] and (await super().score()).success
        routed = there.fragment.startswith(("/", "!"))
        return (
            here.netloc == there.netloc and fields[0] == fields[1] and (not routed or here.fragment == there.fragment)
        )
