"""The files that a streamed browser's file chooser offers on a live site. A worker's own are never asked for."""

import io
from base64 import b64encode
from functools import cache

from PIL import Image, ImageDraw

from storage.records.demonstration import Upload


@cache
def sample_files() -> tuple[Upload, ...]:
    contents = {
        ("document.pdf", "application/pdf"): _drawn("PDF"),
        ("notes.txt", "text/plain"): b"These are sample notes.\n",
        ("photo.jpg", "image/jpeg"): _drawn("JPEG"),
        ("picture.png", "image/png"): _drawn("PNG"),
        ("table.csv", "text/csv"): b"item,count\npencil,12\nnotebook,3\n",
    }
    return tuple(Upload(name, kind, b64encode(data).decode()) for (name, kind), data in contents.items())


def _drawn(form: str) -> bytes:
    image = Image.new("RGB", (320, 240), "#e4edff")
    ImageDraw.Draw(image).text((160, 120), "A sample", fill="#1a56c4", anchor="mm", font_size=40)
    saved = io.BytesIO()
    image.save(saved, form)
    return saved.getvalue()
