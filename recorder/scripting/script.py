"""Running a user's Playwright script in one of our windows."""

import ast
import json
import logging
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from recorder.browser.window import Window
from recorder.demonstration.watcher import Watcher
from recorder.loop import held_open
from recorder.scripting.devtools_format import HOW_TO_EXPORT, is_recorder_file
from recorder.scripting.devtools_playing import RecorderScript
from recorder.scripting.guard import APIS, LAUNCHES, connect, guarded, refusing, replaced, start_playwright
from recorder.scripting.kinds import kind_of
from recorder.scripting.lending import Loan
from recorder.scripting.options import Options
from recorder.scripting.playwright_relay import relay
from recorder.scripting.program import Program
from storage.errors import WobrecError, first_line

log = logging.getLogger(__name__)

JAVASCRIPT = (".js", ".mjs", ".cjs", ".ts")  # the Recorder's other exports


class ScriptFailed(WobrecError):
    """The user's script raised."""


def _print_warning(warning: str) -> None:
    print(f"Warning: {warning}", file=sys.stderr)


@dataclass(frozen=True)
class Script:
    """A file that defines `run(page, url)`, a file from Chrome's Recorder, or a program or pytest file.

    The last two launch a browser, and get our window.
    """

    path: Path
    function: Callable[[Any, str], Any] | RecorderScript | Program

    @classmethod
    def load(cls, path: Path, warn: Callable[[str], None] = _print_warning) -> "Script":
        """`warn` is told of each thing that the script asks for and cannot have."""
        if not path.is_file():
            raise WobrecError(
                f"There is no script at {path}. "
                "Give a Python file that `playwright codegen` wrote, one that defines run(page, url), "
                "or the JSON that Chrome's Recorder exports."
            )
        if path.suffix.lower() in JAVASCRIPT:
            raise WobrecError(f"{path} is JavaScript, and a script is Python or JSON. {HOW_TO_EXPORT}")
        if is_recorder_file(path):
            log.debug("Read %s as: a file from Chrome's Recorder", path)
            return cls(path, RecorderScript(path, warn))
        sys.path.append(str(path.resolve().parent))  # so that it can import its neighbours
        with _reporting(path):
            kind = kind_of(ast.parse(path.read_bytes(), str(path)))
            function = _import_run(path) if kind == "function" else None
        log.debug("Read %s as: %s", path, kind)
        return cls(path, function or Program(path, kind == "tests", warn))

    @contextmanager
    def started(self) -> Iterator[Options]:
        """Yields the options that the script gives its browser and its first context. `run` goes on from there."""
        with refusing(), ExitStack() as running:  # also for a thread that the script leaves behind
            options = self.function.options if isinstance(self.function, RecorderScript) else {}
            if isinstance(self.function, Program):
                with _reporting(self.path):
                    options = running.enter_context(self.function.started())
            yield options

    def run(self, window: Window, url: str, watcher: Watcher | None = None, timeout: float = 30) -> Any:
        """Run the script in the window, and return its result. With a `watcher`, its actions are recorded."""
        with held_open(relay(window, watcher)) as address:
            loan = Loan(window, address, url, timeout)
            if isinstance(self.function, Program):
                with _reporting(self.path):
                    return self.function.run(loan)
            with guarded():
                context = connect(start_playwright(window.browser.profile).chromium, address).contexts[0]
                loan.set_timeouts(context)
                with _reporting(self.path):
                    if isinstance(self.function, RecorderScript):
                        return self.function.play(context.pages[-1], loan)
                    result = self.function(context.pages[-1], url)
        try:
            return json.loads(json.dumps(result, allow_nan=False))
        except (TypeError, ValueError) as error:
            raise ScriptFailed(f"run() in {self.path} must return what JSON can hold: {error}.") from None


class _Launches(BaseException):
    """The file launches a browser as it is imported, so it is a program."""


def _import_run(path: Path) -> Callable[[Any, str], Any] | None:
    """The file's `run`, or None if it turns out to be a program."""

    def launch(*_arguments: object, **_options: object) -> NoReturn:
        raise _Launches

    try:
        with guarded(), ExitStack() as changes:
            for api in APIS:
                for name in LAUNCHES:
                    changes.enter_context(replaced(api.BrowserType, name, launch))
            function: Callable[[Any, str], Any] | None = runpy.run_path(str(path)).get("run")
    except _Launches:
        return None
    if not callable(function):
        raise WobrecError(f"{path} does not define run(page, url). Add that function.")
    return function


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    """Turns what a script raises into one line that says where."""
    try:
        yield
    except WobrecError as error:
        raise ScriptFailed(str(error)) from None
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename in (str(path), str(path.resolve()))]
        place = f" at line {lines[-1]}" if lines else ""
        raise ScriptFailed(f"{path} failed{place}: {type(error).__name__}: {first_line(error)}") from None
