"""Finds out whether this machine has what wobrec needs, for `wobrec doctor`."""

import os
import platform
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from recorder.browser.chromium import find_chromium, has_display, install_chromium, is_headless_shell, is_root
from recorder.loop import held_open
from recorder.scripting.playwright_relay import check_playwright
from storage.errors import WobrecError

LIBRARIES = ("mitmproxy", "playwright", "gymnasium", "sqlmodel")


@dataclass(frozen=True)
class Finding:
    """The state of one thing. wobrec works without one that is not `required`."""

    name: str
    ok: bool
    required: bool
    detail: str


def diagnose(install: bool) -> Iterator[Finding]:
    """Each finding as it is made. With `install`, a Chromium is fetched if there is none."""
    yield Finding("Python", ok=True, required=True, detail=platform.python_version())
    for name in LIBRARIES:
        yield _library(name)
    yield from _chromium(install)
    sandbox = "off, because Chromium has none for root" if is_root() else "on"
    yield Finding("sandbox", ok=not is_root(), required=False, detail=sandbox)
    yield _sqlite()
    display = "present" if has_display() else "None, so no window can open. Capture with --script or --proxy-only."
    yield Finding("display", ok=has_display(), required=False, detail=display)


def _library(name: str) -> Finding:
    try:
        installed = version(name)
        if name == "playwright":
            check_playwright()
    except WobrecError as error:
        return Finding(name, ok=False, required=True, detail=str(error))
    except PackageNotFoundError:
        return Finding(name, ok=False, required=True, detail="Install wobrec again with: pip install .")
    return Finding(name, ok=True, required=True, detail=installed)


def _chromium(install: bool) -> list[Finding]:
    """Starts the browser, since one that is present may still be unable to run."""
    # Imported late, so that a missing library is reported before it is needed.
    from replay_server.browser.session import offline_browser

    try:
        program = _installed_chromium() if install and not os.environ.get("WOBREC_CHROMIUM") else find_chromium()
        with held_open(offline_browser()) as browser:
            is_fast = browser.frame_control
    except WobrecError as error:
        return [Finding("Chromium", ok=False, required=True, detail=str(error))]
    advice = "Steps are several times faster with chromium-headless-shell, on Linux and Windows."
    return [
        Finding("Chromium", ok=True, required=True, detail=str(program)),
        Finding("frame control", ok=is_fast, required=False, detail="on" if is_fast else advice),
    ]


def _installed_chromium() -> Path:
    """Installs one if there is none. As root, it also tries for the faster headless shell."""
    try:
        program = find_chromium()
    except WobrecError:
        install_chromium()
        program = find_chromium()
    if not is_headless_shell(program) and is_root():
        with suppress(WobrecError):  # the one that is there works too, only more slowly
            install_chromium()
        program = find_chromium()
    return program


def _sqlite() -> Finding:
    found = sqlite3.sqlite_version_info
    # The race was mended in 3.51.3, and in patch releases of two older series.
    is_mended = found >= (3, 51, 3) or (3, 50, 7) <= found < (3, 51) or (3, 44, 6) <= found < (3, 45)
    detail = sqlite3.sqlite_version
    if not is_mended:
        detail += "; it has a rare race between writers, so use PostgreSQL for paid work"
    return Finding("SQLite", ok=is_mended, required=False, detail=detail)
