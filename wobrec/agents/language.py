"""A language model as an agent."""

from typing import Any

from storage.records.tasks import Task
from task_builder.checks.base import check_of
from task_builder.models.client import Model
from task_builder.models.prompts import Pilot


class LanguageAgent:
    """It reads the page as text, and also sees the set-of-marks screenshot if that is observed."""

    def __init__(self, model: Model, task: Task) -> None:
        self._pilot = Pilot(model, check_of(task).ending)

    @property
    def reasoning(self) -> str:
        return self._pilot.reasoning

    @property
    def tokens(self) -> dict[str, int]:
        return self._pilot.tokens

    def act(self, observation: dict[str, Any]) -> str | None:
        chat = "\n".join(f"{line['speaker']}: {line['text']}" for line in observation["chat"])
        query = chat or observation["query"]
        files = {
            "Files that you can upload": [each["name"] for each in observation.get("files", ())],
            "Downloaded so far": [each["name"] for each in observation["downloads"]],
        }
        return self._pilot.next(
            query, observation["url"], observation["dom"], observation["error"], observation.get("marks"), files
        )
