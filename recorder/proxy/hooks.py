"""What the capture proxy does with each connection, request and response."""

import logging
from typing import Any, cast

from mitmproxy import flow as flows
from mitmproxy import http
from mitmproxy.connection import Server
from mitmproxy.proxy.server_hooks import ServerConnectionHookData

from recorder.proxy.flow_recorder import Failure, OpenFlow, Tap
from recorder.proxy.upstream import bypasses_proxy, upstream_proxies
from recorder.trust import Trust
from storage.formats.mitmproxy_dumps import request_of
from storage.records.http import SAFE_METHODS, SOCKET_STATUS

log = logging.getLogger(__name__)

REFUSAL = "This browser cannot open that address: it is private, or it does not exist."
VALIDATORS = ("if-none-match", "if-modified-since", "if-range")
HELD_BODY_LIMIT = 8 * 2**20


class RecordingHooks:
    """The mitmproxy addon: its public methods are mitmproxy's hooks. `taps` has each visit's tap, by its port.

    When a hook raises, mitmproxy carries on with the request. So whatever must be refused is refused first.
    """

    def __init__(self, trust: Trust) -> None:
        self._trust = trust
        self.taps: dict[int, Tap] = {}
        self.upstreams = upstream_proxies(trust)
        self._named: dict[str, tuple[str, int]] = {}  # the host name of each connection that is being made to an IP

    def _tap(self, flow: http.HTTPFlow) -> Tap | None:
        return self.taps.get(flow.client_conn.sockname[1])

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        # On a read, a 304 would hide the body. On a write, a validator is what keeps it from overwriting.
        if flow.request.method in SAFE_METHODS:
            for name in VALIDATORS:
                flow.request.headers.pop(name, None)
        if self.upstreams:
            self._route(flow)

    def _route(self, flow: http.HTTPFlow) -> None:
        """Send the request through its upstream proxy, or directly if its host is exempt."""
        request = flow.request
        upstream = self.upstreams.get(request.scheme)
        if bypasses_proxy(f"{request.host}:{request.port}", self._trust):
            upstream = None
        via = (upstream.scheme, upstream.address) if upstream else None
        if flow.server_conn.via != via:
            flow.server_conn = Server(address=flow.server_conn.address)
            flow.server_conn.via = cast(Any, via)
        if not upstream and not request.is_http2:
            request.authority = ""  # a site expects only the path in the request line
        elif upstream and upstream.authorization and request.authority and request.scheme == "http":
            request.headers["Proxy-Authorization"] = upstream.authorization

    def http_connect_upstream(self, flow: http.HTTPFlow) -> None:
        for upstream in self.upstreams.values():
            if upstream.authorization and flow.server_conn.address == upstream.address:
                flow.request.headers["Proxy-Authorization"] = upstream.authorization

    async def server_connect(self, data: ServerConnectionHookData) -> None:
        """Apply the address filter to every connection, whatever the protocol and whoever asked."""
        tap, server = self.taps.get(data.client.sockname[1]), data.server
        is_unfiltered = tap is not None and tap.address_filter is None
        is_to_proxy = any(server.address == upstream.address for upstream in self.upstreams.values())
        if is_unfiltered or is_to_proxy or not server.address:
            return
        server.error = REFUSAL
        if tap and tap.address_filter and (address := await tap.address_filter.address_of(*server.address)):
            self._named[server.id] = server.address
            server.address = (address, server.address[1])
            server.error = None

    def server_connected(self, data: ServerConnectionHookData) -> None:
        # mitmproxy finds a connection to use again by its name, and guards the field while it is open.
        if named := self._named.pop(data.server.id, None):
            vars(data.server)["address"] = named

    server_connect_error = server_connected

    async def http_connect(self, flow: http.HTTPFlow) -> None:
        await self._refuses(flow)

    async def _refuses(self, flow: http.HTTPFlow) -> bool:
        """Asked for each request too: this explains itself to the worker, and also holds behind an upstream proxy."""
        tap = self._tap(flow)
        if (
            not tap
            or not tap.address_filter
            or await tap.address_filter.address_of(flow.request.host, flow.request.port)
        ):
            return False
        log.debug("Refused %s, which is private or does not exist", flow.request.host)
        flow.response = http.Response.make(403, REFUSAL, {"Content-Type": "text/plain"})
        return True

    async def request(self, flow: http.HTTPFlow) -> None:
        tap = self._tap(flow)
        if tap:
            tap.arrived[flow.request.method, request_of(flow).url] += 1
        if await self._refuses(flow):
            return
        admitted = False
        try:
            admitted = tap is not None and (tap.admit is None or await tap.admit(request_of(flow)))
        finally:
            if tap and admitted:
                tap.open[flow.id] = OpenFlow(flow)
            elif flow.killable:
                log.debug("Kept a %s request from %s", flow.request.method, flow.request.host)
                flow.kill()  # type: ignore[no-untyped-call,unused-ignore]

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        tap, response = self._tap(flow), flow.response
        if tap and response and flow.id in tap.open and response.status_code != SOCKET_STATUS:
            # A short body is held until it is stored, so that what the page has seen survives a crash.
            length = response.headers.get("content-length", "")
            if not length.isdigit() or int(length) > HELD_BODY_LIMIT:
                response.stream = tap.open[flow.id].copy

    def response(self, flow: http.HTTPFlow) -> None:
        if (tap := self._tap(flow)) and not flow.websocket:
            tap.finish(flow)

    def websocket_end(self, flow: http.HTTPFlow) -> None:
        if (tap := self._tap(flow)) and flow.websocket:
            tap.finish(flow, "open" if flow.websocket.closed_by_client else None)

    def error(self, flow: http.HTTPFlow) -> None:
        tap = self._tap(flow)
        if not tap or flow.id not in tap.open or not flow.error:
            return
        failure = _failure_of(flow, flow.error)
        if failure is None:
            tap.finish(flow, tap.open[flow.id].abandoned())
            return
        log.debug("%s did not answer a %s request in full", flow.request.host, flow.request.method)
        tap.failures.append(failure)
        tap.finish(flow, "incomplete" if flow.response else "no response")
        # The page should meet a network error, as it would have, and not mitmproxy's own 502 page.
        flow.error = flows.Error(flows.Error.KILLED_MESSAGE)


def _failure_of(flow: http.HTTPFlow, error: flows.Error) -> Failure | None:
    """None if it was the browser that hung up.

    A flow's error is only a sentence, so mitmproxy's wording is read here, once, and nowhere else.
    """
    wording = error.msg.lower()
    if not flow.client_conn.connected or "client" in wording or "stream reset by" in wording:
        return None
    return Failure(flow.request.url, error.msg, is_untrusted="certificate" in wording)
