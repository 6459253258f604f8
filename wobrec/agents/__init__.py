"""Agents for `wobrec eval`. One is made for each episode, and asked for an action at each step."""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

from storage.errors import WobrecError, first_line, unknown
from storage.records.tasks import Task
from task_builder.models.client import Model
from wobrec.agents.baselines import Noop, Oracle, Random
from wobrec.agents.language import LanguageAgent
from wobrec.bundle import Bundle

NAMES = ("oracle", "noop", "random", "llm", "llm-marks")


class Agent(Protocol):
    def act(self, observation: dict[str, Any]) -> Any:
        """An action for `env.step`, or None to give up."""


BASELINES: dict[str, Callable[[Bundle, Task, int], Agent]] = {"oracle": Oracle, "noop": Noop, "random": Random}


@dataclass(frozen=True)
class AgentKind:
    """`label` is who a demonstration by it is credited to."""

    label: str
    make: Callable[[Bundle, Task, int], Agent]
    observe: Sequence[str] = ()
    model: Model | None = None


def agent_kind(name: str, model_name: str | None = None) -> AgentKind:
    if baseline := BASELINES.get(name):
        return AgentKind(f"script:{name}", baseline)
    if name in ("llm", "llm-marks"):
        model = Model(model_name)
        return AgentKind(
            model.label, lambda _, task, __: LanguageAgent(model, task), ("marks",) * (name != "llm"), model
        )
    if Path(name).exists():
        from wobrec.training import require_torch

        require_torch()
        from wobrec.training.checkpoints import load_policy
        from wobrec.training.playing import PolicyAgent

        policy = load_policy(Path(name))
        return AgentKind(f"model:{Path(name).name}", lambda _, task, seed: PolicyAgent(policy, f"{task.id} {seed}"))
    own = own_class(name)
    return AgentKind(
        getattr(own, "label", f"model:{name.rpartition(':')[2]}"), lambda *_: own(), getattr(own, "observe", ())
    )


def own_class(name: str) -> Any:
    """`module:Class` or `path/to/file.py:Class`."""
    place, colon, attribute = name.rpartition(":")
    if not colon:
        raise unknown("agent", name, NAMES, f"{', '.join(NAMES)}, a checkpoint's folder, or module:Class")
    file = Path(place) if place.endswith(".py") else None
    sys.path.append(os.fspath(file.parent.resolve() if file else Path.cwd()))
    try:
        own = getattr(import_module(file.stem if file else place), attribute)
        own.act  # noqa: B018
    except Exception as error:
        raise WobrecError(
            f"Cannot load the agent {name}: {first_line(error)}. It is a class with act(observation)."
        ) from None
    return own
