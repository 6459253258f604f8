"""The answer check: the element that the agent picks, or its text, on a page that the query leads to."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from recorder.browser.locate import Located, frames_for, locate
from replay_server.episode import Episode
from replay_server.fields import parse
from replay_server.offline import OfflineDriver
from storage import codec
from storage.demonstration import Element, Step
from storage.tasks import AnswerCheck, FormCheck, ReportCheck
from storage.traffic import Request
from task_builder.checks.form import FormJudge
from task_builder.checks.judge import Score
from task_builder.checks.submissions import Submission, score_submissions
from task_builder.spellings import normalise_answer


@dataclass(frozen=True)
class Sighted:
    """An expected element's text on the present page, and the text of a pick that is it, wraps it or is inside it."""

    expected: str
    picked: str | None


def is_right(recorded: str, sighted: Sighted | None, text: str | None) -> bool:
    if sighted is None or normalise_answer(sighted.expected) != normalise_answer(recorded):
        return False
    given = sighted.picked if text is None else text.strip() or None
    return given is not None and normalise_answer(given) == normalise_answer(recorded)


def texts_in(check: AnswerCheck, answer: str) -> list[str]:
    """Where every element is asked for, a text answer has one on each line."""
    return [line for line in answer.splitlines() if line.strip()] if check.every else [answer]


def is_complete(check: AnswerCheck, matched: Sequence[set[int]]) -> bool:
    """`matched` has, for each pick, the elements that it is right for."""
    covered = set().union(*matched)
    return all(matched) and (len(covered) == len(check.elements) if check.every else len(matched) == 1)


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
            for text in texts_in(check, pick.value) if worded else [None]:
                sightings = [await self._sight(element, located) for element in check.elements]
                matched.append(
                    {place for place, each in enumerate(sightings) if is_right(check.texts[place], each, text)}
                )
        success = is_complete(check, matched) and led_to(check, tab.main.url, self.driver.episode, self.sent)
        return Score(float(success), success, True)

    async def _sight(self, element: Element, pick: Located | None) -> Sighted | None:
        tab = self.driver.window.tab
        for frame in frames_for(tab, element):
            if found := await tab.ask(
                frame, "relate", pick.uid if pick and pick.frame is frame else None, codec.plain(element)
            ):
                return Sighted(found["expected"], found["picked"])
        return None


def led_to(check: AnswerCheck | ReportCheck, url: str, episode: Episode, sent: Sequence[Submission]) -> bool:
    """Whether the page at this URL is one that the query leads to."""
    here, there = urlsplit(url), urlsplit(check.url)
    calls = (parse(Request("GET", each.geturl())) for each in (here, there))
    fields = [episode.index.reducer.reduce(call, episode.present).fields for call in calls]
    if check.targets:
        paths = [{name: value for name, value in each.items() if name.startswith("path.")} for each in fields]
        return paths[0] == paths[1] and score_submissions(check.targets, sent, allow_url=True).success
    routed = there.fragment.startswith(("/", "!"))
    return here.netloc == there.netloc and fields[0] == fields[1] and (not routed or here.fragment == there.fragment)
