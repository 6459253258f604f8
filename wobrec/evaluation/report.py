"""One HTML file in which every episode of a run can be stepped through."""

import base64
import hashlib
import io
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment
from PIL import Image

from storage.files.local import whole_file
from wobrec.evaluation.trajectories import RunFolder

PICTURE_SIZE = (800, 800)


def write_report(folder: RunFolder, summary: dict[str, Any]) -> Path:
    """Writes report.html into the run's folder, one episode at a time."""
    assets = files("wobrec.evaluation")
    numbers: dict[bytes, int] = {}

    def picture(jpeg: bytes) -> tuple[int, str]:
        """A picture's number and, the first time only, its data, since episodes often begin alike."""
        if (key := hashlib.sha256(jpeg).digest()) in numbers:
            return numbers[key], ""
        small = io.BytesIO()
        with Image.open(io.BytesIO(jpeg)) as image:
            image.thumbnail(PICTURE_SIZE)
            image.save(small, "JPEG", quality=60)
        return numbers.setdefault(key, len(numbers)), base64.b64encode(small.getvalue()).decode()

    script = (assets / "report.js").read_text("utf-8")
    template = Environment(autoescape=True).from_string((assets / "report.html").read_text("utf-8"))
    # The page's content security policy allows only the script with this hash.
    allowed = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = template.generate(
        run=folder.run, summary=summary, trajectories=folder, picture=picture, script=script, allowed=allowed
    )
    with whole_file(folder.path / "report.html") as file:
        file.writelines(piece.encode(errors="replace") for piece in page)
    return folder.path / "report.html"
