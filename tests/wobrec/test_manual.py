"""The commands and code in the README and the tutorial, run as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from wobrec.sample_site import running

ROOT = Path(__file__).parents[2]


@pytest.mark.timeout(600)
@pytest.mark.parametrize("name", ["README.md", "docs/tutorial.md"])
def test_the_examples_run(name, tmp_path):
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", (ROOT / name).read_text(), re.DOTALL | re.MULTILINE)
    assert {language for language, _ in blocks} == {"sh", "python"}
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    with running() as url:
        for language, code in blocks:
            program = ["bash", "-euo", "pipefail"] if language == "sh" else [sys.executable]
            code = code.replace("http://127.0.0.1:8800/", url)
            done = subprocess.run([*program, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True)
            assert done.returncode == 0, code + done.stderr


def test_every_link_in_the_manual_leads_somewhere():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    links = [page.parent / link for page in pages for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert [link for link in links if not link.exists()] == []
    assert set(ROOT.glob("docs/*.md")) <= set(links)
