"""Sending an episode's requests to the live site, as they are, and only to addresses that it may reach."""

import asyncio
import ssl
from collections.abc import AsyncGenerator, Iterable
from dataclasses import dataclass
from functools import cache
from urllib.parse import urlsplit

import httpx
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException
from websockets.typing import Subprotocol

from recorder.loop import spawn
from recorder.proxy.address_filter import AddressFilter, host_and_port
from recorder.proxy.upstream import UpstreamProxy, bypasses_proxy, upstream_proxies
from recorder.trust import Trust
from replay_server.episodes.relaying import Relayed
from replay_server.http.replies import UNSENT_HEADERS
from replay_server.http.websockets import MESSAGE_LIMIT
from storage.errors import WobrecError
from storage.records.http import FRAMING_HEADERS, SAFE_METHODS, Headers, Request, header, media_type, without

CONNECT_SECONDS = 20
STREAM_SECONDS = 1.0  # a body of no stated length that takes longer is passed on as it comes
WHOLE_LIMIT = 32 * 2**20  # and so is one that is larger than this
# The address decides where a request goes, so the client's `Host` is not passed on either.
OWN_HEADERS = FRAMING_HEADERS | {"host", "proxy-connection", "proxy-authorization", "expect", "upgrade", "te"}
VALIDATORS = frozenset({"if-none-match", "if-modified-since"})
HANDSHAKE_HEADERS = frozenset(f"sec-websocket-{name}" for name in ("key", "version", "extensions", "protocol"))


class NotRelayed(Exception):
    """The live site's answer cannot be had. The message says why, and holds nothing of the recording."""


@dataclass(frozen=True)
class _Route:
    """The `address` to connect to, which has passed the filter, or else the `proxy` to go through."""

    address: str
    proxy: UpstreamProxy | None


class SiteClient:
    """Reaches the hosts of the `known` URLs wherever they are, and any other only at a public address."""

    def __init__(self, known: Iterable[str], trust: Trust) -> None:
        self._filter = AddressFilter(tuple({host_and_port(url) for url in known}))
        self._trust = trust
        self._proxies = upstream_proxies(trust)
        self._tls = _tls_context(trust)
        self._transports: dict[tuple[str, str], httpx.AsyncHTTPTransport] = {}

    async def send(self, request: Request) -> Relayed:
        """A redirect is returned, and not followed."""
        try:
            response = await self._start(request)
            return await _read(response, request.method)
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            raise _unanswered(error) from None

    async def open_socket(self, request: Request) -> ClientConnection:
        offered = [each.strip() for each in header(request.headers, "sec-websocket-protocol").split(",")]
        try:
            route = await self._route(request.url)
            parts = urlsplit(request.url)
            options: dict[str, object] = {"proxy": None, "host": route.address}
            if route.proxy:
                options = {"proxy": True}  # the environment's, with its login
            if parts.scheme == "https":
                options |= {"ssl": self._tls, "server_hostname": parts.hostname}
            return await _Unredirected(
                request.url.replace("http", "ws", 1),
                additional_headers=without(request.headers, OWN_HEADERS | HANDSHAKE_HEADERS),
                subprotocols=[Subprotocol(each) for each in offered if each] or None,
                user_agent_header=None,
                open_timeout=CONNECT_SECONDS,
                close_timeout=1,
                ping_interval=None,
                max_size=MESSAGE_LIMIT,
                **options,  # type: ignore[arg-type]
            )
        except (OSError, WebSocketException, ValueError) as error:
            raise _unanswered(error) from None

    async def aclose(self) -> None:
        """Close its connections. It can be used again."""
        transports, self._transports = self._transports, {}
        for transport in transports.values():
            await transport.aclose()

    async def _route(self, url: str) -> _Route:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise NotRelayed("it is not a web address")
        address = await self._filter.address_of(parts.hostname, parts.port or (443 if parts.scheme == "https" else 80))
        if address is None:
            raise NotRelayed("its host is not in the recording, and is private or does not exist")
        proxy = self._proxies.get(parts.scheme)
        return _Route(address, None if not proxy or bypasses_proxy(host_and_port(url), self._trust) else proxy)

    async def _start(self, request: Request) -> httpx.Response:
        route = await self._route(request.url)
        parts = urlsplit(request.url)
        # On a read, a 304 would hide the body from the judge. On a write, a validator keeps it from overwriting.
        dropped = OWN_HEADERS | {"accept-encoding"} | (VALIDATORS if request.method in SAFE_METHODS else set())
        coding = "identity" if header(request.headers, "range") else "gzip"
        headers = (("Host", parts.netloc), *without(request.headers, dropped), ("Accept-Encoding", coding))
        url = httpx.URL(request.url)
        extensions: dict[str, object] = {"timeout": httpx.Timeout(None, connect=CONNECT_SECONDS).as_dict()}
        if not route.proxy:
            url = url.copy_with(host=route.address)
            extensions["sni_hostname"] = parts.hostname
        wire = [(name.encode("latin-1"), value.encode("latin-1", "replace")) for name, value in headers]
        sent = httpx.Request(request.method, url, headers=wire, content=request.body, extensions=extensions)
        return await self._transport(parts.scheme, parts.netloc, route.proxy).handle_async_request(sent)

    def _transport(self, scheme: str, host: str, proxy: UpstreamProxy | None) -> httpx.AsyncHTTPTransport:
        """One for each host, because two that share an address must not share a TLS connection."""
        if (scheme, host) not in self._transports:
            login = {"Proxy-Authorization": proxy.authorization} if proxy and proxy.authorization else None
            self._transports[scheme, host] = httpx.AsyncHTTPTransport(
                verify=self._tls,
                proxy=httpx.Proxy(proxy.url, headers=login) if proxy else None,
                limits=httpx.Limits(max_connections=None),
            )
        return self._transports[scheme, host]


class _Unredirected(connect):
    """A browser follows no redirect of a WebSocket, and one could lead past the address filter."""

    def process_redirect(self, exc: Exception) -> Exception:
        return exc


@cache
def _tls_context(trust: Trust) -> ssl.SSLContext:
    context = httpx.create_ssl_context(verify=not trust.insecure)
    if trust.ca_file:
        try:
            context.load_verify_locations(trust.ca_file)
        except OSError:
            raise WobrecError(f"{trust.ca_file} is not a PEM certificate file. Check --ca-file.") from None
    return context


def _unanswered(error: BaseException) -> NotRelayed:
    """It names only the kind of error, whose message may quote a secret."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLCertVerificationError):
        cause = cause.__cause__ or cause.__context__
    if cause:
        return NotRelayed("the live site's certificate is not trusted. Name its authority in SSL_CERT_FILE")
    return NotRelayed(f"the live site did not answer ({type(error).__name__}). Check that it is running")


async def _read(response: httpx.Response, method: str) -> Relayed:
    """The whole response, unless it turns out to be a stream."""
    received: Headers = tuple((name.decode("latin-1"), value.decode("latin-1")) for name, value in response.headers.raw)
    headers = without(received, UNSENT_HEADERS | {"content-encoding"})
    length = header(received, "content-length")
    if method == "HEAD" and length.isdecimal():
        headers += (("Content-Length", length),)
    pieces = _pieces_of(response)
    if media_type(headers) == "text/event-stream":
        return Relayed(response.status_code, headers, b"", pieces)
    body = bytearray()

    async def gather() -> bool:
        """Returns whether the body has ended."""
        async for piece in pieces:
            body.extend(piece)
            if len(body) > WHOLE_LIMIT or is_handed_over:
                return False
        return True

    async def rest() -> AsyncGenerator[bytes, None]:
        try:
            await gathering
            yield bytes(body[len(start) :])
            async for piece in pieces:
                yield piece
        finally:
            if not gathering.cancel():
                await pieces.aclose()

    is_handed_over = False
    gathering = spawn(gather())
    try:
        await asyncio.wait([gathering], timeout=None if length or _is_page(headers) else STREAM_SECONDS)
    except asyncio.CancelledError:
        gathering.cancel()
        raise
    if gathering.done() and gathering.result():
        return Relayed(response.status_code, headers, bytes(body))
    is_handed_over = True
    start = bytes(body)
    return Relayed(response.status_code, headers, start, rest())


def _is_page(headers: Headers) -> bool:
    """A slow page is waited for, so that it can be kept whole."""
    return media_type(headers) == "text/html"


async def _pieces_of(response: httpx.Response) -> AsyncGenerator[bytes, None]:
    try:
        async for piece in response.aiter_bytes():
            yield piece
    except httpx.HTTPError as error:
        raise _unanswered(error) from None
    finally:
        await response.aclose()
