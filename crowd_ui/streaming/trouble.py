"""Why a worker sees no page, or not the one that they asked for."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from crowd_ui.assignments import Json
from recorder.browser.devtools import BrowserLost, DevToolsError
from recorder.browser.tab import Tab
from recorder.loop import spawn
from replay_server.episodes.episode import Episode
from replay_server.http.replies import MISS_STATUS
from replay_server.requests.fields import parse
from storage.records.http import Miss, Request

SLOW_SECONDS = 4
STATUS = "performance.getEntriesByType('navigation')[0]?.responseStatus ?? 0"

SLOW = "The site is slow to answer. You can wait, or report that it does not work."
DOWN = "The site did not send this page, and may be down. That is not your fault. Try again, or report it."
UNRECORDED = "Our copy of the site lacks this page. That is not your fault. Go back and try another way, or report it."
INCOMPLETE = "Our copy of the site could not answer that. It is not your fault. Try another way, or report it."
WITHHELD = "That form was not sent, because it might change the site. Go back and find another way, or report the task."


@dataclass
class _Loading:
    """How a tab's page came. `awaited_since` is set from asking for a page until its text has been read.

    `failed` has the address of each frame that got no page, by the frame's id.
    """

    awaited_since: float | None = None
    failed: dict[str, str] = field(default_factory=dict)
    status: int = 0


class Trouble:
    """Follows each tab's navigations, and the `episode` if there is one. `withheld` has what we kept from the site."""

    def __init__(self, episode: Episode | None, withheld: Sequence[Request]) -> None:
        self._episode = episode
        self._last_miss: Miss | None = None
        self._missed_at_tick: int | None = None
        self._withheld = withheld
        self._tabs: dict[Tab, _Loading] = {}

    def note(self, tab: Tab, method: str, params: Json) -> None:
        """Takes in a tab's DevTools event."""
        loading = self._tabs.setdefault(tab, _Loading())
        if method == "Page.frameStartedLoading" and params["frameId"] == tab.main.id:
            loading.awaited_since = time.monotonic()
        elif method == "Page.frameStoppedLoading" and params["frameId"] == tab.main.id:
            loading.awaited_since = None
        elif method == "Page.frameNavigated":
            frame = params["frame"]
            if frame["id"] == tab.main.id:
                loading = self._tabs[tab] = _Loading(loading.awaited_since)
            loading.failed.pop(frame["id"], None)
            if "unreachableUrl" in frame:
                loading.failed[frame["id"]] = frame["unreachableUrl"].partition("#")[0]
        elif method == "Page.domContentEventFired":
            loading.awaited_since = None
            spawn(_read_status(tab, loading))

    def is_broken(self, tab: Tab) -> bool:
        """Whether the tab shows an error in place of a page."""
        loading = self._tabs.get(tab, _Loading())
        return tab.main.id in loading.failed or loading.status >= 500

    def has_page(self, tab: Tab) -> bool:
        return tab.main.url not in ("", "about:blank") and not self.is_broken(tab)

    def words(self, tab: Tab) -> str:
        """What the worker should know of the tab as it is now, or ""."""
        loading = self._tabs.get(tab, _Loading())
        if loading.awaited_since is not None:
            return SLOW if time.monotonic() - loading.awaited_since > SLOW_SECONDS else ""
        failed = [url for frame, url in loading.failed.items() if frame in tab.frames]
        if failed and any(request.url in failed for request in self._withheld):
            return WITHHELD
        if not self.is_broken(tab):
            return INCOMPLETE if self._episode and self._has_just_missed(self._episode) else ""
        return UNRECORDED if self._episode and loading.status == MISS_STATUS else DOWN

    def _has_just_missed(self, episode: Episode) -> bool:
        """Whether the page has missed data that it needs, such as suggestions, since the worker last acted."""
        if episode.misses and (miss := episode.misses[-1][1]) is not self._last_miss:
            self._last_miss = miss
            if miss.needed and episode.index.role_of(parse(miss.request), miss.request) != "asset":
                self._missed_at_tick = episode.ticks
        return self._missed_at_tick == episode.ticks


async def _read_status(tab: Tab, loading: _Loading) -> None:
    with suppress(DevToolsError, BrowserLost):
        loading.status = await tab.evaluate(tab.main.own_world, STATUS)
