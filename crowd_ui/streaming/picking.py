"""Picking an answer on a still picture, so that it is the element that the worker saw."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass

import orjson

from crowd_ui.assignments import Json
from crowd_ui.streaming.worker_browser import Scene
from recorder.browser.devices import Impossible
from recorder.browser.observe import Node, read_dom
from task_builder.authoring.answer_elements import Picked, pick

STALE = "The page has changed since that picture. Pick the answer again."


@dataclass(frozen=True)
class Still:
    url: str
    dom: list[Node]
    picture: bytes

    @classmethod
    async def of(cls, scene: Scene) -> "Still":
        await scene.watcher.snapshot(afresh=True)
        if scene.driver.overlay.current() or not (seen := scene.watcher.latest):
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

    async def choose(self, scene: Scene, uid: str) -> Picked:
        """The element may have moved since, but it must still be there and say the same."""
        seen, now = _words(self.dom, uid), await read_dom(scene.driver.window)
        if seen is None or now.url != self.url or _words(now.dom, uid) != seen:
            raise Impossible(STALE)
        return await pick(scene.driver.window.tab, uid)


def _words(dom: Sequence[Node], uid: str) -> list[str] | None:
    inside: dict[str, str] = {}
    for node in dom:
        if node["uid"] == uid or node["parent"] in inside:
            inside[node["uid"]] = node["text"] + node["value"]
    return list(inside.values()) or None
