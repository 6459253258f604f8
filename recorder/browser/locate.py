"""From a uid, a recorded element or a point to an element in one of a tab's frames."""

import asyncio
from dataclasses import dataclass
from typing import Any

from recorder.browser.action_errors import Covered
from recorder.browser.closed_roots import reveal_all_closed_roots
from recorder.browser.devices import Impossible
from recorder.browser.tab import Frame, Tab
from storage.records import codec
from storage.records.demonstration import Element, Step


class Absent(Impossible):
    """The element is not on the page, or not yet."""


@dataclass(frozen=True)
class Located:
    """An element that has been found. `label` names it in errors."""

    tab: Tab
    frame: Frame
    uid: str
    label: str

    async def ask(self, function: str, *arguments: object) -> Any:
        """Call a function of `act.js` on the element. Raises Impossible if that reports an error."""
        answer = await self.tab.ask(self.frame, function, self.uid, *arguments)
        if isinstance(answer, dict) and "error" in answer:
            kind = Covered if answer.get("covered") else Impossible
            raise kind(f"{self.label} {answer['error']}.")
        return answer

    async def point(self, within: tuple[float, float] | None = None) -> tuple[float, float] | None:
        """Where on the screen a click reaches it, after scrolling there. None for an option of a closed list."""
        aimed = await self.ask("aim", within, self.frame.parent is not None)
        if "option" in aimed:
            return None
        if aimed["scrolled"]:
            await self.tab.draw()
        return await on_screen(self.tab, self.frame, *aimed["point"])


async def on_screen(tab: Tab, frame: Frame, x: float, y: float) -> tuple[float, float]:
    """Where a point of a frame is on the screen."""
    while frame.parent:
        await tab.introduce(frame)
        left, top = await tab.ask(frame.parent, "frameOrigin", frame.id)
        x, y = x + left, y + top
        frame = frame.parent
    return x, y


def frame_path(tab: Tab, frame: Frame) -> tuple[str, ...]:
    """Names a frame by its address without the query, and its place among frames with the same."""
    if not frame.parent:
        return ()
    address = _address(frame)
    twins = [each for each in tab.frames.values() if each.parent is frame.parent and _address(each) == address]
    number = twins.index(frame) + 1 if frame in twins else 1
    return (*frame_path(tab, frame.parent), f"{address} {number}")


def _address(frame: Frame) -> str:
    return frame.url.partition("#")[0].partition("?")[0]


def frames_for(tab: Tab, element: Element) -> list[Frame]:
    """The frames that may hold the element: those at its recorded path, or else all that are as deeply nested."""
    paths = [(frame, frame_path(tab, frame)) for frame in tab.live_frames()]
    same = [frame for frame, path in paths if path == element.frames]
    return same or [frame for frame, path in paths if len(path) == len(element.frames)]


async def locate(tab: Tab, step: Step, by_place: bool = False) -> Located:
    """The step's target. With `by_place`, an element at the recorded path counts even if its words differ."""
    if step.uid is not None:
        return await with_uid(tab, step.uid)
    if step.element:
        return await described(tab, step.element, by_place)
    if step.x is None or step.y is None:
        raise Impossible(f"{step.kind} needs a target: uid=, or x= and y=.")
    label = f"The element at ({step.x:g}, {step.y:g})"
    await reveal_all_closed_roots(tab, tab.main)
    if uid := await tab.ask(tab.main, "uidAt", step.x, step.y):
        return Located(tab, tab.main, uid, label)
    raise Absent(f"Nothing is at ({step.x:g}, {step.y:g}).")


async def with_uid(tab: Tab, uid: str) -> Located:
    frames = tab.live_frames()
    if uid.startswith("e"):  # those with "h" are our own handles, which no observation shows
        for frame in frames:
            if await tab.ask(frame, "has", uid):
                return Located(tab, frame, uid, uid)
    raise Absent(f'No element on this page has the uid "{uid}".')


async def described(tab: Tab, element: Element, by_place: bool = False) -> Located:
    """The one element that fits a recorded description best. A tie is an error, and never a guess."""
    label = f'<{element.tag}> "{(element.sought or element.name or element.text or element.path)[:60]}"'
    frames = frames_for(tab, element)
    answers = await asyncio.gather(*(tab.ask(frame, "find", codec.plain(element), by_place) for frame in frames))
    found = [(answer, frame) for answer, frame in zip(answers, frames, strict=True) if answer]
    if not found:
        if any([await reveal_all_closed_roots(tab, frame) for frame in frames]):
            return await described(tab, element, by_place)
        raise Absent(f"{label} is not on the page.")
    most_points = max(answer["points"] for answer, _ in found)
    winners = [(answer, frame) for answer, frame in found if answer["points"] == most_points]
    best, frame = winners[0]
    ties = sum(answer["ties"] for answer, _ in winners)
    if ties > 1:
        raise Impossible(f"{label} could be any of {ties} elements.")
    return Located(tab, frame, best["uid"], label)
