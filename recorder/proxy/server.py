"""The capture proxy: mitmproxy in this process, on a thread of its own, with a port for each visit."""

import asyncio
import base64
import hashlib
import logging
import threading
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar

import certifi
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from mitmproxy import master, options
from mitmproxy.addons import core, disable_h2c, next_layer, proxyserver, tlsconfig
from mitmproxy.proxy.mode_servers import ServerInstance

from recorder.proxy.address_filter import AddressFilter
from recorder.proxy.flow_recorder import Tap
from recorder.proxy.hooks import RecordingHooks
from recorder.proxy.interim import skip_interim_responses
from recorder.trust import Trust
from storage.errors import WobrecError
from storage.files.full_disk import DiskFull

Result = TypeVar("Result")


class CaptureProxy:
    """mitmproxy keeps its options in a global, so a process has one of these at a time."""

    def __init__(self, folder: Path, trust: Trust) -> None:
        self.certificate = folder / "mitmproxy-ca-cert.pem"
        self._folder = folder
        self._trust = trust
        self._hooks = RecordingHooks(trust)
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
        await self._on_proxy_thread(self._start(authorities))
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._on_proxy_thread(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @asynccontextmanager
    async def tapped(self, tap: Tap, host: str = "127.0.0.1", port: int = 0) -> AsyncIterator[Tap]:
        """Listen on a port for this visit, and set `tap.port`. Port 0 takes any that is free."""
        if tap.address_filter is None and self._trust.private_hosts is not None:
            tap.address_filter = AddressFilter(self._trust.private_hosts)
        server = await self._on_proxy_thread(self._listen(tap, host, port))
        try:
            yield tap
        finally:
            await self._on_proxy_thread(self._close(tap, server))
        if tap.storage_error:
            kind = DiskFull if isinstance(tap.storage_error, DiskFull) else WobrecError
            raise kind(f"Part of the visit could not be stored: {tap.storage_error}")

    async def seal(self, tap: Tap) -> None:
        """Store what is still open as it stands, and take no more."""
        await self._on_proxy_thread(self._seal(tap))

    async def _seal(self, tap: Tap) -> None:
        for unfinished in list(tap.open.values()):
            tap.finish(unfinished.flow, "open")
        self._hooks.taps.pop(tap.port, None)

    def _authorities(self) -> str | None:
        """A file of the public certificate authorities and the user's. None leaves mitmproxy its own."""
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

    async def _on_proxy_thread(self, work: Coroutine[Any, Any, Result]) -> Result:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._loop))

    async def _start(self, authorities: str | None) -> None:
        skip_interim_responses()
        self._server = proxyserver.Proxyserver()  # type: ignore[no-untyped-call,unused-ignore]
        self._master = master.Master(options.Options(confdir=str(self._folder), server=False))
        addons = (core.Core(), disable_h2c.DisableH2C(), self._server, next_layer.NextLayer(), tlsconfig.TlsConfig())
        self._master.addons.add(*addons, self._hooks)  # type: ignore[no-untyped-call,unused-ignore]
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
        upstream = next(iter(self._hooks.upstreams.values()), None)
        mode = f"upstream:{upstream.url}" if upstream else "regular"
        server: ServerInstance[Any] = ServerInstance.make(f"{mode}@{host}:{port}", self._server)
        try:
            await server.start()
        except OSError:
            raise WobrecError(f"Cannot listen on {host}:{port}. Choose another --port.") from None
        tap.port = server.listen_addrs[0][1]
        self._hooks.taps[tap.port] = tap
        return server

    async def _close(self, tap: Tap, server: ServerInstance[Any]) -> None:
        await self._seal(tap)
        await server.stop()
