"""Closing Playwright's ways around our window while a user's code runs.

Playwright can start browsers and send requests by itself. That traffic would go unrecorded, or from a replay to the
live site. Only its public classes are changed, so it makes no difference how a script imported them.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, NoReturn

from playwright import async_api, sync_api

APIS = (sync_api, async_api)
LAUNCHES = ("launch", "launch_persistent_context")
REQUEST_METHODS = ("fetch", "get", "head", "post", "put", "patch", "delete")
USE_FETCH = "goes around the browser. Use page.evaluate with fetch instead."
# A class of Playwright's, its methods to refuse, and what the user is told.
REFUSALS = (
    ("APIRequestContext", REQUEST_METHODS, f"page.request {USE_FETCH}"),
    ("APIRequest", ("new_context",), f"playwright.request {USE_FETCH}"),
    ("Route", ("fetch",), "route.fetch goes around the browser. Use route.continue_ instead."),
    ("BrowserType", ("connect", "connect_over_cdp"), "Another browser would go unrecorded. Use launch() instead."),
    ("BrowserType", LAUNCHES, "Another browser would go unrecorded. Use the page that run(page, url) is given."),
)

_CONNECT = {api.BrowserType: api.BrowserType.connect_over_cdp for api in APIS}


def connect(chromium: Any, address: str) -> Any:
    """The one connection that is allowed: to our relay."""
    return _CONNECT[type(chromium)](chromium, address)


@contextmanager
def replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    """Set an attribute for the length of the block."""
    usual = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, usual)


@contextmanager
def environment(name: str, value: str) -> Iterator[None]:
    """Set an environment variable for the length of the block."""
    usual = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        if usual is None:
            del os.environ[name]
        else:
            os.environ[name] = usual


@contextmanager
def guarded() -> Iterator[None]:
    """For running a user's code. What it prints goes to standard error, which keeps `--json` clean."""
    with refusing(), redirect_stdout(sys.stderr), _stopping_playwrights():
        yield


@contextmanager
def refusing() -> Iterator[None]:
    """Make the methods in `REFUSALS` raise."""
    threads = set(threading.enumerate())
    with ExitStack() as refusals:
        for api in APIS:
            for kind, methods, reason in REFUSALS:
                for method in methods:
                    refusals.enter_context(replaced(getattr(api, kind), method, _raising(reason)))
        try:
            yield
        finally:
            if any(not thread.daemon for thread in set(threading.enumerate()) - threads):
                _outliving.append(refusals.pop_all())


# Refusals that stay for good, because a thread of the script is still running.
_outliving: list[ExitStack] = []


def start_playwright(scratch: Path) -> Any:
    """Its temporary files go in `scratch`, such as Chromium's profile, which is removed even after a kill."""
    with environment("TMPDIR", str(scratch)):
        return sync_api.sync_playwright().start()


def _raising(reason: str) -> Callable[..., NoReturn]:
    def refuse(*_arguments: object, **_options: object) -> NoReturn:
        raise RuntimeError(reason)

    return refuse


@contextmanager
def _stopping_playwrights() -> Iterator[None]:
    """One that is started and never stopped would keep any other from starting on this thread."""
    manager = type(sync_api.sync_playwright())
    enter, thread = manager.__enter__, threading.current_thread()
    with ExitStack() as started:

        def start(self: Any) -> Any:
            playwright = enter(self)
            if threading.current_thread() is thread:
                started.callback(playwright.stop)
            return playwright

        with replaced(manager, "__enter__", start):
            yield
