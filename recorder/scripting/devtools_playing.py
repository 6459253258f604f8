"""Playing a file from Chrome's Recorder on a Playwright page, so that it is recorded as any script is."""

import logging
import operator
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar
from urllib.parse import urlsplit

from playwright.sync_api import Dialog, Error, Frame, Locator, Page

from recorder.browser.settle import LiveSettler
from recorder.loop import run
from recorder.scripting import devtools_format as steps
from recorder.scripting.devtools_format import RecorderStep, read_recorder_file
from recorder.scripting.devtools_selectors import best_match, matches
from recorder.scripting.lending import Loan
from recorder.scripting.options import Options
from storage.errors import WobrecError, first_line

log = logging.getLogger(__name__)

Found = TypeVar("Found")

POLL_MS = 50
TYPED_LIMIT = 100  # characters; a longer text is put in at once
TYPED_INPUTS = ("text", "search", "email", "url", "tel", "password", "number", "textarea")
BUTTONS: dict[str, Any] = {"primary": "left", "auxiliary": "middle", "secondary": "right"}
COMPARISONS = {">=": operator.ge, "==": operator.eq, "<=": operator.le}
# These scripts mention `injected`, as Playwright's own do, so that the relay does not take a look for an action.
FIELD_KIND = "(field, injected) => field.isContentEditable ? 'editor' : field.type ?? ''"
HAVE_ALL = """(elements, [attributes, properties, injected]) => {
    const fits = (wanted, found) =>
        wanted === found ||
        (wanted instanceof Object && found instanceof Object &&
            Object.entries(wanted).every(([name, value]) => fits(value, found[name])));
    return elements.every((element) =>
        fits(properties, element) &&
        Object.entries(attributes).every(([name, value]) => element.getAttribute(name) === value));
}"""


class RecorderScript:
    """A file from the Recorder. `warn` is told of each thing in it that is not done as written."""

    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        self._path = path
        self._file = read_recorder_file(path)
        self._warn = warn

    @property
    def options(self) -> Options:
        """Its first screen, as a script's options for a context."""
        screen = next((step for step in self._file.steps if isinstance(step, steps.SetViewport)), None)
        if screen is None:
            return {}
        return {"viewport": {"width": screen.width, "height": screen.height}, "is_mobile": screen.is_mobile}

    def play(self, page: Page, loan: Loan) -> None:
        player = _Player(page, loan, self._path.parent, self._warn)
        player.moved_from = self._other_origin(loan.url)
        acting = [step for step in self._file.steps if not isinstance(step, steps.SetViewport | steps.Ignored)]
        if not acting or not isinstance(acting[0], steps.Navigate):
            page.goto(loan.url)
        for number, step in enumerate(self._file.steps, 1):
            log.debug("Playing step %d of the Recorder's file: %s", number, step.type)
            try:
                player.perform(step, max(loan.timeout * 1000, step.timeout or self._file.timeout))
            except (Error, _StepFailed) as error:
                raise WobrecError(f"{self._path} failed at step {number} ({step.type}): {first_line(error)}") from None

    def _other_origin(self, url: str) -> str:
        """The origin at which the file begins, if it never comes to that of `url`: it was made on another copy."""
        addresses = [step.url for step in self._file.steps if isinstance(step, steps.Navigate)]
        addresses += [event.url for step in self._file.steps for event in step.asserted_events]
        origins = [_origin(address) for address in addresses if address.startswith(("http://", "https://"))]
        if not origins or _origin(url) in origins:
            return ""
        self._warn(f"{self._path} was recorded at {origins[0]}, and is played at {_origin(url)}.")
        return origins[0]


class _StepFailed(Exception):
    """What a step needs did not appear, or cannot be had."""


class _Player:
    """Performs steps. Addresses at the origin `moved_from` are taken to be at the visit's."""

    def __init__(self, page: Page, loan: Loan, folder: Path, warn: Callable[[str], None]) -> None:
        self.moved_from = ""
        self._main = page
        self._context = page.context
        self._loan = loan
        self._folder = folder
        self._warn = warn
        self._timeout_ms = 0.0
        self._held_keys: set[str] = set()
        self._expects_navigation = False
        self._context.on("dialog", self._answer)

    def perform(self, step: RecorderStep, timeout_ms: float) -> None:
        self._timeout_ms = timeout_ms
        self._context.set_default_timeout(timeout_ms)
        if not isinstance(step, steps.Key):
            # Until the page has reacted to the last step, a selector could find what is about to be replaced.
            run(LiveSettler(self._loan.window).settle())
        frame = self._until(lambda: self._frame_of(step), "Its tab or frame did not appear.")
        self._expects_navigation = bool(step.asserted_events) and not isinstance(step, steps.Navigate)
        if self._expects_navigation:
            with frame.page.expect_event("framenavigated"):
                self._act(step, frame)
        else:
            self._act(step, frame)

    def _act(self, step: RecorderStep, frame: Frame) -> None:
        match step:
            case steps.Navigate():
                self._navigate(step, frame)
            case steps.Click():
                self._click(step, frame)
            case steps.Hover():
                self._element(step.selectors, frame).hover()
            case steps.Change():
                self._change(step, frame)
            case steps.Key():
                self._move_key(step, frame.page)
            case steps.Scroll() if step.selectors:
                self._element(step.selectors, frame).evaluate("(box, to) => box.scroll(...to)", [step.x, step.y])
            case steps.Scroll():
                frame.evaluate("(to) => scroll(...to)", [step.x, step.y])
            case steps.WaitForElement():
                self._until(lambda: _holds(step, frame), f"The wait for {_named(step.selectors)} timed out.")
            case steps.WaitForExpression():
                frame.wait_for_function(step.expression)
            case steps.Close() if len(self._context.pages) > 1:  # the visit still looks at its last tab
                frame.page.close()
            case steps.SetViewport():
                conditions = self._loan.window.conditions
                if (step.width, step.height) != (conditions.width, conditions.height):
                    size = f"{conditions.width} by {conditions.height}"
                    self._warn(f"The screen of {step.width} by {step.height} is ignored: this visit has {size}.")
            case steps.Ignored():
                self._warn(f"The {step.type} step is ignored.")

    def _navigate(self, step: steps.Navigate, frame: Frame) -> None:
        if urlsplit(step.url).scheme in ("http", "https"):
            frame.goto(self._moved(step.url))
        elif step.url.startswith(("chrome:", "about:")):  # recordings often begin on the browser's own new tab
            log.debug("Leaving out a navigation to one of the browser's own pages")
        else:
            raise _StepFailed("Its address is not an http or https URL.")

    def _click(self, step: steps.Click, frame: Frame) -> None:
        if step.button in ("back", "forward"):
            move = frame.page.go_back if step.button == "back" else frame.page.go_forward
            move()
            return
        element = self._element(step.selectors, frame)
        if element.evaluate(FIELD_KIND) == "select-one":  # its list would stay open; a change step makes the choice
            return
        options: dict[str, Any] = {"button": BUTTONS[step.button]}
        box, x, y = element.bounding_box(), step.offset_x, step.offset_y
        # With other fonts the element may be smaller than it was, and is then clicked in its middle.
        if box and x is not None and y is not None and 0 < x < box["width"] - 1 and 0 < y < box["height"] - 1:
            options["position"] = {"x": x, "y": y}
        click = element.dblclick if step.type == "doubleClick" else element.click
        click(**options)

    def _change(self, step: steps.Change, frame: Frame) -> None:
        while self._held_keys:  # such as the Control of a paste, which would turn each letter into a shortcut
            frame.page.keyboard.up(self._held_keys.pop())
        if step.value.startswith("C:\\fakepath\\"):  # all that a browser tells of a chosen file
            self._attach(step, frame)
            return
        field = self._element(step.selectors, frame)
        kind = field.evaluate(FIELD_KIND)
        if kind.startswith("select"):
            field.select_option(step.value)
        elif kind in ("checkbox", "radio"):
            log.debug("Leaving out the change of a box, which its click has made")
        elif kind in TYPED_INPUTS and 0 < len(step.value) <= TYPED_LIMIT:
            _type_into(field, step.value)
        else:
            field.fill(step.value)

    def _attach(self, step: steps.Change, frame: Frame) -> None:
        file = self._folder / PureWindowsPath(step.value).name
        if not file.is_file():
            raise _StepFailed(f"The Recorder keeps only a file's name. Put the file at {file}.")
        # A file input is often hidden behind a button.
        field, _ = self._until(lambda: next(matches(frame, step.selectors), None), _absent(step.selectors))
        field.first.set_input_files(file)

    def _move_key(self, step: steps.Key, page: Page) -> None:
        """The Recorder also writes the release of each key that typed a text, which its change step has covered."""
        if step.type == "keyUp":
            if step.key in self._held_keys:
                self._held_keys.remove(step.key)
                page.keyboard.up(step.key)
        elif len(step.key) == 1 and not step.key.isascii():  # Playwright knows only the keys of a US keyboard
            page.keyboard.insert_text(step.key)
        elif step.key not in ("Dead", "Process", "Unidentified"):  # these begin a composed character
            self._held_keys.add(step.key)
            page.keyboard.down(step.key)

    def _answer(self, dialog: Dialog) -> None:
        """The Recorder leaves dialogs out. If a new page followed, the person had agreed."""
        if dialog.type in ("alert", "beforeunload") or self._expects_navigation:
            dialog.accept()
        else:
            self._warn(f"A {dialog.type} dialog was dismissed, because the Recorder does not keep the answer to one.")
            dialog.dismiss()

    def _element(self, selectors: steps.Selectors, frame: Frame) -> Locator:
        return self._until(lambda: best_match(frame, selectors), _absent(selectors))

    def _frame_of(self, step: RecorderStep) -> Frame | None:
        frame = self._main.main_frame if step.target == "main" else self._frame_at(self._moved(step.target))
        for place in step.frame:
            children = [child for child in frame.child_frames if not child.is_detached()] if frame else []
            frame = children[place] if place < len(children) else None
        return frame

    def _frame_at(self, url: str) -> Frame | None:
        """The newest tab or frame at this address, or else at its path: a query often holds a token."""
        frames = [frame for page in reversed(self._context.pages) for frame in page.frames]
        exact = [frame for frame in frames if frame.url == url]
        similar = [frame for frame in frames if urlsplit(frame.url)[:3] == urlsplit(url)[:3]]
        return next(iter(exact + similar), None)

    def _moved(self, url: str) -> str:
        if self.moved_from and _origin(url) == self.moved_from:
            return _origin(self._loan.url) + url[len(self.moved_from) :]
        return url

    def _until(self, look: Callable[[], Found | None], failure: str) -> Found:
        deadline = time.monotonic() + self._timeout_ms / 1000
        while not (found := look()):
            if time.monotonic() > deadline:
                raise _StepFailed(failure)
            self._context.pages[-1].wait_for_timeout(POLL_MS)  # Playwright hears of new tabs only while it is called
        return found


def _type_into(field: Locator, text: str) -> None:
    """Key by key, since suggestions often listen for keys. The Recorder splits a text at each pause, so it goes on."""
    present = field.input_value()
    if present and text.startswith(present) and "\n" not in present:
        if text != present:
            field.press("End")
            field.press_sequentially(text.removeprefix(present))
        return
    if present:
        field.fill("")
    field.press_sequentially(text)


def _holds(step: steps.WaitForElement, frame: Frame) -> bool:
    found, count = next(matches(frame, step.selectors), (None, 0))
    is_so = COMPARISONS[step.operator](count, step.count)
    if is_so and found and (step.attributes or step.properties):
        is_so = False
        with suppress(Error):  # the page is being replaced
            is_so = found.evaluate_all(HAVE_ALL, [step.attributes, step.properties])
    return bool(is_so) == step.visible


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


def _named(selectors: steps.Selectors) -> str:
    first = selectors[0]
    return repr(first if isinstance(first, str) else " ".join(first))


def _absent(selectors: steps.Selectors) -> str:
    return f"No visible element fits {_named(selectors)} or the step's other selectors."
