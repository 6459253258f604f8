"""Wiping a window for another episode, which costs a fraction of a new context and renderer."""

import asyncio
import logging

from recorder.browser.downloads import Downloads
from recorder.browser.pending_requests import PendingRequests
from recorder.browser.window import Window

log = logging.getLogger(__name__)


async def recycle(window: Window, keep_cache: bool) -> bool:
    """False, if the episode did anything that cannot be wiped for certain."""
    if obstacle := _obstacle(window):
        log.debug("The window cannot be used again: %s", obstacle)
        return False
    tab = window.tab
    (origin,) = window.origins
    retiring = [tab.evaluate(frame.page_world, "__wobrecClock.retire()") for frame in tab.live_frames()]
    await asyncio.gather(*retiring)
    wipes = [
        tab.call("Storage.clearDataForOrigin", origin=origin, storageTypes="all"),
        tab.call("Network.clearBrowserCookies"),
    ]
    if not keep_cache:
        wipes.append(tab.call("Network.clearBrowserCache"))
    tab.call("Input.dispatchMouseEvent", type="mouseMoved", x=-1, y=-1)  # or the next page would feel it hovering
    await asyncio.gather(tab.draw(), *wipes)
    await tab.call("Page.navigate", url="about:blank")
    while tab.loading or tab.main.url != "about:blank":
        await window.next_change(0.05)
    tab.call("Page.resetNavigationHistory")
    window.requests = PendingRequests()
    window.origins = set()
    window.downloads = Downloads()
    window.next_uid = 1
    return True


def _obstacle(window: Window) -> str:
    """Why the window cannot be wiped for certain, or ""."""
    if window.tabs_opened != 1 or not window.tabs:
        return "tabs were opened or closed"
    if window.has_had_workers:
        return "it has had workers"
    if len(window.origins) != 1:
        return "it has not shown exactly one origin"
    if window.conditions.cookies or window.conditions.origins:
        return "it began with cookies or storage"
    tab = window.tab
    if tab.dialog or tab.loading:
        return "its page is loading or shows a dialog"
    (origin,) = window.origins
    return "" if tab.main.url.startswith(origin) else "it has left its origin"
