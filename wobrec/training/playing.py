"""A trained policy as an agent."""

import zlib
from collections.abc import Sequence
from typing import Any

import torch

from storage.records.demonstration import Step
from wobrec.training.features import Sight, see
from wobrec.training.moves import pointer_after, step_of
from wobrec.training.network import Policy, by_screen

Drawn = tuple[int, int, int]
PATIENCE = 30


@torch.no_grad()
def draw(policy: Policy, sights: Sequence[Sight], chance: torch.Generator) -> list[Drawn]:
    """An action, a cell and a choice for each sight."""
    drawn: dict[int, Drawn] = {}
    for group in by_screen(sights):
        heads = policy([sights[place] for place in group])[:3]
        samples = (torch.multinomial(head.exp().cpu(), 1, generator=chance)[:, 0].tolist() for head in heads)
        drawn |= zip(group, zip(*samples, strict=True), strict=True)
    return [drawn[place] for place in range(len(sights))]


class PolicyAgent:
    """It samples, as in training: always taking the likeliest move would repeat a useless one for ever."""

    def __init__(self, policy: Policy, seed: str) -> None:
        self._policy = policy
        self._chance = torch.Generator().manual_seed(zlib.crc32(seed.encode()))
        self._pointer = (0.0, 0.0)
        self._steps = 0

    def act(self, observation: dict[str, Any]) -> Step | None:
        self._steps += 1
        sight = see(
            observation["screenshot"], observation["dom"], observation["query"], observation["slots"], self._pointer
        )
        step = step_of(*draw(self._policy, [sight], self._chance)[0], sight)
        self._pointer = pointer_after(step, None, self._pointer)
        return step if self._steps <= PATIENCE else None
