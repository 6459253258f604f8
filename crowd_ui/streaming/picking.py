"""Picking an answer on a still picture, so that it is the element that the worker saw."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass

import orjson

from crowd_ui.assignments import Json
from crowd_ui.streaming.worker_browser import WorkerBrowser
from recorder.browser.devices import Impossible
from recorder.browser.observe import Node, read_dom
from task_builder.authoring.answer_elements import Picked, pick

STALE = "The page has changed since that picture. Pick the answer again."


@dataclass(frozen=True)
class Still:
    """A picture of the page, with the elements that it had at that moment."""

    url: str
    dom: list[Node]
    picture: bytes

    @classmethod
    async def of(cls, browser: WorkerBrowser) -> "Still":
        if not browser.trouble.has_page(browser.driver.window.tab):
            raise Impossible("There is no page to pick from yet.")
        await browser.watcher.snapshot(afresh=True)
        seen = browser.watcher.latest
        if browser.driver.overlay.current() or not seen:
            raise Impossible("Close the open list or dialog first.")
        return cls(seen.url, orjson.loads(seen.dom), seen.screenshot)

    def message(self) -> Json:
        """Each element's uid, its parent's, its box, its words, and whether the pointer can be on it."""
        nodes = [
            (node["uid"], node["parent"], node["box"], (node["text"] or node["value"])[:80], not node["covered"])
            for node in self.dom
            if node["visible"] and node["tag"] not in ("body", "html")
        ]
        return {"type": "still", "picture": b64encode(self.picture).decode(), "nodes": nodes}

    async def choose(self, browser: WorkerBrowser, uid: str) -> Picked:
        """Picks an element of the picture. It may have moved since, but it must still be there and say the same."""
        seen = _words(self.dom, uid)
        now = await read_dom(browser.driver.window)
        if seen is None or now.url != self.url or _words(now.dom, uid) != seen:
            raise Impossible(STALE)
        return await pick(browser.driver.window.tab, uid)


class Picker:
    """One browser's latest still picture, and the element that the worker has chosen in it."""

    def __init__(self) -> None:
        self._still: Still | None = None
        self._chosen = ""

    async def freeze(self, browser: WorkerBrowser) -> Json:
        """Takes a new picture, and returns it as a message."""
        self._still = await Still.of(browser)
        self._chosen = ""
        return self._still.message()

    async def choose(self, browser: WorkerBrowser, uid: str) -> Json:
        """Returns the message that shows the worker what they have chosen."""
        if not self._still:
            raise Impossible(STALE)
        self._chosen = ""
        picked = await self._still.choose(browser, uid)
        self._chosen = uid
        return {"type": "chosen", "uid": uid, "text": picked.found.text[:300]}

    async def confirm(self, browser: WorkerBrowser, uid: str) -> Picked:
        if not self._still or not uid or uid != self._chosen:
            raise Impossible("Pick the answer first.")
        return await self._still.choose(browser, uid)


def _words(dom: Sequence[Node], uid: str) -> list[str] | None:
    """The texts of an element and of all that is inside it, or None if there is no such element."""
    inside: dict[str, str] = {}
    for node in dom:
        if node["uid"] == uid or node["parent"] in inside:
            inside[node["uid"]] = node["text"] + node["value"]
    return list(inside.values()) or None
