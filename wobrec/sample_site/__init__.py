"""Tern Air, a small flight-booking site to try wobrec on. `python -m wobrec.sample_site` serves it.

`app` has its routes, `journey` is a scripted demonstration on it, and `agent` does the same job by another route.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from werkzeug.serving import make_server

from wobrec.sample_site.app import create_app


@contextmanager
def running(port: int = 0) -> Iterator[str]:
    """Serve the site on loopback, and yield its URL."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", port, create_app(), threaded=True)
    thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.port}/"
    finally:
        server.shutdown()
        thread.join()
