"""Prepares a page for timing: records it into a bundle, and finds where each of its moves clicks."""

import pickle
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import applications
import shop
from commands import wobrec_in
from pages import PAGES, Move, Page, lay_out, write_unverified

import wobrec
from recorder.browser.page_scripts import invocation
from recorder.loop import held_open, run
from storage.records.tasks import Target, Task
from storage.workspace import Workspace
from task_builder.checks.form import FormCheck
from task_builder.miniwob_import import import_pages
from task_builder.running.task_runner import task_runners

NEVER = FormCheck((Target("POST http://never.invalid/", {}),))
CENTRE = """((selector) => {
  const { x, y, width, height } = document.querySelector(selector).getBoundingClientRect();
  return [x + width / 2, y + height / 2];
})"""


@dataclass(frozen=True)
class Aimed:
    """A move with the `point` that it clicks, whether it `loads` a page, and the `url` that it leads to."""

    move: Move
    point: tuple[float, float] | None
    loads: bool
    url: str


@dataclass(frozen=True)
class Course:
    """All that a driver needs to play a page."""

    page: Page
    bundle: Path
    moves: tuple[Aimed, ...]


def actions_of(move, point):
    if point is None:
        return [wobrec.KeyEvent(letter) for letter in move.text]
    return [wobrec.PointerEvent(*point, buttons) for buttons in (1, 0)]


def make_bundle(folder):
    """Of MiniWoB's pages and the large one."""
    if not (folder / "pages.wob").exists():
        lay_out(folder)
        with Workspace(folder / "data") as workspace:
            tasks = import_pages(workspace, None, "miniwob")
            tasks += import_pages(workspace, folder / "large", "large", (1280, 720))
            write_unverified(workspace, tasks, folder / "pages.wob")
    return folder / "pages.wob"


def journey_of(page):
    lines = ["page.goto(url)"]
    for move in page.moves:
        lines.append(f"page.click({move.target!r})" if move.target else f"page.keyboard.type({move.text!r})")
        if move.shows:
            lines.append(f"page.wait_for_selector({move.shows!r})")
        lines.append("page.wait_for_timeout(700)")  # so that suggestions are recorded too
    return "\n    ".join(["def run(page, url):", *lines])


@contextmanager
def serving(name):
    """Yields the words that tell `wobrec capture` where to begin."""
    if name == "shop":
        with shop.running() as url:
            yield [url]
    else:
        with applications.running(name) as site:
            yield [site.url, "--storage-state", site.storage_state] if site.storage_state else [site.url]


def record(page, folder):
    """A bundle of one capture of the page's moves."""
    bundle = folder / f"{page.task}.wob"
    if not bundle.exists():
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "journey.py").write_text(journey_of(page))
            with serving(page.task) as start:
                wobrec_in(scratch)("capture", *start, "--name", page.task, "--script", "journey.py", "--rate", 1000)
            with Workspace(Path(scratch, "wobrec-data")) as workspace:
                visit = workspace.visits(page.task)[0]
                write_unverified(workspace, [Task(page.task, page.task, visit.id, "", "", {}, NEVER)], bundle)
    return bundle


async def aim(runner, page, bundle):
    task = bundle.task(page.task)
    await runner.reset(task, bundle.index(task.site), seed=1)
    tab = runner.driver.window.tab
    aimed = []
    for move in page.moves:
        world = tab.main.own_world
        point = move.target or None
        if isinstance(point, str):
            point = tuple(await tab.evaluate(world, invocation(CENTRE, point)))
        outcome = await runner.step(actions_of(move, point))
        assert not (outcome.error or outcome.lost or outcome.score.done), (move, outcome)
        aimed.append(Aimed(move, point, tab.main.own_world != world, tab.main.url))
    missed = [miss.request.url for _, miss in runner.driver.episode.misses if miss.needed]
    assert not missed, f"The replay of {page.task} lacks {missed}"
    return tuple(aimed)


def prepare(name, folder):
    """The file that holds the page's course. What an earlier run left in the folder is used again."""
    page, folder = PAGES[name], folder.resolve()
    folder.mkdir(exist_ok=True)
    file = folder / f"{page.task}.course"
    if not file.exists():
        bundle = make_bundle(folder) if page.path else record(page, folder)
        with held_open(task_runners(1)) as (runner,):
            moves = run(aim(runner, page, wobrec.load(bundle)))
        file.write_bytes(pickle.dumps(Course(page, bundle, moves)))
    return file


def read_course(file):
    return pickle.loads(Path(file).read_bytes())
