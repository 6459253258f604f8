"""The agents that bound a bundle's scores from above and below."""

import random
from typing import Any

from recorder.browser.renderings import is_actionable
from storage.records.demonstration import Step
from storage.records.tasks import Task
from task_builder.checks.base import check_of
from task_builder.running.oracle import FINAL_WAITS, Follower, solution
from wobrec.bundle import Bundle

RANDOM_STEPS = 15


class Oracle:
    """Repeats the task's demonstration, and then says that it is done. It gives up if a step keeps failing."""

    def __init__(self, bundle: Bundle, task: Task, seed: int) -> None:
        self.reasoning = ""
        self._follower = Follower(solution(task, bundle.demonstration(task.id).steps))

    def act(self, observation: dict[str, Any]) -> Any:
        action = self._follower.next(observation["error"])
        if action is not None:
            return action
        self.reasoning = self._follower.failure
        return None if self._follower.failure else Step("done")


class Noop:
    """Waits a little, and gives up."""

    def __init__(self, bundle: Bundle, task: Task, seed: int) -> None:
        self._waits = iter([Step("noop")] * FINAL_WAITS)

    def act(self, observation: dict[str, Any]) -> Any:
        return next(self._waits, None)


class Random:
    """Clicks what it can see, types words of the query, and at last picks any text as its answer."""

    def __init__(self, bundle: Bundle, task: Task, seed: int) -> None:
        self._random = random.Random(f"{task.id} {seed}")
        self._steps_left = RANDOM_STEPS
        self._must_answer = check_of(task).ending == "answer"

    def act(self, observation: dict[str, Any]) -> Any:
        self._steps_left -= 1
        seen = [node for node in observation["dom"] if node["visible"] and not node["covered"]]
        if self._steps_left < 0 or not seen:
            return None
        if self._must_answer and self._steps_left == 0:
            with_text = [node for node in seen if node["text"]]
            return Step("answer", self._random.choice(with_text or seen)["uid"])
        actionable = [node for node in seen if is_actionable(node)]
        node = self._random.choice(actionable or seen)
        if "editable" in node["state"]:
            return Step("text_input", node["uid"], value=self._random.choice(observation["query"].split() or ["a"]))
        return Step("click", node["uid"])
