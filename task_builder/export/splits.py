"""Train, validation and test splits that are seeded, and stay put as tasks are added."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from replay_server.requests.keys import digest
from storage.errors import WobrecError
from storage.records.tasks import Task
from task_builder.text.words import fold

SplitBy = Literal["query", "template", "site"]
HASH_DIGITS = 12  # changing it would move tasks to other splits
DEFAULT_SHARES = "train=0.8,validation=0.1,test=0.1"


def parse_shares(text: str) -> dict[str, float]:
    """Each split's share, from a text such as "train=8,test=2". The shares need not add up to 1."""
    try:
        pairs = [part.split("=") for part in text.split(",")]
        shares = {name.strip(): float(share) for name, share in pairs}
    except ValueError:
        shares = {}
    well_formed = all(name.isidentifier() and 0 <= share < float("inf") for name, share in shares.items())
    if not well_formed or not any(shares.values()):
        raise WobrecError(f'Cannot read the splits "{text}". Write them as {DEFAULT_SHARES}')
    return shares


@dataclass(frozen=True)
class Splitter:
    """A task's split is a hash of its group, so no group is ever in two, and no other task can move it."""

    by: SplitBy = "query"
    shares: Mapping[str, float] = field(default_factory=lambda: parse_shares(DEFAULT_SHARES))
    seed: int = 0

    def split_of(self, task: Task) -> str:
        # By query, other wordings with the same values stay together: they ask the same thing.
        asked = sorted(map(fold, task.slots.values())) or fold(task.query)
        group = {"query": asked, "template": fold(task.template), "site": task.site}[self.by]
        fraction = int(digest(self.seed, group)[:HASH_DIGITS], 16) / 16**HASH_DIGITS
        point = fraction * sum(self.shares.values())
        for name, share in self.shares.items():
            point -= share
            if point < 0:
                return name
        return list(self.shares)[-1]  # rounding left a remainder
