"""The state condition: when the agent has stopped, a page of the site shows that the task is done."""

import re
from dataclasses import dataclass
from typing import Literal

from storage.errors import WobrecError
from task_builder.checks.base import Check, Score, explain, quoted
from task_builder.checks.shown import Shown, showing_of
from task_builder.checks.view import EpisodeView, Served
from task_builder.text.words import fold, shows

# As in `/trees/3?said=Tree%203%20saved`. Two addresses that differ only in that are one record's.
MESSAGE_IN_ADDRESS = re.compile(r"[?&][^=&]*=[^&]*(%20|\+)[^&]*")


@dataclass(frozen=True)
class Text:
    """A text on the page, or with `partly` a part of one. An empty `place` is any. With `times`, no more may be."""

    text: str
    place: str = ""
    partly: bool = False
    times: int | None = None

    def count_in(self, texts: list[Shown]) -> int:
        here = (each.text for each in texts if self.place in ("", each.place))
        return sum(shows(text, self.text) if self.partly else fold(text) == fold(self.text) for text in here)

    def __str__(self) -> str:
        return quoted(self.text) + {None: "", 1: " once"}.get(self.times, f" {self.times} times")


@dataclass(frozen=True)
class StateCheck(Check):
    """The page or data at `url` `shows` these texts and `lacks` those, in the record that the `subjects` name.

    With `rows`, the list that holds the record has that many. A `*` in the address stands for a new record's id: of
    the pages like it that the agent was shown, just one must be as described.
    """

    url: str
    subjects: tuple[str, ...] = ()
    shows: tuple[Text, ...] = ()
    lacks: tuple[Text, ...] = ()
    rows: int | None = None
    kind: Literal["state"] = "state"

    def judge(self, view: EpisodeView) -> Score:
        expected = f"{self.url} to {self._wanted()}"
        readings = [view.witness(url, 0) for url in self._addresses(view)]
        faults = [self._fault_in(each) for each in readings if each]
        if len(faults) < len(readings):
            return Score(undecided=True, explanation=explain(expected, "no reading of it", "its state is not known"))
        if "" in faults:
            fault = "" if faults.count("") == 1 else f"there are {faults.count('')} such records"
        else:
            fault = faults[-1] if faults else "the agent was shown no such page"
        explanation = explain(expected, "something else" if fault else "that", fault)
        undecided = not readings and view.has_missed
        return Score(float(not fault), not fault, not fault, explanation=explanation, undecided=undecided)

    def _addresses(self, view: EpisodeView) -> list[str]:
        if "*" not in self.url:
            return [self.url]
        pattern = r"[^/?&]*\d[^/?&]*".join(map(re.escape, self.url.split("*")))
        shown = (each for each in view.served if each.request.method == "GET" and re.fullmatch(pattern, each.url))
        return list({MESSAGE_IN_ADDRESS.sub("", each.url): each.url for each in shown}.values())

    def _fault_in(self, reading: Served) -> str:
        if reading.status >= 300:
            return f"it is answered with status {reading.status}"
        showing = showing_of(reading.headers, reading.body(), self.subjects)
        own = showing.own
        for wanted in self.shows:
            count = wanted.count_in(own)
            if not count:
                return f"it does not show {quoted(wanted.text)}"
            if wanted.times not in (None, count):
                return f"it shows {quoted(wanted.text)} {count} times"
        if left := next((each for each in self.lacks if each.count_in(own)), None):
            return f"it still shows {quoted(left.text)}"
        return "" if self.rows in (None, showing.rows) else f"its list has {showing.rows} rows"

    def _wanted(self) -> str:
        wanted = [f"show {', '.join(map(str, self.shows))}"] if self.shows else []
        if self.lacks:
            wanted.append(f"no longer show {', '.join(map(str, self.lacks))}")
        if self.rows is not None:
            wanted.append(f"have {self.rows} in its list")
        about = f", for {' or '.join(map(quoted, self.subjects))}" if self.subjects else ""
        return " and ".join(wanted) + about

    def validate(self) -> None:
        if not self.url.startswith(("http://", "https://")):
            raise WobrecError(f'"{self.url}" is not a whole address. Begin it with http:// or https://.')
        if not self.shows and not self.lacks and self.rows is None:
            raise WobrecError('A "state" condition needs "shows", "lacks" or "rows".')

    def describe(self) -> list[str]:
        return [f"Afterwards, {self.url[:100]} must {self._wanted()}."]

    def goal(self) -> object:
        return self.url, self.subjects, self.shows, self.lacks

    @property
    def needs_witnesses(self) -> bool:
        return True

    @property
    def watches_writes(self) -> bool:
        return True
