"""The crowd server: uvicorn in front of the Flask pages and the browsers' sockets, and a thread that assesses work."""

import asyncio
import logging
import socket
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any

import uvicorn
from a2wsgi import WSGIMiddleware
from flask import Flask

from crowd_ui.assessing import assess_submitted, sweep
from crowd_ui.assignments import Board
from crowd_ui.forgetting import finish_purging
from crowd_ui.streaming.browser_pool import BrowserPool
from crowd_ui.streaming.hub import Hub
from crowd_ui.streaming.socket import WorkerSocket
from crowd_ui.studio.jobs import Jobs
from crowd_ui.studio.reach import Reach
from crowd_ui.web.app import create_app
from crowd_ui.web.security import BODY_LIMIT, socket_assignment
from recorder.listening import listening_socket
from recorder.loop import run
from recorder.trust import Trust
from storage.errors import WobrecError
from storage.workspace import Workspace

ASSESS_EVERY_SECONDS = 0.3
RETRY_SECONDS = 5
TIDY_EVERY_SECONDS = 60
PAGE_THREADS = 8
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Hosting:
    """How the server listens. `url` is the address that workers use, where a proxy stands in front.

    `resets` has the shell command that puts a site back, by the site's name.
    """

    host: str = "127.0.0.1"
    port: int = 0
    url: str = ""
    browsers: int = 10
    idle_seconds: float = 300
    trust: Trust = field(default_factory=Trust)
    resets: Mapping[str, str] = field(default_factory=dict)


def serve(workspace: Workspace, hosting: Hosting, ready: Callable[[str], None]) -> None:
    """Serves until Ctrl-C. `ready` is told the server's address."""
    listener = listening_socket(hosting.host, hosting.port)
    host = hosting.host.replace("0.0.0.0", socket.gethostname())
    port = listener.getsockname()[1]
    url = hosting.url.rstrip("/") or f"http://{host}:{port}"
    board = Board(workspace)
    app = create_app(board, url, Reach(hosting.trust, hosting.resets))
    jobs: Jobs = app.extensions["jobs"]
    threading.Thread(target=lambda: asyncio.run(_keep_assessing(board, jobs)), name="assessing", daemon=True).start()
    with listener, suppress(KeyboardInterrupt), closing(jobs):
        ready(url)
        run(_serve(board, app, hosting, listener))


async def _keep_assessing(board: Board, jobs: Jobs) -> None:
    """Runs on a thread of its own, so that verifying does not hold up the streams."""
    swept = False
    tidy_at = time.monotonic()
    while True:
        try:
            if not swept:
                sweep(board)
                swept = True
            jobs.withdraw_outdated()
            await assess_submitted(board)
            if time.monotonic() >= tidy_at:
                tidy_at = time.monotonic() + TIDY_EVERY_SECONDS
                board.refresh_offers()  # a task that failed verification may pass by now
                finish_purging(board.workspace)
        except (WobrecError, OSError) as error:
            log.warning("Assessing waits: %s", error)
            await asyncio.sleep(RETRY_SECONDS)
        await asyncio.sleep(ASSESS_EVERY_SECONDS)


async def _serve(board: Board, app: Flask, hosting: Hosting, listener: socket.socket) -> None:
    hub = Hub(board, BrowserPool(board.workspace, hosting.browsers, hosting.trust), hosting.idle_seconds)
    pages: Any = WSGIMiddleware(app, workers=PAGE_THREADS)  # type: ignore[arg-type]

    async def route(scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] == "http":
            return await pages(scope, receive, send)  # type: ignore[no-any-return]
        await receive()  # the WebSocket's "connect" event
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        if not (assignment := await asyncio.to_thread(socket_assignment, app, scope["path"], headers)):
            return await send({"type": "websocket.close"})  # type: ignore[no-any-return]
        await send({"type": "websocket.accept"})
        return await hub.serve(WorkerSocket(assignment, receive, send))

    config = uvicorn.Config(
        route,
        interface="asgi3",
        lifespan="off",
        log_level="error",
        server_header=False,
        timeout_keep_alive=75,
        ws="websockets-sansio",
        ws_max_size=BODY_LIMIT,
        ws_per_message_deflate=False,
    )
    try:
        await uvicorn.Server(config).serve([listener])
    finally:
        await hub.aclose()
