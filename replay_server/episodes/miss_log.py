"""Keeping an episode's misses, and telling when one takes it out of the recording."""

from collections import deque
from collections.abc import Callable

from replay_server.index.index import Index
from replay_server.matching.matching import Asked
from replay_server.requests.sites import is_same_site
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


def leaves_recording(asked: Asked, miss: Miss, index: Index) -> bool:
    """Whether the missed request would have changed the site, so that no recorded state holds after it.

    A write to a third party of which the recording knows nothing cannot change the site.
    """
    if index.role_of(asked.call, asked.request) != "write":
        return False
    return bool(miss.nearest) or any(is_same_site(asked.call.origin, visit.url) for visit in index.recording.visits)
