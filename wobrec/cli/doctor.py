"""`doctor`: what is missing, and how to get it."""

import click

from storage.errors import WobrecError
from wobrec.cli.terminal import Failed, Result, Terminal, command

LIBRARIES = ("mitmproxy", "playwright", "gymnasium", "sqlmodel")


@click.command()
@click.option("--install", is_flag=True, help="Install a Chromium if there is none.")
@command
def doctor(terminal: Terminal, install: bool) -> Result:
    """Check that wobrec has what it needs.

    Example: wobrec doctor --install
    """
    import platform
    import sqlite3
    from importlib.metadata import PackageNotFoundError, version

    from recorder.browser.chromium import has_display, is_root
    from recorder.scripting.playwright_relay import check_playwright

    checks: list[dict[str, object]] = []

    def note(name: str, ok: bool, detail: str, required: bool = True) -> None:
        checks.append({"name": name, "ok": ok, "required": required, "detail": detail})
        terminal.say(f"{'ok' if ok else 'MISSING' if required else 'note':8}{name}: {detail}")

    note("Python", True, platform.python_version())
    for name in LIBRARIES:
        try:
            installed = version(name)
            if name == "playwright":
                check_playwright()
            note(name, True, installed)
        except WobrecError as error:
            note(name, False, str(error))
        except PackageNotFoundError:
            note(name, False, "Install wobrec again with: pip install .")
    try:
        program, fast = _try_chromium(install)
        note("Chromium", True, program)
        slow = "Steps are several times faster with chromium-headless-shell, on Linux and Windows."
        note("frame control", fast, "on" if fast else slow, required=False)
    except WobrecError as error:
        note("Chromium", False, str(error))
    note("sandbox", not is_root(), "off, because Chromium has none for root" if is_root() else "on", required=False)
    version_of, racy = (
        sqlite3.sqlite_version_info,
        "; it has a rare race between writers, so use PostgreSQL for paid work",
    )
    mended = version_of >= (3, 51, 3) or (3, 50, 7) <= version_of < (3, 51) or (3, 44, 6) <= version_of < (3, 45)
    note("SQLite", mended, sqlite3.sqlite_version + racy * (not mended), required=False)
    absent = "None, so no window can open. Capture with --script or --proxy-only."
    note("display", has_display(), "present" if has_display() else absent, required=False)
    if missing := [check for check in checks if check["required"] and not check["ok"]]:
        raise Failed(f"{missing[0]['name']} is missing. {missing[0]['detail']}", {"checks": checks})
    return {"ok": True, "checks": checks}


def _try_chromium(install: bool) -> tuple[str, bool]:
    import os
    from contextlib import suppress

    from recorder.browser.chromium import find_chromium, install_chromium, is_headless_shell, is_root
    from recorder.loop import held_open
    from replay_server.browser.session import offline_browser

    try:
        program = find_chromium()
    except WobrecError:
        if not install or os.environ.get("WOBREC_CHROMIUM"):
            raise
        install_chromium()
        program = find_chromium()
    if install and not is_headless_shell(program) and is_root() and not os.environ.get("WOBREC_CHROMIUM"):
        with suppress(WobrecError):  # the one that is there works too, only more slowly
            install_chromium()
        program = find_chromium()
    with held_open(offline_browser()) as browser:
        return str(program), browser.frame_control
