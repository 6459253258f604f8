"""What an agent may ask of its browser over DevTools.

The browser's only way out is the replay. But DevTools can also open files, among them the bundle with its answers, and
make a context with another proxy. So only what works a page is let through.
"""

import re
from collections.abc import Collection

from recorder.browser.devtools import Json
from recorder.scripting.playwright_relay import refusal

PAGE_DOMAINS = frozenset({
    "Accessibility", "Animation", "Audits", "CSS", "CacheStorage", "Console", "DOM", "DOMDebugger", "DOMSnapshot",
    "DOMStorage", "Debugger", "Emulation", "Fetch", "IO", "IndexedDB", "Input", "Inspector", "LayerTree", "Log",
    "Network", "Overlay", "Page", "Performance", "Profiler", "Runtime", "Security", "ServiceWorker", "Storage",
    "WebAuthn", "WebMCP",
})  # fmt: skip
BROWSER_METHODS = frozenset({
    "Browser.cancelDownload", "Browser.getVersion", "Browser.getWindowBounds", "Browser.getWindowForTarget",
    "Browser.grantPermissions", "Browser.resetPermissions", "Browser.setDownloadBehavior", "Browser.setPermission",
    "Browser.setWindowBounds", "Target.activateTarget", "Target.attachToBrowserTarget", "Target.attachToTarget",
    "Target.closeTarget", "Target.createTarget", "Target.detachFromTarget", "Target.getBrowserContexts",
    "Target.getTargetInfo", "Target.getTargets", "Target.setAutoAttach", "Target.setDiscoverTargets",
})  # fmt: skip
LOADING_METHODS = frozenset({
    "Page.navigate", "Target.createTarget", "Fetch.continueRequest", "Network.continueInterceptedRequest",
    "Network.loadNetworkResource",
})  # fmt: skip
PAGE_ADDRESS = re.compile(r"https?://|data:|blob:http|about:blank|$", re.IGNORECASE)


def vet(method: str, params: Json, files: Collection[str]) -> Json | None:
    """The reply to a command that may not reach the browser, or None. `files` are the paths that may be attached."""
    if method == "Browser.close":  # the episode is still to be scored, and ends the browser itself
        return {"result": {}}
    if method == "Target.createBrowserContext":
        return refusal("The episode is in the browser's first context. Use that one, as browser.contexts[0].")
    if method.partition(".")[0] not in PAGE_DOMAINS and method not in BROWSER_METHODS:
        return refusal(f"{method[:80]} is not available in an episode.")
    if method in LOADING_METHODS and not PAGE_ADDRESS.match(str(params.get("url", ""))):
        return refusal("An episode's browser opens only http and https addresses.")
    if any(path not in files for path in _paths_in(method, params)):
        return refusal(f"Only the task's files can be attached: {', '.join(files) or 'it has none'}.")
    return None


def _paths_in(method: str, params: Json) -> list[str]:
    """The files that a command would hand to a page."""
    if method == "DOM.setFileInputFiles":
        return list(params.get("files", ()))
    if method == "Input.dispatchDragEvent":
        return list(params.get("data", {}).get("files", ()))
    return []
