"""The command line and the crowd's pages, as a user's program reaches them, and mocks of the paid services."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import httpx
from flask import Flask, request
from werkzeug.serving import make_server

WOBREC = (sys.executable, "-m", "wobrec")


class Shell:
    """Runs commands in a folder. `printed` keeps each result, under its command's name."""

    def __init__(self, folder):
        self.folder, self.printed = folder, {}
        self.environment = os.environ | {"WOBREC_CACHE": str(folder / "cache")}

    def __call__(self, command, *words, status=0, label=""):
        line = [*WOBREC, *command.split(), *map(str, words), "--json"]
        done = subprocess.run(
            line, cwd=self.folder, env=self.environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert done.returncode == status, f"{command}: {done.stderr}"
        return self.note(f"{command} {label}".strip(), json.loads(done.stdout))

    def note(self, name, result):
        self.printed.setdefault(name, []).append(result)
        return result

    @contextmanager
    def serving(self, command, *words, label=""):
        line = [*WOBREC, *command.split(), *map(str, words), "--port", "0", "--json"]
        with subprocess.Popen(line, cwd=self.folder, env=self.environment, stdout=subprocess.PIPE) as process:
            try:
                yield self.note(f"{command} {label}".strip(), json.loads(process.stdout.readline()))
                process.send_signal(signal.SIGINT)
                process.wait(60)
            finally:
                process.kill()


class Visitor:
    """A scripted worker or requester, who fills in the crowd's forms."""

    def __init__(self, url):
        self._client = httpx.Client(base_url=url, follow_redirects=True, trust_env=False, timeout=60)
        self._token = ""

    def get(self, path):
        return self._read(self._client.get(path))

    def post(self, path, **form):
        return self._read(self._client.post(path, data={"csrf": self._token, **form}))

    def methods_at(self, path):
        return set(self._client.options(path).headers["Allow"].split(", "))

    def _read(self, response):
        assert response.status_code not in (404, 405) and response.status_code < 500, response.url
        if found := re.search(r'name="csrf" value="([^"]+)"', response.text):
            self._token = found[1]
        return response

    def join(self, invitation):
        self.get(invitation)
        trains = re.findall(r"<td>(\d\d:\d\d)</td><td>(\$\d+)</td>", self.post(invitation).text)
        answers = {"absent": "Report that there is no answer", "private": "Report that the site does not work"}
        assert self.post("/tutorial", fare=min(trains)[1], **answers).url.path == "/work"
        return self

    def take(self, kind):
        path = self.post("/work", stage=kind).url.path
        assert path.startswith("/work/")
        return path

    def propose(self, site, wording):
        """Returns the assignment's id."""
        path, rows = self.take("propose"), [{"city": "Oslo"}, {"city": "Lima"}]
        assert self.post(path, url=site, template=wording, rows=json.dumps(rows)).status_code == 200
        return path.rpartition("/")[2]


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline


def _reply(body):
    schema = json.dumps(body.get("response_format", ""))
    if "on_topic" in schema:
        return json.dumps({"errors": [{"reason": "Not in the data", "text": "superb", "type": 1}], "on_topic": True})
    if "template" in schema:
        return json.dumps({"template": "Which flights leave {city}?", "slots": ["city"], "rows": [["Oslo"], ["Lima"]]})
    return "Report: The fare is superb."


@contextmanager
def services(shell):
    """A scripted chat endpoint, and Prolific's studies."""
    app, study = Flask(__name__), {"id": "study1", "status": "UNPUBLISHED", "total_cost": 800}

    @app.post("/v1/chat/completions")
    def complete():
        choice = {"message": {"role": "assistant", "content": _reply(request.json)}, "finish_reason": "stop"}
        return {"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 5}}

    @app.route("/api/v1/studies/", methods=["POST"])
    @app.route("/api/v1/studies/study1/", methods=["GET", "PATCH"])
    def draft():
        study.update(request.json if request.data else {})
        return study

    @app.post("/api/v1/studies/study1/transition/")
    def publish():
        study["status"] = "ACTIVE"
        return study

    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    url = f"http://127.0.0.1:{server.port}"
    shell.environment |= {"WOBREC_MODEL_URL": f"{url}/v1", "WOBREC_MODEL": "scripted"}
    shell.environment |= {"PROLIFIC_URL": url, "PROLIFIC_TOKEN": "mock"}
    try:
        yield
    finally:
        server.shutdown()
