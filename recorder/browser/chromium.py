"""Finding a Chromium, and installing one where there is none."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from storage.errors import WobrecError

SHELLS = ("chromium-headless-shell", "chrome-headless-shell", "headless_shell")
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
MAC_BROWSERS = ("Chromium", "Google Chrome for Testing", "Google Chrome")
HOW_TO_GET = "Run `wobrec doctor --install`, or set WOBREC_CHROMIUM to a Chromium or Chrome program."


def find_chromium(headless: bool = True) -> Path:
    """`WOBREC_CHROMIUM`, then Playwright's own, then one on PATH. Without a window, the faster shell comes first."""
    if named := os.environ.get("WOBREC_CHROMIUM"):
        if found := shutil.which(named):
            return Path(found)
        raise WobrecError(f'WOBREC_CHROMIUM is "{named}", which is not a program. Correct it, or unset it.')
    names = (*SHELLS, *BROWSERS) if headless else BROWSERS
    for path in (*_of_playwright(names), *_of_system(names)):
        if path.is_file():
            return path
    raise WobrecError(f"No Chromium found. {HOW_TO_GET}")


def is_headless_shell(program: Path) -> bool:
    return program.stem in SHELLS


def has_display() -> bool:
    return sys.platform in ("win32", "darwin") or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def is_root() -> bool:
    return hasattr(os, "geteuid") and os.geteuid() == 0


def install_chromium() -> None:
    """Playwright's download, and where that cannot be reached, Debian's packages."""
    download = [sys.executable, "-m", "playwright", "install", "chromium"]
    has_apt = shutil.which("apt-get") is not None
    if subprocess.run(download + ["--with-deps"] * has_apt, stdout=sys.stderr).returncode == 0:
        return
    apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-o", "DPkg::Lock::Timeout=600"]
    packages = ["chromium", "chromium-headless-shell", "chromium-sandbox", "fonts-liberation"]
    for command in (["update"], ["install", "--yes", *packages]):
        if not has_apt or subprocess.run(["sudo"] * (not is_root()) + apt + command, stdout=sys.stderr).returncode:
            raise WobrecError("Could not install Chromium. Install Chrome, and set WOBREC_CHROMIUM to its program.")


def _of_playwright(names: tuple[str, ...]) -> Iterator[Path]:
    caches = {"win32": os.environ.get("LOCALAPPDATA", "~/AppData/Local"), "darwin": "~/Library/Caches"}
    cache = Path(caches.get(sys.platform) or os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    folder = Path(os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or cache / "ms-playwright")
    builds = sorted(folder.glob("chromium*-[0-9]*"), key=lambda path: -int(re.findall(r"\d+", path.name)[-1]))
    for name in names:
        for build in builds:
            yield from build.glob(f"*/{name}{'.exe' if sys.platform == 'win32' else ''}")
    for build in builds:
        yield from build.glob("*/*.app/Contents/MacOS/*")


def _of_system(names: tuple[str, ...]) -> Iterator[Path]:
    yield from (Path(found) for name in names if (found := shutil.which(name)))
    yield from (Path(f"/Applications/{name}.app/Contents/MacOS/{name}") for name in MAC_BROWSERS)
    if programs := os.environ.get("PROGRAMFILES"):
        yield Path(programs, "Google/Chrome/Application/chrome.exe")
