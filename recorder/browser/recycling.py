"""Wiping a window for another episode, which costs a fraction of a new context and renderer."""

import asyncio
import logging

from recorder.browser.downloads import Downloads
from recorder.browser.pending_requests import PendingRequests
from recorder.browser.tab import Tab
from recorder.browser.window import Window

log = logging.getLogger(__name__)

CANARY = {"name": "canary", "value": "1", "url": "http://wiped.invalid/"}


async def recycle(window: Window, keep_cache: bool) -> bool:
    """Leaves a blank page with no cookies or storage. False, if anything cannot be wiped for certain."""
    if obstacle := _obstacle(window):
        log.debug("The window cannot be used again: %s", obstacle)
        return False
    tab = window.tab
    await _retire_pages(tab)
    await tab.call("Page.navigate", url="about:blank")
    # Only once the page is gone can nothing be stored behind the wipe.
    while tab.main.url != "about:blank":
        await window.next_change(0.05)
    if not await _wipe(window, keep_cache):
        log.debug("The window cannot be used again: this Chromium does not wipe all origins at once")
        return False
    while tab.loading:
        await window.next_change(0.05)
    tab.call("Page.resetNavigationHistory")
    window.requests = PendingRequests()
    window.origins = set()
    window.downloads = Downloads()
    window.next_uid = 1
    return True


async def _retire_pages(tab: Tab) -> None:
    tab.call("Network.setCookie", **CANARY)
    retiring = [tab.evaluate(frame.page_world, "__wobrecClock.retire()") for frame in tab.live_frames()]
    # Or the next page would feel the pointer hovering. A move arrives with a frame.
    tab.call("Input.dispatchMouseEvent", type="mouseMoved", x=-1, y=-1)
    await asyncio.gather(*retiring)
    await tab.lay_out()


async def _wipe(window: Window, keep_cache: bool) -> bool:
    """Given no origin, Chromium wipes them all, with session storage and what frames of other sites have stored.

    It does not promise to, so a cookie of an origin that nobody names shows whether it did.
    """
    tab = window.tab
    wipes = [tab.call("Storage.clearDataForOrigin", origin="", storageTypes="all")]
    if not keep_cache:
        wipes.append(tab.call("Network.clearBrowserCache"))
    await asyncio.gather(*wipes)
    left = await window.browser.connection.call("Storage.getCookies", browserContextId=window.context)
    return not left["cookies"]


def _obstacle(window: Window) -> str:
    """Why the window cannot be wiped for certain, or ""."""
    if window.tabs_opened != 1 or not window.tabs:
        return "tabs were opened or closed"
    if window.has_had_workers:  # what they have begun to store may arrive after they have ended
        return "it has had workers"
    return "its page is loading or shows a dialog" if window.tab.dialog or window.tab.loading else ""
