"""Wiping a window for another episode, which costs a fraction of a new context and renderer."""

import asyncio
import logging

from recorder.browser.downloads import Downloads
from recorder.browser.pending_requests import PendingRequests
from recorder.browser.tab import Frame, Tab
from recorder.browser.window import Window

log = logging.getLogger(__name__)


async def recycle(window: Window, keep_cache: bool) -> bool:
    """Leaves a blank page with no cookies or storage. False, if anything cannot be wiped for certain."""
    if obstacle := _obstacle(window):
        log.debug("The window cannot be used again: %s", obstacle)
        return False
    tab = window.tab
    keys = await _retire_pages(tab)
    await tab.call("Page.navigate", url="about:blank")
    # Only once the page is gone can nothing be stored behind the wipe.
    while tab.main.url != "about:blank":
        await window.next_change(0.05)
    await _wipe(window, keys, keep_cache)
    while tab.loading:
        await window.next_change(0.05)
    tab.call("Page.resetNavigationHistory")
    window.requests = PendingRequests()
    window.nestings = set()
    window.downloads = Downloads()
    window.next_uid = 1
    return True


def _frames_by_nesting(tab: Tab) -> dict[tuple[str, ...], Frame]:
    """One frame for each storage that the page can still reach."""
    return {frame.nesting: frame for frame in tab.live_frames() if frame.origin}


async def _retire_pages(tab: Tab) -> set[str]:
    """Stops the pages and empties their session storage. Gives the keys under which Chromium keeps their other data."""
    keys = [tab.call("Storage.getStorageKey", frameId=frame.id) for frame in _frames_by_nesting(tab).values()]
    retiring = [tab.evaluate(frame.page_world, "__wobrecClock.retire()") for frame in tab.live_frames()]
    # Or the next page would feel the pointer hovering. A move arrives with a frame.
    tab.call("Input.dispatchMouseEvent", type="mouseMoved", x=-1, y=-1)
    await asyncio.gather(*keys, *retiring)
    await tab.lay_out()
    return {key.result()["storageKey"] for key in keys}


async def _wipe(window: Window, keys: set[str], keep_cache: bool) -> None:
    tab = window.tab
    wipes = [tab.call("Network.clearBrowserCookies")]
    wipes += [tab.call("Storage.clearDataForStorageKey", storageKey=key, storageTypes="all") for key in keys]
    # The visit may have begun with storage for an origin that the episode never showed.
    for restored in window.conditions.origins:
        wipes.append(tab.call("Storage.clearDataForOrigin", origin=restored["origin"], storageTypes="all"))
    if not keep_cache:
        wipes.append(tab.call("Network.clearBrowserCache"))
    await asyncio.gather(*wipes)


def _obstacle(window: Window) -> str:
    """Why the window cannot be wiped for certain, or ""."""
    if window.tabs_opened != 1 or not window.tabs:
        return "tabs were opened or closed"
    if window.has_had_workers:  # what they have begun to store may arrive after they have ended
        return "it has had workers"
    # Only a page can empty its session storage.
    if window.nestings - _frames_by_nesting(window.tab).keys():
        return "it has shown an origin that is no longer on the page"
    return "its page is loading or shows a dialog" if window.tab.dialog or window.tab.loading else ""
