"""Agents for `wobrec eval`. One is made for each episode, and asked for an action at each step.

`baselines` has the oracle and the agents that do nothing or act at random, and `language` has a language model.
A trained checkpoint is played by `wobrec.training.playing`, and a user's own class is imported by its name.
"""

import logging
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
from wobrec.training import require_torch

log = logging.getLogger(__name__)

NAMES = ("oracle", "noop", "random", "llm", "llm-marks")


class Agent(Protocol):
    """For the report, an agent may also have `reasoning`, which is the text behind its last action, and `tokens`, its
    running totals as `{"prompt": 0, "completion": 0}`.
    """

    def act(self, observation: dict[str, Any]) -> Any:
        """An action for `env.step`, or None to give up."""


BASELINES: dict[str, Callable[[Bundle, Task, int], Agent]] = {"oracle": Oracle, "noop": Noop, "random": Random}


@dataclass(frozen=True)
class AgentKind:
    """How to `make` an agent for a bundle, a task and a seed.

    Its demonstrations are credited to `label`. `observe` names the parts of an observation that it needs beyond the
    usual ones.
    """

    label: str
    make: Callable[[Bundle, Task, int], Agent]
    observe: Sequence[str] = ()
    model: Model | None = None


def agent_kind(name: str, model_name: str | None = None) -> AgentKind:
    """`name` is one of `NAMES`, a checkpoint's path, or a user's own class."""
    if baseline := BASELINES.get(name):
        return AgentKind(f"script:{name}", baseline)
    if name in ("llm", "llm-marks"):
        model = Model(model_name)
        observe = ("marks",) if name == "llm-marks" else ()
        return AgentKind(model.label, lambda _, task, __: LanguageAgent(model, task), observe, model)
    if Path(name).exists():
        log.debug("The agent %s is a path, so it is read as a checkpoint", name)
        return _checkpoint_kind(Path(name))
    own = own_class(name)
    label = getattr(own, "label", f"model:{name.rpartition(':')[2]}")
    return AgentKind(label, lambda *_: own(), getattr(own, "observe", ()))


def _checkpoint_kind(path: Path) -> AgentKind:
    require_torch()
    from wobrec.training.checkpoints import load_policy
    from wobrec.training.playing import PolicyAgent

    policy = load_policy(path)
    return AgentKind(f"model:{path.name}", lambda _, task, seed: PolicyAgent(policy, f"{task.id} {seed}"))


def own_class(name: str) -> Any:
    """Imports a user's agent, named as `module:Class` or `path/to/file.py:Class`."""
    place, colon, attribute = name.rpartition(":")
    if not colon:
        raise unknown("agent", name, NAMES, f"{', '.join(NAMES)}, a checkpoint's folder, or module:Class")
    file = Path(place) if place.endswith(".py") else None
    sys.path.append(os.fspath(file.parent.resolve() if file else Path.cwd()))
    try:
        own = getattr(import_module(file.stem if file else place), attribute)
        own.act  # noqa: B018 (it raises if the class has no such method)
    except Exception as error:
        raise WobrecError(
            f"Cannot load the agent {name}: {first_line(error)}. It is a class with act(observation)."
        ) from None
    return own
