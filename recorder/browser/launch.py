"""Starting and stopping Chromium."""

import asyncio
import logging
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from recorder.browser.chromium import HOW_TO_GET, find_chromium, is_headless_shell, is_root, sandbox_advice
from recorder.browser.devtools import BrowserLost, Connection, Json, Listener
from recorder.loop import spawn
from storage.errors import WobrecError
from storage.files.full_disk import disk_full, is_full

log = logging.getLogger(__name__)

START_SECONDS = 60
EXIT_SECONDS = 3  # and then it is killed
USE_PIPE = os.name == "posix"

DISABLED_FEATURES = (
    # With all of a tab's frames in one process, one DevTools session sees and clocks them all.
    "IsolateOrigins", "site-per-process", "IsolateSandboxedIframes", "OriginKeyedProcessesByDefault",
    # These would load or keep pages behind the recorder's back.
    "BackForwardCache", "Prerender2", "PaintHolding", "HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable",
    "CompressionDictionaryTransport", "CompressionDictionaryTransportBackend",
    # These call Google through the page's proxy.
    "AutofillServerCommunication", "OptimizationHints", "Translate", "MediaRouter", "PasswordLeakDetection",
    "AimEnabled",
    # Every page arrives through a proxy on loopback, and nobody is there to answer a prompt.
    "LocalNetworkAccessChecks",
    # A new document would otherwise rebuild the frame and its compositor.
    "RenderDocument",
    # After a click, the page's tasks would wait for a frame that waits for them.
    "DeferRendererTasksAfterInput",
)  # fmt: skip
# Nothing may go around a window's proxy.
OFFLINE_FLAGS = (
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp", "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
)  # fmt: skip
FLAGS = (
    f"--disable-features={','.join(DISABLED_FEATURES)}",
    "--disable-site-isolation-trials", "--disable-field-trial-config", "--no-first-run", "--no-default-browser-check",
    "--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-extensions",
    "--disable-breakpad", "--disable-default-apps", "--disable-dev-shm-usage", "--disable-search-engine-choice-screen",
    "--disable-background-timer-throttling", "--disable-backgrounding-occluded-windows", "--disable-hang-monitor",
    "--disable-renderer-backgrounding", "--disable-ipc-flooding-protection", "--allow-pre-commit-input",
    "--password-store=basic", "--use-mock-keychain", "--force-color-profile=srgb", "--disable-smooth-scrolling",
    # The browser's own requests lead nowhere.
    "--proxy-server=http://nowhere.invalid:9", "--proxy-bypass-list=<-loopback>", *OFFLINE_FLAGS,
)  # fmt: skip
HEADLESS_FLAGS = (
    "--headless", "--disable-gpu", "--mute-audio", "--disable-partial-raster", "--disable-skia-runtime-opts",
    # A mouse is present, and GIFs stand still.
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4,"
    "imageAnimationPolicy=2",
)  # fmt: skip
# A frame is drawn only when we ask for one, and is then complete.
FRAME_CONTROL_FLAGS = (
    "--enable-begin-frame-control", "--run-all-compositor-stages-before-draw", "--disable-threaded-animation",
    "--disable-new-content-rendering-timeout", "--disable-threaded-scrolling", "--disable-checker-imaging",
    "--disable-image-animation-resync",
)  # fmt: skip

# Chromium wants DevTools on descriptors 3 and 4, and exits when they close. The shell then removes the profile,
# so that even a killed parent leaves nothing behind.
PIPE_WRAPPER = 'profile=$1; shift; "$@" 3<&0 4>&1 </dev/null 1>&2; rm -rf "$profile"'


class Browser:
    """A running Chromium. New targets wait, paused, for the window that owns their context."""

    def __init__(self, connection: Connection, profile: Path, headless: bool, frame_control: bool) -> None:
        self.connection = connection
        self.profile = profile
        self.headless = headless
        self.frame_control = frame_control
        self.user_agent = ""
        self.windows: dict[str, Listener] = {}  # by the id of the browser context
        self.drawing = asyncio.Lock()  # held while a tab draws a frame
        self.painting_session: asyncio.Task[str] | None = None  # of the blank page on which `overlay` paints
        connection.listeners[""] = self._on_event

    def _on_event(self, method: str, params: Json) -> None:
        if method != "Target.attachedToTarget":
            for window in list(self.windows.values()):
                window(method, params)
        elif owner := self.windows.get(params["targetInfo"].get("browserContextId")):
            owner(method, params)
        elif params["waitingForDebugger"]:
            self.connection.call("Runtime.runIfWaitingForDebugger", params["sessionId"])


@asynccontextmanager
async def launch(trusted_key: str, *, headless: bool = True, frame_control: bool = False) -> AsyncIterator[Browser]:
    """`trusted_key` is the SPKI hash of the proxy's certificates. Frame control is granted where it exists."""
    program = find_chromium(headless)
    frame_control = frame_control and is_headless_shell(program) and sys.platform != "darwin"
    profile = Path(tempfile.mkdtemp(prefix="wobrec-chromium-"))
    command = [str(program), *FLAGS, f"--user-data-dir={profile}"]
    command += [f"--ignore-certificate-errors-spki-list={trusted_key}", "--no-startup-window"]
    if headless:
        command += HEADLESS_FLAGS
    if frame_control:
        command += FRAME_CONTROL_FLAGS
    if is_root():
        command.append("--no-sandbox")  # Chromium refuses to start as root with one
    log.debug("Starting %s (headless: %s, frame control: %s)", program, headless, frame_control)
    browser = Browser(Connection(), profile, headless, frame_control)
    start = _over_pipe if USE_PIPE else _over_websocket
    try:
        with tempfile.TemporaryFile() as output:
            async with start(command, profile, output.fileno(), browser.connection):
                try:
                    version = await asyncio.wait_for(browser.connection.call("Browser.getVersion"), START_SECONDS)
                except (BrowserLost, TimeoutError):
                    output.seek(0)
                    raise _failure(program, output.read().decode(errors="replace")) from None
                browser.user_agent = version["userAgent"].replace("Headless", "")
                await browser.connection.call(
                    "Target.setAutoAttach", autoAttach=True, waitForDebuggerOnStart=True, flatten=True
                )
                yield browser
    finally:
        shutil.rmtree(profile, ignore_errors=True)


def _failure(program: Path, output: str) -> WobrecError:
    """Why Chromium did not start. With no room for its profile, it cannot even print why."""
    if is_full(tempfile.gettempdir()):
        return disk_full(f"Chromium's profile in {tempfile.gettempdir()}")
    if "sandbox" in output.lower():
        return WobrecError(f"{program} found no usable sandbox. {sandbox_advice(program)}")
    last = next((line for line in reversed(output.splitlines()) if line.strip()), "it printed nothing")
    return WobrecError(f"{program} did not start: {last[-200:]}. {HOW_TO_GET}")


@asynccontextmanager
async def _over_pipe(command: list[str], profile: Path, output: int, connection: Connection) -> AsyncIterator[None]:
    """Run Chromium in a process group of its own, with DevTools on a socket pair."""
    ours, theirs = socket.socketpair()
    with theirs:
        wrapped = ["/bin/sh", "-c", PIPE_WRAPPER, "sh", str(profile), *command, "--remote-debugging-pipe"]
        process = subprocess.Popen(
            wrapped, stdin=theirs.fileno(), stdout=theirs.fileno(), stderr=output, start_new_session=True
        )
    transport, _ = await asyncio.get_running_loop().create_connection(lambda: connection, sock=ours)
    try:
        yield
    finally:
        transport.abort()
        await asyncio.wait([spawn(asyncio.to_thread(process.wait))], timeout=EXIT_SECONDS)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@asynccontextmanager
async def _over_websocket(
    command: list[str], profile: Path, output: int, connection: Connection
) -> AsyncIterator[None]:
    """For Windows, where a child cannot be given numbered descriptors."""
    process = subprocess.Popen([*command, "--remote-debugging-port=0"], stdout=output, stderr=output)
    announcement = profile / "DevToolsActivePort"
    try:
        async with asyncio.timeout(START_SECONDS):
            while not announcement.exists() or len(announcement.read_text().split()) < 2:
                if process.poll() is not None:
                    raise _failure(Path(command[0]), f"exit status {process.returncode}")
                await asyncio.sleep(0.02)
        port, path = announcement.read_text().split()
        async with connect(f"ws://127.0.0.1:{port}{path}", max_size=None, proxy=None, ping_interval=None) as link:

            async def read() -> None:
                with suppress(ConnectionClosed):
                    async for message in link:
                        connection.receive(message)
                connection.connection_lost(None)

            async def write(message: bytes) -> None:
                with suppress(ConnectionClosed):
                    await link.send(message, text=True)

            connection.write = lambda message: spawn(write(message))
            spawn(read())
            try:
                yield
            finally:
                with suppress(BrowserLost, TimeoutError):
                    await asyncio.wait_for(connection.call("Browser.close"), EXIT_SECONDS)
    finally:
        process.kill()
        process.wait()
