"""Finding a Chromium, and installing one where there is none."""

import importlib.util
import logging
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from storage.errors import WobrecError

log = logging.getLogger(__name__)

SHELLS = ("chromium-headless-shell", "chrome-headless-shell", "headless_shell")
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
MAC_BROWSERS = ("Chromium", "Google Chrome for Testing", "Google Chrome")
APPARMOR_SETTING = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
APPARMOR_PROFILE = Path("/etc/apparmor.d/wobrec-chromium")
PROFILED_BROWSERS = ("google-chrome", "google-chrome-stable")  # Ubuntu comes with an AppArmor profile for them
HOW_TO_GET = "Run `wobrec doctor --install`, or set WOBREC_CHROMIUM to a Chromium or Chrome program."


def find_chromium(headless: bool = True) -> Path:
    """`WOBREC_CHROMIUM`, then Playwright's own, then one on PATH. Without a window, the faster shell comes first."""
    if named := os.environ.get("WOBREC_CHROMIUM"):
        if found := shutil.which(named):
            return Path(found)
        raise WobrecError(f'WOBREC_CHROMIUM is "{named}", which is not a program. Correct it, or unset it.')
    names = (*SHELLS, *BROWSERS) if headless else BROWSERS
    candidates = [*_of_playwright(names), *_of_system(names)]
    if apparmor_restricts_sandbox() and not APPARMOR_PROFILE.exists():
        candidates = [*_on_path(PROFILED_BROWSERS), *candidates]
    for path in candidates:
        if path.is_file():
            log.debug("Chose %s as Chromium", path)
            return path
    raise WobrecError(f"No Chromium found. {HOW_TO_GET}")


def is_headless_shell(program: Path) -> bool:
    return program.stem in SHELLS


def has_display() -> bool:
    return sys.platform in ("win32", "darwin") or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def is_root() -> bool:
    return hasattr(os, "geteuid") and os.geteuid() == 0


def apparmor_restricts_sandbox() -> bool:
    """Whether only programs with an AppArmor profile may make the namespaces of Chromium's sandbox."""
    try:
        return not is_root() and APPARMOR_SETTING.read_text().strip() == "1"
    except OSError:
        return False


def sandbox_advice(program: Path) -> str:
    """What the user can do to give this program a sandbox."""
    if not apparmor_restricts_sandbox():
        return "Install your system's chromium-sandbox package, or allow unprivileged user namespaces."
    profile = f'abi <abi/4.0>, profile wobrec-chromium "{program.resolve()}" flags=(unconfined) {{ userns, }}'
    return (
        "AppArmor blocks it, as on Ubuntu 23.10 and later. Install Google Chrome, or allow this program with: "
        f"echo {shlex.quote(profile)} | sudo tee {APPARMOR_PROFILE} && sudo apparmor_parser -r {APPARMOR_PROFILE}"
    )


def install_chromium() -> None:
    """Playwright's download, and where that cannot be reached, Debian's packages."""
    download = [sys.executable, "-m", "playwright", "install", "chromium"]
    has_apt = shutil.which("apt-get") is not None
    if has_apt:
        download.append("--with-deps")
    if _succeeds(download):
        return
    log.debug("Playwright could not download Chromium")
    if not has_apt or not _install_with_apt():
        raise WobrecError("Could not install Chromium. Install Chrome, and set WOBREC_CHROMIUM to its program.")


def _install_with_apt() -> bool:
    apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-o", "DPkg::Lock::Timeout=600"]
    if not is_root():
        apt.insert(0, "sudo")
    packages = ["chromium", "chromium-headless-shell", "chromium-sandbox", "fonts-liberation"]
    return _succeeds([*apt, "update"]) and _succeeds([*apt, "install", "--yes", *packages])


def _succeeds(command: list[str]) -> bool:
    return subprocess.run(command, stdout=sys.stderr).returncode == 0


def _playwright_folder() -> Path:
    named = os.environ.get("PLAYWRIGHT_BROWSERS_PATH")
    if named == "0":  # Playwright's word for "inside my own package"
        package = importlib.util.find_spec("playwright")
        if package and package.origin:
            return Path(package.origin).parent / "driver" / "package" / ".local-browsers"
    elif named:
        return Path(named)
    caches = {"win32": os.environ.get("LOCALAPPDATA", "~/AppData/Local"), "darwin": "~/Library/Caches"}
    cache = Path(caches.get(sys.platform) or os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    return cache / "ms-playwright"


def _of_playwright(names: tuple[str, ...]) -> Iterator[Path]:
    """The programs of these names that Playwright has downloaded, the newest build of each first."""
    folder = _playwright_folder()
    builds = sorted(folder.glob("chromium*-[0-9]*"), key=_build_number, reverse=True)
    suffix = ".exe" if sys.platform == "win32" else ""
    for name in names:
        for build in builds:
            yield from build.glob(f"*/{name}{suffix}")
    for build in builds:
        yield from build.glob("*/*.app/Contents/MacOS/*")


def _build_number(folder: Path) -> int:
    return int(re.findall(r"\d+", folder.name)[-1])


def _on_path(names: tuple[str, ...]) -> Iterator[Path]:
    return (Path(found) for name in names if (found := shutil.which(name)))


def _of_system(names: tuple[str, ...]) -> Iterator[Path]:
    yield from _on_path(names)
    yield from (Path(f"/Applications/{name}.app/Contents/MacOS/{name}") for name in MAC_BROWSERS)
    for variable in ("LOCALAPPDATA", "PROGRAMFILES", "PROGRAMFILES(X86)"):  # Windows: for one user, or for all
        if programs := os.environ.get(variable):
            yield Path(programs, "Google/Chrome/Application/chrome.exe")
