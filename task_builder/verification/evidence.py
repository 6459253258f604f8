"""Keeping how a failed attempt ended, so that the task's author can see it."""

from contextlib import suppress
from dataclasses import dataclass

from recorder.browser.devtools import DevToolsError
from storage.records.http import Miss
from storage.records.tasks import Evidence
from storage.workspace import Workspace
from task_builder.running.task_runner import TaskRunner

MISSES_NAMED = 10
ADDRESS_LIMIT = 300


@dataclass(frozen=True)
class Scene:
    """The page on which an attempt ended, and the misses that it needed on the way, each with its key."""

    explanation: str
    url: str
    picture: bytes
    misses: list[tuple[str, Miss]]

    @classmethod
    async def of(cls, runner: TaskRunner, explanation: str) -> "Scene":
        driver = runner.driver
        tab = driver.window.tab
        picture = b""
        if not driver.overlay.current():  # a page draws nothing behind a dialog
            with suppress(DevToolsError):
                async with driver.watchdog():
                    # A tab that has never painted has no picture in its first frame.
                    picture = await tab.draw(picture=True) or await tab.draw(picture=True)
        misses = [(key, miss) for key, miss in driver.episode.misses if miss.needed]
        return cls(explanation, tab.main.url, picture, misses)

    def keep(self, workspace: Workspace, site: str) -> Evidence:
        """Stores the picture, and lists the misses with the site's."""
        workspace.misses.add(site, self.misses)
        missed = dict.fromkeys(f"{miss.request.method} {miss.request.url[:ADDRESS_LIMIT]}" for _, miss in self.misses)
        screenshot = workspace.blobs.put(self.picture) if self.picture else ""
        return Evidence(self.explanation, self.url, screenshot, tuple(missed)[:MISSES_NAMED])
