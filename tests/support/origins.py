"""Live sites on loopback, for tests to record."""

import logging
import os
import shutil
import threading
import time

import pytest
from flask import Flask
from werkzeug.serving import make_server

logging.getLogger("werkzeug").setLevel(logging.ERROR)


class Origin:
    """Serves a WSGI app, counting connections and listing requests."""

    def __init__(self, app, ssl_context=None):
        self.requests = []
        self.connections = 0

        def logged(environ, start_response):
            self.requests.append(f"{environ['REQUEST_METHOD']} {environ['RAW_URI']}")
            return app(environ, start_response)

        self._server = make_server("127.0.0.1", 0, logged, threaded=True, ssl_context=ssl_context)
        self._server.verify_request = self._count
        self._server.block_on_close = False
        self.port = self._server.port
        self.url = f"{'https' if ssl_context else 'http'}://127.0.0.1:{self.port}/"
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True)
        self._thread.start()

    def _count(self, *_):
        self.connections += 1
        return True

    def stop(self):
        if self._thread.is_alive():
            self._server.shutdown()
            self._thread.join()


def page(body):
    return f'<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,">{body}'


def app_with(home):
    app = Flask(__name__)
    app.secret_key = "test"
    app.add_url_rule("/", "home", lambda: page(home))
    return app


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        threading.Event().wait(0.02)
    return value


def needs(*programs):
    missing = [each for each in programs if not shutil.which(each)]
    return pytest.mark.skipif(bool(missing) and not os.environ.get("CI"), reason=f"needs {', '.join(missing)}")
