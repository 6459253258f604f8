"""The linters refuse a way of connecting out that is planted anywhere but in live/."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
PACKAGES = ("wobrec", "crowd_ui", "task_builder", "replay_server", "recorder", "storage")
WAYS_OUT = [
    "import socket",
    "import http.client",
    "from urllib import request",
    "from urllib.request import urlopen",
    "import asyncio; asyncio.open_connection",
    "from asyncio import open_unix_connection",
    "from asyncio.streams import open_connection",
    "import asyncio; asyncio.create_subprocess_exec",
    "import ssl; ssl.get_server_certificate",
    "import websockets; websockets.connect",
    "from websockets.sync.client import connect",
    "from websockets.asyncio.client import connect",
    "import subprocess",
    "import os; os.system",
    "import smtplib",
]
# Methods of an event loop, which ruff cannot ban because it does not know an object's type.
LOOP_METHODS = (
    "create_connection",
    "create_unix_connection",
    "create_datagram_endpoint",
    "sock_connect",
    "sock_sendto",
    "subprocess_exec",
    "subprocess_shell",
    "getaddrinfo",
)


def test_ruff_refuses_the_standard_librarys_ways_out_except_in_live(tmp_path):
    folders = {each.parent.name for each in ROOT.glob("replay_server/*/__init__.py")} | {"."}
    for folder in folders:
        (tmp_path / "replay_server" / folder).mkdir(parents=True, exist_ok=True)
        (tmp_path / "replay_server" / folder / "planted.py").write_text("\n".join(WAYS_OUT))
    for name in ("pyproject.toml", "replay_server/ruff.toml"):
        shutil.copy(ROOT / name, tmp_path / name)
    ran = subprocess.run([BIN / "ruff", "check", "--output-format=json", "."], cwd=tmp_path, capture_output=True)
    refused = {
        (Path(each["filename"]).parent, WAYS_OUT[each["location"]["row"] - 1])
        for each in json.loads(ran.stdout)
        if each["code"] == "TID251"
    }
    assert refused == {(tmp_path / "replay_server" / folder, way) for folder in folders - {"live"} for way in WAYS_OUT}


def test_no_event_loop_is_asked_to_connect_outside_live():
    sources = [each for each in ROOT.glob("replay_server/**/*.py") if each.parent.name != "live"]
    assert sources
    assert [(each, name) for each in sources for name in LOOP_METHODS if f".{name}(" in each.read_text()] == []


def test_the_import_contract_refuses_a_planted_client_except_in_live(tmp_path):
    for package in PACKAGES:
        shutil.copytree(ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "setup.cfg", tmp_path)

    def lint_with_a_client_in(folder):
        (tmp_path / "replay_server" / folder / "planted.py").write_text("import httpx\n")
        command = [BIN / "lint-imports", "--contract", "offline", "--no-cache"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    allowed = lint_with_a_client_in("live")
    assert allowed.returncode == 0, allowed.stdout
    refused = lint_with_a_client_in("matching")
    assert refused.returncode == 1
    assert "replay_server.matching.planted -> httpx" in refused.stdout
