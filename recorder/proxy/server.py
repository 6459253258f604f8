"""The capture proxy: mitmproxy in this process, on a thread of its own, with a port for each visit."""

import asyncio
import base64
import hashlib
import logging
import threading
import urllib.request
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar, cast
from urllib.parse import SplitResult, unquote, urlsplit

import certifi
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from mitmproxy import flow as flows
from mitmproxy import http, master, options
from mitmproxy.addons import core, disable_h2c, next_layer, proxyserver, tlsconfig
from mitmproxy.connection import Server
from mitmproxy.proxy.mode_servers import ServerInstance
from mitmproxy.proxy.server_hooks import ServerConnectionHookData

from recorder.proxy.flow_recorder import Failure, OpenFlow, Tap
from recorder.proxy.interim import skip_interim_responses
from recorder.trust import Trust
from storage.errors import WobrecError
from storage.formats.mitmproxy_dumps import request_of
from storage.records.http import SAFE_METHODS

Result = TypeVar("Result")

REFUSAL = "This browser cannot open that address: it is private, or it does not exist."
VALIDATORS = ("if-none-match", "if-modified-since", "if-range")


class _Recorder:
    """The mitmproxy addon."""

    def __init__(self, trust: Trust) -> None:
        self._trust = trust
        self.taps: dict[int, Tap] = {}
        self.upstreams = _upstreams(trust.proxy)
        self._named: dict[str, tuple[str, int]] = {}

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
        request = flow.request
        upstream = self.upstreams.get(request.scheme)
        if self._bypasses(f"{request.host}:{request.port}"):
            upstream = None
        via = upstream and (upstream.scheme, (upstream.hostname, upstream.port or 80))
        if flow.server_conn.via != via:
            flow.server_conn = Server(address=flow.server_conn.address)
            flow.server_conn.via = cast(Any, via)
        if not upstream and not request.is_http2:
            request.authority = ""
        elif upstream and upstream.username and request.authority and request.scheme == "http":
            request.headers["Proxy-Authorization"] = _credentials(upstream)

    def _bypasses(self, host: str) -> bool:
        if self._trust.proxy:
            return bool(urllib.request.proxy_bypass_environment(host, {"no": self._trust.no_proxy}))  # type: ignore[attr-defined,unused-ignore]
        return bool(urllib.request.proxy_bypass(host))

    def http_connect_upstream(self, flow: http.HTTPFlow) -> None:
        for upstream in self.upstreams.values():
            if upstream.username and flow.server_conn.address == (upstream.hostname, upstream.port or 80):
                flow.request.headers["Proxy-Authorization"] = _credentials(upstream)

    async def server_connect(self, data: ServerConnectionHookData) -> None:
        """The last word on where a gated visit connects, whatever the protocol and whoever asked."""
        tap, server = self.taps.get(data.client.sockname[1]), data.server
        proxies = [(each.hostname, each.port or 80) for each in self.upstreams.values()]
        if (tap and not tap.gate) or server.address in proxies or not server.address:
            return
        server.error = REFUSAL  # hooks fail open
        if tap and tap.gate and (address := await tap.gate.address_of(*server.address)):
            self._named[server.id], server.address, server.error = server.address, (address, server.address[1]), None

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
        if not tap or not tap.gate or await tap.gate.address_of(flow.request.host, flow.request.port):
            return False
        flow.response = http.Response.make(403, REFUSAL, {"Content-Type": "text/plain"})
        return True

    async def request(self, flow: http.HTTPFlow) -> None:
        tap, admitted = self._tap(flow), False
        if tap:
            tap.arrived[flow.request.method, request_of(flow).url] += 1
        if await self._refuses(flow):
            return
        try:
            admitted = tap is not None and (tap.admit is None or await tap.admit(request_of(flow)))
        finally:  # hooks fail open
            if tap and admitted:
                tap.open[flow.id] = OpenFlow(flow)
            elif flow.killable:
                flow.kill()  # type: ignore[no-untyped-call,unused-ignore]

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        tap, response = self._tap(flow), flow.response
        if tap and response and flow.id in tap.open and response.status_code != 101:
            # A short body is held until it is stored, so that what the page has seen survives a crash.
            length = response.headers.get("content-length", "")
            if not length.isdigit() or int(length) > 2**23:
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


def _upstreams(given: str) -> dict[str, SplitResult]:
    named = {"all": given} if given else urllib.request.getproxies()
    whose = "script's" if given else "environment's"
    upstreams = {}
    for scheme in ("http", "https"):
        if address := named.get(scheme) or named.get("all"):
            upstreams[scheme] = urlsplit(address if "://" in address else f"http://{address}")
            if upstreams[scheme].scheme not in ("http", "https"):
                raise WobrecError(f"The {whose} {scheme} proxy is not an HTTP proxy. Unset it, or name one that is.")
    return upstreams


def _credentials(upstream: SplitResult) -> str:
    pair = f"{unquote(upstream.username or '')}:{unquote(upstream.password or '')}"
    return f"Basic {base64.b64encode(pair.encode()).decode()}"


class CaptureProxy:
    """mitmproxy keeps its options in a global, so a process has one of these at a time."""

    def __init__(self, folder: Path, trust: Trust) -> None:
        self.certificate = folder / "mitmproxy-ca-cert.pem"
        self._folder = folder
        self._trust = trust
        self._recorder = _Recorder(trust)
        self._loop = asyncio.new_event_loop()

    @property
    def key_hash(self) -> str:
        """What Chromium needs in order to trust the proxy without any certificate being installed."""
        key = x509.load_pem_x509_certificate(self.certificate.read_bytes()).public_key()
        spki = key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        return base64.b64encode(hashlib.sha256(spki).digest()).decode()

    async def __aenter__(self) -> "CaptureProxy":
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        authorities = self._authorities()
        logging.getLogger("mitmproxy").setLevel(logging.CRITICAL)
        self._loop.set_exception_handler(lambda _loop, _context: None)  # connections cut at shutdown
        self._thread = threading.Thread(target=self._loop.run_forever, name="mitmproxy", daemon=True)
        self._thread.start()
        await self._there(self._start(authorities))
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._there(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @asynccontextmanager
    async def tapped(self, tap: Tap, host: str = "127.0.0.1", port: int = 0) -> AsyncIterator[Tap]:
        server = await self._there(self._listen(tap, host, port))
        try:
            yield tap
        finally:
            await self._there(self._close(tap, server))
        if tap.trouble:
            raise WobrecError(f"Part of the visit could not be stored: {tap.trouble}")

    async def seal(self, tap: Tap) -> None:
        """Store what is still open as it stands, and take no more."""
        await self._there(self._seal(tap))

    async def _seal(self, tap: Tap) -> None:
        for unfinished in list(tap.open.values()):
            tap.finish(unfinished.flow, "open")
        self._recorder.taps.pop(tap.port, None)

    def _authorities(self) -> str | None:
        if self._trust.ca_file is None:
            return None
        try:
            own = self._trust.ca_file.read_bytes()
            x509.load_pem_x509_certificates(own)
        except (OSError, ValueError):
            raise WobrecError(f"{self._trust.ca_file} is not a PEM certificate file. Check --ca-file.") from None
        combined = self._folder / f"upstream-{hashlib.sha256(own).hexdigest()[:16]}.pem"
        combined.write_bytes(Path(certifi.where()).read_bytes() + b"\n" + own)
        return str(combined)

    async def _there(self, work: Coroutine[Any, Any, Result]) -> Result:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._loop))

    async def _start(self, authorities: str | None) -> None:
        skip_interim_responses()
        self._server = proxyserver.Proxyserver()  # type: ignore[no-untyped-call,unused-ignore]
        self._master = master.Master(options.Options(confdir=str(self._folder), server=False))
        addons = (core.Core(), disable_h2c.DisableH2C(), self._server, next_layer.NextLayer(), tlsconfig.TlsConfig())
        self._master.addons.add(*addons, self._recorder)  # type: ignore[no-untyped-call,unused-ignore]
        self._master.options.update(  # type: ignore[no-untyped-call,unused-ignore]
            connection_strategy="lazy",
            upstream_cert=False,
            validate_inbound_headers=False,
            ssl_insecure=self._trust.insecure,
            ssl_verify_upstream_trusted_ca=authorities,
        )
        await self._master.running()

    async def _stop(self) -> None:
        await self._master.done()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        if others:
            await asyncio.wait(others, timeout=2)

    async def _listen(self, tap: Tap, host: str, port: int) -> ServerInstance[Any]:
        upstream = next(iter(self._recorder.upstreams.values()), None)
        mode = f"upstream:{upstream.scheme}://{upstream.netloc.rpartition('@')[2]}" if upstream else "regular"
        server: ServerInstance[Any] = ServerInstance.make(f"{mode}@{host}:{port}", self._server)
        try:
            await server.start()
        except OSError:
            raise WobrecError(f"Cannot listen on {host}:{port}. Choose another --port.") from None
        tap.port = server.listen_addrs[0][1]
        self._recorder.taps[tap.port] = tap
        return server

    async def _close(self, tap: Tap, server: ServerInstance[Any]) -> None:
        await self._seal(tap)
        await server.stop()
