"""Writes a run's report, and the comparison of two runs. Each is one HTML file that needs nothing else."""

import base64
import hashlib
import io
import os
from collections.abc import Iterator
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from storage.files.local import whole_file
from wobrec.evaluation.acted_on import acted_on
from wobrec.evaluation.causes import MEANINGS, cause_of, in_words
from wobrec.evaluation.comparing import Comparison
from wobrec.evaluation.summary import grouped
from wobrec.evaluation.trajectories import COMPARISONS, REPORT, RunFolder, Trajectory, episode_name

PICTURE_SIZE = (800, 800)


class _Picture(NamedTuple):
    """`jpeg` is base64, and empty if an earlier picture with this number had it. The size is the screen's."""

    number: int
    jpeg: str
    width: int
    height: int


class _Pictures:
    """Shrinks each screenshot once, since episodes often begin alike."""

    def __init__(self) -> None:
        self._known: dict[bytes, _Picture] = {}

    def of(self, screenshot: bytes) -> _Picture:
        key = hashlib.sha256(screenshot).digest()
        if key in self._known:
            return self._known[key]
        small = io.BytesIO()
        with Image.open(io.BytesIO(screenshot)) as image:
            self._known[key] = _Picture(len(self._known), "", *image.size)
            image.thumbnail(PICTURE_SIZE)
            image.save(small, "JPEG", quality=60)
        return self._known[key]._replace(jpeg=base64.b64encode(small.getvalue()).decode())


def write_report(folder: RunFolder, summary: dict[str, Any]) -> Path:
    """Writes report.html into the run's folder, one episode at a time."""
    return _write_page(
        folder.path / REPORT,
        "report.html",
        run=folder.require_run(),
        summary=summary,
        trajectories=_in_reading_order(folder),
        picture=_Pictures().of,
        acted_on=acted_on,
    )


def write_comparison(comparison: Comparison) -> Path:
    """Writes the comparison into the second run's folder, with links to the episodes in both reports."""
    folder = comparison.second.path / COMPARISONS
    return _write_page(
        folder / f"{comparison.first.path.resolve().name}.html",
        "comparison.html",
        figures=comparison.figures(),
        pairs=comparison.pairs,
        grouped=grouped,
        reports=[_link(each.path / REPORT, folder) for each in (comparison.first, comparison.second)],
    )


def _in_reading_order(folder: RunFolder) -> Iterator[Trajectory]:
    for played in folder.results():
        if trajectory := folder.get(played.task, played.seed):
            yield trajectory


def _link(file: Path, from_folder: Path) -> str:
    """Relative if it can be, so that the runs can be moved together. On Windows they may be on different drives."""
    with suppress(ValueError):
        return quote(os.fsencode(Path(os.path.relpath(file.resolve(), from_folder.resolve())).as_posix()))
    return file.resolve().as_uri()


def _write_page(path: Path, template: str, **shown: Any) -> Path:
    pages = Environment(
        loader=PackageLoader("wobrec.evaluation", "pages"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.globals.update(meanings=MEANINGS, cause_of=cause_of, in_words=in_words, episode_name=episode_name)
    script = (files("wobrec.evaluation") / "pages" / "report.js").read_text("utf-8")
    # The page's content security policy allows only the script with this hash.
    allowed = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = pages.get_template(template).generate(script=script, allowed=allowed, **shown)
    with whole_file(path) as file:
        file.writelines(piece.encode(errors="replace") for piece in page)
    return path
