"""A CNN over the screenshot, joined with the text map, and its heads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from wobrec.training.features import TEXT_CHANNELS, WORD_BUCKETS, Sight
from wobrec.training.moves import ACTIONS, CHOICES, texts_of

WIDTH = 32  # features for each cell
HIDDEN = 96  # features for the whole screen
DILATIONS = (1, 2, 4, 8)
ATTENTION_CELLS = 3.0  # the spread of the local variant's attention around the pointer


@dataclass(frozen=True)
class Shape:
    """The global variant pools the whole screen. The local one also attends to the region around the pointer."""

    variant: Literal["global", "local"] = "local"
    text_map: bool = True


class Outputs(NamedTuple):
    """Log probabilities, and the critic's estimate."""

    action: Tensor
    cell: Tensor
    choice: Tensor
    value: Tensor


class Policy(nn.Module):
    """Scores each action, cell and choice for a sight. Checkpoints store the layers under their names here."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.eyes = nn.Sequential(nn.Conv2d(3, 16, 4, 2, 1), nn.ReLU(), nn.Conv2d(16, WIDTH, 3, padding=1), nn.ReLU())
        # The two further channels are a cell's row and column.
        self.join = nn.Conv2d(WIDTH + TEXT_CHANNELS + 2, WIDTH, 1)
        self.layers = nn.ModuleList(nn.Conv2d(WIDTH, WIDTH, 3, padding=each, dilation=each) for each in DILATIONS)
        self.norm = nn.GroupNorm(4, WIDTH)
        poolings = 3 if shape.variant == "local" else 2  # mean, maximum, and perhaps attention
        pooled = poolings * WIDTH + TEXT_CHANNELS + WORD_BUCKETS
        self.state = nn.Sequential(nn.Linear(pooled, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, HIDDEN), nn.ReLU())
        self.sought = nn.Linear(HIDDEN, WIDTH + TEXT_CHANNELS)
        self.heads = nn.Linear(HIDDEN, len(ACTIONS) + CHOICES)
        self.critic = nn.Sequential(nn.Linear(HIDDEN, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, 1))

    def forward(self, sights: Sequence[Sight]) -> Outputs:
        """The sights must be of one screen size."""
        device = self.join.weight.device

        def stacked(name: str) -> Tensor:
            return torch.from_numpy(np.array([getattr(each, name) for each in sights])).to(device).float()

        text = stacked("text_map")
        if not self.shape.text_map:
            text = torch.zeros_like(text)
        lines = (torch.arange(size, device=device).float() for size in text.shape[2:])
        grid = torch.stack(torch.meshgrid(*lines, indexing="ij"))
        # Each cell's row and column, from -1 to 1.
        places = (grid / grid.amax((1, 2), keepdim=True).clamp(min=1) * 2 - 1).expand(len(sights), -1, -1, -1)
        # White, the usual background, becomes 0.
        picture = (2 - stacked("picture") / 127.5).contiguous(memory_format=torch.channels_last)
        features = self.join(torch.cat([self.eyes(picture), 2 * text, places], 1))
        for layer in self.layers:
            features = features + layer(features.relu())
        features = self.norm(features)
        pooled = [features.mean((2, 3)), features.amax((2, 3)) / 2, text.amax((2, 3)), stacked("wording")]
        if self.shape.variant == "local":
            distance = (grid - stacked("pointer")[:, :, None, None]).square().sum(1).flatten(1)
            attention = (-distance / (2 * ATTENTION_CELLS**2)).softmax(1)
            pooled.append(torch.einsum("bcn,bn->bc", features.flatten(2), attention))
        state = self.state(torch.cat(pooled, 1))
        # A cell scores by how well its features agree with those that the state seeks.
        cell = torch.einsum("bcn,bc->bn", torch.cat([features, 4 * text], 1).flatten(2), self.sought(state))
        action, choice = self.heads(state).split([len(ACTIONS), CHOICES], 1)
        absent = torch.tensor([[not text for text in texts_of(each)] for each in sights], device=device)
        choice = choice.masked_fill(absent, -1e4)
        value = self.critic(state.detach())[:, 0]  # detached, so that the critic's errors do not disturb the policy
        return Outputs(action.log_softmax(1), cell.log_softmax(1), choice.log_softmax(1), value)


def by_screen(sights: Sequence[Sight]) -> list[list[int]]:
    """The places of the sights that can go through the network together."""
    groups: dict[tuple[int, ...], list[int]] = {}
    for place, sight in enumerate(sights):
        groups.setdefault(sight.text_map.shape, []).append(place)
    return list(groups.values())
