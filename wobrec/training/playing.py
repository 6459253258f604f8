"""Playing with a policy: as an agent, or in a vector environment."""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch

from storage.records.demonstration import Step
from wobrec.training.features import Sight, see
from wobrec.training.moves import START_POINTER, pointer_after, step_of
from wobrec.training.network import Policy, by_screen

PATIENCE = 30  # steps, after which the agent gives up


class Drawn(NamedTuple):
    """One sample from each of the policy's heads."""

    action: int
    cell: int
    choice: int


@torch.no_grad()
def draw(policy: Policy, sights: Sequence[Sight], chance: torch.Generator) -> list[Drawn]:
    """An action, a cell and a choice for each sight."""
    drawn: dict[int, Drawn] = {}
    for group in by_screen(sights):
        outputs = policy([sights[place] for place in group])
        actions = _sample(outputs.action, chance)
        cells = _sample(outputs.cell, chance)
        choices = _sample(outputs.choice, chance)
        for row, place in enumerate(group):
            drawn[place] = Drawn(actions[row], cells[row], choices[row])
    return [drawn[place] for place in range(len(sights))]


def _sample(log_chances: torch.Tensor, chance: torch.Generator) -> list[int]:
    return torch.multinomial(log_chances.exp().cpu(), 1, generator=chance)[:, 0].tolist()


def sights_in(observations: Mapping[str, Any], pointers: Sequence[tuple[float, float]]) -> list[Sight]:
    """The model's input for each environment of a vector environment."""
    parts = (observations[name] for name in ("screenshot", "dom", "query", "slots"))
    return [see(*each) for each in zip(*parts, pointers, strict=True)]


def has_verdict(infos: Mapping[str, Any], place: int) -> bool:
    """Whether the episode that has just ended in a vector environment says anything about the policy.

    An undecided or crashed one earns 0, and learning from that would teach the policy to keep to what was recorded.
    """
    has_crashed = "lost" in infos and infos["_lost"][place]
    return not (infos["undecided"][place] or has_crashed)


class PolicyAgent:
    """It samples, as in training: always taking the likeliest move would repeat a useless one for ever."""

    def __init__(self, policy: Policy, seed: str) -> None:
        self._policy = policy
        self._chance = torch.Generator().manual_seed(zlib.crc32(seed.encode()))
        self._pointer = START_POINTER
        self._steps = 0

    def act(self, observation: dict[str, Any]) -> Step | None:
        self._steps += 1
        slots = observation.get("slots", {})  # they may be hidden
        sight = see(observation["screenshot"], observation["dom"], observation["query"], slots, self._pointer)
        (drawn,) = draw(self._policy, [sight], self._chance)
        step = step_of(*drawn, sight)
        self._pointer = pointer_after(step, None, self._pointer)
        return step if self._steps <= PATIENCE else None
