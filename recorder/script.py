"""Running a user's Playwright script in one of our windows."""

import json
import os
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recorder.browser.window import Window
from recorder.loop import entered
from recorder.relay import relay
from recorder.watcher import Watcher
from storage.errors import WobrecError, first_line

NAVIGATION_TIMEOUT_MS = 30_000


class ScriptFailed(WobrecError):
    """The user's script raised."""


@dataclass(frozen=True)
class Script:
    """A file that defines `run(page, url)`. What it prints goes to standard error, which keeps `--json` clean."""

    path: Path
    function: Callable[[Any, str], Any]

    @classmethod
    def load(cls, path: Path) -> "Script":
        if not path.is_file():
            raise WobrecError(f"There is no script at {path}. Give a Python file that defines run(page, url).")
        sys.path.append(str(path.resolve().parent))  # so that it can import its neighbours
        try:
            with redirect_stdout(sys.stderr):
                function = runpy.run_path(str(path)).get("run")
        except (Exception, SystemExit) as error:
            raise _failure(path, error) from None
        if not callable(function):
            raise WobrecError(f"{path} does not define run(page, url). Add that function.")
        return cls(path, function)

    def run(self, window: Window, url: str, watcher: Watcher | None = None, timeout: float = 30) -> Any:
        with entered(relay(window, watcher)) as address, _playwright(window.browser.profile) as playwright:
            context = playwright.chromium.connect_over_cdp(address).contexts[0]
            context.set_default_timeout(timeout * 1000)
            context.set_default_navigation_timeout(max(timeout * 1000, NAVIGATION_TIMEOUT_MS))
            try:
                with redirect_stdout(sys.stderr), _browser_requests_only():
                    result = self.function(context.pages[-1], url)
            except (Exception, SystemExit) as error:
                raise _failure(self.path, error) from None
        try:
            return json.loads(json.dumps(result, allow_nan=False))
        except (TypeError, ValueError) as error:
            raise ScriptFailed(f"run() in {self.path} must return what JSON can hold: {error}.") from None


@contextmanager
def _playwright(scratch: Path) -> Iterator[Any]:
    """Its temporary files go in Chromium's profile, which is removed even if this process is killed."""
    from playwright.sync_api import sync_playwright

    usual = {name: value for name, value in os.environ.items() if name == "TMPDIR"}
    os.environ["TMPDIR"] = str(scratch)
    try:
        playwright = sync_playwright().start()
    finally:
        del os.environ["TMPDIR"]
        os.environ.update(usual)
    try:
        yield playwright
    finally:
        playwright.stop()


@contextmanager
def _browser_requests_only() -> Iterator[None]:
    """Playwright sends `page.request` calls itself, so they would go unrecorded, or from a replay to the live site."""
    from playwright.sync_api import BrowserContext, Page

    def refuse(_: object) -> None:
        raise RuntimeError("page.request goes around the browser. Use page.evaluate with fetch instead.")

    usual = {kind: kind.request for kind in (Page, BrowserContext)}
    try:
        for kind in usual:
            kind.request = property(refuse)  # type: ignore[assignment,method-assign]
        yield
    finally:
        for kind, request in usual.items():
            kind.request = request  # type: ignore[method-assign]


def _failure(path: Path, error: BaseException) -> ScriptFailed:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    place = f" at line {lines[-1]}" if lines else ""
    return ScriptFailed(f"{path} failed{place}: {type(error).__name__}: {first_line(error)}")
