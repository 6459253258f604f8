"""Whether two addresses belong to the same site, by the public suffix list."""

import ipaddress
from functools import cache, lru_cache
from urllib.parse import urlsplit

from publicsuffixlist import PublicSuffixList


def is_same_site(url: str, site_url: str) -> bool:
    """Whether `url` is on the site of `site_url`, whatever their schemes and ports.

    `api.shop.co.uk` is on the site of `www.shop.co.uk`, and `bank.co.uk` is not.
    """
    host = urlsplit(url).hostname or ""
    site = _site_of(urlsplit(site_url).hostname or "")
    return host == site or host.endswith(f".{site}")


@lru_cache(maxsize=1024)
def _site_of(host: str) -> str:
    """The registrable domain. An IP address, or a bare name such as `localhost`, is a site by itself."""
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return _suffixes().privatesuffix(host) or host
    return host


@cache
def _suffixes() -> PublicSuffixList:
    """The copy that comes with the library, so nothing is fetched. Reading it takes 80 ms."""
    return PublicSuffixList()
