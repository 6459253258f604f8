"""Agents for `wobrec eval`. One is made for each episode, and asked for an action at each step."""

from collections.abc import Callable
from typing import Any, Protocol

from storage.tasks import Task
from wobrec.agents.baselines import Noop, Oracle, Random
from wobrec.bundle import Bundle


class Agent(Protocol):
    def act(self, observation: dict[str, Any]) -> Any:
        """An action for `env.step`, or None to give up."""


AGENTS: dict[str, Callable[[Bundle, Task, int], Agent]] = {"oracle": Oracle, "noop": Noop, "random": Random}
