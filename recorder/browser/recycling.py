"""Wiping a window for another episode, which costs a fraction of a new context and renderer."""

import asyncio

from recorder.browser.pending_requests import Traffic
from recorder.browser.window import Window


async def recycle(window: Window, keep_cache: bool) -> bool:
    """False, if the episode did anything that cannot be wiped for certain."""
    conditions = window.conditions
    simple = window.tabs_opened == 1 and not window.has_had_workers and len(window.origins) == 1
    if not simple or not window.tabs or conditions.cookies or conditions.origins:
        return False
    tab, origin = window.tab, next(iter(window.origins))
    if tab.dialog or tab.loading or not tab.main.url.startswith(origin):
        return False
    retiring = [tab.evaluate(frame.page_world, "__wobrecClock.retire()") for frame in tab.live_frames()]
    await asyncio.gather(*retiring)
    wipes = [
        tab.call("Storage.clearDataForOrigin", origin=origin, storageTypes="all"),
        tab.call("Network.clearBrowserCookies"),
        *([] if keep_cache else [tab.call("Network.clearBrowserCache")]),
    ]
    tab.call("Input.dispatchMouseEvent", type="mouseMoved", x=-1, y=-1)  # or the next page would feel it hovering
    await asyncio.gather(tab.draw(), *wipes)
    await tab.call("Page.navigate", url="about:blank")
    while tab.loading or tab.main.url != "about:blank":
        await window.next_change(0.05)
    tab.call("Page.resetNavigationHistory")
    window.traffic, window.origins, window.downloads, window.next_uid = Traffic(), set(), [], 1
    return True
