"""The condition that the agent ends on a page, or with something showing."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from replay_server.requests.fields import Fields, leaf
from replay_server.requests.fragments import is_route
from replay_server.requests.vocabulary import SELECTORS
from storage.errors import WobrecError
from task_builder.checks.base import Check, Score, Solution, WrongAttempt, explain, quoted
from task_builder.checks.fields import fits
from task_builder.checks.view import EpisodeView
from task_builder.text.words import fold, shows

TELLING_LENGTH = 25  # a text this long tells its page from the site's others
VIEW_SELECTORS = SELECTORS | {"tab", "view", "mode"}


@dataclass(frozen=True)
class AtCheck(Check):
    """The agent is at `url`, or at an address that fits `pattern`, and the page has each text in `showing`.

    The fields in `free` only say how the page was reached, as the words to highlight do after a search.
    """

    url: str = ""
    showing: tuple[str, ...] = ()
    free: tuple[str, ...] = ()
    pattern: str = ""
    kind: Literal["at"] = "at"

    def judge(self, view: EpisodeView) -> Score:
        fault = self._address_fault(view) or self._text_fault(view)
        explanation = explain(f"the agent to end {self._wanted()}", view.url, fault)
        undecided = bool(fault) and view.has_missed
        return Score(float(not fault), not fault, not fault, explanation=explanation, undecided=undecided)

    def _address_fault(self, view: EpisodeView) -> str:
        if self.pattern and not fits(self.pattern, view.url):
            return "the address does not fit the pattern"
        if not self.url:
            return ""
        shown, wanted = urlsplit(view.url), urlsplit(self.url)
        if shown.netloc != wanted.netloc or not _is_same_route(shown.fragment, wanted.fragment):
            return "that is another page"
        here, there = (self._telling(view.fields_of(url)) for url in (view.url, self.url))
        if any(fold(here.get(name, "")) != fold(value) for name, value in there.items()):
            return "that is another page"
        extra = {name: value for name, value in here.items() if name not in there}
        return "" if all(self._is_harmless(*each, view) for each in extra.items()) else "that is another page"

    def _telling(self, fields: Fields) -> Fields:
        return {name: value for name, value in fields.items() if value and name not in self.free}

    def _is_harmless(self, name: str, value: str, view: EpisodeView) -> bool:
        """A field that the demonstration's address lacked may be a default spelled out. The page's text must say so."""
        if name.startswith("path.") or leaf(name) in VIEW_SELECTORS or not self.showing:
            return False
        echoes_query = any(shows(value, slot) for slot in view.slots)
        return echoes_query or max(map(len, self.showing)) >= TELLING_LENGTH

    def _text_fault(self, view: EpisodeView) -> str:
        if not self.showing:
            return ""
        text = fold(_served_text(view) if view.page_text is None else view.page_text)
        missing = next((each for each in self.showing if fold(each) not in text), None)
        return f"the page does not show {quoted(missing)}" if missing else ""

    def _wanted(self) -> str:
        wanted = [f"on {self.url}"] if self.url else []
        if self.pattern:
            wanted.append(f"at an address like {self.pattern}")
        if self.showing:
            wanted.append(f"with {', '.join(map(quoted, self.showing))} showing")
        return " ".join(wanted)

    def validate(self) -> None:
        if not (self.url or self.pattern or self.showing):
            raise WobrecError('An "at" condition needs a "url", a "pattern" or "showing".')
        if self.url and not self.url.startswith(("http://", "https://")):
            raise WobrecError(f'"{self.url}" is not a whole address. Begin it with http:// or https://.')
        fits(self.pattern, "")

    def describe(self) -> list[str]:
        return [f"The agent must end {self._wanted()}. How it gets there does not count."]

    def goal(self) -> object:
        return self.url, self.showing, self.pattern

    def wrong_attempts(self, solution: Solution) -> Iterator[WrongAttempt]:
        yield WrongAttempt("stopping after the first step", solution.steps[: min(2, solution.last_move)])

    @property
    def reads_page(self) -> bool:
        return bool(self.showing)


def _is_same_route(shown: str, wanted: str) -> bool:
    """A fragment counts if the demonstration's address has one, or if it is an application's route."""
    names_view = is_route(shown) and bool(shown.strip("/!"))
    return shown == wanted or not (wanted or names_view)


def _served_text(view: EpisodeView) -> str:
    """For a browser that cannot be looked into: its last page, and the data that came after."""
    since = max((each.place for each in view.served if each.is_page), default=0)
    return "\n".join(each.text for each in view.served if each.place >= since)
