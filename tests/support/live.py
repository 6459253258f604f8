"""A small site with a login and lasting notes, and a way to record it with no browser."""

import re
import secrets
import sys
import time
from dataclasses import replace

import httpx
from flask import Flask, abort, redirect, request

import wobrec
from recorder.loop import run
from replay_server.learning.learning import learn
from storage.records.http import Exchange, Request, Response
from storage.records.recording import Conditions
from storage.records.tasks import Target, Task
from task_builder.checks.form import FormCheck
from tests.support.bundles import write_unverified
from tests.support.origins import page

PASSWORD = "s3cret & pass/word"
BROWSING = {"Accept": "text/html,application/xhtml+xml", "User-Agent": "Mozilla/5.0"}


class NotesSite:
    """Each session has its own anti-forgery token. `reset` is a command that drops all notes and sessions."""

    def __init__(self, serve, password=PASSWORD):
        self.notes, self.sessions, self.resets, self.password = [], {}, 0, password
        self.app = app = Flask(__name__)
        app.before_request(self._admit)
        app.add_url_rule("/", "home", lambda: page(f"<h1>Notes</h1>{self._form('/login')}"))
        app.add_url_rule("/about/<topic>", "about", lambda topic: page(f"<h1>About {topic}</h1>"))
        app.add_url_rule("/count", "count", lambda: page(f"<p>{len(self.notes)} notes so far</p>"))
        app.add_url_rule("/login", "login", self._login, methods=["POST"])
        app.add_url_rule("/my/notes", "notes", self._notes, methods=["GET", "POST"])
        app.add_url_rule("/my/account", "account", lambda: page(f"<p>Your password is {password}</p>"))
        app.add_url_rule("/my/new", "new", lambda: page(f"<h1>New</h1>{self._form('/my/notes')}"))
        app.add_url_rule("/reset", "reset", self._reset)
        app.after_request(self._set_cookie)
        self.origin = serve(app)
        self.url = self.origin.url
        self.reset = f"{sys.executable} -S -c 'import urllib.request as r; r.urlopen(\"{self.url}reset\")'"

    def _admit(self):
        request.sid = request.cookies.get("sid")
        if request.sid not in self.sessions:
            request.sid = "9" + secrets.token_hex(12)
            self.sessions[request.sid] = {"csrf": "7" + secrets.token_hex(12), "user": None}
        if request.method == "POST" and request.form.get("csrf") != self.sessions[request.sid]["csrf"]:
            abort(403)
        if request.path.startswith("/my/") and not self.sessions[request.sid]["user"]:
            return redirect("/")
        return None

    def _set_cookie(self, response):
        if request.cookies.get("sid") != request.sid:
            response.set_cookie("sid", request.sid)
        return response

    def _form(self, action):
        token = self.sessions[request.sid]["csrf"]
        return f'<form method="post" action="{action}"><input type="hidden" name="csrf" value="{token}"></form>'

    def _login(self):
        if request.form["password"] != self.password:
            abort(401)
        self.sessions[request.sid]["user"] = "ada"
        return redirect("/my/notes")

    def _notes(self):
        if request.method == "POST":
            self.notes.append(request.form["text"])
            return redirect("/my/notes")
        return page(
            "<h1>Your notes</h1>" + "".join(f"<li>{each}</li>" for each in self.notes) + self._form("/my/notes")
        )

    def _reset(self):
        self.notes.clear()
        self.sessions.clear()
        self.resets += 1
        return "ok"


def visitor(url, proxy=None, **options):
    return httpx.Client(
        base_url=url, proxy=proxy, headers=BROWSING | {"Referer": url}, follow_redirects=True, timeout=60, **options
    )


def submit(client, shown, **fields):
    """Send the form of a page that was shown."""
    action, token = re.search(r'action="(.*?)".*?value="(.*?)"', shown.text).groups()
    return client.post(action, data={"csrf": token, **fields})


def log_in(client, password=PASSWORD):
    return submit(client, client.get("/"), password=password)


def record(workspace, url, journey):
    """Store what `journey(client)` sends and gets as a visit of "site"."""
    visit = workspace.add_visit("site", "proxy", url, Conditions(time.time(), width=640, height=480))

    def keep(response):
        sent = response.request
        body = workspace.blobs.put(response.read())
        asked = Request(sent.method, str(sent.url), tuple(sent.headers.multi_items()), sent.read())
        got = Response(response.status_code, tuple(response.headers.multi_items()), body)
        workspace.add_exchanges(visit, [Exchange(asked, got, time.time(), time.time())])

    with visitor(url, event_hooks={"response": [keep]}) as client:
        journey(client)
    run(learn(workspace, "site"))
    return workspace.update_visit(replace(visit, finished=True))


def bundle_for(workspace, visit, password=PASSWORD):
    """A bundle whose one task is to add the note "milk". Its `password` slot has the stand-in."""
    from task_builder.privacy.redaction import Published

    stand_in = Published(workspace, "site").stand_ins.of.get(password, "")
    check = FormCheck((Target(f"POST {visit.url}my/notes", {"form.text": "milk"}),))
    task = Task("task", "site", visit.id, "Add milk", "Add milk", {"password": stand_in}, check)
    write_unverified(workspace, [task], workspace.folder.with_name("site.wob"))
    return wobrec.load(workspace.folder.with_name("site.wob"))
