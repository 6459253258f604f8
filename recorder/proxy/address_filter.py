"""Keeping a browser that strangers drive away from private addresses."""

import asyncio
import socket
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

# Networks whose last four bytes are an IPv4 address that a gateway would reach.
EMBEDDING = (ip_network("64:ff9b::/96"), ip_network("::/96"), ip_network("::ffff:0:0:0/96"))
# Not public, although `is_global` may say so. The last is the address of Azure's platform services.
LOCAL_USE = (
    ip_network("64:ff9b:1::/48"),
    ip_network("fec0::/10"),
    ip_network("192.0.0.0/24"),
    ip_network("168.63.129.16/32"),
)


def is_public(text: str) -> bool:
    """Whether an IP address is on the public internet. One that wraps an IPv4 address is judged by that."""
    address = ip_address(text.partition("%")[0])
    if isinstance(address, IPv6Address):
        embedded = IPv4Address(address.packed[-4:]) if any(address in each for each in EMBEDDING) else None
        if inner := address.ipv4_mapped or address.sixtofour or embedded:
            return is_public(str(inner))
    return address.is_global and not address.is_multicast and not any(address in each for each in LOCAL_USE)


def host_and_port(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.hostname}:{parts.port or (443 if parts.scheme == 'https' else 80)}"


@dataclass(frozen=True)
class AddressFilter:
    """`allowed` are hosts, or hosts with a port, that may be private."""

    allowed: tuple[str, ...] = ()

    def exempts(self, host: str, port: int) -> bool:
        return bool({host.lower(), f"{host.lower()}:{port}"} & set(self.allowed))

    async def address_of(self, host: str, port: int) -> str | None:
        """What to connect to, so that the name is not resolved a second time. None if it is refused."""
        if self.exempts(host, port):
            return host
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            return None
        addresses = sorted((str(each[4][0]) for each in found), key=lambda each: ":" in each)  # IPv4 first
        return addresses[0] if all(map(is_public, addresses)) else None
