"""Giving a fresh context the cookies and storage that a visit began with."""

import asyncio

from recorder.browser.devtools import DevToolsError, Json
from recorder.browser.page_scripts import source
from recorder.browser.tab import Tab
from storage.errors import WobrecError
from storage.records.recording import Conditions

COOKIE_KEYS = ("name", "value", "url", "domain", "path", "httpOnly", "secure", "sameSite")
# Marks an origin whose IndexedDB and files its visit began with. Visits that lack it were recorded without them.
WHOLE = "restoredWhole"


def marked_whole(origin: Json) -> Json:
    """An origin of Playwright's storage state, as a new visit keeps it."""
    return origin | {WHOLE: True} if origin.get("indexedDB") or origin.get("opfs") else origin


async def restore_state(tab: Tab, context: str, conditions: Conditions) -> None:
    alive = [cookie for cookie in conditions.cookies if not _had_expired(cookie, conditions.clock)]
    # "expires" is left out: what was alive when the visit began lives for the whole episode, however much later.
    cookies = [{key: cookie[key] for key in COOKIE_KEYS if key in cookie} for cookie in alive]
    try:
        if cookies:
            await tab.browser.connection.call("Storage.setCookies", cookies=cookies, browserContextId=context)
        if conditions.origins:
            await _restore_storage(tab, conditions.origins)
    except DevToolsError as error:
        raise WobrecError(f"Chromium refused the storage state: {error}. Save it again with Playwright.") from None


def _had_expired(cookie: Json, moment: float) -> bool:
    expires: float = cookie.get("expires", -1)  # -1 is a session cookie
    return 0 < expires < moment


async def _restore_storage(tab: Tab, origins: tuple[Json, ...]) -> None:
    """Storage can be written only from a page of its origin, so each gets an empty one that no server sees."""
    listeners = tab.browser.connection.listeners
    usual = listeners[tab.session]
    loaded = asyncio.Event()

    def listen(method: str, params: Json) -> None:
        if method == "Fetch.requestPaused":
            html = [{"name": "Content-Type", "value": "text/html"}]
            tab.call(
                "Fetch.fulfillRequest", requestId=params["requestId"], responseCode=200, responseHeaders=html, body=""
            )
        elif method == "Page.loadEventFired":
            loaded.set()
        elif not method.startswith("Network."):
            tab.note(method, params)

    async def go(url: str) -> None:
        loaded.clear()
        await tab.call("Page.navigate", url=url)
        await loaded.wait()

    listeners[tab.session] = listen
    try:
        await tab.call("Fetch.enable")
        for origin in origins:
            await go(origin["origin"])
            await _fill(tab, origin)
        await go("about:blank")
        await tab.call("Fetch.disable")
        await tab.call("Page.resetNavigationHistory")
    finally:
        listeners[tab.session] = usual


async def _fill(tab: Tab, origin: Json) -> None:
    databases = origin.get("indexedDB", []) if origin.get(WHOLE) else []
    files = origin.get("opfs", []) if origin.get(WHOLE) else []
    await tab.evaluate(tab.main.own_world, source("stored_state"))
    if refusal := await tab.ask(tab.main, "fillOrigin", origin.get("localStorage", []), databases, files):
        raise DevToolsError(f"{origin['origin']} gave {refusal.rstrip('.')}")
