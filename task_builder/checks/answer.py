"""The answer check: the element that the agent picks, or its text, on a page that the query leads to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

from storage.records.demonstration import Element, Step
from storage.records.tasks import Target
from task_builder.checks.base import Check, Demonstrated, Ending, Score, WrongAttempt
from task_builder.checks.submissions import is_led_to
from task_builder.checks.view import Answer, EpisodeView
from task_builder.text.answers import normalise_answer
from task_builder.text.words import shows


@dataclass(frozen=True)
class AnswerCheck(Check):
    """Any or `every` one of the `elements`, on the page at `url`, once the `targets` that lead there are sent.

    `column`, `label` and `row` (a slot's name) give the first element's place, by which expansion finds it again.
    """

    selector: str
    elements: tuple[Element, ...]
    texts: tuple[str, ...]
    url: str
    targets: tuple[Target, ...] = ()
    every: bool = False
    column: str = ""
    label: str = ""
    row: str = ""
    kind: Literal["answer"] = "answer"

    ending: ClassVar[Ending] = "answer"

    def judge(self, view: EpisodeView) -> Score:
        if not view.answers:
            return Score()
        matched = [self._right_for(single) for answer in view.answers for single in self._split(answer)]
        is_complete = len(set().union(*matched)) == len(self.elements) if self.every else len(matched) == 1
        success = all(matched) and is_complete and is_led_to(view, self.url, self.targets)
        return Score(float(success), success, True)

    def _split(self, answer: Answer) -> list[Answer]:
        """Where every element is asked for, a text answer has one on each line."""
        if answer.text is None or not self.every:
            return [answer]
        return [replace(answer, text=line) for line in answer.text.splitlines() if line.strip()]

    def _right_for(self, answer: Answer) -> set[int]:
        """The positions of the expected elements that the answer gives."""
        return {place for place in range(len(self.texts)) if self._gives(answer, place)}

    def _gives(self, answer: Answer, place: int) -> bool:
        expected, given = normalise_answer(self.texts[place]), answer.text
        if answer.sighted is not None:
            sighted = answer.sighted[place]
            if sighted is None or normalise_answer(sighted.expected) != expected:
                return False
            given = sighted.picked if given is None else given.strip() or None
        return given is not None and normalise_answer(given) == expected

    def describe(self) -> list[str]:
        several = "every one of" if self.every else "any of"
        which = several if self.every or len(self.texts) > 1 else "the element"
        texts = ", ".join(repr(text[:60]) for text in self.texts[:5])
        return [f"Answer: {which} {texts}, on {self.url[:100]}"]

    def goal(self) -> object:
        return super().goal(), self.url, self.texts

    def wrong_attempts(self, demonstrated: Demonstrated) -> Iterator[WrongAttempt]:
        body = Step("answer", element=Element("body", path="body[1]"))
        yield WrongAttempt("picking the whole page", demonstrated.steps, [body])

    def final_steps(self) -> list[Step]:
        needed = self.elements if self.every else self.elements[:1]
        return [Step("answer", element=element) for element in needed]

    def giveaways(self, query: str, first_screen: Sequence[str]) -> list[str]:
        texts, shown = list(filter(None, self.texts)), set(map(normalise_answer, first_screen))
        found = []
        if any(shows(query, text) for text in texts):
            found.append("the answer is in the query")
        if any(normalise_answer(text) in shown for text in texts):
            found.append("the answer is on the first screen")
        return found

    @property
    def wanted_requests(self) -> tuple[Target, ...]:
        return self.targets

    @property
    def watched_elements(self) -> tuple[Element, ...]:
        return self.elements
