"""Reading an answer off a page: by a CSS selector when authoring, and by its place when expanding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from recorder.browser.devices import Impossible
from recorder.browser.devtools import Json
from recorder.browser.locate import frame_path, frames_for, with_uid
from recorder.browser.tab import Frame, Tab
from recorder.demonstration.steps import element_of
from storage.errors import WobrecError
from storage.records import codec
from storage.records.demonstration import Element
from task_builder.checks.answer import AnswerCheck

ELEMENT_LIMIT = 100


@dataclass(frozen=True)
class Found:
    """An answer's element and text, with the `column` and `label` by which it is found again on another page."""

    element: Element
    text: str
    column: str
    label: str


@dataclass(frozen=True)
class Picked:
    """An answer that somebody pointed at."""

    url: str
    selector: str
    found: Found


async def pick(tab: Tab, uid: str) -> Picked:
    """The element with this uid as an answer, with a selector that finds it."""
    located = await with_uid(tab, uid)
    entry = await located.ask("picked")
    if not entry["text"] or entry["element"]["tag"] == "body":
        raise Impossible("An answer is a part of the page that has text. Pick another.")
    return Picked(tab.main.url, entry["selector"], _found(tab, located.frame, [entry])[0])


def _found(tab: Tab, frame: Frame, entries: Sequence[Json]) -> list[Found]:
    path = frame_path(tab, frame)
    return [Found(element_of(each["element"], path), each["text"], **each["place"]) for each in entries]


async def selected(tab: Tab, selector: str) -> list[Found]:
    """What a CSS selector matches, in all of the tab's frames."""
    found = []
    for frame in tab.live_frames():
        answer = await tab.ask(frame, "select", selector)
        if "error" in answer:
            raise WobrecError(
                f'--answer "{selector}" {answer["error"]}. Write one such as "#price" or "li:first-child".'
            )
        found += _found(tab, frame, answer["found"])
    if len(found) > ELEMENT_LIMIT:
        raise WobrecError(f'"{selector}" matches {len(found)} elements. Narrow it to {ELEMENT_LIMIT} at most.')
    return [each for each in found if each.text] or found  # an empty twin of the answer is not one


async def in_place(tab: Tab, check: AnswerCheck, values: Mapping[str, str]) -> list[Found]:
    """What now stands where the check's answer stood."""
    if len(check.elements) > 1:
        return await selected(tab, check.selector)
    recorded = check.elements[0]
    place = {"column": check.column, "label": check.label}
    found = []
    for frame in frames_for(tab, recorded):
        entries = await tab.ask(
            frame, "atPlace", check.selector, codec.plain(recorded), place, values.get(check.row, "")
        )
        found += _found(tab, frame, entries)
    return found
