"""Train, validation and test splits that are seeded, and stay put as tasks are added."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from replay_server.requests.keys import digest
from storage.errors import WobrecError
from storage.records.tasks import Task
from task_builder.text.spellings import fold

SplitBy = Literal["query", "template", "site"]
DEFAULT_SHARES = "train=0.8,validation=0.1,test=0.1"


def parse_shares(text: str) -> dict[str, float]:
    try:
        shares = {name.strip(): float(share) for name, share in (part.split("=") for part in text.split(","))}
        if all(name.isidentifier() and 0 <= share < float("inf") for name, share in shares.items()) and any(
            shares.values()
        ):
            return shares
    except ValueError:
        pass
    raise WobrecError(f'Cannot read the splits "{text}". Write them as {DEFAULT_SHARES}')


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
        point = int(digest(self.seed, group)[:12], 16) / 16**12 * sum(self.shares.values())
        for name, share in self.shares.items():
            point -= share
            if point < 0:
                return name
        return next(reversed(list(self.shares)))
