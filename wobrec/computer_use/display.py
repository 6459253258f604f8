"""The screen at the size that a model sees it."""

import base64
import io
from dataclasses import dataclass

from PIL import Image

from recorder.browser.devices import Impossible
from recorder.browser.observe import Pixels

Size = tuple[int, int]
Point = tuple[float, float]


@dataclass(frozen=True)
class Display:
    """The page's `screen`, scaled to fit `size`. Where their shapes differ, the right or the bottom stays black."""

    screen: Size
    size: Size

    @property
    def scale(self) -> float:
        """The model's pixels for one of the page's."""
        return min(self.size[0] / self.screen[0], self.size[1] / self.screen[1])

    def on_page(self, x: float, y: float) -> Point:
        """The point of the page that the model means."""
        width, height = scaled(self.screen, self.scale)
        if not (0 <= x <= width and 0 <= y <= height):
            raise Impossible(f"({x:g}, {y:g}) is off the screen, which is {width} by {height}.")
        return min(x / self.scale, self.screen[0]), min(y / self.scale, self.screen[1])

    def on_display(self, point: Point) -> tuple[int, int]:
        return round(point[0] * self.scale), round(point[1] * self.scale)

    def picture(self, pixels: Pixels) -> str:
        """The whole screen, as a PNG in base64."""
        picture = Image.new("RGB", self.size)
        picture.paste(Image.fromarray(pixels).resize(scaled(self.screen, self.scale), Image.Resampling.LANCZOS))
        return _as_text(picture)

    def close_up(self, pixels: Pixels, corner: Point, far_corner: Point) -> str:
        """The region between two points of the model's, enlarged to fit the display."""
        left, top = map(round, self.on_page(*corner))
        right, bottom = map(round, self.on_page(*far_corner))
        if right <= left or bottom <= top:
            raise Impossible("A region is its left, top, right and bottom edges, in that order.")
        region = Image.fromarray(pixels).crop((left, top, right, bottom))
        size = scaled(region.size, Display(region.size, self.size).scale)
        return _as_text(region.resize(size, Image.Resampling.LANCZOS))


def scaled(size: Size, scale: float) -> Size:
    """Rounded down, so that it stays within a limit. The thousandth makes up for the error of a float."""
    return max(1, int(size[0] * scale + 0.001)), max(1, int(size[1] * scale + 0.001))


def _as_text(picture: Image.Image) -> str:
    png = io.BytesIO()
    picture.save(png, "PNG")
    return base64.b64encode(png.getvalue()).decode()
