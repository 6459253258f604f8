import json
import os
import re
import socket
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

import click
import pytest
from flask import request

from tests.support.origins import app_with
from wobrec.cli import cli as commands

DOCS = Path(__file__).parents[3] / "docs"


def python(code, cwd=None):
    return subprocess.run([sys.executable, "-c", code], cwd=cwd, capture_output=True, text=True)


def test_help_imports_nothing_heavy():
    done = python(
        "import sys; from wobrec.cli import cli; cli.main(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    assert "capture" in done.stdout
    assert not {"mitmproxy", "playwright", "sqlalchemy", "gymnasium", "pydantic"} & set(
        done.stdout.splitlines()[-1].split()
    )


def test_a_users_own_module_that_shadows_ours_is_named(tmp_path):
    (tmp_path / "storage.py").write_text("")
    assert re.search(r"storage\.py shadows wobrec's own", python("import wobrec", tmp_path).stderr)


def test_a_reader_that_leaves_early_is_no_error(tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as pipe:
        line = [sys.executable, "-m", "wobrec", "site", "list"]
        done = subprocess.run(line, cwd=tmp_path, stdout=pipe, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_every_command_takes_json_and_is_in_the_manual():
    def leaves(group, path):
        for name, each in group.commands.items():
            yield from leaves(each, f"{path} {name}") if isinstance(each, click.Group) else [(f"{path} {name}", each)]

    manual = (DOCS / "commands.md").read_text()
    for name, each in leaves(commands, "wobrec"):
        assert "as_json" in [param.name for param in each.params]
        assert "verbose" in [param.name for param in each.params]
        assert f"`{name}" in manual
        assert f"Example: {name}" in each.help or len(each.params) == 3


def test_bad_input_gets_one_clear_line_and_harms_nothing(cli, serve, tmp_path):
    url = serve(app_with("<form><input name=q><button>Go</button></form>")).url
    (tmp_path / "good.py").write_text(
        "def run(page, url):\n    print('noise')\n    page.goto(url)\n    page.fill('input', 'tea')\n    page.click('button')\n"
    )
    (tmp_path / "bad.py").write_text("def run(page, url):\n    page.goto(url)\n    raise KeyError('oops')\n")
    (tmp_path / "taken").mkdir()
    cli("capture", url.removeprefix("http://"), "--name", "flights", "--script", "good.py")
    cli("task", "add", "flights", "--template", "Find {q}", "--slot", "q=tea")
    before = cli("site", "list")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        cases = {
            ("capture", f"127.0.0.1:{closed.getsockname()[1]}", "--script", "good.py"): "Cannot reach",
            ("capture", url, "--name", "flights", "--script", "bad.py"): "bad.py failed at line 3: KeyError",
            ("capture", url): "no display.*--script.*--proxy-only",
            ("capture", url, "--name", "../up", "--script", "good.py"): "cannot name a site",
            ("replay", "flihgts"): 'Did you mean "flights"',
            ("task", "add", "flights", "--template", "Find it", "--slot", "q=tea"): 'slot "q" is not in the template',
            ("task", "add", "flights", "--template", "Find {q}", "--slot", "q=jam"): "Cannot locate q=\"jam\".*'tea'",
            ("export", "taken"): "exists",
            ("export", "taken", "--overwrite"): "not a bundle",
            ("eval", "nowhere", "--agent", "noop"): "no bundle",
            ("import", "good.py"): "not a HAR",
        }
        for words, message in cases.items():
            error = cli(*words, status=1, DISPLAY="", WAYLAND_DISPLAY="")["error"]
            assert re.search(message, error), error
            assert "\n" not in error
    assert "error" in cli("capture", status=2)
    assert cli("site", "list") == before
    assert "1 task" in cli("site", "remove", "flights", status=1)["error"]
    assert cli("site", "remove", "flights", "--yes") == {"removed": "flights"}
    assert cli("site", "list") == {"sites": []}


def test_doctor_says_what_is_missing(cli):
    assert cli("doctor")["ok"]
    assert "WOBREC_CHROMIUM" in cli("doctor", status=1, WOBREC_CHROMIUM="/no/such/program")["error"]


def test_serve_keeps_an_episode_for_each_proxy_user(serve, capture, tmp_path):
    cart = []
    app = app_with("")
    app.add_url_rule(
        "/cart", "cart", lambda: (request.method == "PUT" and cart.append(1)) or str(len(cart)), methods=["GET", "PUT"]
    )
    url = serve(app).url
    capture(
        url,
        lambda page, url: [
            page.goto(url).ok,
            *(
                page.evaluate("(method) => fetch('/cart', {method}).then((r) => r.text())", each)
                for each in ("GET", "PUT", "GET")
            ),
        ],
    )
    with subprocess.Popen(
        [sys.executable, "-m", "wobrec", "serve", "site", "--port", "0", "--json"], cwd=tmp_path, stdout=subprocess.PIPE
    ) as server:
        try:
            proxy = json.loads(server.stdout.readline())["proxy"]

            def ask(user, address, method="GET"):
                opener = urllib.request.build_opener(
                    urllib.request.ProxyHandler({"http": proxy.replace("//", f"//{user}:x@")})
                )
                return opener.open(urllib.request.Request(address, method=method)).read()

            ask("a", url + "cart", "PUT")
            assert [ask("a", url + "cart"), ask("b", url + "cart")] == [b"1", b"0"]
            with pytest.raises(urllib.error.HTTPError) as refused:
                ask("a", url + "cart", "DELETE")
            assert refused.value.headers["X-Wobrec-Miss"] == "unrecorded"
            assert json.loads(ask("a", "http://wobrec.invalid/episode"))["left_recording"]
            ask("a", "http://wobrec.invalid/reset", "POST")
            assert ask("a", url + "cart") == b"0"
        finally:
            server.terminate()
        assert server.wait() == 0
