"""What a window is still waiting for from the network."""

import time
from dataclasses import dataclass, field

from recorder.browser.devtools import Json

# No page waits for these, and their end is often never reported.
UNAWAITED = frozenset({"Ping", "Media", "Prefetch", "CSPViolationReport", "Preflight"})


@dataclass
class Pending:
    """An unfinished request. `loader` is the id of its document's load, and `received` counts body bytes."""

    url: str
    type: str
    session: str
    frame: str
    loader: str
    answered: bool = False
    received: int = 0
    changed: float = field(default_factory=time.monotonic)


@dataclass
class PendingRequests:
    """A window's unfinished requests and sockets. `events` counts changes, and `changed` is the time of the last."""

    by_id: dict[str, Pending] = field(default_factory=dict)
    opening_sockets: set[str] = field(default_factory=set)
    messages_sent: int = 0
    messages_received: int = 0
    events: int = 0
    changed: float = 0

    def note(self, session: str, method: str, params: Json) -> None:
        """Take in one of the `Network` events of DevTools."""
        key = params.get("requestId", "")
        request = self.by_id.get(key)
        if method == "Network.requestWillBeSent":
            url, kind = params["request"]["url"], params.get("type", "Other")
            if kind in UNAWAITED or not url.startswith("http"):
                return
            self.by_id[key] = Pending(url, kind, session, params.get("frameId", ""), params["loaderId"])
        elif method in ("Network.responseReceived", "Network.dataReceived") and request:
            request.answered, request.changed = True, time.monotonic()
            request.received += params.get("dataLength", 0)
        elif method in ("Network.loadingFinished", "Network.loadingFailed") and request:
            del self.by_id[key]
        elif method == "Network.webSocketCreated":
            self.opening_sockets.add(key)
        elif method in ("Network.webSocketHandshakeResponseReceived", "Network.webSocketClosed"):
            self.opening_sockets.discard(key)
        elif method == "Network.webSocketFrameSent":
            self.messages_sent += 1
        elif method == "Network.webSocketFrameReceived":
            self.messages_received += 1
        else:
            return
        self.events += 1
        self.changed = time.monotonic()

    def forget(self, *, session: str = "", frame: str = "", but_loader: str = "") -> None:
        """Drop the requests of a target or document that is gone."""
        for key, request in list(self.by_id.items()):
            of_old_document = frame and request.frame == frame and request.loader != but_loader
            if request.session == session or of_old_document:
                del self.by_id[key]
