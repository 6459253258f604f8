"""What an exploration has reached, what it has skipped, and why."""

import time
from collections import defaultdict
from dataclasses import dataclass, field

from recorder.proxy.flow_recorder import Tap


@dataclass
class Account:
    """`pages` counts those that are new to the recording. `skipped` has addresses or descriptions, by their reason."""

    activity: str = "Starting"
    pages: int = 0
    misses_filled: int = 0
    resets: int = 0
    states: dict[str, None] = field(default_factory=dict)
    routes: list[str] = field(default_factory=list)
    skipped: dict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))
    taps: list[Tap] = field(default_factory=list)
    began: float = field(default_factory=time.monotonic)

    def skip(self, what: str, reason: str) -> None:
        """`reason` finishes the sentence "It was skipped, because ..."."""
        self.skipped[reason][what] = None

    @property
    def requests(self) -> int:
        return sum(tap.count for tap in self.taps)

    @property
    def megabytes(self) -> float:
        return sum(tap.size for tap in self.taps) / 1e6

    @property
    def minutes(self) -> float:
        return (time.monotonic() - self.began) / 60

    def __str__(self) -> str:
        return (
            f"{self.activity}: {self.pages} new pages, {len(self.routes)} routes, "
            f"{self.requests} requests, {self.megabytes:.1f} MB, {self.minutes:.1f} minutes"
        )
