"""Opening the port that a command's web server listens on."""

import socket

from storage.errors import WobrecError

BACKLOG = 1024  # a crowd's workers may all arrive at once


def listening_socket(host: str, port: int) -> socket.socket:
    """A socket that is already listening, so that its address can be announced before the server runs.

    Port 0 takes any free one. The caller closes the socket.
    """
    try:
        return socket.create_server((host, port), backlog=BACKLOG)
    except OSError as error:
        raise WobrecError(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port.") from None
