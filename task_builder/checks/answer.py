"""The answer check: the agent picks the element that shows the answer, or gives its text after having seen it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from storage.records.demonstration import Element, Step
from storage.records.tasks import StoredCheck, Target
from task_builder.checks.answering import AnsweringCheck
from task_builder.checks.base import Score, Solution, WrongAttempt, answer_verdict, quoted, unanswered
from task_builder.checks.seen import Sightings
from task_builder.checks.submissions import is_led_to
from task_builder.checks.view import Answer, EpisodeView
from task_builder.text.answers import normalise_answer
from task_builder.text.asked_values import asked_values
from task_builder.text.comparing import list_fault, value_fault
from task_builder.text.statements import DIFFERENT, Question
from task_builder.text.words import shows

TEXTS_SHOWN = 10


@dataclass(frozen=True)
class AnswerCheck(AnsweringCheck):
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
    also: tuple[StoredCheck, ...] = ()

    def judge_answer(self, view: EpisodeView) -> Score:
        texts = ", ".join(map(quoted, self.texts[:TEXTS_SHOWN]))
        if len(self.texts) > 1:
            texts = f"{'every one' if self.every else 'any'} of {texts}"
        if not view.answers:
            return unanswered(view, texts)
        is_written = all(answer.text is not None for answer in view.answers)
        fault = self._text_fault(view) if is_written else self._pick_fault(view)
        # An agent that was shown the answer, and gave another, is wrong whatever else it missed.
        undecided = bool(fault) and view.has_missed and not self.was_seen(view)
        return answer_verdict(view, texts, fault, undecided)

    def was_seen(self, view: EpisodeView, *spellings: str) -> bool:
        """Whether the agent was shown any or `every` one of the elements, or these other `spellings` of them."""
        seen = (self._saw(view, place, spellings) for place in range(len(self.texts)))
        return all(seen) if self.every else any(seen)

    def _text_fault(self, view: EpisodeView) -> str:
        given = "\n".join(answer.words for answer in view.answers)
        unseen = "the agent was never shown this answer"
        if self.every and len(self.texts) > 1:
            values = [next(iter(asked_values(text, view.question)), text) for text in self.texts]
            faults = [list_fault(given, items, view.question, value_fault) for items in (self.texts, values)]
            if all(faults):
                return faults[0]
            return "" if self.was_seen(view) else unseen
        faults = [_fault_against(text, given, view.question) for text in self.texts]
        if all(faults):
            return next((fault for fault in faults if fault != DIFFERENT), DIFFERENT)
        return "" if any(self._saw(view, place) for place, fault in enumerate(faults) if not fault) else unseen

    def _saw(self, view: EpisodeView, place: int, spellings: Sequence[str] = ()) -> bool:
        if self._is_on_the_page(view, place):
            return True
        text = self.texts[place]
        row = self.elements[place].context if place < len(self.elements) else ""
        return Sightings(view).include(text, [*asked_values(text, view.question), *spellings], row)

    def _is_on_the_page(self, view: EpisodeView, place: int) -> bool:
        """Whether the episode ends where the demonstration did, with the element showing."""
        if not is_led_to(view, self.url, self.targets):
            return False
        answer, text = view.answers[-1], self.texts[place]
        if answer.sighted:
            sighted = answer.sighted[place]
            return sighted is not None and normalise_answer(sighted.expected) == normalise_answer(text)
        if self.targets or any(not each.is_opening for each in view.served):
            return True
        # The address is the first page's, so being there shows nothing.
        if view.page_text is None:
            return any(shows(each.text, text) for each in view.served)
        return shows(view.page_text, text)

    def _pick_fault(self, view: EpisodeView) -> str:
        if len(view.answers) == 1 and not self.every and self._is_shown_elsewhere(view.answers[0], view):
            return ""
        places = range(len(self.texts))
        matched = [{place for place in places if self._gives(answer, place)} for answer in view.answers]
        if not all(matched):
            return "it is not the element that shows the answer"
        if self.every and len(set().union(*matched)) < len(self.elements):
            return "some of the elements are missing"
        if not self.every and len(matched) > 1:
            return "it picks more than one element"
        # The page may have been found with other words than the demonstration's.
        is_about_it = all(shows(view.page_text or "", slot) for slot in view.slots) and is_led_to(view, self.url, ())
        is_right_page = is_led_to(view, self.url, self.targets) or (is_about_it and self._has_own_address)
        return "" if is_right_page else "the page is not one that the query leads to"

    @property
    def _has_own_address(self) -> bool:
        """Results that are fetched into a page, or that follow a POST, have one address whatever was asked."""
        path = urlsplit(self.url).path
        return all(each.endpoint.startswith("GET") and not each.endpoint.endswith(path) for each in self.targets)

    def _is_shown_elsewhere(self, pick: Answer, view: EpisodeView) -> bool:
        """Whether it is the same value in a row that names all that the query does, as in a list of results."""
        right = {normalise_answer(each) for text in self.texts for each in (text, *asked_values(text, view.question))}
        is_named = bool(view.slots) and all(shows(pick.around, slot) for slot in view.slots)
        return is_named and normalise_answer(pick.picked) in right

    def _gives(self, answer: Answer, place: int) -> bool:
        expected = normalise_answer(self.texts[place])
        sighted = answer.sighted[place] if answer.sighted else None
        if sighted is None or normalise_answer(sighted.expected) != expected:
            return False
        given = sighted.picked if answer.text is None else answer.text
        return given is not None and normalise_answer(given) == expected

    def describe_answer(self) -> list[str]:
        several = "every one of" if self.every else "any of"
        which = several if self.every or len(self.texts) > 1 else "the element"
        texts = ", ".join(repr(text[:60]) for text in self.texts[:5])
        return [f"Answer: {which} {texts}, on {self.url[:100]}"]

    def goal(self) -> object:
        return super().goal(), self.url, self.texts

    def wrong_attempts(self, solution: Solution) -> Iterator[WrongAttempt]:
        body = Step("answer", element=Element("body", path="body[1]"))
        yield WrongAttempt("picking the whole page", solution.steps, [body])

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


def _fault_against(text: str, given: str, question: Question) -> str:
    """Why the answer is neither the element's text nor the value in it that the query asks for, or "" if it is one."""
    if not given.strip():
        return "it is empty"
    faults = [value_fault(given, each, question) for each in (text, *asked_values(text, question))]
    return faults[-1] if all(faults) else ""
