"""A small tracker behind a login. Its notes are in a file, so that removing the file resets it."""

import json
import shlex
import sys

from flask import Flask, redirect, request, session
from markupsafe import escape

from replay_server.index.index import Index
from tests.support.origins import page
from tests.support.recordings import Client
from tests.support.recordings import request as request_for

TICKETS = ["Gate", "Roof", "Well"]
PAGE = "text/html,application/xhtml+xml"


def reset_command(file):
    return shlex.join([sys.executable, "-c", "import pathlib, sys; pathlib.Path(sys.argv[1]).unlink(True)", str(file)])


def tracker(file):
    app = Flask(__name__)
    app.secret_key = "test"

    def notes():
        return json.loads(file.read_text()) if file.exists() else []

    @app.before_request
    def require_login():
        return None if session or request.path in ("/login", "/robots.txt") else redirect("/login")

    @app.route("/login", methods=["GET", "POST"])
    def login():
        if request.form.get("password") == "open-sesame":
            session["user"] = "ada"
            return redirect("/", 303)
        return page("<form method=post><input type=password name=password><button>Log in</button></form>")

    @app.get("/")
    def home():
        found = [name for name in TICKETS if request.args.get("q", "").lower() in name.lower()]
        rows = "".join(f"<li><a href=/tickets/{name}>{name}</a>" for name in found)
        return page(f"""<h1>{len(found)} found, {len(notes())} notes</h1><ul>{rows}</ul><a href=/logout>Leave</a>
            <a href=/log?page=1>Log</a><input type=search aria-label=Menu><form><input type=search name=q></form>""")

    @app.get("/log")
    def log():
        number = int(request.args["page"])
        onward = f"<a href=/log?page={number + 1}>Older</a>" if number < 7 else ""
        return page(f"<h1>Log {number}: {len(notes())} notes</h1>{onward}")

    @app.route("/tickets/<name>", methods=["GET", "POST"])
    def ticket(name):
        if request.method == "POST":
            file.write_text(json.dumps([*notes(), [name, request.form["text"]]]))
            return redirect("/" if "back" in request.form else request.path, 303)
        own = " | ".join(escape(text) for about, text in notes() if about == name)
        return page(f"""<h1>{name}: {own}</h1><form method=post><textarea name=text></textarea>
            <button>Save</button><button name=back value=1>Save and go back</button></form>""")

    return app


def log_in(page, url):
    page.goto(url)
    page.fill("input", "open-sesame")
    page.get_by_role("button").click()
    page.get_by_role("link", name="Gate").wait_for()


def add_note(page, url):
    log_in(page, url)
    page.get_by_role("link", name="Gate").click()
    page.fill("textarea", "Oil the hinges")
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_text("Gate: Oil the hinges").wait_for()


class Reader:
    """An offline episode with no browser. It gives a page's heading, or None for a miss."""

    def __init__(self, workspace, url, home=None):
        self.client = Client(Index(workspace.recording("site")), home)
        self._url = url

    def __call__(self, path, form=b""):
        sent = request_for(f"{'POST' if form else 'GET'} {self._url}{path}", form, accept=PAGE)
        self.reply = self.client.reply(sent)
        if not hasattr(self.reply, "status"):
            return None
        return self.reply.body.decode().partition("<h1>")[2].partition("</h1>")[0]

    def logged_in(self):
        assert self("login", "password=open-sesame") is not None
        return self
