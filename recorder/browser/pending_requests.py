"""What a window is still waiting for from the network."""

import time
from dataclasses import dataclass, field

from recorder.browser.devtools import Json

# No page waits for these, and their end is often never reported.
UNAWAITED = frozenset({"Ping", "Media", "Prefetch", "CSPViolationReport", "Preflight"})


@dataclass
class Pending:
    url: str
    type: str
    session: str
    frame: str
    loader: str
    answered: bool = False
    received: int = 0
    changed: float = field(default_factory=time.monotonic)


@dataclass
class Traffic:
    pending: dict[str, Pending] = field(default_factory=dict)
    opening_sockets: set[str] = field(default_factory=set)
    messages_sent: int = 0
    messages_received: int = 0
    events: int = 0
    changed: float = 0

    def note(self, session: str, method: str, params: Json) -> None:
        key = params.get("requestId", "")
        request = self.pending.get(key)
        if method == "Network.requestWillBeSent":
            url, kind = params["request"]["url"], params.get("type", "Other")
            if kind in UNAWAITED or not url.startswith("http"):
                return
            self.pending[key] = Pending(url, kind, session, params.get("frameId", ""), params["loaderId"])
        elif method in ("Network.responseReceived", "Network.dataReceived") and request:
            request.answered, request.changed = True, time.monotonic()
            request.received += params.get("dataLength", 0)
        elif method in ("Network.loadingFinished", "Network.loadingFailed") and request:
            del self.pending[key]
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
        self.pending = {
            key: request
            for key, request in self.pending.items()
            if not (request.session == session or (frame and request.frame == frame and request.loader != but_loader))
        }
