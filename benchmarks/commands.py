"""Running wobrec as a user does, and a crowd worker who needs no browser."""

import json
import os
import re
import subprocess
import sys
from html import unescape

import httpx
from websockets.sync.client import connect


def start(folder, *words, **options):
    command = [sys.executable, "-m", "wobrec", *map(str, words), "--json"]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True, **options)


def wobrec_in(folder, **options):
    """A function that runs a command there, and returns what it printed. A failure raises."""

    def run(*words):
        result = json.loads(start(folder, *words, **options).communicate()[0])
        assert "error" not in result, result["error"]
        return result

    return run


def measured(process):
    """Its result, and its peak memory in MB."""
    result = json.loads(process.stdout.read())
    return result, os.wait4(process.pid, 0)[2].ru_maxrss / 1024


class Worker:
    """Speaks to the crowd server as its pages do."""

    def __init__(self, invite):
        self.url = re.match("http://[^/]+", invite)[0]
        self.http = httpx.Client(base_url=self.url, follow_redirects=True, timeout=120, verify=False)
        self._csrf = re.search(r'name="csrf" value="(.*?)"', self.http.get(invite).raise_for_status().text)[1]
        fare = min(re.findall(r"<td>(\d\d:15)</td><td>(.*?)</td>", self.post(invite).text))[1]
        self.post(
            "/tutorial",
            fare=fare,
            absent="Report that there is no answer",
            private="Report that the site does not work",
        )
        self._number = 0

    def post(self, path, **form):
        return self.http.post(path, data={"csrf": self._csrf, **form}).raise_for_status()

    def take(self, kind):
        """False if none is free."""
        page = self.post("/work", stage=kind)
        self.path = page.url.path
        self.query = unescape("".join(re.findall(r'class="query">(.*?)<', page.text)))
        return self.path != "/work"

    def propose(self, url, template, rows):
        return self.post(self.path, url=url, template=template, rows=json.dumps(rows))

    def connect(self):
        address = self.url.replace("http", "ws") + self.path.replace("work", "stream")
        cookie = self.http.cookies["wobrec_crowd"]
        self.link = connect(
            address,
            origin=self.url,
            additional_headers={"Cookie": f"wobrec_crowd={cookie}"},
            max_size=None,
            max_queue=None,
        )
        self.until(lambda note: note["type"] == "page" and note["url"].startswith("http") and not note["loading"])

    def send(self, kind, **facts):
        self._number += 1
        self.link.send(json.dumps({"type": kind, "number": self._number, "page": "p", **facts}))

    def click(self, x, y):
        for buttons in (1, 0):
            self.send("pointer", x=x, y=y, buttons=buttons)

    def until(self, wanted, seconds=120):
        while True:
            if isinstance(got := self.link.recv(seconds), bytes):
                self.link.send('"seen"')
            note = {"type": "frame"} if isinstance(got, bytes) else json.loads(got)
            assert note["type"] not in ("closed", "refused"), note
            if wanted(note):
                return note
