"""Going back to a page that an episode has been shown, whatever has been written since.

A browser shows such a page from its own memory, as it was. The replay does the same for the page and for what that
fetched by itself while loading. Anything asked after that is matched as usual, and so may miss.
"""

import time

from replay_server.matching.matching import Asked, Hit
from replay_server.requests import roles

BACK_SECONDS = 3
PAGE_LIMIT = 50  # as many as a browser keeps in a tab's history


class ShownPages:
    def __init__(self) -> None:
        self._pages: dict[str, dict[str, Hit]] = {}
        self._present: dict[str, Hit] = {}
        self._going_back_until = 0.0
        self._restoring: dict[str, Hit] = {}

    def go_back(self, is_moving: bool = True) -> None:
        """Say whether the next page is asked for by the browser's history."""
        # The browser may show the page from its cache and ask for nothing, so the news has to expire.
        self._going_back_until = time.monotonic() + BACK_SECONDS if is_moving else 0.0

    @property
    def is_going_back(self) -> bool:
        return time.monotonic() < self._going_back_until

    def note_request(self, asked: Asked) -> None:
        if roles.opens_page(asked.request):
            self._restoring = dict(self._pages.get(asked.reduced.key, {})) if self.is_going_back else {}
            self._going_back_until = 0.0

    def note_hit(self, asked: Asked, hit: Hit) -> None:
        key, entry = asked.reduced.key, hit.entry
        self._restoring.pop(key, None)
        if hit.write or entry.role != "read" or entry.long_poll or entry.message is not None:
            return
        if roles.opens_page(asked.request):
            self._pages.pop(key, None)
            self._present = self._pages[key] = {key: hit}
            if len(self._pages) > PAGE_LIMIT:
                del self._pages[next(iter(self._pages))]
        elif entry.on_load or not entry.deliberate:
            self._present.setdefault(key, hit)

    def restored(self, asked: Asked) -> Hit | None:
        """What this request was answered with when the page that is being restored was first shown."""
        return self._restoring.get(asked.reduced.key)
