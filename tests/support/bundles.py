"""Bundles of a few pages, made without a capture."""

import hashlib
import json
import mimetypes
from types import SimpleNamespace

import wobrec
from storage.bundle.task_lines import VerifiedTask
from storage.bundle.writing import BundleWriter
from storage.records.demonstration import Demonstration, Step
from storage.records.http import Exchange, Request, Response
from storage.records.recording import Conditions
from storage.records.tasks import Target, Task
from storage.workspace import Workspace
from task_builder.checks.form import FormCheck
from task_builder.privacy.redaction import Published
from tests.support.origins import page

HOME = "http://app.localhost"
CLOCK = 1_700_000_000.0  # 2023-11-14 22:13:20 UTC
NEVER = FormCheck((Target(f"POST {HOME}/never", {"form.x": "1"}),))


def bundle_of(folder, pages, check=NEVER, **conditions):
    """`pages` maps paths or URLs to their text. The task starts at "/"."""
    with Workspace(folder / "pages") as workspace:
        visit = workspace.add_visit(
            "app", "script", f"{HOME}/", Conditions(CLOCK, **{"width": 640, "height": 480, **conditions})
        )
        for path, text in pages.items():
            kind = mimetypes.guess_type(path.partition("?")[0])[0] or "text/html"
            response = Response(
                200,
                (("Content-Type", kind),),
                workspace.blobs.put((page(text) if kind == "text/html" else text).encode()),
            )
            workspace.add_exchanges(
                visit, [Exchange(Request("GET", path if "://" in path else HOME + path), response, CLOCK, CLOCK)]
            )
        task = Task("task", "app", visit.id, "Do it", "Do it", {}, check)
        write_unverified(workspace, [task], folder / "pages.wob")
    return wobrec.load(folder / "pages.wob")


def write_unverified(workspace, tasks, out):
    writer = BundleWriter(out)
    for site in dict.fromkeys(task.site for task in tasks):
        writer.add(Published(workspace, site), [VerifiedTask(task) for task in tasks if task.site == site])
    writer.finish()


def bundle_with(recording, out, indexer=None):
    """A bundle of one recording, with a task for its first visit."""
    task = Task("task", recording.name, recording.visits[0].id, "Do it", "Do it", {}, NEVER)
    writer = BundleWriter(out, indexer)
    writer.add(SimpleNamespace(recording=recording, events=lambda _visit: ()), [VerifiedTask(task)])
    writer.finish()
    return out


def rewrite(bundle, name, data):
    """As a stranger could: with a manifest that agrees."""
    manifest = json.loads((bundle / "manifest.json").read_text())
    (bundle / name).write_bytes(data)
    manifest["files"][name] = hashlib.sha256(data).hexdigest()
    (bundle / "manifest.json").write_text(json.dumps(manifest))


def find(observation, **wanted):
    return next(node for node in observation["dom"] if all(node[key] == value for key, value in wanted.items()))


def text_of(observation, element_id="out"):
    return find(observation, id=element_id)["text"]


def click_at(node):
    x, y, width, height = node["box"]
    return [wobrec.PointerEvent(x + width / 2, y + height / 2, buttons) for buttons in (1, 0)]


def demonstrated(folder, bundle, steps):
    """The bundle that `bundle_of` made in this folder, with these steps after the first page as its demonstration."""
    with Workspace(folder / "pages") as workspace:
        visit = workspace.visit(bundle.tasks[0].visit)
        workspace.add_demonstration(visit, Demonstration((Step("load", value=f"{HOME}/"), *steps)))
        write_unverified(workspace, bundle.tasks, folder / "demonstrated.wob")
    return wobrec.load(folder / "demonstrated.wob")
