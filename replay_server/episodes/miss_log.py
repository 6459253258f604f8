"""Keeping an episode's misses."""

from collections import deque
from collections.abc import Callable

from storage.records.http import Miss

MISS_LIMIT = 1000  # a page that retries for ever must not fill the memory


class MissLog:
    """The latest misses, each with the key under which a workspace counts it. `on_miss` hears each as it is added."""

    def __init__(self) -> None:
        self.latest: deque[tuple[str, Miss]] = deque(maxlen=MISS_LIMIT)
        self.on_miss: Callable[[str, Miss], None] = lambda _key, _miss: None

    def add(self, key: str, miss: Miss) -> None:
        self.latest.append((key, miss))
        self.on_miss(key, miss)
