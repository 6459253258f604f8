"""The moves that routes are made of. Each turns into steps on the live page, since some depend on what that has."""

from dataclasses import dataclass, replace
from typing import Any

from recorder.browser.locate import locate
from recorder.browser.tab import Tab
from recorder.demonstration.steps import element_of
from replay_server.live.exploring.moves import words_in
from replay_server.matching.probes import LONG_PROBE, probe_texts
from storage.records.demonstration import Element, Step


@dataclass(frozen=True)
class Move:
    """Take `step`, which stands at or near `place` in the demonstration. The route goes on without an optional one."""

    place: int
    step: Step
    is_optional: bool = False

    async def steps(self, tab: Tab) -> list[Step]:
        """None are returned if the page does not offer the move."""
        return [self.step]

    def rules_out(self, other: "Move") -> bool:
        """Whether a page that does not offer this move cannot offer the other either."""
        return False

    async def _ask_about_target(self, tab: Tab, function: str) -> list[Element]:
        target = await locate(tab, self.step)
        frames = self.step.element.frames if self.step.element else ()
        return [element_of(each, frames) for each in await target.ask(function)]


@dataclass(frozen=True)
class OtherChoice(Move):
    """Choose the neighbour at this `distance` in place of the step's element, or of its option."""

    distance: int = 0

    def rules_out(self, other: Move) -> bool:
        return isinstance(other, OtherChoice) and other.place == self.place and other.distance > self.distance

    async def steps(self, tab: Tab) -> list[Step]:
        if self.step.kind == "change":
            options: list[Any] = await (await locate(tab, self.step)).ask("optionsBeside", self.step.value)
            return [replace(self.step, value=value, label=label) for value, label in options[self.distance :][:1]]
        peers = await self._ask_about_target(tab, "peersOf")
        return [Step("click", element=each) for each in peers[self.distance :][:1]]


@dataclass(frozen=True)
class Probe(Move):
    """Type the probe of this `number` in place of the step's text, if the field has room for it."""

    number: int = 0

    def rules_out(self, other: Move) -> bool:
        return isinstance(other, Probe) and (other.place, other.step) == (self.place, self.step)

    async def steps(self, tab: Tab) -> list[Step]:
        room = await (await locate(tab, self.step)).ask("roomIn")
        texts = probe_texts(room if room > 0 else LONG_PROBE)
        return [replace(self.step.with_typed(text), pasted=True) for text in texts[self.number :][:1]]


@dataclass(frozen=True)
class Search(Move):
    """Search the page's search box for the step's value."""

    async def steps(self, tab: Tab) -> list[Step]:
        if (box := await tab.ask(tab.main, "searchBox")) is None:
            return []
        element = element_of(box, frames=())
        return [replace(self.step, element=element), Step("press", element=element, value="Enter")]


@dataclass(frozen=True)
class TickRow(Move):
    """Tick the checkbox in the row of the step's link, and do not follow that."""

    async def steps(self, tab: Tab) -> list[Step]:
        return [Step("click", element=each) for each in await self._ask_about_target(tab, "checkboxesBeside")]


@dataclass(frozen=True)
class PressAlike(Move):
    """Press the button whose label is most like that of the step's own, which is on another page."""

    async def steps(self, tab: Tab) -> list[Step]:
        assert self.step.element
        wanted = set(words_in([self.step.element.name.casefold()]))
        buttons = [element_of(each, frames=()) for each in await tab.ask(tab.main, "buttons")]
        labels = ((each, set(words_in([each.name.casefold()]))) for each in buttons)
        alike = [(len(words), each) for each, words in labels if words and words <= wanted]
        return [Step("click", element=max(alike, key=lambda pair: pair[0])[1])] if alike else []
