"""The server's side of TLS inside a proxy tunnel."""

import ssl
from collections.abc import Callable
from contextlib import suppress

TLS_HANDSHAKE = b"\x16"  # the first byte that a TLS client sends


class TlsSession:
    """TLS in memory, because only the first bytes of a tunnel tell whether it is used."""

    def __init__(self, context: ssl.SSLContext, write: Callable[[bytes], None]) -> None:
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._session = context.wrap_bio(self._incoming, self._outgoing, server_side=True)
        self._write = write

    def decrypt(self, data: bytes) -> bytes:
        """The plain bytes that have arrived. Any answer that the handshake needs is sent."""
        self._incoming.write(data)
        plain = []
        with suppress(ssl.SSLWantReadError):
            while piece := self._session.read(2**16):
                plain.append(piece)
        self._write(self._outgoing.read())
        return b"".join(plain)

    def send(self, data: bytes) -> None:
        self._session.write(data)
        self._write(self._outgoing.read())
