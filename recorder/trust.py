"""How a capture reaches a live site."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Trust:
    """Which upstream certificates to accept, beyond the public authorities', and which proxy to go through.

    Without a `proxy`, the environment's is used. `no_proxy` lists the hosts that `proxy` is not for, between commas.
    If `private_hosts` are given, a capture reaches only those and public addresses.
    """

    ca_file: Path | None = None
    insecure: bool = False
    proxy: str = ""
    no_proxy: str = ""
    private_hosts: tuple[str, ...] | None = None
