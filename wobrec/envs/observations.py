"""Makes what an agent observes, from what the browser showed."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from recorder.browser import renderings
from recorder.browser.observe import Pixels, View
from storage.errors import unknown
from task_builder.running.task_runner import TaskRunner

Observation = dict[str, Any]

PARTS = ("screenshot", "dom", "axtree", "html", "marks")
USUAL_PARTS = ("screenshot", "dom")


class Observing:
    """Which `parts` an environment observes, and what the browser must do for them."""

    def __init__(self, parts: Sequence[str]) -> None:
        self.parts = (parts,) if isinstance(parts, str) else tuple(parts)
        for part in self.parts:
            if part not in PARTS:
                raise unknown("part of an observation", part, PARTS, ", ".join(PARTS))
        self.needs_picture = "screenshot" in self.parts or "marks" in self.parts
        self.needs_dom = any(part != "screenshot" for part in self.parts)
        self.needs_attributes = "html" in self.parts or "axtree" in self.parts

    def page(self, view: View, pixels: Callable[[], Pixels]) -> Observation:
        """The parts that were asked for."""
        makers: dict[str, Callable[[], object]] = {
            "screenshot": pixels,
            "dom": lambda: tuple(view.dom),
            "axtree": lambda: renderings.accessibility_tree(view.dom),
            "html": lambda: renderings.pruned_html(view.dom),
            "marks": lambda: renderings.set_of_marks(pixels(), view.dom),
        }
        return {part: makers[part]() for part in self.parts}


def surroundings(runner: TaskRunner | None) -> Observation:
    """What there is besides the page. An episode that could not begin has no runner."""
    if runner is None:
        return {"tabs": (), "downloads": (), "files": (), "chat": ()}
    window = runner.driver.window
    return {
        "tabs": tuple({"url": tab.main.url, "active": tab is window.tab} for tab in window.tabs),
        "downloads": tuple(asdict(download) for download in window.downloads.announced),
        "files": tuple({"name": file.name, "type": file.type} for file in window.files),
        "chat": tuple(dict(line) for line in runner.instructor.chat),
    }
