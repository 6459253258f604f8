"""The HTTP proxy, if any, through which the capture proxy itself reaches the site."""

import base64
import logging
import urllib.request
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from recorder.trust import Trust
from storage.errors import WobrecError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class UpstreamProxy:
    """`url` is without the login. `authorization` is the value for Proxy-Authorization, or "" if there is no login."""

    url: str
    scheme: str
    address: tuple[str | None, int]
    authorization: str = field(repr=False)


def upstream_proxies(trust: Trust) -> dict[str, UpstreamProxy]:
    """The proxy for "http" and for "https" requests: the script's if it names one, or else the environment's."""
    named = {"all": trust.proxy} if trust.proxy else urllib.request.getproxies()
    whose = "script's" if trust.proxy else "environment's"
    proxies = {}
    for scheme in ("http", "https"):
        if address := named.get(scheme) or named.get("all"):
            url = address if "://" in address else f"http://{address}"
            if urlsplit(url).scheme not in ("http", "https"):
                raise WobrecError(f"The {whose} {scheme} proxy is not an HTTP proxy. Unset it, or name one that is.")
            log.debug("Sending %s requests through the %s proxy", scheme, whose)
            proxies[scheme] = _parse(url)
    return proxies


def bypasses_proxy(host: str, trust: Trust) -> bool:
    """Whether this host, with its port, is to be reached directly."""
    if trust.proxy:
        return bool(urllib.request.proxy_bypass_environment(host, {"no": trust.no_proxy}))  # type: ignore[attr-defined,unused-ignore]
    return bool(urllib.request.proxy_bypass(host))


def _parse(url: str) -> UpstreamProxy:
    parts = urlsplit(url)
    authorization = ""
    if parts.username:
        login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
        authorization = f"Basic {base64.b64encode(login.encode()).decode()}"
    return UpstreamProxy(
        url=f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}",
        scheme=parts.scheme,
        address=(parts.hostname, parts.port or 80),
        authorization=authorization,
    )
