"""The manual: its commands and code run as they are written, and the messages that it quotes exist."""

import ast
import os
import re
import shlex
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest
import tenacity

import wobrec
from storage.bundle.reading import BundleFiles
from tests.support.manual import ROOT
from tests.support.origins import needs
from wobrec.sample_site import running

DATASETTE = ROOT / ".venv/datasette"  # `make test` installs it
PACKAGES = ("wobrec", "crowd_ui", "task_builder", "replay_server", "recorder", "storage")


def blocks_of(page):
    """The language and the code of each block that is to be run (sh, python), or is a part of the output (text)."""
    return re.findall(r"^```(sh|python|text)\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def run(language, code, folder):
    program = ["bash", "-euo", "pipefail"] if language == "sh" else [sys.executable]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [*program, "-c", code], cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, code + done.stdout + done.stderr
    return done.stdout


@contextmanager
def serving(command, port, folder):
    waiting = tenacity.Retrying(stop=tenacity.stop_after_delay(60), wait=tenacity.wait_fixed(0.1), reraise=True)
    with subprocess.Popen(shlex.split(command), cwd=folder, stdout=subprocess.DEVNULL) as server:
        try:
            waiting(httpx.get, f"http://127.0.0.1:{port}/", trust_env=False)
            yield
        finally:
            server.terminate()


@pytest.mark.timeout(600)
def test_the_readmes_examples_run(tmp_path):
    examples = [(language, code) for language, code in blocks_of("README.md") if language != "text"]
    assert {language for language, _ in examples} == {"sh", "python"}
    with running() as url:
        for language, code in examples:
            run(language, code.replace("http://127.0.0.1:8800/", url), tmp_path)


@needs(str(DATASETTE / "bin/datasette"))
@pytest.mark.timeout(600)
def test_the_tutorial_runs_and_prints_what_it_shows(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    blocks = [(language, code.replace("8001", str(port))) for language, code in blocks_of("docs/tutorial.md")]
    make_table, serve, *commands = (code for language, code in blocks if language == "sh")
    offline = next(place for place, code in enumerate(commands) if "wobrec explore" in code) + 1
    (tmp_path / "datasette-env").symlink_to(DATASETTE)

    run("sh", make_table, tmp_path)
    with serving(serve, port, tmp_path):
        printed = run("sh", "".join(commands[:offline]), tmp_path)
    printed += run("sh", "".join(commands[offline:]), tmp_path)
    printed += run("python", "".join(code for language, code in blocks if language == "python"), tmp_path)

    print(printed)
    assert [shown for language, shown in blocks if language == "text" and shown.strip() not in printed] == []
    assert [len(task.paraphrases) for task in wobrec.load(tmp_path / "atlas.wob").tasks] == [1, 1, 1]
    recorded = BundleFiles(tmp_path / "atlas.wob").site("atlas").recording.exchanges
    assert {urlsplit(each.request.url).hostname for each in recorded} == {"127.0.0.1"}


def test_the_messages_in_troubleshooting_are_in_the_source():
    trees = [ast.parse(file.read_text()) for package in PACKAGES for file in (ROOT / package).rglob("*.py")]
    constants = [node.value for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    source = "\n".join(each for each in constants if isinstance(each, str))
    messages = re.findall(r'^\| "(.+?)" \|', (ROOT / "docs/troubleshooting.md").read_text(), re.MULTILINE)
    assert len(messages) > 30
    assert [part for message in messages for part in message.split("…") if part.strip() not in source] == []


def test_every_link_in_the_manual_leads_somewhere():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    links = [page.parent / link for page in pages for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert [link for link in links if not link.exists()] == []
    assert set(ROOT.glob("docs/*.md")) <= set(links)


def test_every_link_to_a_heading_finds_it():
    def anchors_of(page):
        prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)
        headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = [
        f"{page.name}: {file}#{anchor}"
        for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)\)", page.read_text())
        if anchor not in anchors_of(page.parent / file if file else page)
    ]
    assert broken == []
