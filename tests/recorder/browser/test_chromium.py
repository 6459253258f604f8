import importlib.util
from types import SimpleNamespace

import pytest

from recorder.browser import chromium
from recorder.browser.launch import launch
from recorder.loop import held_open
from storage.errors import WobrecError


def program(path, body=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


@pytest.fixture(autouse=True)
def no_browsers(tmp_path, monkeypatch):
    monkeypatch.delenv("WOBREC_CHROMIUM", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path / "browsers"))


@pytest.fixture
def apparmor(tmp_path, monkeypatch):
    (tmp_path / "switch").write_text("1\n")
    monkeypatch.setattr(chromium, "APPARMOR_SETTING", tmp_path / "switch")
    monkeypatch.setattr(chromium, "APPARMOR_PROFILE", tmp_path / "profile")
    monkeypatch.setattr(chromium, "is_root", lambda: False)


def test_browsers_path_0_means_inside_playwright(tmp_path, monkeypatch):
    inside = program(tmp_path / "playwright/driver/package/.local-browsers/chromium-1/chrome-linux/chrome")
    package = SimpleNamespace(origin=str(tmp_path / "playwright/__init__.py"))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", "0")
    with monkeypatch.context() as patch:
        patch.setattr(importlib.util, "find_spec", lambda name: package)
        assert chromium.find_chromium() == inside


def test_a_chrome_installed_for_one_windows_user_is_found(tmp_path, monkeypatch):
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path))
    chrome = program(tmp_path / "Google/Chrome/Application/chrome.exe")
    assert chromium.find_chromium() == chrome


def test_under_apparmor_chrome_comes_first_until_playwrights_has_a_profile(tmp_path, apparmor):
    playwrights = program(tmp_path / "browsers/chromium-1/chrome-linux/chrome")
    chrome = program(tmp_path / "bin/google-chrome")
    assert chromium.find_chromium() == chrome
    (tmp_path / "profile").touch()
    assert chromium.find_chromium() == playwrights


def test_a_sandbox_that_apparmor_blocks_gets_a_profile_to_install(tmp_path, apparmor):
    blocked = program(tmp_path / "browsers/chromium-1/chrome-linux/chrome", "echo 'No usable sandbox!' >&2")
    with pytest.raises(WobrecError, match=f'AppArmor.*"{blocked}".*userns.*apparmor_parser'), held_open(launch("key")):
        pass
