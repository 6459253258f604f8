"""The pages that environments are timed on: MiniWoB's own, and one of about 3,000 elements."""

import shutil
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Page:
    path: str
    task: str
    screen: tuple[int, int]
    click: tuple[int, int]  # a spot that does not end the episode


PAGES = {
    "enter-text": Page("miniwob/enter-text.html", "miniwob.enter-text", (160, 210), (60, 70)),
    "Alaska": Page("flight/Alaska/wrapper.html", "miniwob.flight.Alaska", (375, 667), (300, 75)),
    "3,000 elements": Page("miniwob/large.html", "large.large", (1280, 720), (60, 70)),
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
