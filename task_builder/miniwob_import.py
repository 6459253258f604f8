"""Importing pages that follow the MiniWoB protocol, as a recording and page-checked tasks."""

import mimetypes
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

from storage.errors import WobrecError, missing_extra
from storage.records.http import Exchange, Request, Response
from storage.records.recording import Conditions
from storage.records.tasks import Task
from storage.workspace import Workspace
from task_builder.checks.page import PageCheck

ORIGIN = "http://pages.localhost"
# MiniWoB's screens. Its flight tasks, whose pages are called wrapper.html, are made for a phone's.
TASK_SIZE = (160, 210)
FLIGHT_SIZE = (375, 667)
PROTOCOL_MARKS = (b"startEpisode", b"genProblem")


def import_pages(
    workspace: Workspace, folder: Path | None, site: str, screen: tuple[int, int] | None = None
) -> list[Task]:
    """Makes a site of a folder, or of the installed `miniwob` package, and a task of each page that fits."""
    root = folder or _package_folder()
    files = sorted(path for path in root.rglob("*") if path.is_file() and not path.name.startswith("."))
    pages = [path.relative_to(root) for path in files if path.suffix == ".html" and _is_task(path)]
    if not pages:
        raise WobrecError(
            f"{root} has no HTML page that calls core.startEpisode(). See docs/environment.md for the protocol."
        )
    if site in workspace.sites():
        raise WobrecError(f'The site "{site}" exists. Choose another --name, or remove it first.')
    now = time.time()
    visits = {}
    tasks = []
    for page in pages:
        url = f"{ORIGIN}/{quote(page.as_posix())}"
        size = screen or (FLIGHT_SIZE if page.stem == "wrapper" else TASK_SIZE)
        if size not in visits:  # a visit for each screen size; the first holds the files
            visits[size] = workspace.add_visit(site, "import", url, Conditions(now, width=size[0], height=size[1]))
            workspace.add_exchanges(visits[size], _exchanges(workspace, root, files, now) if len(visits) == 1 else ())
            workspace.finish_visit(visits[size])
        name = _task_name(page)
        task = Task(f"{site}.{name}", site, visits[size].id, query=name, template=name, slots={}, check=PageCheck(url))
        workspace.tasks.put(task)
        tasks.append(task)
    workspace.add_rule(site, "ignore GET /** query*")  # they are files, which no query changes
    return tasks


def _task_name(page: Path) -> str:
    """miniwob/click-test.html is "click-test", and flight/AA/wrapper.html is "flight.AA"."""
    if page.stem == "wrapper":
        return ".".join(page.parent.parts)
    return ".".join(page.with_suffix("").parts).removeprefix("miniwob.")


def _package_folder() -> Path:
    spec = find_spec("miniwob")
    if not spec or not spec.origin:
        raise missing_extra("miniwob", "miniwob")
    return Path(spec.origin).with_name("html")


def _is_task(path: Path) -> bool:
    page = path.read_bytes()
    return any(mark in page for mark in PROTOCOL_MARKS)


def _exchanges(workspace: Workspace, root: Path, files: list[Path], now: float) -> Iterator[Exchange]:
    for path in files:
        kind = mimetypes.guess_type(path.name)[0] or "application/octet-stream"
        # A page that the browser could show again unasked would empty its whole cache at each reset.
        caching = "no-cache" if kind == "text/html" else "max-age=31536000, immutable"
        headers = (("Content-Type", kind), ("Cache-Control", caching))
        response = Response(200, headers, workspace.blobs.put(path.read_bytes()))
        yield Exchange(Request("GET", f"{ORIGIN}/{quote(path.relative_to(root).as_posix())}"), response, now, now)
