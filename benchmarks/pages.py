"""The pages that environments are timed on, and the moves that are made on each."""

import shutil
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Move:
    """A "click" or a "navigate" clicks its `target`, a point or a CSS selector. A "type" presses the keys of `text`.

    `shows` is a selector for what a script draws after the page has loaded. Drivers that do not settle wait for it.
    """

    kind: str
    target: tuple[float, float] | str = ""
    text: str = ""
    shows: str = ""


@dataclass(frozen=True)
class Page:
    """Where an episode starts, and its moves, none of which ends it. Only MiniWoB's pages have a `path`."""

    task: str
    moves: tuple[Move, ...]
    path: str = ""
    shows: str = ""


def typing(*texts: str) -> tuple[Move, ...]:
    return tuple(Move("type", text=text) for text in texts)


def clicks(*targets: tuple[float, float] | str) -> tuple[Move, ...]:
    return tuple(Move("click", target) for target in targets)


PAGES = {
    "enter-text": Page(
        "miniwob.enter-text",
        (*clicks("#tt", "#query", "#tt", "#query", "#tt"), *typing("Ada", " Love", "lace")),
        "miniwob/enter-text.html",
    ),
    "Alaska": Page("miniwob.flight.Alaska", clicks(*[(300, 75)] * 6), "flight/Alaska/wrapper.html"),
    "3,000 elements": Page(
        "large.large", clicks(*(f"tr:nth-child({row}) input" for row in range(1, 7))), "miniwob/large.html"
    ),
    "shop": Page(
        "shop",
        (
            Move("click", "input"),
            *typing("desk", "lamp"),
            Move("navigate", "#find"),
            Move("navigate", "#item-2"),
            Move("click", "#buy"),
            Move("navigate", "#bag"),
        ),
    ),
    "Django admin": Page(
        "django",
        (
            Move("navigate", ".model-book th a"),
            Move("click", "#searchbar"),
            *typing("Glass", " Tower"),
            Move("navigate", "#changelist-search [type=submit]"),
            Move("navigate", "#result_list tbody th a"),
            Move("click", "#id_title"),
            *typing(" II"),
        ),
    ),
    "Trac": Page(
        "trac",
        (
            Move("click", "#proj-search"),
            *typing("winch"),
            Move("navigate", "#search [type=submit]"),
            Move("navigate", "#results a"),
            Move("navigate", "#mainnav a[href$=newticket]"),
            Move("click", "#field-summary"),
            *typing("Slippery"),
        ),
    ),
}
LARGE = """<!doctype html><link rel="icon" href="data:,"><script src="../core/core.js"></script>
<script>core.EPISODE_MAX_TIME = 1e6; var genProblem = () => {}; onload = () => core.startEpisode()</script>
<div id="wrap"><div id="query">Read the table.</div><div id="area"><table>%s</table></div></div>"""


def lay_out(folder: Path) -> None:
    """MiniWoB's pages with the large one among them, and in `large/` that page alone."""
    import miniwob

    shutil.copytree(Path(miniwob.__file__).with_name("html"), folder / "all")
    cells = '<td>{0}</td><td><a href="#{0}">Item {0}</a></td><td>{1}</td><td><input type="checkbox"></td>'
    rows = "".join(f"<tr>{cells.format(number, number * 37 % 991)}</tr>" for number in range(430))
    (folder / "large/miniwob").mkdir(parents=True)
    shutil.copytree(folder / "all/core", folder / "large/core")
    for copy in ("all", "large"):
        (folder / copy / "miniwob/large.html").write_text(LARGE % rows)


def write_unverified(workspace, tasks, out):
    """For measuring environments, where verification would only take time."""
    from storage.bundle.task_lines import VerifiedTask
    from storage.bundle.writing import BundleWriter
    from task_builder.privacy.redaction import Published

    writer = BundleWriter(out)
    for site in dict.fromkeys(task.site for task in tasks):
        writer.add(Published(workspace, site), [VerifiedTask(task) for task in tasks if task.site == site])
    writer.finish()
